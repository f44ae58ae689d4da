"""Data as people hold it gives the clean array's result, or an error that names the cause."""

import ctypes
import datetime
import tracemalloc
from functools import partial

import fisherlda
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = blobs()
X = np.round(4 * X + 40)  # every type below holds these exactly
NAMES = list("abcde")
MODELS = [
    LDA,
    fisherlda.QuadraticDiscriminantAnalysis,
    partial(fisherlda.KernelDiscriminantAnalysis, n_landmarks=30),
    fisherlda.FlexibleDiscriminantAnalysis,
    fisherlda.LinearDiscriminantAnalysisCV,
]


def unaligned(a):
    return np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


FORMS = {
    "list": X.tolist(),
    **{
        code: X.astype(code)
        for code in ("f2", "f4", "g", "i1", "u2", "i4", "u8", ">f8", ">i2", "O")
    },
    "unaligned": unaligned(X),
    "reversed": X[::-1, ::-1].copy()[::-1, ::-1],
    "ctypes": np.asarray((ctypes.c_double * 5 * 300).from_buffer_copy(X)),
    "arrow": pa.table(dict(zip(NAMES, X.T, strict=True))),
    "masked": np.ma.masked_array(X),
    "pandas": pd.DataFrame(X, columns=NAMES),
    "pandas mixed": pd.DataFrame(X, columns=NAMES).astype(
        {"a": "Int64", "b": "f4", "c": "Float64"}
    ),
    "pandas arrow": pd.DataFrame(X).astype("float64[pyarrow]"),
    "pandas category": pd.DataFrame(X).astype({0: "category"}),
    "polars": pl.DataFrame(X, schema=NAMES).cast({"a": pl.Int32}),
    "csr": sparse.csr_array(X),
    "csc": sparse.csc_matrix(X),
    "coo": sparse.coo_array(X.astype(int)),
}


@pytest.fixture(scope="module", params=MODELS)
def expected(request):
    return request.param().fit(X, y)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_x(expected, form):
    m = clone(expected).fit(FORMS[form], y)
    close(m.predict_proba(FORMS[form]), expected.predict_proba(X), 1e-6 if form == "f4" else 1e-9)
    assert np.array_equal(m.predict(FORMS[form]), expected.predict(X))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-5, 0, 9]),
        np.array([-(2**62), 0, 2**62]),
        np.array([1, 200, 255], np.uint8),
        np.array([1, 2**63, 2**64 - 1], np.uint64),
        np.array([1, 2, 300], ">i4"),
        np.array([-1.0, 0.0, 7.0]),
        np.array(["", "naïve", "猫"]),
        np.array([b"a", b"bb", b"c"]),
        np.array(["a", "b", "c"], object),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "M8[D]"),
        np.array([datetime.date(2020, 1, day) for day in (1, 2, 3)]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_label_types(classes):
    m = LDA().fit(X, classes[y])
    assert m.classes_.tolist() == classes.tolist()
    assert m.predict(X).tolist() == classes[oracle.lda(X, y).proba(X).argmax(axis=1)].tolist()


@pytest.mark.parametrize(
    "hold",
    [
        list,
        tuple,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda v: pl.Series(v, dtype=pl.Categorical),
        lambda v: pd.Series(v, dtype=pd.CategoricalDtype(["z", "c", "b", "a"])),
    ],
)
def test_label_containers(hold):
    m = LDA().fit(X, hold(np.array(["a", "b", "c"])[y].tolist()))
    assert m.classes_.tolist() == ["a", "b", "c"]
    close(m.predict_proba(X), oracle.lda(X, y).proba(X))


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, None, 1],
        [0, 1, np.nan, 1],
        ["a", "b", np.nan, "b"],
        pd.Series([0, 1, None, 1], dtype="Int64"),
        pd.Series(["a", "b", None, "b"]),
        pd.Categorical(["a", "b", None, "b"]),
        pl.Series(["a", "b", None, "b"]),
        pa.array(["a", "b", None, "b"]).dictionary_encode(),
        pa.chunked_array([pa.array([5, 7, None, 7]).dictionary_encode()]),
        np.array([1, 2, pd.NaT, 2], object),
        np.array([1, 2, np.datetime64("NaT"), 2], object),
        np.ma.masked_equal([0, 1, 9, 1], 9),
    ],
)
def test_a_missing_label(labels):
    with pytest.raises(ValueError, match="missing label at row 2"):
        LDA().fit(X[:4], labels)


def with_cell(value, rows=X):
    rows = rows.copy()
    rows[257, 3] = value
    return rows


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((with_cell(np.nan), y), "NaN at row 257, column 3"),
        ((np.asfortranarray(with_cell(-np.inf), "f4"), y), "infinity at row 257, column 3"),
        ((pd.DataFrame(with_cell(np.nan)).astype("Float64"), y), "NaN at row 257, column 3"),
        (
            (pa.table({"a": pa.array([None, *range(299)]).dictionary_encode()}), y),
            "NaN at row 0, column 0",
        ),
        ((with_cell(pd.NaT, X.astype(object)), y), "NaN at row 257, column 3"),
        ((with_cell(np.datetime64("NaT"), X.astype(object)), y), "NaN at row 257, column 3"),
        ((with_cell(1e300), y), "too large"),
        ((pd.DataFrame(X, columns=NAMES).assign(c="text"), y), "Column 'c' holds text"),
        ((pl.DataFrame(X, schema=NAMES).with_columns(c=pl.lit("t")), y), "Column 'c' holds text"),
        ((X, y[1:]), "300 rows and 299 labels"),
        ((X, np.zeros(300)), "one class"),
        ((X, X[:, 0] / 7), "continuous"),
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, 0], y), "2-D"),
        ((X * 1j, y), "Complex"),
        ((X, y, -np.ones(300)), "sample_weight .* row 0"),
        ((X, y, np.zeros(300)), "zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_named_and_leaves_the_model_alone(model, arguments, message):
    m = model().fit(X[:100, :2], y[:100])
    before = m.predict_proba(X[:, :2])
    with pytest.raises(ValueError, match=message):
        m.fit(*arguments)
    assert np.array_equal(m.predict_proba(X[:, :2]), before)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_bad_rows_at_prediction(model, method):
    with pytest.raises(fisherlda.NotFittedError):
        getattr(model(), method)(X)
    constant = X.copy()
    constant[:, 3] = 1  # the column has no weight, and a NaN in it must still show
    call = getattr(model().fit(constant, y), method)
    for dtype in (np.float32, np.float64):
        with pytest.raises(ValueError, match="NaN at row 257, column 3"):
            call(with_cell(np.nan).astype(dtype))
    with pytest.raises(ValueError, match=r"4 features, but .* 5"):
        call(X[:, :4])


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "qr"},
        {"shrinkage": 1.5},
        {"shrinkage": "best"},
        {"priors": [0.5, 0.5]},
        {"n_components": 3},
        {"n_components": 0},
        {"tol": -1},
        {"reg_param": np.nan},
        {"unbiased": "yes"},
        {"covariance_estimator": 3},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LDA(**options).fit(X, y)


@pytest.mark.parametrize("frame", [FORMS["pandas"], FORMS["polars"]], ids=["pandas", "polars"])
def test_column_names_are_recorded_and_checked(frame):
    m = LDA().fit(frame, y)
    assert m.feature_names_in_.tolist() == NAMES
    for use in (m.predict, m.predictor().predict, lambda rows: m.partial_fit(rows, y)):
        with pytest.raises(ValueError, match="same order"):
            use(frame[NAMES[::-1]])


def test_tall_sparse_data_is_not_made_dense():
    rows = sparse.random(
        100_000, 200, density=0.005, format="csr", random_state=np.random.default_rng(0)
    )
    labels = np.arange(100_000) % 3
    tracemalloc.start()
    m = LDA().fit(rows, labels)
    m.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 200 * 8 / 20
    close(m.means_[1], np.ravel(rows[1::3].mean(axis=0)))


@pytest.mark.filterwarnings("ignore:Determining the")
def test_a_lazy_frame_is_refused_with_a_remedy():
    with pytest.raises(TypeError, match=r"LazyFrame.*Collect"):
        LDA().fit(pl.DataFrame(X).lazy(), y)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize(
    "values", [[0, 1, 2], [0, 1, 5], [-1, 0, 1], [2**32 - 1, 2**32, 2**32 + 1]]
)
def test_a_label_that_first_appears_in_the_last_of_many_rows(values, dtype):
    labels = np.array(values).astype(dtype)[np.append(np.arange(400_000) % 2 * 2, 1)]
    s = fisherlda.ClassStatistics().update(np.ones((len(labels), 1)), labels)
    classes, counts = np.unique(labels, return_counts=True)
    assert (s.classes.tolist(), s.counts.tolist()) == (classes.tolist(), counts.tolist())


@pytest.mark.parametrize(
    "model",
    [
        *MODELS,
        lambda: LDA(shrinkage="auto"),
        lambda: fisherlda.LinearDiscriminantAnalysisCV(cv=KFold(3)),
    ],
)
def test_a_row_of_weight_zero_is_absent_whatever_it_holds(model):
    weights, labels = np.arange(300) != 257, np.where(np.arange(300) == 257, np.nan, y)
    expected = model().fit(X[weights], y[weights]).predict_proba(X)
    close(
        model().fit(with_cell(np.nan), labels, weights).predict_proba(X),
        expected,
        1e-2 if hasattr(getattr(model(), "cv", 0), "split") else 1e-9,
    )
    with pytest.raises(ValueError, match="NaN at row 257"):
        model().fit(with_cell(np.nan), y, np.arange(300) > 9)


def test_nullable_labels_can_be_scored():
    labels = pd.Series(y, dtype="Int64")
    m = LDA().fit(X, labels)
    assert m.classes_.dtype == np.int64
    assert m.score(X, labels) == np.mean(oracle.lda(X, y).proba(X).argmax(axis=1) == y)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_top_k"])
def test_the_warning_about_names_points_at_the_caller(method):
    rows, labels = blobs()
    m = LDA().fit(pd.DataFrame(rows, columns=list("abcde")), labels)
    with pytest.warns(UserWarning, match="does not have valid feature names") as caught:
        getattr(m, method)(rows, *([2] if method == "predict_top_k" else []))
    assert caught[0].filename == __file__
