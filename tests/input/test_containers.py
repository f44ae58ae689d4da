"""Containers that hide, wrap or misdescribe their numbers give the result of a clean array."""

import tracemalloc
from collections import deque

import dask.dataframe as dd
import fisherlda
import mne
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import StepwiseSelector, decoding
from pyarrow import parquet
from scipy import sparse
from sklearn.pipeline import make_pipeline
from support import blobs, close

pytestmark = [
    pytest.mark.numerical,
    pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names"),
]

X, y = blobs(300, 11)


def assert_reads_as(given, clean, labels=y, m=None):
    m = m or LDA()
    tol = 1e-9 if clean.dtype != np.float32 else 1e-5
    expected = m.fit(clean, labels).predict_proba(clean)
    close(m.predict_proba(given), expected, tol)
    close(m.fit(given, labels).predict_proba(clean), expected, tol)
    assert m.predict_proba(given).dtype == expected.dtype


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("d", [6, 70])
@pytest.mark.parametrize(
    "wrap",
    [np.asarray, np.asfortranarray, pd.DataFrame, lambda B: pd.DataFrame(B).astype({0: "f4"})],
)
@pytest.mark.parametrize("model", [LDA, QDA])
def test_any_byte_but_zero_is_true(model, wrap, d):
    rows, labels = blobs(900, d)
    truth = rows > np.median(rows, axis=0)
    odd = (truth * np.random.default_rng(0).integers(1, 256, truth.shape)).astype("u1").view(bool)
    assert_reads_as(wrap(odd), truth.astype(float), labels, model())


def test_boolean_labels_have_two_classes():
    odd = (127 * y).astype("u1").view(bool)
    close(LDA().fit(X, odd).predict_proba(X), LDA().fit(X, y > 0).predict_proba(X))


@pytest.mark.parametrize("d", [20, 400])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("repeats", [False, True])
def test_the_order_of_a_sparse_matrix_is_checked(repeats, layout, d):
    random = np.random.default_rng(0)
    matrix = sparse.random(300, d, 0.1, "csr", random_state=random).asformat(layout)
    matrix.sum_duplicates()
    places = matrix.col if layout == "coo" else matrix.indices
    places[:] = random.permutation(places.max() + 1)[places] // (1 + repeats)
    before = places.copy()
    assert matrix.has_canonical_format
    assert_reads_as(matrix, matrix.toarray(), m=LDA(shrinkage=0.1))
    assert np.array_equal(places, before)


@pytest.mark.parametrize("index", [None, "id"])
def test_a_stored_index_is_no_feature(index, tmp_path):
    frame = pd.DataFrame(X).add_prefix("x").rename_axis(index)
    kept = np.flatnonzero(np.arange(300) % 7 > 1)
    frame.iloc[kept].to_parquet(path := tmp_path / "rows")
    table = parquet.read_table(path)
    assert table.num_columns == 12
    others = (
        []
        if index
        else [pl.read_parquet(path), pl.from_arrow(table), pl.read_parquet(path).to_pandas()]
    )
    for given in (table, table.to_batches()[0], nw.from_native(table), *others):
        assert_reads_as(given, X[kept], y[kept])
        assert LDA().fit(given, y[kept]).feature_names_in_.tolist() == frame.columns.tolist()
    pipeline = make_pipeline(StepwiseSelector(), LDA())
    for call in (
        lambda rows: fisherlda.cross_val_predict(pipeline, rows, y[kept]),
        lambda rows: decoding.sliding(LDA(), rows, y[kept]).scores,
    ):
        close(call(table), call(X[kept]))


def test_an_index_that_is_selected_first_is_a_feature():
    table = pa.Table.from_pandas(pd.DataFrame(X).add_prefix("x").set_index("x0"))
    assert_reads_as(table.select(["x0", "x1"]), X[:, :2])
    assert_reads_as(table.select(["x1", "x0"]).append_column("new", [X[:, 2]]), X[:, 1:3])


class Wrapper:
    def __init__(self, frame):
        self.columns, self.__array__ = list(frame.columns), frame.__array__


@pytest.mark.parametrize(
    "wrap",
    [
        nw.from_native,
        lambda frame: nw.from_native(pl.from_pandas(frame)),
        lambda frame: nw.from_native(pa.table(frame)),
        Wrapper,
    ],
)
def test_wrapped_frames_are_checked_by_name(wrap):
    frame = pd.DataFrame(X).add_prefix("x")
    m = LDA().fit(wrap(frame), nw.from_native(pd.Series(y), series_only=True))
    close(m.predict_proba(wrap(frame)), LDA().fit(X, y).predict_proba(X))
    for user in (m, m.predictor()):
        with pytest.raises(ValueError, match="same order"):
            user.predict(wrap(frame.iloc[:, ::-1]))


@pytest.mark.parametrize("wrap", [list, tuple, deque, lambda rows: pd.Series(list(rows))])
def test_a_list_of_masked_rows_is_the_masked_array(wrap):
    masked = np.ma.masked_array(X, np.arange(X.size).reshape(X.shape) == 7 * 11 + 2)
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        LDA().fit(wrap(masked), y)
    absent = np.arange(300) != 7
    close(LDA().fit(wrap(masked), y, absent).means_, LDA().fit(X[absent], y[absent]).means_)


def test_masks_are_seen_at_any_depth():
    masked = np.ma.masked_array(X[..., None], X[..., None] == X[7, 2])
    with pytest.raises(ValueError, match="NaN at trial 7, channel 2"):
        decoding.sliding(LDA(), [list(trial) for trial in masked], y)


def fixed_list(rows):
    return pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), rows.shape[1])


FIXED = {
    "arrow list": fixed_list,
    "arrow slice": lambda rows: fixed_list(np.vstack([rows[:3], rows]))[3:],
    "arrow chunks": lambda rows: pa.chunked_array(map(fixed_list, np.split(rows, [0, 7, 130]))),
    "arrow tensor": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "polars array": pl.Series,
    "polars chunks": lambda rows: pl.concat(map(pl.Series, np.split(rows, [9])), rechunk=False),
    "pandas arrow": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(fixed_list(rows))),
}
EMBEDDED = FIXED | {
    "arrow variable": lambda rows: pa.array(list(rows)),
    "polars list": lambda rows: pl.Series(rows).arr.to_list(),
    "pandas arrays": lambda rows: pd.Series(list(rows)),
}


def table_of(columns):
    kind = type(next(c for c in columns.values() if not isinstance(c, np.ndarray))).__module__
    return {"pyarrow": pa.table, "polars": pl.DataFrame}.get(kind.split(".")[0], pd.DataFrame)(
        columns
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", EMBEDDED)
def test_embeddings_in_one_column(kind, dtype):
    rows, embed = X.astype(dtype), EMBEDDED[kind]
    assert_reads_as(embed(rows), rows)
    assert_reads_as(table_of({"e": embed(rows)}), rows)
    parts = [np.ascontiguousarray(part) for part in np.hsplit(rows, [1, 4, 5])]
    columns = {"a": parts[0][:, 0], "e": embed(parts[1]), "b": parts[2][:, 0], "f": embed(parts[3])}
    assert_reads_as(table := table_of(columns), rows)
    assert LDA().fit(table, y).feature_names_in_[:5].tolist() == ["a", "e[0]", "e[1]", "e[2]", "b"]
    for m in (LDA(), make_pipeline(StepwiseSelector(), LDA())):
        for given in (embed(rows), table):
            close(fisherlda.cross_val_predict(m, given, y), fisherlda.cross_val_predict(m, rows, y))
    predictor = LDA().fit(rows, y).predictor()
    close(predictor.predict_proba_one(embed(rows)[5]), predictor.predict_proba_one(rows[5]), 1e-6)


@pytest.mark.parametrize("kind", EMBEDDED)
def test_an_empty_chunk_of_embeddings_changes_nothing(kind):
    for given in (EMBEDDED[kind](X), table_of({"e": EMBEDDED[kind](X), "a": X[:, 0] ** 2})):
        m = LDA().fit(given, y)
        expected = m.means_
        close(m.partial_fit(given[:0], y[:0]).means_, expected)
        close(m.statistics_.update(given[:0], y[:0]).means, expected)


def test_embeddings_on_dask_and_in_a_row(tmp_path):
    parquet.write_table(pa.table({"e": fixed_list(X), "y": y}), tmp_path / "rows.parquet")
    frame, expected = dd.read_parquet(tmp_path / "rows.parquet"), LDA().fit(X, y).predict_proba(X)
    for given in (frame.e, frame[["e"]]):
        m = fisherlda.dask.fit(LDA(), given, frame.y)
        close(fisherlda.dask.predict_proba(m, given).compute(), expected)
    close(m.predictor().predict_proba_one(given.compute().iloc[3]), expected[3])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: pd.DataFrame({f"e{j}": list(rows[:, [j]]) for j in range(11)}),
        lambda rows: pd.DataFrame(rows).astype(pd.SparseDtype(float)),
        np.ndarray.tolist,
    ],
)
def test_the_selector_transforms_whatever_it_fits(wrap):
    close(StepwiseSelector().fit_transform(wrap(X), y), StepwiseSelector().fit_transform(X, y))


@pytest.mark.parametrize("kind", FIXED)
def test_embeddings_of_a_fixed_size_are_read_in_place(kind):
    rows, labels = blobs(5000, 200)
    table = table_of({"e": FIXED[kind](rows), "a": rows[:, 0] ** 2})
    m, held = LDA().fit(table, labels), pa.total_allocated_bytes()
    inputs = fisherlda._input.rows.read_inputs(table)
    assert inputs.rows.shape == (5000, 201)
    assert pa.total_allocated_bytes() - held < rows.nbytes / 10
    assert peak_memory(lambda: m.fit(table, labels)) < rows.nbytes / 10


@pytest.mark.parametrize(
    "make",
    [
        pa.array,
        pl.Series,
        pd.Series,
        lambda cells: pa.array(cells, pa.list_(pa.float64(), 11)),
        lambda cells: pl.Series(cells, dtype=pl.Array(pl.Float64, 11)),
    ],
)
def test_a_missing_embedding_is_named(make):
    cells, absent = X.tolist(), np.arange(300) != 4
    cells[4] = None
    with pytest.raises(ValueError, match="NaN at row 4"):
        LDA().fit(make(cells), y)
    close(LDA().fit(make(cells), y, absent).means_, LDA().fit(X[absent], y[absent]).means_)


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Series])
def test_ragged_embeddings_are_named(make):
    with pytest.raises(ValueError, match="'e' holds arrays of different lengths, 10 and 11"):
        LDA().fit(table_of({"e": make([*X[1:].tolist(), [0.0] * 10])}), y)


class Producer:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="no versioned capsule")
@pytest.mark.parametrize("wrap", [Producer, pa.Tensor.from_numpy])
def test_read_only_tensors(wrap):
    frozen = X.copy()
    frozen.flags.writeable = False
    assert_reads_as(wrap(frozen), X)


TEXT = np.array(["ant", "bee", "a rather long name"])[y].tolist()


@pytest.mark.parametrize(
    ("labels", "make"),
    [
        (y.tolist(), pa.array),
        (y.tolist(), lambda v: pa.chunked_array([v[:9], v[9:]])),
        (y.tolist(), pl.Series),
        (TEXT, pa.array),
        (TEXT, lambda v: pa.array(v, pa.string_view())),
        (TEXT, lambda v: pa.array(v).dictionary_encode()),
        (TEXT, lambda v: pa.array(v, pa.string_view()).dictionary_encode()),
        (TEXT, lambda v: pa.chunked_array([pa.array(v, pa.string_view()).dictionary_encode()])),
    ],
    ids=lambda value: "",
)
def test_arrow_labels(labels, make):
    assert (
        LDA().fit(X, make(labels)).predict(X).tolist() == LDA().fit(X, labels).predict(X).tolist()
    )
    m = LDA().fit(X, make([None, *labels[1:]]), np.arange(300) > 0)
    expected = LDA().fit(X[1:], labels[1:])
    assert list(map(repr, m.classes_.tolist())) == list(map(repr, expected.classes_.tolist()))
    close(m.means_, expected.means_)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array, sparse.coo_matrix])
def test_a_sparse_row(kind):
    p = LDA().fit(X, y).predictor(distances=True)
    for row in (kind(X[3:4]), sparse.csr_matrix(X)[3]):
        assert (p.predict_one(row), p.novelty_one(row)) == (
            p.predict_one(X[3]),
            p.novelty_one(X[3]),
        )
    with pytest.raises(ValueError, match="one row"):
        p.predict_one(kind(X[:2]))


def test_epochs():
    data = np.dstack([X, X**2])
    epochs = mne.EpochsArray(data, mne.create_info(11, 100, "eeg"), verbose=False)
    for kind in (decoding.SlidingEstimator, decoding.GeneralizingEstimator):
        ours, plain = kind(LDA()).fit(epochs, y), kind(LDA()).fit(data, y)
        close(ours.predict_proba(epochs), plain.predict_proba(data))
        close(ours.score(epochs, y), plain.score(data, y))
    close(decoding.sliding(LDA(), epochs, y).scores, decoding.sliding(LDA(), data, y).scores)
    with pytest.raises(ValueError, match="same order"):
        ours.predict(epochs.copy().reorder_channels(epochs.ch_names[::-1]))
    info = mne.create_info(11, 100, ["eeg"] * 10 + ["stim"])
    with pytest.raises(ValueError, match="stim channel"):
        decoding.sliding(LDA(), mne.EpochsArray(data, info, verbose=False), y)


def test_the_error_for_epochs_says_how_to_flatten_them():
    epochs = np.dstack([X, X])
    for call in (
        LDA().fit,
        StepwiseSelector().fit,
        lambda *data: fisherlda.permutation_test_score(LDA(), *data),
        lambda rows, _: LDA().fit(X, y).predict(rows),
        lambda rows, labels: LDA().fit(pl.Series(rows), labels),
    ):
        with pytest.raises(ValueError, match=r"reshape\(len\(X\), -1\).*decoding"):
            call(epochs, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, bool])
@pytest.mark.parametrize("mixed", [False, True])
def test_sparse_columns_are_read_as_sparse(mixed, dtype):
    matrix = sparse.random(5000, 600, 0.004, "csr", random_state=np.random.default_rng(0))
    labels, clean = np.arange(5000) % 3, matrix.toarray().astype(dtype)
    frame = pd.DataFrame(
        {j: pd.arrays.SparseArray(c, fill_value=c.dtype.type(0)) for j, c in enumerate(clean.T)}
    )
    if mixed:
        frame[600], frame[601] = (
            labels + clean[:, 0] - np.arange(5000) % 5.0,
            pd.arrays.SparseArray(1.0 - clean[:, 1], fill_value=1),
        )
        clean = frame.to_numpy(float)
    m = LDA(shrinkage=0.1)
    assert_reads_as(frame, clean, labels, m)
    assert peak_memory(lambda: m.fit(frame, labels).predict(frame)) < 5000 * 600


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("first", ["float32", "float64", "int8", "uint64", "bool"])
@pytest.mark.parametrize("rest", ["float32", "float64"])
def test_a_short_frame_is_read_as_a_long_one(library, first, rest):
    X, y = blobs(200, 4)
    columns = {f"c{j}": X[:, j].astype(rest) for j in range(1, 4)}
    frame = library.DataFrame({"c0": (abs(X[:, 0]) // 1).astype(first), **columns})
    m = LDA().fit(frame, y)
    short, long = m.predict_proba(frame[:1]), m.predict_proba(frame)[:1]
    assert short.dtype == long.dtype
    close(short, long, 1e-6)
    with pytest.raises(ValueError, match="same order"):
        m.predict(frame[["c1", "c0", "c2", "c3"]][:1])


def test_a_short_frame_keeps_its_byte_order_and_for_a_fit_its_float32_columns():
    X, y = blobs(64, 2)
    a, b = np.float32(X + 1e4).T
    frame = pd.DataFrame({"a": a, "b": b, "sum": a + b, "count": np.arange(64) % 5})
    m = LDA(shrinkage=0).fit(frame, y)
    doubled = LDA(shrinkage=0).fit(pd.concat([frame, frame]), np.tile(y, 2))
    close(m.coef_, doubled.coef_, 1e-6)
    close(m.predict_proba(frame.astype(">f8")), m.predict_proba(frame))
