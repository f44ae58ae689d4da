"""Timing, data and reporting that the benchmarks share."""

import time
import timeit
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

TURNS = 7


def gaussians(n, d, k, dtype=np.float64, seed=0):
    """Overlapping classes with shuffled labels."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % k)
    X = random.standard_normal((n, d), dtype=dtype)
    means = (3 / np.sqrt(d) * random.standard_normal((k, d))).astype(dtype)
    for start in range(0, n, 1 << 16):
        X[start : start + (1 << 16)] += means[y[start : start + (1 << 16)]]
    return X, y


def embeddings(n, d, k, dtype=np.float32, seed=0):
    """Unit-length rows, off centre, whose spreads fall as rank^-0.8 in a random basis."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % k)
    spreads = np.arange(1, d + 1) ** -0.8
    mixing = (spreads[:, None] * np.linalg.qr(random.normal(size=(d, d)))[0]).astype(dtype)
    means = (4 / np.sqrt(d) * random.normal(size=(k, d))).astype(dtype)
    centre = (random.normal(size=d) / np.sqrt(d)).astype(dtype)
    X = np.empty((n, d), dtype)
    for rows in (slice(start, start + (1 << 14)) for start in range(0, n, 1 << 14)):
        block = (
            random.standard_normal(X[rows].shape, dtype=dtype) + means[y[rows]]
        ) @ mixing + centre
        X[rows] = block / np.linalg.norm(block, axis=1, keepdims=True)
    return X, y


def word_counts(n, d, k, seed=0):
    """Counts of about 60 words to a row by Zipf's law. A fifth follow their class's own order."""
    from scipy import sparse

    random = np.random.default_rng(seed)
    y, chances = random.permutation(np.arange(n) % k), 1 / np.arange(1, d + 1)
    rows = np.arange(n).repeat(random.poisson(60, n))
    words = random.choice(d, len(rows), p=chances / chances.sum())
    own = (random.random(len(rows)) < 0.2) & (words > 20)
    words[own] = (words[own] + 37 * y[rows[own]]) % d
    X = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n, d))
    X.sum_duplicates()
    return X, y


def traces(n, d, targets, spread=300, seed=0):
    """Power traces in int16, off centre with correlated noise, and the bytes that they leak.

    Each bit of each byte moves a few neighbouring samples.
    """
    from scipy.signal import lfilter

    random = np.random.default_rng(seed)
    Y = random.integers(256, size=(n, targets), dtype=np.uint8)
    leaks = random.normal(size=(8 * targets, d)) * (random.random((8 * targets, d)) < 0.01)
    X = lfilter([0.6], [1, -0.8], np.unpackbits(Y, axis=1) @ leaks + random.normal(size=(n, d)))
    X = spread * X / X.std() + 1500 * np.sin(np.arange(d) / 7)
    return np.ascontiguousarray(X.clip(-32768, 32767), np.int16), Y


class Time(float):
    """The least of a job's times. `spread` is how far above it the median turn's least was."""

    spread = 0.0

    @classmethod
    def of(cls, turns):
        least = cls(min(turns))
        least.spread = float(np.median(turns)) / least - 1
        return least


def best_times(jobs, seconds=1.0, turns=TURNS):
    """Each job's least time. They take turns, so that a slow spell hits them alike."""
    times = {name: [] for name in jobs}
    for turn in range(turns):
        for name, job in jobs.items():
            least = min(times[name], default=0)
            if least * turn > 4 and (len(jobs) == 1 or least > 3 * min(map(min, times.values()))):
                continue  # long enough to span a slow spell, and no contender
            time.sleep(0.12)  # BLAS threads spin for a while after a call, and would slow the next
            best, begun = inf, time.perf_counter()
            while (start := time.perf_counter()) - begun < seconds / turns:
                job()
                best = min(best, time.perf_counter() - start)
            times[name].append(best)
    return {name: Time.of(own) for name, own in times.items()}


def call_time(statement, **names):
    timer = timeit.Timer(statement, globals=names)
    count = max(1, timer.autorange()[0] // 10)
    return Time.of(np.array(timer.repeat(30, count)) / count)


def race(ours, peers, seconds=1.5, turns=TURNS):
    """Our time, and the name and time of the fastest peer."""
    times = best_times({None: ours, **peers}, seconds, turns)
    name = min(peers, key=times.get)
    return times[None], (name, times[name])


def race_fits(m, peers, X, y):
    return race(partial(m.fit, X, y), {name: partial(p.fit, X, y) for name, p in peers.items()})


def numpy_lda(X, y):
    """LDA as a careful NumPy user writes it. Returns the weights and constants of the scores."""
    from scipy import sparse

    classes, codes = np.unique(y, return_inverse=True)
    X, n = np.asarray(X), len(codes)
    counts = np.bincount(codes).astype(X.dtype)
    member = sparse.csc_array((np.ones(n, X.dtype), codes, np.arange(n + 1)), (len(classes), n))
    means = member @ X / counts[:, None]
    covariance = (X.T @ X - (means.T * counts) @ means) / n
    weights = np.linalg.solve(covariance, means.T)
    return weights, np.log(counts / n) - (means.T * weights).sum(axis=0) / 2


def check_close(ours, theirs, tol=1e-8):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tol)


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= size or unit == "ns":
            return f"{figure(seconds / size)} {unit}"


def figure(value):
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 9.95 else f"{value:.2f}"


def shape_name(n, d, k, dtype=np.float64):
    return f"{n:,} x {d:,}, {k:,}" + ", float32" * (dtype == np.float32)


@dataclass
class Ratio:
    """A measured ratio beside its target, if it has one."""

    value: float
    at_least: float = -inf
    at_most: float = inf

    @property
    def met(self):
        return self.at_least <= self.value <= self.at_most

    def __str__(self):
        if self.at_least <= 0 and self.at_most == inf:
            return figure(self.value)
        target = f"≥ {self.at_least:,g}" if self.at_least > 0 else f"≤ {self.at_most:g}"
        return f"{figure(self.value)} ({target}{'' if self.met else ', **missed**'})"


def spread(*times):
    return f"{max(getattr(time, 'spread', 0) for time in times):.0%}"


def versus(job, ours, peer, target=0):
    """A row for `COMPARISON`, from our time and the peer's name and time."""
    return (
        job,
        duration(ours),
        peer[0],
        duration(peer[1]),
        Ratio(peer[1] / ours, target),
        spread(ours, peer[1]),
    )


COMPARISON = ("job", "fisherlda", "peer", "peer's time", "times faster", "spread")


def table(title, columns, rows):
    """Lines of Markdown, each as soon as its row is measured."""
    yield f"### {title}\n"
    yield "| " + " | ".join(columns) + " |"
    yield "|" + " --- |" * len(columns)
    for row in rows:
        yield "| " + " | ".join(map(str, row)) + " |"
    yield ""
