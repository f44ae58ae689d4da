"""Decoding with 5 folds, against MNE and nilearn over scikit-learn's LDA."""

from functools import partial
from itertools import combinations

import mne
import numpy as np
from fisherlda import LinearDiscriminantAnalysis as Ours
from fisherlda import decoding
from harness import COMPARISON, best_times, check_close, race, table, versus
from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
from nilearn.decoding.searchlight import search_light
from scipy import sparse
from scipy.ndimage import gaussian_filter
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

mne.set_log_level("ERROR")


def recording(channels, trials=200, times=200, classes=2):
    """Mixed sources of falling strength, in volts and off centre, with a passing effect."""
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(trials) % classes)
    mixing = random.normal(size=(channels, channels)) * np.arange(1, channels + 1) ** -0.7
    effects = random.normal(size=(classes, channels, 1)) * np.hanning(times) * np.sqrt(2 / channels)
    sources = random.normal(size=(trials, channels, times)) + effects[y]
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

    # Our tuning and OAS are not scikit-learn's, so there the scores only come close.
    scores, expected = analysis(ours, X, y, scoring="roc_auc").scores[:, :part], peer(-1)
    if ours.shrinkage in (None, "oas"):
        check_close(scores.mean(), expected.mean(), 0.02)
        check_close(scores[:, :9], cross_val_multiscore(kind(ours, "roc_auc"), X[..., :9], y, cv=5))
    else:
        check_close(scores, expected)
    return row(job, run, peer, 200 // part * (1 + permutations), target)


def volumes(shape, trials=200, classes=2):
    """Smooth noise about a baseline, with a weak pattern for each class."""
    random = np.random.default_rng(0)
    y, X = np.arange(trials) % classes, random.normal(size=(trials, *shape))
    X = (100 + X + sum(np.roll(X, 1, axis) for axis in (1, 2, 3))).reshape(trials, -1)
    return X + 0.2 * random.normal(size=(classes, X.shape[1]))[y], y


def searchlight(part=200, shape=(50, 40, 25)):
    X, y = volumes(shape)
    voxels = np.arange(X.shape[1]).reshape(shape)
    columns = np.stack(
        [np.roll(voxels, np.array(step) - 1, (0, 1, 2)).ravel() for step in np.ndindex(3, 3, 3)], 1
    )
    near = sparse.csr_matrix(
        (np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 27))
    )
    some = near[:part].tolil()

    def run():
        return decoding.searchlight(Ours(shrinkage=0), X, y, near)

    def peer(jobs):
        return search_light(X, y, Theirs("lsqr"), some, scoring="accuracy", cv=5, n_jobs=jobs)

    check_close(run().scores.mean(axis=0)[:part], peer(-1))
    return row(
        "searchlight, 200 x 50,000 voxels x 27, `shrinkage=0`",
        run,
        peer,
        X.shape[1] // part,
        250,
    )


def searchlight_permutations(trials, classes, runs, count=500, shape=(12, 12, 8)):
    (X, y), spheres = volumes(shape, trials, classes), decoding.neighbours(np.ones(shape), 2)
    m = make_pipeline(StandardScaler(), Ours(shrinkage=0.1))
    options = {"cv": LeaveOneGroupOut(), "groups": np.arange(trials) * runs // trials}
    both, (name, first) = race(
        lambda: decoding.searchlight(m, X, y, spheres, permutations=count, **options),
        {"its first run": lambda: decoding.searchlight(m, X, y, spheres, **options)},
        turns=3,
    )
    job = f"one of a searchlight's {count} permutations, {trials} trials, {classes} classes"
    return versus(job, (both - first) / count, (name, first), 10)


def pairs(trials, channels, times, classes=40):
    X, y = recording(channels, trials * classes, times, classes)

    def loop():
        chosen = (np.isin(y, pair) for pair in combinations(range(classes), 2))
        return [decoding.sliding(Ours(), X[own], y[own]).mean for own in chosen]

    def run():
        return decoding.pairwise(Ours(), X, y)

    check_close(run().mean[np.triu_indices(classes, 1)], loop())
    job = f"`pairwise`, {classes} classes of {trials} x {channels} x {times}"
    return versus(job, *race(run, {"a loop over `sliding`": loop}, turns=3), 5)


def group(subjects=30, times=200):
    """MNE's statistic is Student's t, so only the largest clusters can be compared."""
    noise = np.random.default_rng(0).normal(size=(subjects, times, times))
    maps = 0.5 + 0.3 * gaussian_filter(noise, (0, 2, 2))
    maps[:, 60:120, 60:120] += 0.04
    results = [decoding.DecodingResult(m[None], maps[:0], "roc_auc", 0.5, True) for m in maps]

    def run():
        return decoding.group(results).clusters()

    def peer(jobs):
        return mne.stats.permutation_cluster_1samp_test(
            maps - 0.5, n_permutations=1000, tail=1, n_jobs=jobs, seed=0, out_type="mask"
        )

    ours, (_, masks, pvalues, _) = run()[0].mask, peer(-1)
    assert (ours != masks[pvalues.argmin()]).sum() < 0.15 * ours.sum()
    return row(f"`group` and `clusters`, {subjects} x {times} x {times}", run, peer, 1, 5)


def many_classes():
    X, y = recording(64, classes=8)
    jobs = [partial(decoding.sliding, Ours(), X, y, scoring=s) for s in ("roc_auc_ovr", "accuracy")]
    return versus('`"roc_auc_ovr"`, 8 classes', *race(jobs[0], {"our accuracy": jobs[1]}))


def default_rows():
    models = Ours(), Theirs("lsqr", "auto")
    yield over_time("sliding, 200 x 64 x 200", 64, *models, 60)
    yield over_time("the same with 1,000 permutations", 64, *models, 150, permutations=1000)
    yield over_time("and with 306 channels", 306, *models, 100, part=40, permutations=1000)
    yield many_classes()
    yield pairs(20, 64, 50)
    yield pairs(10, 32, 8)
    yield group()


def fixed_rows():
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
    yield searchlight_permutations(200, 2, 5)
    yield searchlight_permutations(864, 8, 12, shape=(8, 8, 6))


def report():
    yield from table("Decoding with the default", COMPARISON, default_rows())
    yield from table("Decoding with other shrinkage", COMPARISON, fixed_rows())
