"""A model of reduced rank is scored, stored and exported along its own axes."""

import pickle

import fisherlda
import numpy as np
import onnxruntime
import pytest
import skl2onnx
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda._runtime.native import core
from fisherlda.export import to_c, to_onnx
from scipy import linalg, sparse
from scipy.special import softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ROOT, blobs, close, compile_c, paths, run

pytestmark = pytest.mark.numerical

D, K, RANK = 70, 45, 3
X, Y = blobs(2000, D, K, separation=3)
NEW = X[:300].astype(np.float32).astype(float)
solvers = pytest.mark.parametrize("solver", ["svd", "eigen"])


def reduced(solver="svd", **options):
    return LDA(solver, n_components=RANK, reduced_rank=True, **options)


def by_scipy(rows):
    means, shares = np.array([X[k == Y].mean(axis=0) for k in range(K)]), np.bincount(Y) / len(Y)
    within, apart = X - means[Y], means - shares @ means
    axes = linalg.eigh(apart.T * shares @ apart, within.T @ within / len(X))[1][:, -RANK:]
    gaps = (rows @ axes)[:, None] - means @ axes
    return softmax(np.log(shares) - (gaps**2).sum(axis=2) / 2, axis=1)


@solvers
@pytest.mark.parametrize("n", [1, 2, 30, 300])
@pytest.mark.parametrize("hold", [np.asarray, np.float32, np.asfortranarray, sparse.csr_array])
def test_every_output(solver, n, hold):
    with paths() as taken:
        m = reduced(solver).fit(X, Y)
    with paths(off=core.Path.own_rank):
        full = reduced(solver).fit(X, Y)
    assert core.Path.own_rank in taken
    rows, expected, tol = hold(NEW[:n]), by_scipy(NEW[:n]), 1e-5 if hold is np.float32 else 1e-9
    assert np.array_equal(m.predict(rows), expected.argmax(axis=1))
    assert np.array_equal(m.predict_top_k(rows, 4)[0], np.argsort(-expected)[:, :4])
    close(m.predict_proba(rows), expected, tol)
    for method in ("decision_function", "predict_log_proba", "transform", "mahalanobis"):
        close(getattr(m, method)(rows), getattr(full, method)(NEW[:n]), tol)
    close(m.decision_function(NEW), NEW @ m.coef_.T + m.intercept_)


def test_a_bad_cell_is_named():
    m, rows = reduced().fit(X, Y), NEW.copy()
    rows[200, 69] = np.nan
    with pytest.raises(ValueError, match="NaN at row 200, column 69"):
        m.predict(rows)
    with pytest.raises(ValueError, match="NaN at row 0, column 69"):
        m.predictor().predict_one(rows[200])


@solvers
def test_files_and_pickles(solver, tmp_path):
    m = reduced(solver).fit(X, Y)
    m.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 8 * (RANK + 3) * (D + K)
    for other in (fisherlda.load(tmp_path / "model"), pickle.loads(pickle.dumps(m)).predictor()):
        close(list(map(other.predict_proba_one, NEW)), by_scipy(NEW))
        close(other.decision_function(NEW), m.decision_function(NEW))
        close(list(map(other.transform_one, NEW)), m.transform(NEW))


@solvers
def test_onnx(solver):
    m, rows = make_pipeline(StandardScaler(), reduced(solver)).fit(X, Y), np.float32(NEW)
    graph = to_onnx(m).SerializeToString()
    assert len(graph) < 8 * D * K / 3
    close(onnxruntime.InferenceSession(graph).run(None, {"X": rows})[1], by_scipy(NEW), 1e-5)
    m = reduced(solver).fit(X, Y)
    for option, expected in (("transform", m.transform), ("raw_scores", m.decision_function)):
        graph = skl2onnx.to_onnx(m, rows[:1], options={"zipmap": False, option: True})
        session = onnxruntime.InferenceSession(graph.SerializeToString())
        close(session.run(None, {"X": rows})[-1], expected(NEW), 1e-5)


@solvers
def test_c(solver, tmp_path):
    m = reduced(solver, costs={(0, 1): 9}).fit(X, Y)
    m.save(tmp_path / "model", distances=True)
    (tmp_path / "model.h").write_text(to_c(m, "m", distances=True))
    assert f"m_weights_[{D}]" not in (tmp_path / "model.h").read_text()
    NEW.tofile(tmp_path / "rows")
    flags = ["-Wall", "-Werror", "-I.", "-I", fisherlda.get_include(), "-DDISTANCES"]
    compile_c("cc", *flags, ROOT / "tests/export/predict.c", "-lm", cwd=tmp_path)
    table = np.loadtxt(run(tmp_path / "a.out", "model", "rows", cwd=tmp_path).splitlines()[1:])
    assert (table[:, :2] == m.predict(NEW)[:, None]).all()
    close(table[:, 2 : 2 + 2 * K], np.tile(by_scipy(NEW), 2), 1e-5)
    close(table[:, 2 + 2 * K : 4 + 2 * K], np.tile(m.novelty(NEW)[:, None], 2), 1e-5)
