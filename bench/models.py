"""Shrinkage, wide data, QDA, streaming, and the kernel and flexible models."""

from pathlib import Path

import numpy as np
from harness import (
    COMPARISON,
    Ratio,
    best_time,
    check_close,
    duration,
    fastest,
    gaussians,
    table,
    versus,
)
from sklearn import discriminant_analysis as theirs
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

import fisherlda
from fisherlda import LinearDiscriminantAnalysis as LDA

SRBCT = Path(__file__).resolve().parents[2] / "shared/data/srbct_train.csv"


def drop_in(job, X, y, solvers, target, name="LinearDiscriminantAnalysis", **options):
    peers = {s: getattr(theirs, name)(solver=s, **options) for s in solvers}
    solver, time = fastest({s: lambda m=m: m.fit(X, y) for s, m in peers.items()})
    m = getattr(fisherlda, name)(solver=solver, **options)
    ours = best_time(lambda: m.fit(X, y))
    check_close(m.predict_proba(X[:2000]), peers[solver].predict_proba(X[:2000]))
    return versus(job, ours, (f"scikit-learn, {solver}", time), target)


def non_linear(job, m, features, **options):
    X, y = gaussians(24_000, 16, 26)
    X, y, X_test, y_test = X[:20_000], y[:20_000], X[20_000:], y[20_000:]
    peers = {
        f"{type(features).__name__}, {s}": make_pipeline(
            features, theirs.LinearDiscriminantAnalysis(s, **options)
        )
        for s in ("lsqr", "eigen")
    }
    peer = fastest({name: lambda p=p: p.fit(X, y) for name, p in peers.items()})
    ours = best_time(lambda: m.fit(X, y))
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


def overheads():
    for n, d in ((500_000, 64), (60_000, 784)):
        X, y = gaussians(n, d, 10)
        plain = best_time(lambda X=X, y=y: LDA().fit(X, y), 2)

        def streamed(X=X, y=y):
            m = LDA()
            for start in range(0, len(y), 10_000):
                m.partial_fit(X[start : start + 10_000], y[start : start + 10_000])
            m.coef_  # noqa: B018
            return m

        check_close(streamed().coef_, LDA().fit(X, y).coef_)
        time = best_time(streamed, 2)
        yield (
            f"`partial_fit` by 10,000 rows, {n:,} x {d}",
            duration(time),
            Ratio(time / plain, at_most=1.3),
        )

    expected = LDA().fit(X[:, :-1], y).predict_proba(X[:2000, :-1])
    for name, column in (("constant", 0.1), ("redundant", X[:, 3] + X[:, 400])):
        X[:, -1] = column
        check_close(LDA().fit(X, y).predict_proba(X[:2000]), expected)
        time = best_time(lambda: LDA().fit(X, y), 2)
        yield f"a {name} column, 60,000 x 784", duration(time), Ratio(time / plain, at_most=1.3)


def report():
    yield from table("Other fits", COMPARISON, comparisons())
    yield from table("Costs beside a plain fit", ("job", "time", "ratio"), overheads())
