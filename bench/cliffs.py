"""Kinds of data on which a default can fail outright, each against what it must come close to."""

import warnings

import numpy as np
from datasets import SHARED, draw, p300, real_sets, sample
from defaults import accuracy
from fisherlda import FlexibleDiscriminantAnalysis as FDA
from fisherlda import KernelDiscriminantAnalysis as KDA
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import LinearDiscriminantAnalysisCV as LDACV
from fisherlda import cross_val_predict
from harness import Ratio, table
from quality import log_loss
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.svm import LinearSVC


def row(job, ours, peer, theirs, most):
    return job, f"{ours:.1f}", peer, f"{theirs:.1f}", Ratio(theirs - ours, at_most=most)


def mean_accuracy(m, X, y, n, draws=8):
    return np.mean([accuracy(m, X, y, sample(y, n, seed)) for seed in range(draws)])


def recordings():
    for name in ("p300_day1", "p300_day2", "p300_other"):
        X, y, runs = p300(name)
        options = {"cv": LeaveOneGroupOut(), "groups": runs, "method": "decision_function"}
        ours, theirs = (
            100 * np.mean([roc_auc_score(y[runs == r], scores[runs == r]) for r in np.unique(runs)])
            for scores in (
                cross_val_predict(m, X, y, **options) for m in (LDA(), Theirs("lsqr", "auto"))
            )
        )
        yield row(f"{name}, AUC by runs", ours, '`"auto"`', theirs, 1)


def text(y):
    counts = sparse.load_npz(SHARED / "quotes_words.npz").astype(float).tocsr()
    unequal = np.random.default_rng(0).random(len(y)) < np.geomspace(1, 0.1, y.max() + 1)[y]
    for kind, X in (("word counts", counts), ("TF-IDF", TfidfTransformer().fit_transform(counts))):
        for sizes, kept in (("", unequal | True), (", unequal classes", unequal)):
            for n in (kept.sum() // 4, 2 * kept.sum() // 3):
                ours, svc = (mean_accuracy(m, X[kept], y[kept], n, 3) for m in (LDA(), LinearSVC()))
                yield row(f"{kind}{sizes}, {n:,} rows", ours, "`LinearSVC`", svc, 4)
        for options in ({}, {"shrinkage": 0.5}):
            plain, calibrated = (
                mean_accuracy(LDA(calibrate=c, **options), X[unequal], y[unequal], 500, 3)
                for c in (False, True)
            )
            yield row(
                f"the same from 500 rows, calibrated{', shrinkage 0.5' * bool(options)}",
                calibrated,
                "uncalibrated",
                plain,
                1,
            )
        search, plain = (mean_accuracy(m, X[unequal], y[unequal], 500, 3) for m in (LDACV(), LDA()))
        yield row("the same, CV model", search, "LDA", plain, 2)


def copies(X, y):
    """30 rows of 30 columns, and 50."""
    for n, times in ((30, 2), (30, 20), (50, 2), (50, 20)):
        scores = []
        for train, test in (sample(y, n, seed) for seed in range(12)):
            both = (LDA().fit(X[rows], y[rows]) for rows in (np.tile(train, times), train))
            scores.append([100 * m.score(X[test], y[test]) for m in both])
        ours, distinct = np.mean(scores, axis=0)
        yield row(f"breast_cancer, {n} rows {times} times over", ours, "once", distinct, 2)


def categories(seed):
    """Three numbers, and eight categories whose 25 levels follow Zipf's law, one-hot."""
    random, chances = np.random.default_rng(seed), 1 / np.arange(1, 26) ** 1.5
    levels = random.choice(25, (1500, 8), p=chances / chances.sum())
    X = np.column_stack([random.normal(size=(1500, 3)), np.eye(25)[levels].reshape(1500, -1)])
    scores = X @ random.normal(size=X.shape[1]) + random.normal(size=1500)
    return X, (scores > np.median(scores)).astype(int)


def accuracies():
    sets = real_sets()
    yield from copies(*sets["breast_cancer"])
    for name in ("wine", "breast_cancer", "digits"):
        X, y = sets[name]
        n = X.shape[1] + y.max() + 1
        yield row(
            f"flexible, {name}, {n} rows",
            mean_accuracy(FDA(), X, y, n),
            "LDA",
            mean_accuracy(LDA(), X, y, n),
            3,
        )
    for n in (200, 800):
        ours, linear = (
            np.mean([mean_accuracy(m, *categories(seed), n, 1) for seed in range(4)])
            for m in (KDA(), LDA())
        )
        yield row(f"kernel, skewed one-hot columns, {n} rows", ours, "LDA", linear, 3)
    if not SHARED.exists():
        return
    X, y = sets["mayonnaise"]
    singly = np.mean([accuracy(LDA(), X, y, draw(y, 3, seed)) for seed in range(20)])
    yield row("spectra, three rows to a class", singly, "the target", 68, 0)
    yield from recordings()
    yield from text(sets["quotes"][1])


def calibrated_losses():
    """With n - K = d, where the unshrunk covariance is at its worst."""
    for name, (X, y) in real_sets().items():
        k, d = y.max() + 1, (X.std(axis=0) > 0).sum()
        if not 3 * k <= d + k <= 0.7 * len(y):
            continue
        found = []
        for seed in range(12):
            order = np.random.default_rng(seed).permutation(len(y))
            place_in_class = np.cumsum(np.eye(k)[y[order]], axis=0)[np.arange(len(y)), y[order]]
            order = order[np.argsort(place_in_class, kind="stable")]  # the classes take turns
            train, test = (
                order[: d + k],
                np.random.default_rng(seed).permutation(order[d + k :])[:600],
            )
            models = [LDA(calibrate=True, shrinkage=s).fit(X[train], y[train]) for s in (None, 0)]
            logs = [m.predict_log_proba(X[test]) for m in models] + [
                np.log(models[0].priors_) + 0 * y[test, None]
            ]
            found.append([log_loss(each, y[test]) for each in logs])
        default, unshrunk, priors = np.mean(found, axis=0)
        yield name, Ratio(default / priors, at_most=1), Ratio(unshrunk / priors, at_most=1)


def report():
    warnings.simplefilter("ignore")
    yield from table(
        "Difficult data", ("job", "percent", "beside", "percent", "points lost"), accuracies()
    )
    columns = ("data", "default", "`shrinkage=0`")
    yield from table(
        "Calibrated log loss over that of the priors, at n - K = d", columns, calibrated_losses()
    )
