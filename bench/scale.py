"""Many rows: linear time, more than 2**31 cells, and more data than Dask's workers can hold."""

import time
from functools import partial

import dask.array as da
import fisherlda.dask
import numpy as np
from distributed import Client, LocalCluster
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import Ratio, best_times, check_close, duration, gaussians, table


def rows():
    X, y = gaussians(40_000_000, 32, 10, np.float32)
    jobs = {n: partial(LDA().fit, X[:n], y[:n]) for n in (4_000_000, len(y))}
    small, large = best_times(jobs, 3).values()
    yield "4,000,000 x 32, float32", duration(small), ""
    yield "ten times the rows", duration(large), f"ratio {Ratio(large / small, at_most=11)}"

    # Repeating rows changes no estimate, so the small fit is the right answer for the large one.
    X, y, jobs = X[:1_000_000].copy(), y[:1_000_000].copy(), None
    expected = LDA().fit(X, y)
    many, labels = np.tile(X, (68, 1)), np.tile(y, 68)
    m = LDA()
    taken = best_times({"fit": partial(m.fit, many, labels)})["fit"]
    check_close(m.coef_, expected.coef_)
    assert np.array_equal(m.predict(many)[-len(y) :], expected.predict(X))
    yield f"68,000,000 x 32, float32 ({many.size:,} cells)", duration(taken), ""
    many = labels = None

    means = 0.3 * np.random.default_rng(0).normal(size=(10, 64))
    labels = da.arange(32_000_000, chunks=100_000) % 10
    noise = da.random.default_rng(0).standard_normal((len(labels), 64), chunks=(100_000, 64))
    X = da.map_blocks(lambda rows, k: rows + means[k[:, 0]], noise, labels[:, None], dtype=float)
    options = {"threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with LocalCluster(n_workers=2, host="127.0.0.1", **options) as cluster, Client(cluster):
        start = time.perf_counter()
        m = fisherlda.dask.fit(LDA(), X, labels, progress=False)
        middle = time.perf_counter()
        X.sum().compute()
        summing = time.perf_counter() - middle
    check_close(m.means_, means, 4e-3)
    job = f"Dask, {X.nbytes / 1e9:.0f} GB made on two workers of 1 GB"
    yield job, duration(middle - start), f"`X.sum()` takes {duration(summing)}"


def report():
    return table("Scale", ("job", "fit", ""), rows())
