"""Data as users hold it: correlated embeddings, narrow types and mixed frames."""

import itertools

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
from datasets import SHARED
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from harness import (
    COMPARISON,
    call_time,
    check_close,
    embeddings,
    numpy_lda,
    race,
    table,
    versus,
)
from machine import has_vnni
from scipy.special import softmax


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
            LDA(shrinkage=0).fit(X, y).predict_proba(X[:200]),
            softmax(X[:200] @ weights + constants, axis=1),
            1e-6,
        )
        peer = {"NumPy by hand": lambda X=X, y=y: numpy_lda(X, y)}
        yield versus(
            f"float64, 20,000 x {d:,}, {k:,}, unshrunk",
            *race(fit_and_predict(X, y, shrinkage=0), peer),
            1.1,
        )


def projections():
    X, y = embeddings(100_000, 768, 1000)
    few, whole = LDA(n_components=32), LDA().fit(X, y)
    check_close(few.fit(X, y).transform(X[:500]), whole.transform(X[:500])[:, :32], 1e-2)
    alone = {"our fit alone": fit_and_predict(X, y)}
    job = "fit 100,000 x 768, 1,000, and find 32 axes"
    yield versus(job, *race(lambda: few.fit(X, y).transform(X[:1]), alone), 0.85)
    yield versus("and project every row", *race(lambda: few.fit_transform(X, y), alone), 0.85)


def quadratic():
    X, y = embeddings(40_000, 256, 50)
    for name, options in (("default (tuned)", {}), ("`reg_param=1e-4`", {"reg_param": 1e-4})):
        exact = QDA(**options).fit(X.astype(np.float64), y).predict_proba(X[:2000].astype(float))
        check_close(QDA(**options).fit(X, y).predict_proba(X[:2000]), exact, 1e-3)
        times = race(lambda o=options: QDA(**o).fit(X, y), {"float32 `X.T @ X`": lambda: X.T @ X})
        yield versus(f"QDA, 40,000 x 256, 50, {name}", *times, 0.4)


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
    yield from table(
        "Fitting embeddings", COMPARISON, itertools.chain(fits(), projections(), quadratic())
    )
    yield from table("A head of 1,000 classes on 768 float32 features", COMPARISON, heads())
    yield from table("Frames", COMPARISON, frames())
