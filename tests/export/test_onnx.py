"""Exported graphs, run by ONNX Runtime."""

import copy
import warnings

import fisherlda
import numpy as np
import onnx
import onnxruntime
import pytest
import skl2onnx
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda.export import to_onnx
from shipped import SHIPPED, shipping_data
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from support import blobs, close

labellings = pytest.mark.parametrize(
    "classes", [[-1, 5], [0, 1, 2], ["a", "b"], ["é", "b", "猫"]], ids=str
)


def assert_agrees(graph, m, X, tol):
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    labels, probabilities = session.run(["label", "probabilities"], {"X": X})
    assert labels.tolist() == m.predict(X).tolist()
    close(probabilities, m.predict_proba(X), tol)


@labellings
@pytest.mark.parametrize(
    ("m", "shape"),
    [(LDA(), (200, 7)), (LDA("lsqr"), (200, 1)), (QDA(), (200, 5)), (QDA(reg_param=0.5), (12, 20))],
    ids=str,
)
def test_to_onnx(m, shape, classes):
    X, y = blobs(*shape, len(classes))
    X = (X + 1000).astype(np.float32)
    assert_agrees(to_onnx(m.fit(X, np.array(classes)[y])), m, X, 1e-6)


@labellings
@pytest.mark.parametrize(
    "steps",
    [
        [LDA()],
        [QDA()],
        [fisherlda.LinearDiscriminantAnalysisCV()],
        [LDA(), QDA()],
        [LDA("eigen"), LogisticRegression()],
    ],
    ids=str,
)
def test_pipelines_convert(steps, classes):
    X, y = blobs(k=len(classes))
    X = X.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), *steps).fit(X, np.array(classes)[y])
    graph = skl2onnx.to_onnx(pipeline, X[:1], options={id(steps[-1]): {"zipmap": False}})
    assert_agrees(graph, pipeline, X, 1e-5)


def test_the_default_zipmap_output():
    X, y = blobs(k=2)
    m, X = LDA().fit(X, y), X.astype(np.float32)
    session = onnxruntime.InferenceSession(skl2onnx.to_onnx(m, X[:1]).SerializeToString())
    close([[row[0], row[1]] for row in session.run(None, {"X": X})[1]], m.predict_proba(X), 1e-6)


@pytest.mark.parametrize("m", SHIPPED, ids=str)
def test_every_model_ships(m):
    X, y, new = shipping_data()
    m = clone(m).fit(X, y)
    assert_agrees(to_onnx(m), m, new.astype(np.float32), 1e-4 if hasattr(m, "steps") else 1e-6)
    if not hasattr(m, "steps"):
        assert_agrees(skl2onnx.to_onnx(m, X[:1], options={"zipmap": False}), m, new, 1e-8)


@pytest.mark.parametrize(
    "first",
    [
        make_pipeline(StandardScaler(), LDA()),
        make_union(StandardScaler(), LDA()),
        make_column_transformer((LDA(), [0, 1, 2]), remainder="passthrough"),
    ],
    ids=["pipeline", "union", "columns"],
)
def test_lda_projects_inside_a_composite_step(first):
    X, y = blobs()
    X, last = X.astype(np.float32), LogisticRegression()
    pipeline = make_pipeline(first, last).fit(X, y)
    graph = skl2onnx.to_onnx(pipeline, X[:1], options={id(last): {"zipmap": False}})
    assert_agrees(graph, pipeline, X, 1e-5)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("m", [LDA(), LDA("lsqr"), QDA()], ids=repr)
def test_a_calibrated_model_converts(m, k):
    X, y = blobs(k=k)
    X = X.astype(np.float32)
    calibrated = CalibratedClassifierCV(m, cv=2).fit(X, y)
    graph = skl2onnx.to_onnx(calibrated, X[:1], options={id(calibrated): {"zipmap": False}})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    close(session.run(None, {"X": X})[1], calibrated.predict_proba(X), 1e-5)


def outputs(graph, X):
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("classes", "options", "shown"),
    [
        (np.array([5, 7, 9], object), {}, [5, 7, 9]),
        (np.array([5.0, 7.0, 9.0]), {}, [5, 7, 9]),
        (np.array(["a", "b", "é"]), {}, ["a", "b", "é"]),
        (np.array(["a", "b", "c"]), {"nocl": True}, [0, 1, 2]),
    ],
)
def test_zipmap_with_any_rows_and_labels(dtype, classes, options, shown):
    X, y = blobs()
    m, X = LDA().fit(X, classes[y]), X.astype(dtype)
    labels, rows = outputs(skl2onnx.to_onnx(m, X[:1], options={id(m): options}), X)
    assert list(labels) == [shown[k] for k in m.predict_proba(X).argmax(axis=1)]
    close([[row[label] for label in shown] for row in rows], m.predict_proba(X), 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("piped", [False, True])
def test_a_union_that_comes_last_projects(dtype, piped):
    X, y = blobs()
    union, X = make_union(LDA(), StandardScaler()), X.astype(dtype)
    m = (make_pipeline(StandardScaler(), union) if piped else union).fit(X, y)
    close(outputs(skl2onnx.to_onnx(m, X[:1]), X)[0], m.transform(X), 1e-5)


def test_conversion_leaves_options_and_other_parsers_alone():
    X, y = blobs()
    m = make_pipeline(LDA(), QDA()).fit(X, y)
    options = {id(m[0]): {"raw_scores": False}, id(m[1]): {"zipmap": False}}
    before = copy.deepcopy(options)
    skl2onnx.to_onnx(m, X[:1], options=options)
    assert options == before
    assert skl2onnx._parse.sklearn_parsers_map[type(m)].__module__ == "skl2onnx._parse"


@pytest.mark.parametrize("m", SHIPPED, ids=str)
def test_a_row_that_is_not_finite_fails_the_run(m):
    X, y, new = shipping_data()
    session = onnxruntime.InferenceSession(to_onnx(clone(m).fit(X, y)).SerializeToString())
    for column, value in [(0, np.nan), (1, np.inf), (4, np.nan), (4, -np.inf)]:  # 4 is constant
        rows = new.astype(np.float32)
        rows[7, column] = value
        with pytest.raises(Exception, match="X_contains_NaN_or_infinity"):
            session.run(["probabilities"], {"X": rows})


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("level", [1e-4, 0])
def test_a_pipeline_with_the_stepwise_selector(level, dtype):
    X, y = blobs(200, 9)
    X = X.astype(dtype)
    m = make_pipeline(fisherlda.StepwiseSelector(p_enter=level), LDA()).fit(X, y)
    assert m[0].get_support().sum() in (range(1, 9) if level else [0])
    assert_agrees(to_onnx(m), m, X.astype(np.float32), 1e-5)
    graph = skl2onnx.to_onnx(m, X[:1], options={"zipmap": False})
    assert_agrees(graph, m, X, 1e-5)
    X[3, m[0].get_support().argmin()] = np.nan
    with pytest.raises(Exception, match="X_contains_NaN_or_infinity"):
        onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})


def run_in_float32(m, X, outputs=None):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        graph = to_onnx(m, dtype="float32")
    onnx.checker.check_model(graph, full_check=True)
    types = {array.data_type for array in graph.graph.initializer}
    assert (onnx.TensorProto.DOUBLE in types) == bool(said)
    assert not said or "Kernel" in str(m)  # whose weights may cancel each other
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(outputs, {"X": X})


@pytest.mark.parametrize("m", SHIPPED, ids=str)
def test_every_model_in_float32(m):
    X, y, new = shipping_data()
    m = clone(m).fit(X, y)
    labels, probabilities = run_in_float32(m, np.float32(new))
    assert labels.tolist() == m.predict(new).tolist()
    np.testing.assert_allclose(probabilities, m.predict_proba(new), atol=1e-3)


@pytest.fixture(
    params=[
        (m, shape, offset)
        for m, shape in (
            (LDA(priors=[0.5, 0, 0.5]), (200, 7)),
            (LDA(n_components=2, reduced_rank=True), (900, 60, 40)),
            (QDA(priors=[0, 0.5, 0.5]), (200, 5)),
            (QDA(reg_param=0.5), (12, 20)),
        )
        for offset in (0, 1e5)
    ],
    ids=str,
)
def model_and_float32_rows(request):
    m, shape, offset = request.param
    X, y = blobs(*shape)
    return clone(m).fit(X + offset, y), np.float32(X + offset)


def test_float32_keeps_its_digits_far_from_zero(model_and_float32_rows):
    m, X = model_and_float32_rows
    np.testing.assert_allclose(run_in_float32(m, X)[1], m.predict_proba(X.astype(float)), atol=5e-5)


def test_float32_refuses_bad_rows(model_and_float32_rows):
    m, X = model_and_float32_rows
    for bad in (np.nan, np.inf, -np.inf):
        X[3, -1] = bad
        for output in ("label", "probabilities"):
            with pytest.raises(Exception, match="X_contains_NaN_or_infinity"):
                run_in_float32(m, X, [output])


def test_the_type_is_checked():
    X, y = blobs()
    assert to_onnx(LDA().fit(X, y), np.float32) == to_onnx(LDA().fit(X, y), "float32")
    with pytest.raises(ValueError, match="dtype"):
        to_onnx(LDA().fit(X, y), "float16")
    with pytest.raises(ValueError, match="beyond float32"):
        to_onnx(LDA().fit(X * 1e-50, y), "float32")


@pytest.mark.parametrize("m", [LDA(), fisherlda.KernelDiscriminantAnalysis(kernel="poly")], ids=str)
def test_a_model_that_float32_cannot_hold_stays_in_float64(m):
    X, y = blobs(600, 10)
    X = np.float32(X + 3000 * (y[:, None] == 2))
    with pytest.warns(UserWarning, match="works in float64"):
        assert_agrees(to_onnx(m.fit(X, y), "float32"), m, X, 1e-5)
