"""Properties that hold for any data."""

import numpy as np
import pytest
from fisherlda import ClassStatistics
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from support import blobs, close

pytestmark = pytest.mark.numerical

UNIT_FREE = [
    LDA(shrinkage_target="diagonal"),
    LDA("eigen", shrinkage_target="diagonal"),
    LDA(shrinkage=0.3, shrinkage_target="diagonal"),
    LDA(shrinkage="oas"),
    QDA(shrinkage="oas", pooling=0.3),
]
STREAMING = [*UNIT_FREE, LDA(), QDA(), LDA("lsqr", 0.2), QDA(reg_param=0.1)]
ALL = [*STREAMING, LDA(shrinkage="auto")]


@st.composite
def problems(draw, models):
    """A model, tall or wide data, and a generator for the change to make to it."""
    seed, k, d = draw(st.integers(0, 10**6)), draw(st.integers(2, 5)), draw(st.integers(1, 40))
    n = draw(st.one_of(st.integers(4 * d + 20, 300), st.integers(12, max(12, d // 2 + 6))))
    return clone(draw(st.sampled_from(models))), *blobs(n, d, k, seed), np.random.default_rng(seed)


def outputs(m, X):
    """Probabilities, and the projection less its first row, since some solvers do not centre it."""
    if not hasattr(m, "transform"):
        return m.predict_proba(X)
    z = m.transform(X)[:, m.eigenvalues_ > 1e-6]
    return np.hstack([m.predict_proba(X), (z - z[0]) / np.ptp(z, axis=0)])


@given(problems(ALL))
def test_offset(problem):
    m, X, y, random = problem
    moved = X + random.normal(size=X.shape[1]) * 1e4
    close(outputs(m.fit(moved, y), moved), outputs(m.fit(X, y), X), 1e-7)


@given(problems([*UNIT_FREE, LDA(shrinkage="auto")]))
def test_units(problem):
    m, X, y, random = problem
    scaled = X * 10 ** random.uniform(-8, 8, X.shape[1]) * random.choice([-1, 1], X.shape[1])
    close(outputs(m.fit(scaled, y), scaled), outputs(m.fit(X, y), X), 1e-7)


@given(problems(ALL))
def test_order_of_rows_and_columns(problem):
    m, X, y, random = problem
    rows, columns = random.permutation(len(y)), random.permutation(X.shape[1])
    shuffled = outputs(m.fit(X[rows][:, columns], y[rows]), X[:, columns])
    close(shuffled, outputs(m.fit(X, y), X), 1e-7)


@given(problems(ALL))
def test_weights_are_repeats(problem):
    m, X, y, random = problem
    weights = random.integers(0, 4, len(y))
    weights[np.unique(y, return_index=True)[1]] += 1
    repeated = outputs(m.fit(X.repeat(weights, axis=0), y.repeat(weights)), X)
    close(outputs(m.fit(X, y, weights), X), repeated, 1e-7)


@given(problems(STREAMING), st.integers(1, 30))
def test_any_chunks_in_any_order(problem, cuts):
    m, X, y, random = problem
    chunks = np.split(random.permutation(len(y)), np.sort(random.integers(len(y), size=cuts)))
    expected = outputs(clone(m).fit(X, y), X)
    for rows in chunks:
        m.partial_fit(X[rows], y[rows])
    close(outputs(m, X), expected, 1e-7)
    merged = sum(ClassStatistics(True).update(X[rows], y[rows]) for rows in reversed(chunks))
    close(outputs(m.fit_statistics(merged), X), expected, 1e-7)
