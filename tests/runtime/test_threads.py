"""Threads, forks and interruption."""

import multiprocessing
import os
import signal
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import fisherlda
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from fisherlda._runtime.native import core
from support import blobs, close, run_python, words
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.numerical


@pytest.mark.parametrize(
    ("m", "shape"),
    [
        (LDA(), (100_000, 9)),
        (LDA(), (3000, 401, 60)),
        (LDA(shrinkage="auto"), (30_000, 33)),
        (LDA(shrinkage=0.1), (90, 9000)),
        (QDA(), (30_000, 33)),
        (QDA(reg_param=0.1), (2000, 135, 30)),
        (LDA(), (9000, 200)),
        (LDA(shrinkage="auto"), (3000, 210, 200)),
        (LDA(n_components=3, reduced_rank=True), (4000, 310, 300)),
        (fisherlda.KernelDiscriminantAnalysis(n_landmarks=350), (3000, 6)),
        (fisherlda.FlexibleDiscriminantAnalysis(), (9000, 12)),
        (fisherlda.LinearDiscriminantAnalysisCV(), (3000, 60)),
    ],
    ids=str,
)
def test_the_same_bits_on_any_number_of_threads(m, shape):
    X, y = blobs(*shape)
    results = set()
    for threads in (1, 2, 5, 16):
        with threadpool_limits(threads, "fisherlda"):
            assert fisherlda.build_info()["threads"] == threads
            results.add(m.fit(X, y).predict_log_proba(X).tobytes() + m.predict(X).tobytes())
    assert len(results) == 1


@pytest.mark.native_only
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_same_bits_for_probabilistic_lda(dtype):
    X, y = blobs(4000, 140, 700, separation=4)
    X, results = X.astype(dtype), set()
    for threads in (1, 2, 5, 16):
        with threadpool_limits(threads, "fisherlda"):
            m = fisherlda.ProbabilisticLinearDiscriminantAnalysis().fit(X, y)
            matrix = m.score_matrix(X[:900], X[:500], y[:500] + 1)
            results.add(matrix.tobytes() + m.score_pairs(X, X[::-1]).tobytes())
    assert len(results) == 1


def test_the_same_bits_for_text():
    X, y = words(9000, 30_000)
    results = set()
    for threads in (1, 2, 16):
        with threadpool_limits(threads, "fisherlda"):
            results.add(LDA().fit(X, y).coef_.tobytes())
    assert len(results) == 1


@pytest.mark.native_only
@pytest.mark.parametrize("threads", [6, 12, 16])
@pytest.mark.parametrize(
    ("m", "shape"), [(LDA(), (12_000, 384)), (QDA(), (100_000, 64, 10))], ids=str
)
def test_the_pass_has_tasks_for_many_threads(m, shape, threads):
    X, y = blobs(*shape)
    with threadpool_limits(threads, "fisherlda"):
        core.start_recording()
        m.fit(X, y)
        loops = core.stop_recording()
    assert max(map(len, loops)) >= threads


def test_many_python_threads_on_one_model():
    X, y = blobs(20_000, 20)
    m, expected = LDA().partial_fit(X, y), LDA().fit(X, y).predict_proba(X)

    def use(i):
        assert np.array_equal(LDA().fit(X, y).coef_, m.coef_)  # the threads race to solve
        assert np.array_equal(m.predict_proba(X), expected)
        return [m.predictor().predict_one(x) for x in X[i::32]]

    with threadpool_limits(3, "fisherlda"), ThreadPoolExecutor(8) as pool:
        for i, labels in enumerate(pool.map(use, range(32))):
            assert labels == expected[i::32].argmax(axis=1).tolist()


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_the_gil_stays_off():
    code = "import sys, fisherlda; fisherlda.build_info(); print(sys._is_gil_enabled())"
    assert run_python(code).strip() == "False"


@pytest.mark.parametrize(
    "m", [LDA(), QDA(), fisherlda.KernelDiscriminantAnalysis(n_landmarks=30)], ids=str
)
def test_threads_score_single_rows_with_one_predictor(m):
    X, y = blobs(2000, 40, 20)
    expected, predictor = m.fit(X, y).predict_proba(X), m.predictor()
    strided, start = np.asfortranarray(X), threading.Barrier(4)

    def use(i):
        start.wait()
        order = np.roll(np.arange(2000), 500 * i)
        rows = (X, strided)[i % 2]
        close([predictor.predict_proba_one(rows[r]) for r in order], expected[order])
        assert [predictor.predict_one(rows[r]) for r in order] == list(
            expected[order].argmax(axis=1)
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(use, range(4)))


def test_the_memory_limit_is_known():
    assert 1e8 < core.system_memory("/") < 1e15


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has jobs")
def test_a_job_sets_the_memory_limit():
    code = """
        import ctypes
        from fisherlda._runtime.native import core
        system, EXTENDED_LIMITS, JOB_MEMORY = ctypes.windll.kernel32, 9, 0x200
        limits, reported = (ctypes.c_uint64 * 18)(), (ctypes.c_uint64 * 18)()
        limits[2], limits[15] = JOB_MEMORY, 2**31  # LimitFlags and JobMemoryLimit
        job = system.CreateJobObjectW(None, None)
        assert system.SetInformationJobObject(job, EXTENDED_LIMITS, limits, 144)
        assert system.AssignProcessToJobObject(job, ctypes.c_void_p(-1))  # this process
        system.QueryInformationJobObject(None, EXTENDED_LIMITS, reported, 144, None)
        print(reported[15], core.system_memory("/"))
    """
    reported, ours = map(float, run_python(code).split())
    if not reported:
        pytest.skip("Wine does not report a job's limits")
    assert ours == 2**31


def coefficients(X, y):
    return LDA().fit(X, y).coef_


@pytest.mark.native_only  # qemu 7 aborts when the child of any threaded program starts a thread
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_after_a_threaded_fit():
    data = blobs(50_000, 20)
    with threadpool_limits(3, "fisherlda"):
        expected = coefficients(*data)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.apply_async(coefficients, data).get(60), expected)


def test_the_environment_sets_the_count():
    code = "import fisherlda; print(fisherlda.build_info()['threads'])"
    assert run_python(code, OMP_NUM_THREADS="3").strip() == "3"
    if hasattr(os, "sched_setaffinity"):
        pinned = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        assert run_python(pinned + code, OMP_NUM_THREADS="").strip() == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
@pytest.mark.parametrize(
    "files",
    [
        {
            "/proc": "0::/a/b",
            "a/cpu.max": "250000 100000",
            "a/b/cpu.max": "max 100000",
            "memory.max": "4096",
        },
        {
            "/proc": "3:cpu,cpuacct:/a\n2:memory:/a",
            "cpu/a/cpu.cfs_quota_us": "250000",
            "cpu/a/cpu.cfs_period_us": "100000",
            "memory/a/memory.limit_in_bytes": "4096",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_control_groups_set_the_limits(files, tmp_path):
    for name, content in files.items():
        path = tmp_path / ("proc/self/cgroup" if name == "/proc" else f"sys/fs/cgroup/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    assert (core.processor_quota(f"{tmp_path}/"), core.system_memory(f"{tmp_path}/")) == (3, 4096)


def endless(n, d):
    """Rows that take no memory, so that a call can last for minutes."""
    values = np.random.default_rng(0).normal(size=n + d)
    return np.lib.stride_tricks.sliding_window_view(values, d)[:n], np.arange(n) % 3


def assert_hears_ctrl_c(call, *arguments, **options):
    sent = []

    def interrupt():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.5, interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            call(*arguments, **options)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - sent[0] < 3  # far below the call's length, and safe on a busy machine


@pytest.mark.native_only
@pytest.mark.parametrize("call", ["fit", "partial_fit", "predict", "mahalanobis"])
def test_ctrl_c_stops_a_long_call_and_leaves_the_model(call):
    X, y = endless(3_000_000, 800)
    m = (QDA if call == "predict" else LDA)(reg_param=0.1).fit(X[:3000], y[:3000])
    before = m.predict_proba(X[:5])
    assert_hears_ctrl_c(getattr(m, call), *((X, y) if "fit" in call else (X,)))
    assert np.array_equal(m.predict_proba(X[:5]), before)


@pytest.mark.native_only
def test_ctrl_c_stops_probabilistic_lda():
    X, _ = endless(3_000_000, 800)
    m = fisherlda.ProbabilisticLinearDiscriminantAnalysis()
    m.fit(
        X[:3000] + np.random.default_rng(0).normal(size=(600, 800)).repeat(5, 0), np.r_[:3000] // 5
    )
    assert_hears_ctrl_c(m.score_pairs, X, X)
    assert_hears_ctrl_c(m.score_matrix, X[:20], X)


@pytest.mark.native_only
@pytest.mark.parametrize(
    ("analysis", "times", "shrinkage", "permutations"),
    [
        (decoding.sliding, 100_000, "auto", 0),
        (decoding.sliding, 500, 0.1, 5000),
        (decoding.generalizing, 100, "oas", 200),
    ],
)
def test_ctrl_c_stops_decoding(analysis, times, shrinkage, permutations):
    values = np.random.default_rng(0).normal(size=600 * 150 + times)
    X = np.lib.stride_tricks.sliding_window_view(values, times)[: 600 * 150].reshape(600, 150, -1)
    assert_hears_ctrl_c(
        analysis, LDA(shrinkage=shrinkage), X, np.arange(600) % 2, permutations=permutations
    )


@pytest.mark.parametrize(
    "make", [LDA, QDA, fisherlda.ProbabilisticLinearDiscriminantAnalysis, fisherlda.ClassStatistics]
)
def test_every_row_that_threads_stream_counts(make):
    (X, y), learner = blobs(3000, 20), make()
    add = getattr(learner, "partial_fit", None) or learner.update
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: add(X, y), range(200)))
    assert (
        getattr(learner, "statistics_", learner).counts.tolist() == (200 * np.bincount(y)).tolist()
    )


@pytest.mark.native_only
@pytest.mark.parametrize("call", ["m.fit(X, y)", "m.predict(X)", "m.transform(X)"])
def test_a_daemon_thread_does_not_spoil_the_exit(call):
    code = f"""
        import threading, time
        import numpy as np
        from fisherlda import LinearDiscriminantAnalysis
        X, y = np.random.default_rng(0).normal(size=(20_000, 30)), np.arange(20_000) % 3
        m = LinearDiscriminantAnalysis().fit(X, y)
        def work():
            while True:
                {call}
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert run_python(code) == "done\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="there is no affinity here")
def test_the_count_follows_the_affinity_again_after_a_limit():
    code = """
        import os, fisherlda, threadpoolctl
        with threadpoolctl.threadpool_limits(7):
            pass
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(fisherlda.build_info()["threads"])
    """
    assert run_python(code, OMP_NUM_THREADS="").strip() == "1"


@pytest.mark.native_only
@pytest.mark.skipif(sys.platform != "linux", reason="only there does OpenMP pin the main thread")
@pytest.mark.parametrize("first", ["sklearn.cluster", "fisherlda"])
@pytest.mark.parametrize("given", [slice(None), slice(1)], ids=["all", "one"])
def test_openmp_s_pin_takes_no_core_away(first, given):
    cores = sorted(os.sched_getaffinity(0))[given]
    code = f"""
        import os
        os.sched_setaffinity(0, {cores})
        import numpy as np, {first}, sklearn.cluster, fisherlda
        before = set(os.listdir("/proc/self/task"))
        fisherlda.ClassStatistics().update(np.ones((200_000, 9)), np.arange(200_000) % 2)
        helpers = set(os.listdir("/proc/self/task")) - before
        assert all(sorted(os.sched_getaffinity(int(h))) == {cores} for h in helpers)
        print(len(os.sched_getaffinity(0)), fisherlda.build_info()["threads"], bool(helpers))
    """
    usable = min(len(cores), core.processor_quota("/"))
    output = run_python(code, OMP_PROC_BIND="true", OMP_NUM_THREADS="")
    assert output.split() == ["1", str(usable), str(usable > 1)]
