"""How the jobs would scale to more cores than the machine has. The figures are simulated.

The library cuts a job's loops for so many threads, runs their tasks on one, and times each. Tasks
then go in order to whichever imagined thread is free, as the pool's do, and all else is serial.
That shows idle threads and serial steps. It cannot show a limit of memory or of shared caches.
"""

import heapq
import time

import numpy as np
import text
from decoding import recording
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import MultiTargetDiscriminantAnalysis as MultiTarget
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from fisherlda._runtime.native import core
from harness import Ratio, duration, embeddings, figure, table, traces
from threadpoolctl import threadpool_limits

THREADS = (4, 6, 16, 64)
# To start a loop and to wait for its end, on threads that are spinning.
LOOP_SECONDS = 3e-6


def loop_time(tasks, threads):
    free = [0.0] * threads
    for task in tasks:
        heapq.heapreplace(free, free[0] + task)
    return max(free) + LOOP_SECONDS


def simulated(job, threads, runs=3):
    """Each task's least time counts, so that an interruption does not hold up every thread."""
    serial, recordings = [], []
    with threadpool_limits(threads, "fisherlda"):
        for _ in range(runs):
            core.start_recording()
            start = time.perf_counter()
            job()
            whole = time.perf_counter() - start
            recordings.append(core.stop_recording())
            serial.append(whole - sum(map(sum, recordings[-1])))
    loops = (np.min(same, axis=0) for same in zip(*recordings, strict=True))
    return min(serial) + sum(loop_time(tasks, threads) for tasks in loops)


def fitting(m, X, y):
    first = X[:1]
    return lambda: m.fit(X, y).predict(first)


def jobs():
    """Each with whether it is among the README's."""
    X, y = embeddings(100_000, 768, 1000)
    yield "fit embeddings, 100,000 x 768, 1,000", fitting(LDA(), X, y), True
    m = LDA().fit(X, y)
    yield "`predict` 20,000 of those", lambda: m.predict(X[:20_000]), True
    yield '`"auto"`, 100 classes', fitting(LDA(shrinkage="auto"), X, y % 100), False
    yield "fit 1,000,000 x 384, 10", fitting(LDA(), *embeddings(1_000_000, 384, 10)), False
    yield "fit 500,000 x 64, 10", fitting(LDA(), *embeddings(500_000, 64, 10, np.float64)), True
    yield "QDA, 100,000 x 64, 10", fitting(QDA(), *embeddings(100_000, 64, 10, np.float64)), False
    yield "fit TF-IDF, 30,000 x 100,000", fitting(LDA(), *text.real(30_000, 100_000)[0]), True
    epochs, labels = recording(64)
    yield "decode 200 x 64 x 200", lambda: decoding.sliding(LDA(), epochs, labels), True
    X, Y = traces(5000, 2000, 86)
    random = np.random.default_rng(0)
    columns = [np.sort(random.choice(2000, 512, replace=False)) for _ in range(86)]
    template = LDA(shrinkage=0, n_components=8, reduced_rank=True)
    yield "fit 86 targets of traces", fitting(MultiTarget(template, columns), X, Y), True


def rows():
    for name, job, is_headline in jobs():
        job()
        alone = simulated(job, 1)
        gains = {threads: alone / simulated(job, threads) for threads in THREADS}
        yield (
            name,
            duration(alone),
            *map(figure, gains.values()),
            Ratio(gains[16] / 16, 0.7 * is_headline),
        )


def report():
    columns = ("job", "one thread", *(f"gain on {n}" for n in THREADS), "of ideal on 16")
    yield from table("Many cores, simulated", columns, rows())
