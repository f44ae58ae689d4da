"""Missing cells: what marginalising them gains over filling them, and what it costs."""

from functools import partial

import numpy as np
from datasets import real_sets
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from harness import COMPARISON, check_close, embeddings, race, table, versus
from scipy.special import softmax


def with_gaps(X, share=0.3):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def accuracies():
    for name, (X, y) in real_sets().items():
        if name not in ("breast_cancer", "digits", "emg", "vowel"):
            continue
        train, test = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
        gaps = with_gaps(X)
        filled = np.where(np.isnan(gaps), np.nanmean(gaps[train], axis=0), gaps)
        for title, kind in (("LDA", LDA), ("QDA", QDA)):
            pairs = (X, X), (X, filled), (X, gaps), (filled, filled), (gaps, gaps)
            scores = (
                kind(missing="marginalize").fit(seen[train], y[train]).score(new[test], y[test])
                for seen, new in pairs
            )
            yield name, title, *(f"{score:.2f}" for score in scores)


def by_numpy(m, X):
    """One batched solve, with the identity in place of each row's missing columns."""
    gone, apart = np.isnan(X), m.means_ - m.xbar_
    blocks = np.where(gone[:, None] | gone[:, :, None], np.eye(X.shape[1]), m.covariance_)
    means = np.where(gone[:, :, None], 0, apart.T)
    gaps = np.where(gone, 0, X - m.xbar_)[:, :, None] - means / 2
    return softmax((gaps * np.linalg.solve(blocks, means)).sum(axis=1) + np.log(m.priors_), axis=1)


def by_numpy_for_one_pattern(m, X):
    alive = ~np.isnan(X[0])
    apart = (m.means_ - m.xbar_)[:, alive].T
    weights = np.linalg.solve(m.covariance_[np.ix_(alive, alive)], apart)
    constants = np.log(m.priors_) - (weights * apart).sum(axis=0) / 2
    return softmax((X[:, alive] - m.xbar_[alive]) @ weights + constants, axis=1)


def times():
    for d, k in ((32, 8), (768, 1000)):
        X, y = embeddings(20_000, d, k, np.float64)
        m, plain = LDA(store_covariance=True, missing="marginalize").fit(X, y), LDA().fit(X, y)
        dead, shape = np.where(np.arange(d) == 3, np.nan, X), f"{d} x {k:,}"
        scattered = with_gaps(X[: 2000 if d < 100 else 8])
        for job, rows, name, peer in (
            (
                "20,000 complete rows",
                X,
                "ours without it",
                lambda _, X, p=plain: p.predict_proba(X),
            ),
            ("20,000 rows, a dead sensor", dead, "NumPy", by_numpy_for_one_pattern),
            ("one such row", dead[:1], "NumPy", by_numpy_for_one_pattern),
            (f"{len(scattered):,} rows, 30% missing", scattered, "NumPy", by_numpy),
        ):
            check_close(m.predict_proba(rows), peer(m, rows))
            jobs = partial(m.predict_proba, rows), {name: partial(peer, m, rows)}
            yield versus(f"{shape}, {job}", *race(*jobs, turns=3))


def report():
    columns = ("data", "model", "complete", "filled", "marginalised")
    columns += ("filled in training too", "missing in training too")
    yield from table("Accuracy with 30% of the cells missing", columns, accuracies())
    yield from table('`predict_proba` with `missing="marginalize"`', COMPARISON, times())
