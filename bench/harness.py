"""Timing, data and reporting that the benchmarks share."""

import time
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np


def gaussians(n, d, k, dtype=np.float64, seed=0):
    """Overlapping classes with shuffled labels."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % k)
    X = random.standard_normal((n, d), dtype=dtype)
    means = (3 / np.sqrt(d) * random.standard_normal((k, d))).astype(dtype)
    for start in range(0, n, 1 << 16):
        X[start : start + (1 << 16)] += means[y[start : start + (1 << 16)]]
    return X, y


def best_times(jobs, seconds=1.0):
    """Each job's least time. They take three turns each, so that a slow spell hits them alike."""
    best = dict.fromkeys(jobs, inf)
    for turn in range(3):
        for name, job in jobs.items():
            if turn and best[name] > 2 * min(best.values()) + 3:
                continue  # long enough to span a slow spell, and no contender
            time.sleep(0.15)  # BLAS threads spin for a while after a call, and would slow the next
            begun = start = time.perf_counter()
            while start - begun < seconds / 3:
                job()
                best[name] = min(best[name], time.perf_counter() - start)
                start = time.perf_counter()
    return best


def race(ours, peers, seconds=1.5):
    """Our time, and the name and time of the fastest peer."""
    times = best_times({None: ours, **peers}, seconds)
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
    at_least: float = 0
    at_most: float = inf

    @property
    def met(self):
        return self.at_least <= self.value <= self.at_most

    def __str__(self):
        if not self.at_least and self.at_most == inf:
            return figure(self.value)
        target = f"≥ {self.at_least:,g}" if self.at_least else f"≤ {self.at_most:g}"
        return f"{figure(self.value)} ({target}{'' if self.met else ', **missed**'})"


def versus(job, ours, peer, target=0):
    """A row for `COMPARISON`, from our time and the peer's name and time."""
    return job, duration(ours), peer[0], duration(peer[1]), Ratio(peer[1] / ours, target)


COMPARISON = ("job", "fisherlda", "peer", "peer's time", "times faster")


def table(title, columns, rows):
    """Lines of Markdown, each as soon as its row is measured."""
    yield f"### {title}\n"
    yield "| " + " | ".join(columns) + " |"
    yield "|" + " --- |" * len(columns)
    for row in rows:
        yield "| " + " | ".join(map(str, row)) + " |"
    yield ""
