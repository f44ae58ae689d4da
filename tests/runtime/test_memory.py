"""Large inputs are read in place, and impossible ones refused."""

import sys
import tracemalloc

import fisherlda
import numpy as np
import psutil
import pytest
from scipy import sparse
from support import blobs, run_python

linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
PRELUDE = """
import re
import numpy as np
from fisherlda import *

def growth(job):
    def peak():
        return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

    open("/proc/self/clear_refs", "w").write("5")
    before = peak()
    job()
    return peak() - before

random = np.random.default_rng(0)
"""


@linux
def test_a_memory_map_is_read_in_place(tmp_path):
    code = f"""
X = np.memmap({str(tmp_path / "rows")!r}, np.float32, "w+", shape=(4_000_000, 32))
random.standard_normal(dtype=np.float32, out=X)
y, m = random.integers(3, size=len(X)), LinearDiscriminantAnalysis()
for job in (lambda: m.fit(X, y), lambda: m.predict(X), lambda: m.transform(X)):
    print(growth(job) / X.nbytes)
"""
    fit, predict, transform = map(float, run_python(PRELUDE + code).split())
    (tmp_path / "rows").unlink()
    assert fit <= 0.05
    assert max(predict, transform) < 0.08  # the result itself is 0.0625


@linux
@pytest.mark.parametrize(
    "job",
    [
        "LinearDiscriminantAnalysis().fit(X, y).predict(X)",
        "LinearDiscriminantAnalysis().fit(X, y).predict_top_k(X, 2)",
        "LinearDiscriminantAnalysis().fit(X, y).novelty(X)",
        "KernelDiscriminantAnalysis(n_landmarks=300).fit(X, y % 3)",
    ],
    ids=["scores", "top_k", "novelty", "kernel"],
)
def test_no_matrix_of_rows_by_classes_or_landmarks_is_built(job):
    code = "X, y = random.normal(size=(300_000, 4)), np.arange(300_000) % 300\n"
    code += f"print(growth(lambda: {job}))"
    assert int(run_python(PRELUDE + code)) < 300_000 * 300 * 8 / 10


@linux
@pytest.mark.parametrize("shrinkage", [None, 0.5, "oas", "auto"])
def test_sparse_rows_need_no_square(shrinkage):
    code = f"""
from scipy import sparse
n, d = 20_000, 30_000
cells = np.arange(n).repeat(20), random.zipf(1.2, 20 * n) % d
X, m = sparse.csr_array((np.ones(20 * n), cells), (n, d)), LinearDiscriminantAnalysis()
print(growth(lambda: m.set_params(shrinkage={shrinkage!r}).fit(X, np.arange(n) % 2).predict(X)))
"""
    assert int(run_python(PRELUDE + code)) < 150_000_000  # one class's square is 800 MB


def test_a_scatter_matrix_that_cannot_fit():
    X = sparse.eye(400_000, 500_000, format="csr")
    with pytest.raises(fisherlda.TooLargeError, match=r"400000 x 400000.* GB.*Reduce"):
        fisherlda.LinearDiscriminantAnalysis(shrinkage=0).fit(X, np.arange(400_000) % 2)


def test_a_quantity_taken_for_classes():
    X = np.random.default_rng(0).normal(size=(200_000, 3))
    with pytest.raises(fisherlda.TooLargeError, match=r"200000 distinct values.*Bin it"):
        fisherlda.QuadraticDiscriminantAnalysis().fit(X, np.arange(200_000))


@linux
def test_fits_give_their_memory_back():
    code = """
import pickle
X, y = random.normal(size=(300, 40)), np.arange(300) % 3
def work(times):
    for _ in range(times):
        for m in (LinearDiscriminantAnalysis(shrinkage="auto"), QuadraticDiscriminantAnalysis()):
            pickle.loads(pickle.dumps(m.fit(X, y))).mahalanobis(X)
work(50)
print(growth(lambda: work(1500)))
"""
    assert int(run_python(PRELUDE + code)) < 3_000_000  # one lost scatter a time is 19 MB


@linux
def test_one_long_label_does_not_widen_the_others():
    code = """
X, y = random.normal(size=(20_000, 3)), ["a", "b"] * 9_999 + ["c" * 10_000] * 2
m = LinearDiscriminantAnalysis()
print(growth(lambda: m.fit(X, y).predict(X)), len(m.classes_[2]))
"""
    grown, length = map(int, run_python(PRELUDE + code).split())
    assert (grown < 20_000_000, length) == (True, 10_000)


@pytest.mark.parametrize(
    "model", [fisherlda.KernelDiscriminantAnalysis, fisherlda.FlexibleDiscriminantAnalysis]
)
def test_a_feature_map_refuses_huge_sparse_rows(model):
    with pytest.raises(fisherlda.TooLargeError, match="TruncatedSVD"):
        model().fit(sparse.eye(10_000, 1_000_000, format="csr"), np.arange(10_000) % 2)


def test_wide_data_takes_memory_in_proportion():
    pytest.importorskip("resource")
    grown = run_python("""
        import resource
        import numpy as np
        from fisherlda import LinearDiscriminantAnalysis as LDA
        from fisherlda import QuadraticDiscriminantAnalysis as QDA
        X, y = np.random.default_rng(0).normal(size=(200, 100_000)), np.arange(200) % 4
        X[:, :2000] += y[:, None]
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert np.isfinite(LDA().fit_transform(X, y)).all()
        for shrinkage in (0.2, "auto", "oas"):
            assert LDA("lsqr", shrinkage).fit(X, y).score(X, y) > 0.9
        assert QDA(reg_param=0.5).fit(X, y).score(X, y) > 0.9
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
    """)
    assert float(grown) < 5


def test_ten_million_calls_leave_memory_and_references_flat():
    X, y = blobs()
    m = fisherlda.LinearDiscriminantAnalysis().fit(X, np.array(["ant", "bee", "cat"])[y])
    p, x, out = m.predictor(distances=True), X[0], np.empty(3)
    watched = (p, x, out, p.predict_one(x), x.dtype)
    counts, before = list(map(sys.getrefcount, watched)), psutil.Process().memory_info().rss
    for _ in range(5_000_000):
        p.predict_one(x)
        p.predict_proba_one(x, out=out)
    assert list(map(sys.getrefcount, watched)) == counts
    assert psutil.Process().memory_info().rss - before < 5_000_000  # native memory too

    rows = iter([x, x.astype("f4")] * 1000)
    tracemalloc.start()
    for row in rows:
        p.predict_one(row)
        p.predict_proba_one(row, out)
        p.novelty_one(row)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100  # less than one array
