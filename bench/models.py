"""Shrinkage, wide data, QDA, streaming, and the kernel and flexible models."""

from pathlib import Path

import fisherlda
import numpy as np
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import (
    COMPARISON,
    Ratio,
    check_close,
    duration,
    gaussians,
    race,
    race_fits,
    table,
    versus,
)
from sklearn import discriminant_analysis as theirs
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

SRBCT = Path(__file__).resolve().parents[2] / "shared/data/srbct_train.csv"


def drop_in(job, X, y, solvers, target, name="LinearDiscriminantAnalysis", **options):
    peers = {f"scikit-learn, {s}": getattr(theirs, name)(solver=s, **options) for s in solvers}
    m = getattr(fisherlda, name)(solver=solvers[0], **options)
    ours, peer = race_fits(m, peers, X, y)
    check_close(m.predict_proba(X[:2000]), peers[peer[0]].predict_proba(X[:2000]))
    return versus(job, ours, peer, target)


def non_linear(job, m, features, **options):
    X, y = gaussians(24_000, 16, 26)
    X, y, X_test, y_test = X[:20_000], y[:20_000], X[20_000:], y[20_000:]
    peers = {
        f"{type(features).__name__}, {s}": make_pipeline(
            features, theirs.LinearDiscriminantAnalysis(s, **options)
        )
        for s in ("lsqr", "eigen")
    }
    ours, peer = race_fits(m, peers, X, y)
    assert m.score(X_test, y_test) > peers[peer[0]].score(X_test, y_test) - 0.01
    return versus(job, ours, peer, 3)


def comparisons():
    tall, shrunk = gaussians(500_000, 64, 10), ("lsqr", "eigen")
    yield drop_in('`shrinkage="auto"`, 500,000 x 64, 10', *tall, shrunk, 10, shrinkage="auto")
    yield drop_in("default, 200 x 10,000, 4", *gaussians(200, 10_000, 4), ["svd"], 8)
    if SRBCT.exists():
        genes = np.loadtxt(SRBCT, delimiter=",", skiprows=1)
        X, y = genes[:, :-1].copy(), genes[:, -1].astype(int)
        yield drop_in(
            '`shrinkage="auto"`, SRBCT (63 x 2,308, 4)', X, y, shrunk, 200, shrinkage="auto"
        )
    yield drop_in(
        "QDA, 500,000 x 64, 10", *tall, ("svd", "eigen"), 7, "QuadraticDiscriminantAnalysis"
    )

    m = fisherlda.KernelDiscriminantAnalysis(gamma=0.04)
    features = Nystroem(gamma=m.gamma, n_components=m.n_landmarks, random_state=0)
    yield non_linear("kernel, 20,000 x 16, 26", m, features, shrinkage=m.shrinkage)
    m = fisherlda.FlexibleDiscriminantAnalysis()
    features = SplineTransformer(m.n_knots, m.degree, extrapolation="linear", include_bias=False)
    yield non_linear("splines, 20,000 x 16, 26", m, features)


def streamed(X, y):
    m = LDA()
    for start in range(0, len(y), 10_000):
        m.partial_fit(X[start : start + 10_000], y[start : start + 10_000])
    m.eigenvalues_  # noqa: B018
    return m


def overhead(job, fit, X, y, plain):
    """`plain` are the rows of the fit to compare with."""
    time, (_, base) = race(lambda: fit(X, y), {"plain": lambda: LDA().fit(plain, y)})
    check_close(fit(X, y).predict_proba(X[:2000]), LDA().fit(plain, y).predict_proba(plain[:2000]))
    return job, duration(time), Ratio(time / base, at_most=1.3)


def overheads():
    for n, d in ((500_000, 64), (60_000, 784)):
        X, y = gaussians(n, d, 10)
        yield overhead(f"`partial_fit` by 10,000 rows, {n:,} x {d}", streamed, X, y, X)
    for name, column in (("constant", np.full(len(y), 0.1)), ("redundant", X[:, 3] + X[:, 400])):
        wider = np.column_stack([X, column])
        yield overhead(f"a {name} column added to 60,000 x 784", LDA().fit, wider, y, X)


def report():
    yield from table("Other fits", COMPARISON, comparisons())
    yield from table("Costs beside a plain fit", ("job", "time", "ratio"), overheads())
