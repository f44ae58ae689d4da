"""Class statistics against their definitions."""

import numpy as np
import oracle
import pytest
from fisherlda import ClassStatistics
from support import blobs, close

pytestmark = pytest.mark.numerical


def assert_matches(s, X, y, weights=None, tol=1e-11):
    expected = oracle.statistics(X, y, weights)
    assert s.classes.tolist() == expected.classes.tolist()
    close(s.counts, expected.counts, tol)
    close(s.means, expected.means, tol)
    close(s.sums, expected.counts[:, None] * expected.means, tol)
    close(s.within_scatter, expected.within, tol)
    close(s.between_scatter, expected.between, tol)
    if s.per_class:
        close(s.class_scatters, expected.scatters, tol)


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("d", [1, 2, 3, 7, 8, 9, 16, 23, 25, 49, 97, 131, 331, 403])
def test_every_width_and_layout(d, per_class):
    X, y = blobs(1013, d, 4)
    weights = np.random.default_rng(0).uniform(0, 3, len(y))
    for rows in (X, X.astype(np.float32)):
        for held in (rows, np.asfortranarray(rows), np.repeat(rows, 2, axis=1)[:, ::2]):
            assert_matches(ClassStatistics(per_class).update(held, y), rows, y)
        assert_matches(ClassStatistics(per_class).update(rows, y, weights), rows, y, weights)


@pytest.mark.parametrize(("n", "d", "k"), [(70_001, 5, 3), (20_011, 33, 300), (19, 50, 4)])
@pytest.mark.parametrize("per_class", [False, True])
def test_long_crowded_and_wide_data(n, d, k, per_class):
    X, y = blobs(n, d, k)
    assert_matches(ClassStatistics(per_class).update(X, y), X, y)
    order = np.argsort(y)
    assert_matches(ClassStatistics(per_class).update(X[order], y[order]), X, y)


def test_an_outlier_in_the_first_row_costs_no_digits():
    X, y = blobs(200_000, 2, 2)
    weights = np.ones(len(y))
    X[0], weights[0] = 1e7, 1e-14
    assert_matches(ClassStatistics().update(X, y, weights), X, y, weights)


def test_merging_leaves_both_sides_alone():
    X, y = blobs()
    first, rest = y == 0, y != 0
    a, b = (ClassStatistics(True).update(X[rows], y[rows]) for rows in (first, rest))
    assert_matches(a + b, X, y)
    assert_matches(sum([b, ClassStatistics(True), a]), X, y)
    assert a.classes.tolist() == [0]
    a += b
    assert_matches(a, X, y)
    assert_matches(b, X[rest], y[rest])
    a += a
    assert_matches(a, X, y, np.full(len(y), 2))


def test_decay_is_a_weight_on_the_earlier_rows():
    X, y = blobs()
    s = ClassStatistics(True).update(X[:100], y[:100]).decay(0.25).update(X[100:], y[100:])
    assert_matches(s, X, y, np.where(np.arange(300) < 100, 0.25, 1))


def test_failures_change_nothing():
    X, y = blobs()
    s = ClassStatistics().update(X, y)
    bad = X.copy()
    bad[-1, 2] = np.inf
    for message, call in [
        ("row 299, column 2", lambda: s.update(bad, y + 1)),
        ("4 features", lambda: s.update(X[:, :4], y)),
        ("cannot join", lambda: s.update(X, y.astype(str))),
        ("per_class", lambda: s.__iadd__(ClassStatistics(True))),
        ("factor", lambda: s.decay(-1)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_matches(s.update(X[:0], y[:0]), X, y)
