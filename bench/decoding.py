"""Decoding with 5 folds, against MNE and nilearn over scikit-learn's LDA."""

import mne
import numpy as np
from fisherlda import LinearDiscriminantAnalysis as Ours
from fisherlda import decoding
from harness import COMPARISON, best_times, check_close, table, versus
from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
from nilearn.decoding.searchlight import search_light
from scipy import sparse
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs

mne.set_log_level("ERROR")


def recording(channels, trials=200, times=200):
    """Mixed sources of falling strength, in volts and off centre, with a passing effect."""
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(trials) % 2)
    mixing = random.normal(size=(channels, channels)) * np.arange(1, channels + 1) ** -0.7
    effect = np.outer(random.normal(size=channels), np.hanning(times)) / np.sqrt(channels)
    sources = random.normal(size=(trials, channels, times)) + 2 * y[:, None, None] * effect
    return 1e-6 * (mixing @ sources + random.normal(size=(channels, 1))), y


def row(job, ours, peer, scale, target):
    """`peer` takes n_jobs, and does one part in `scale` of the work."""
    times = {
        jobs: best_times({0: lambda jobs=jobs: peer(jobs)}, 0.01, turns=2)[0] for jobs in (1, -1)
    }
    jobs = min(times, key=times.get)
    name = f"n_jobs={jobs}" + f", scaled up {scale:,} times" * (scale > 1)
    return versus(job, best_times({0: ours})[0], (name, times[jobs] * scale), target)


def over_time(job, channels, ours, theirs, target, part=200, permutations=0, generalizes=False):
    X, y = recording(channels)
    analysis, kind = (
        (decoding.generalizing, GeneralizingEstimator)
        if generalizes
        else (decoding.sliding, SlidingEstimator)
    )

    def run():
        return analysis(ours, X, y, scoring="roc_auc", permutations=permutations)

    def peer(jobs):
        return cross_val_multiscore(kind(theirs, "roc_auc", n_jobs=jobs), X[..., :part], y, cv=5)

    # scikit-learn's OAS is estimated class by class, and ours on the pooled covariance.
    check_close(run().scores[:, :part], peer(-1), 0.1 if ours.shrinkage == "oas" else 1e-8)
    return row(job, run, peer, 200 // part * (1 + permutations), target)


def searchlight(part=200):
    random, shape = np.random.default_rng(0), (50, 40, 25)
    y, X = np.arange(200) % 2, random.normal(size=(200, *shape))
    X = (100 + X + sum(np.roll(X, 1, axis) for axis in (1, 2, 3))).reshape(200, -1)
    X += 0.3 * np.outer(y, random.normal(size=X.shape[1]))
    voxels = np.arange(X.shape[1]).reshape(shape)
    columns = np.stack(
        [np.roll(voxels, np.array(step) - 1, (0, 1, 2)).ravel() for step in np.ndindex(3, 3, 3)], 1
    )
    near = sparse.csr_matrix(
        (np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 27))
    )
    some = near[:part].tolil()

    def run():
        return decoding.searchlight(Ours(), X, y, near)

    def peer(jobs):
        return search_light(X, y, Theirs("lsqr"), some, scoring="accuracy", cv=5, n_jobs=jobs)

    check_close(run().scores.mean(axis=0)[:part], peer(-1))
    return row(
        "searchlight, 200 x 50,000 voxels, 27 neighbours", run, peer, X.shape[1] // part, 250
    )


def rows():
    auto = Ours("lsqr", "auto"), Theirs("lsqr", "auto")
    yield over_time('sliding, 200 x 64 x 200, `"auto"`', 64, *auto, 100)
    yield over_time("the same with 306 channels", 306, *auto, 40, part=40)
    yield over_time('generalizing, 200 x 64 x 200, `"auto"`', 64, *auto, 40, generalizes=True)
    for shrinkage in (0, 0.1):
        models = Ours("lsqr", shrinkage), Theirs("lsqr", shrinkage)
        yield over_time(
            f"1,000 permutations, `shrinkage={shrinkage}`", 64, *models, 1000, permutations=1000
        )
    oas = Ours("lsqr", "oas"), Theirs("lsqr", covariance_estimator=OAS(store_precision=False))
    yield over_time('1,000 permutations, `"oas"`', 64, *oas, 100, permutations=1000)
    yield searchlight()


def report():
    return table("Decoding", COMPARISON, rows())
