"""Narrow types, sparse rows and frames: the fast path runs, and gives the plain answer."""

import pickle

import fisherlda
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda._runtime.native import core
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs
from sklearn.preprocessing import StandardScaler
from support import blobs, close, paths, words

pytestmark = pytest.mark.numerical


def embeddings(fall, n=6000, d=160, k=20):
    random, y = np.random.default_rng(0), np.arange(n) % k
    mixing = np.arange(1, d + 1)[:, None] ** -fall * np.linalg.qr(random.normal(size=(d, d)))[0]
    return (random.normal(size=(n, d)) + 0.2 * random.normal(size=(k, d))[y]) @ mixing + 0.1, y


def arithmetic(m):
    return m._fit.statistics.arithmetic.name


@pytest.mark.parametrize(
    ("dtype", "fall", "paths"),
    [
        (np.float32, 0.3, {"FLOAT32"}),
        (np.float32, 0.8, {"FLOAT32", "MIXED"}),
        (np.float16, 0.8, {"FLOAT32", "MIXED"}),
        (ml_dtypes.bfloat16, 0.5, {"FLOAT32", "MIXED"}),
        (np.float32, 1.6, {"FLOAT64", "MIXED"}),
    ],
)
def test_narrow_floats_stay_within_a_thousandth(dtype, fall, paths):
    X, y = embeddings(fall)
    narrow = X.astype(dtype)
    m, exact = LDA().fit(narrow, y), narrow.astype(np.float64)
    assert arithmetic(m) in paths
    peer = Theirs("eigen").fit(exact, y)
    np.testing.assert_allclose(m.predict_proba(narrow), peer.predict_proba(exact), atol=1e-3)
    assert np.array_equal(m.predict(narrow), m.predict_proba(exact).argmax(axis=1))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_bytes_are_exact(dtype):
    X, y = embeddings(0.3, d=131)
    X = (
        (X * 300 + 128 * (dtype == np.uint8))
        .clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        .astype(dtype)
    )
    m = LDA().fit(X, y)
    assert arithmetic(m) == "INTEGER"
    close(m.predict_proba(X), Theirs("lsqr").fit(X.astype(float), y).predict_proba(X))


def test_one_row_of_a_large_model_has_the_label_of_float64():
    X, y = embeddings(0.8, 9000, 256, 600)
    m = LDA().fit(X, y)
    ties = (m.means_[:300] + m.means_[300:]) / 2 + 1e-9 * X[:300]
    rows = np.vstack([X[:300], ties])
    assert (
        list(map(m.predictor().predict_one, rows))
        == Theirs("lsqr").fit(X, y).predict(rows).tolist()
    )


@pytest.mark.parametrize("d", [130, 777, 2100])
def test_one_extreme_row_of_a_large_model_has_the_best_score(d):
    random = np.random.default_rng(d)
    m = LDA(shrinkage=1.0).fit(random.normal(size=(602, d)), np.arange(602) % 301)
    # Every weight and value at its largest is what could overflow a sum of integers.
    m.coef_ = np.where(random.random((301, d)) < np.linspace(0, 1, 301)[:, None], 1.0, -1.0)
    m.intercept_ = random.normal(size=301)
    spike = np.eye(d)[:3] * 1e4 + random.normal(size=(3, d))
    rows = np.vstack([m.coef_[::10], spike, random.normal(size=(30, d))])
    rows = np.vstack([rows, rows * 1e-9, rows[-30:] * 1e160, np.zeros(d), m.xbar_])
    expected = (rows @ m.coef_.T + m.intercept_).argmax(axis=1)
    assert list(map(m.predictor().predict_one, rows)) == expected.tolist()


@pytest.mark.parametrize("d", [17, 40, 320])
def test_long_columns_that_lie_apart_give_the_same_model(d):
    X, y = blobs(15_000, d)
    columns = {f"x{j}": (100 * X[:, j]).astype(["f8", "f4", "i8", "i2"][j % 4]) for j in range(d)}
    frame = pl.DataFrame(columns)
    chunked = pl.concat([frame[:1], frame[1:7777], frame[7777:]], rechunk=False)
    crumbs = pl.concat(frame.iter_slices(500), rechunk=False)
    X = np.column_stack(list(columns.values()))
    expected = Theirs("lsqr").fit(X, y).predict_proba(X)
    for rows in (frame, chunked, crumbs, crumbs.to_arrow(), np.asfortranarray(X)):
        close(LDA().fit(rows, y).predict_proba(rows), expected)


def test_a_tensor_is_read_through_dlpack():
    class Tensor:
        def __init__(self, array, device):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: (device, 0)

    X, y = blobs()
    close(LDA().fit(Tensor(X, 1), y).predict_proba(X), Theirs("lsqr").fit(X, y).predict_proba(X))
    with pytest.raises((TypeError, ValueError), match=r"CPU|cpu"):
        LDA().fit(Tensor(X, 2), y)


def test_frames_of_mixed_types_and_chunks():
    X, y = blobs(5000)
    frame = (
        pd.DataFrame(X * 20).add_prefix("c").astype({"c0": "int16", "c1": "float32", "c2": "int64"})
    )
    frame["c3"] = X[:, 3] > np.median(X[:, 3])
    plain, labels = frame.to_numpy(float), np.array(["b", "a", "a long label of many bytes"])[y]
    expected, table = (
        Theirs("lsqr").fit(plain, labels).predict_proba(plain),
        pa.Table.from_pandas(frame),
    )
    chunked = pa.concat_tables([table[:1234], table[1234:]])
    for rows, names in (
        (frame, pd.Series(labels, dtype="category")),
        (chunked, pa.chunked_array([labels[:7], labels[7:]])),
        (pl.from_arrow(chunked, rechunk=False), pl.Series(labels)),
    ):
        close(LDA().fit(rows, names).predict_proba(rows), expected)


@pytest.mark.parametrize("shape", [(200, 3000), (3000, 300)], ids=str)
@pytest.mark.parametrize(
    "m",
    [
        LDA(),
        LDA(shrinkage=0.5),
        LDA(shrinkage="oas"),
        LDA(shrinkage="auto"),
        LDA(shrinkage=0.3, calibrate=True),
        fisherlda.LinearDiscriminantAnalysisCV(cv=3),
    ],
    ids=str,
)
def test_sparse_rows_give_the_dense_model(m, shape):
    X, y = words(*shape)
    ours, dense = clone(m).fit(X, y), clone(m).fit(X.toarray(), y)
    for method in ("predict_proba", "transform", "mahalanobis"):
        close(getattr(ours, method)(X[:50]), getattr(dense, method)(X[:50].toarray()), 1e-6)


@pytest.mark.parametrize("shape", [(1800, 2500), (6000, 700)])
@pytest.mark.parametrize("shrinkage", ["oas", "auto"])
def test_sparse_amounts_need_no_square(shrinkage, shape):
    X, y = words(*shape, k=2)
    X = sparse.hstack([X, 1e6 + X[:, [1]].toarray(), X[:, [1, 2]] * 3], format="csr")
    weights = np.arange(len(y)) % 3
    ours, dense = (LDA(shrinkage=shrinkage).fit(rows, y, weights) for rows in (X, X.toarray()))
    close(ours.shrinkage_, dense.shrinkage_)


def test_a_stream_of_sparse_and_dense_rows_has_the_amount_of_one_fit():
    X, y = words(900, 2500)
    m = LDA(shrinkage="oas").partial_fit(X[:850], y[:850]).partial_fit(X[850:].toarray(), y[850:])
    close(m.shrinkage_, LDA(shrinkage="oas").fit(X.toarray(), y).shrinkage_)


@pytest.mark.parametrize(
    ("shape", "forced"),
    [
        pytest.param((2400, 3000), 0, marks=pytest.mark.native_only),
        pytest.param((9000, 8200), 0, marks=pytest.mark.native_only),
        ((500, 400), core.Path.iteration | core.Path.sparse_statistics),
    ],
)
def test_iterative_solves_calibrate_and_measure_as_dense_ones(shape, forced):
    """Unless iteration is forced, the distances of many rows share a factorisation."""
    X, y = words(*shape)
    dense = LDA(shrinkage=0.5, calibrate=True).fit(X.toarray(), y)
    with paths(on=forced):
        m = clone(dense).fit(X, y)
        distances = [m.mahalanobis(X[:count]) for count in (3, 300)]
    assert m._fit.solution.is_iterative
    close(m.temperature_, dense.temperature_, 1e-6)
    for ours in distances:
        close(ours, dense.mahalanobis(X[: len(ours)].toarray()), 1e-6)


def test_a_sparse_path_equals_refits():
    X, y = words(3000, 9000)
    path, folds = [1e-5, 0.5], [(np.arange(2600), np.arange(2600, 3000))]
    search = fisherlda.LinearDiscriminantAnalysisCV(
        shrinkages=path, cv=folds, scoring="accuracy"
    ).fit(X, y)
    refits = [
        LDA(shrinkage=a).fit(X[:2600], y[:2600]).score(X[2600:3000], y[2600:3000]) for a in path
    ]
    close(search.cv_scores_, refits)


def test_a_sparse_stream():
    X, y = words(200, 3000)
    m = LDA(shrinkage=0.5).partial_fit(X[:70], y[:70]).partial_fit(X[70:], y[70:])
    close(m.predict_proba(X), LDA(shrinkage=0.5).fit(X.toarray(), y).predict_proba(X), 1e-6)


def test_large_sparse_rows_are_solved_by_iteration():
    X, y = words(12_000, 30_000)
    m, (n, d) = LDA(shrinkage=0.5).fit(X, y), X.shape
    assert m._fit.solution.is_iterative
    means = np.array([X[y == k].mean(axis=0) for k in range(4)])
    variance = ((X.data**2).sum() / n - (means**2).sum() / 4) / d
    shrunk = LinearOperator(
        (d, d), lambda v: (X.T @ (X @ v) / n - means.T @ (means @ v) / 4 + variance * v) / 2
    )
    weights = np.array([cg(shrunk, mean, rtol=1e-13)[0] for mean in means])
    expected = softmax(X @ weights.T - (weights * means).sum(axis=1) / 2, axis=1)
    for model in (m, pickle.loads(pickle.dumps(m))):
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_large_sparse_rows_are_tuned_about_as_well_as_hindsight():
    X, y = words(9000, 30_000)
    spreads = StandardScaler(with_mean=False).fit(X[:6000])
    Z = X @ sparse.diags(np.where(spreads.var_ > 0, 1 / spreads.scale_, 0))
    best = max(
        LDA(shrinkage=a).fit(Z[:6000], y[:6000]).score(Z[6000:], y[6000:]) for a in (0.1, 0.5, 1)
    )
    assert LDA().fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > best - 0.02
