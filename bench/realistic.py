"""Data as users hold it: correlated embeddings, narrow types, sparse text and mixed frames."""

import itertools

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
from datasets import SHARED
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import (
    COMPARISON,
    call_time,
    check_close,
    embeddings,
    numpy_lda,
    race,
    table,
    text,
    versus,
)
from machine import has_vnni
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifier


def fit_and_predict(X, y, **options):
    first = X[:1]
    return lambda: LDA(**options).fit(X, y).predict(first)


def against_product(job, X, y, target, **options):
    single = X.astype(np.float32)
    exact = LDA(**options).fit(single.astype(np.float64), y)
    check_close(
        LDA(**options).fit(X, y).predict_proba(X[:5000]),
        exact.predict_proba(single[:5000].astype(np.float64)),
        1e-3,
    )
    return versus(
        job,
        *race(fit_and_predict(X, y, **options), {"float32 `X.T @ X`": lambda: single.T @ single}),
        target,
    )


def fits():
    X, y = embeddings(100_000, 768, 1000)
    yield against_product("embeddings, 100,000 x 768, 1,000", X, y, 0.8)
    yield against_product("the same from float16", X.astype(np.float16), y, 0.8)
    yield against_product("the same from bfloat16", X.astype(ml_dtypes.bfloat16), y, 0.8)
    yield against_product(
        '`"auto"`, 100 classes', *embeddings(100_000, 768, 100), 0.5, shrinkage="auto"
    )
    X, y = embeddings(100_000, 768, 10)
    levels = np.round((X - X.mean(axis=0)) / X.std(axis=0) * 30).clip(-128, 127)
    for name, rows in (
        ("int8", levels.astype(np.int8)),
        ("uint8", (levels + 128).astype(np.uint8)),
    ):
        yield against_product(f"{name}, 10 classes", rows, y, 2.5 if has_vnni() else 1.5)
    if SHARED.exists():
        quotes = np.load(SHARED / "quotes.npz")
        X, y = np.tile(quotes["X"], (40, 1)).astype(np.float32), np.tile(quotes["y"], 40)
        yield against_product("real embeddings, repeated to 92,520 x 384, 11", X, y, 0)
    for d, k in ((1024, 500), (2048, 5000)):
        X, y = embeddings(20_000, d, k, np.float64)
        weights, constants = numpy_lda(X, y)
        check_close(
            LDA().fit(X, y).predict_proba(X[:200]),
            softmax(X[:200] @ weights + constants, axis=1),
            1e-6,
        )
        peer = {"NumPy by hand": lambda X=X, y=y: numpy_lda(X, y)}
        yield versus(f"float64, 20,000 x {d:,}, {k:,}", *race(fit_and_predict(X, y), peer), 1.1)


def heads():
    X, y = embeddings(100_000, 768, 1000)
    m, rows = LDA().fit(X, y), X[:20_000]
    W = np.ascontiguousarray(m.coef_.T, np.float32)
    exact = rows[:2000].astype(np.float64)
    check_close(m.mahalanobis(rows[:2000]) / m.mahalanobis(exact), 1, 1e-4)
    product = {"float32 `X @ W`": lambda: rows @ W}
    yield versus("`mahalanobis`", *race(lambda: m.mahalanobis(rows), product), 0.4)
    yield versus("`novelty`", *race(lambda: m.novelty(rows), product), 0.4)
    yield versus(
        "`predict_top_k`, 5",
        *race(lambda: m.predict_top_k(rows, 5), {"our `predict`": lambda: m.predict(rows)}),
        0.77,
    )
    names = {"p": m.predictor(), "x": rows[0], "W": W.T.copy(), "b": np.float32(m.intercept_)}
    assert [m.predictor().predict_one(x) for x in rows[:2000]] == m.predict(exact).tolist()
    by_hand = "float32 NumPy by hand", call_time("(W.dot(x) + b).argmax()", **names)
    yield versus("`predict_one`", call_time("p.predict_one(x)", **names), by_hand, 1.5)


def texts():
    for n, d, target in ((5000, 50_000, 1), (100_000, 2000, 15), (50_000, 100_000, 4)):
        X, y = text(n + 2000, d, 20)
        X, y, new = X[:n], y[:n], (X[n:], y[n:])
        ridge = RidgeClassifier(solver="sparse_cg", tol=1e-6)
        times = race(
            fit_and_predict(X, y, shrinkage=0.5),
            {"`RidgeClassifier`": lambda r=ridge, X=X, y=y: r.fit(X, y)},
        )
        m = LDA(shrinkage=0.5).fit(X, y)
        assert m.score(*new) > ridge.score(*new) - 0.02
        yield versus(f"fit text, {n:,} x {d:,}, 20", *times, target)
    W = np.ascontiguousarray(m.coef_.T)
    assert np.array_equal(m.predict(X), (X @ W + m.intercept_).argmax(axis=1))
    yield versus(
        "`predict` of the last", *race(lambda: m.predict(X), {"SciPy's `S @ W`": lambda: X @ W}), 1
    )


def frames():
    X, y = embeddings(1_000_000, 32, 10, np.float64)
    types = itertools.cycle([np.float64, np.float32, np.int64, np.int32])
    columns = {
        f"x{j}": (1000 * X[:, j]).astype(kind) for j, kind in zip(range(32), types, strict=False)
    }
    X = np.column_stack(list(columns.values()))
    words = np.array([f"class number {k}" for k in range(10)])[y]
    plain = {"our fit of a plain array": fit_and_predict(X, y)}
    for library in (pd, pl):
        frame, labels = library.DataFrame(columns), library.Series(words)
        check_close(LDA().fit(frame, labels).coef_, LDA().fit(X, y).coef_)
        job = f"1,000,000 x 32 mixed {library.__name__} columns, text labels"
        yield versus(job, *race(fit_and_predict(frame, labels), plain), 0.55)


def report():
    yield from table("Fitting embeddings", COMPARISON, fits())
    yield from table("A head of 1,000 classes on 768 float32 features", COMPARISON, heads())
    yield from table("Text and frames", COMPARISON, itertools.chain(texts(), frames()))
