"""Learning while predicting: one row of partial_fit, and then a prediction."""

import tempfile
import time
from pathlib import Path

import numpy as np
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import Ratio, duration, embeddings, table
from library import cpp_timer
from scipy.linalg import blas

START, STEPS = 20_000, 1000  # enough steps to include several fresh starts


class ShermanMorrison:
    """The inverse scatter and the means, updated by hand. `forms` are the means' own products."""

    def __init__(self, m):
        s = m.statistics_
        self.counts, self.means = s.counts.copy(), s.means.copy()
        self.inverse = np.linalg.inv(s.within_scatter)
        self.forms = ((self.means @ self.inverse) * self.means).sum(axis=1)

    def solved(self, x):
        return (h := self.inverse @ x), self.means @ h

    def subtract(self, share, h):
        self.inverse -= np.outer(share * h, h)

    def partial_fit(self, X, y, decay):
        k, gap = y[0], X[0] - self.means[y[0]]
        (h, along), step = self.solved(gap), 1 / (self.counts[k] + 1)
        length = (gap * h).sum()
        lost = (1 - step) / (1 + (1 - step) * length)
        self.subtract(lost, h)
        self.forms[k] += step * (2 * along[k] + step * length)
        along[k] += step * length
        self.forms -= lost * along**2
        self.counts[k] += 1
        self.means[k] += step * gap
        return self

    def predict(self, X):
        scores = self.solved(X[0])[1] - self.forms / 2
        return np.argmax(self.counts.sum() * scores + np.log(self.counts), keepdims=True)


class InPlace(ShermanMorrison):
    """The same on BLAS's symmetric routines, which touch half the matrix and allocate none."""

    def solved(self, x):
        h = blas.dsymv(1, self.inverse.T, x)
        return h, blas.dgemv(1, self.means.T, h, trans=1)

    def subtract(self, share, h):
        blas.dsyr(-share, h, a=self.inverse.T, overwrite_a=True)


def step_time(m, X, y, decay=1.0):
    """The mean time of a step, and the labels."""
    start = time.perf_counter()
    labels = [
        m.partial_fit(X[i : i + 1], y[i : i + 1], decay=decay).predict(X[i + 1 : i + 2])[0]
        for i in range(START, START + STEPS)
    ]
    return (time.perf_counter() - start) / STEPS, labels


def steps(d, k, has_targets):
    X, y = embeddings(START + STEPS + 1, d, k, np.float64)

    def fitted(**options):
        return LDA(**options).fit(X[:START], y[:START])

    def least(make, decay=1.0):
        return min(step_time(make(), X, y, decay) for _ in range(3))

    def row(job, ours, target):
        ratios = Ratio(by_hand / ours, target * has_targets), Ratio(in_place / ours)
        return f"{d:,} x {k:,}, {job}", *map(duration, (ours, by_hand, in_place)), *ratios

    (by_hand, labels), (in_place, same) = (
        least(lambda kind=kind: kind(fitted())) for kind in (ShermanMorrison, InPlace)
    )
    assert same == labels
    for shrinkage in (0, 0.1):
        for decay in (1.0, 0.999):
            ours, own = least(lambda s=shrinkage: fitted(shrinkage=s), decay)
            assert shrinkage or decay < 1 or own == labels
            yield row(f"`{shrinkage=}`, `{decay=}`", ours, 0.334 if shrinkage else 1)
    with tempfile.TemporaryDirectory() as name, cpp_timer(Path(name), X, y, fitted()) as cpp:
        yield row("from C++", min(cpp("learn", STEPS)[0] for _ in range(3)) / STEPS, 1)


def drift(shrinkage, decay, steps=100_000):
    """The most that a probability differs from a fresh fit's."""
    X, y = embeddings(START + steps, 128, 50, np.float64)
    m = LDA(shrinkage=shrinkage).fit(X[:START], y[:START])
    for i in range(START, len(X)):
        m.partial_fit(X[i : i + 1], y[i : i + 1], decay=decay).predict(X[i : i + 1])
    weights = decay ** np.minimum(np.arange(len(X))[::-1], steps)
    fresh = LDA(shrinkage=shrinkage).fit(X, y, weights)
    return np.abs(m.predict_proba(X[:64]) - fresh.predict_proba(X[:64])).max()


def report():
    columns = ("job", "fisherlda", "NumPy", "BLAS in place", "over NumPy", "over BLAS")
    rows = (row for shape in ((768, 1000, True), (128, 50, False)) for row in steps(*shape))
    yield from table("One row of `partial_fit`, and then `predict`", columns, rows)
    rows = ((a, decay, f"{drift(a, decay):.0e}") for a, decay in ((0, 1.0), (0.1, 0.999)))
    yield from table(
        "After 100,000 such steps at 128 x 50", ("shrinkage", "decay", "largest error"), rows
    )
