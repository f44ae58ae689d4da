"""Products of 8-bit and 16-bit integers are exact over the whole range of the type."""

import numpy as np
import pytest
from fisherlda import ClassStatistics
from fisherlda import LinearDiscriminantAnalysis as LDA
from hypothesis import given
from hypothesis import strategies as st
from support import close
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.numerical


def check_exact(X, y):
    """Each class's size times its scatter is a whole number, which 64 bits hold at these sizes."""
    m = LDA(shrinkage=0.5).fit(X, y)
    assert m._fit.statistics.arithmetic.name == "INTEGER"
    expected = 0
    for k, mean in zip(m.classes_, m.means_, strict=True):
        own = X[y == k].astype(np.int64)
        sums = own.sum(axis=0)
        expected += (len(own) * own.T @ own - np.outer(sums, sums)) / len(own)
        np.testing.assert_allclose(mean, sums / len(own), rtol=1e-15, atol=1e-11)
    spreads = np.sqrt(expected.diagonal())
    assert (
        abs(m._fit.statistics.within_scatter() - expected) <= 3e-14 * np.outer(spreads, spreads)
    ).all()


@given(
    st.sampled_from([np.int8, np.uint8, np.int16, np.uint16]),
    st.integers(80, 1300),
    st.integers(48, 70),
    st.sampled_from([0.0001, 0.01, 0.02, 0.1, 3]),
    st.sampled_from([0, 0.001, 0.5]),
    st.integers(0, 99),
)
def test_any_offset_spread_and_separation(dtype, n, d, spread, separation, seed):
    random, info, y = np.random.default_rng(seed), np.iinfo(dtype), np.arange(n) % 3
    shares = random.random(d) + separation * random.normal(size=(3, d))[y]
    shares += spread * random.normal(size=(n, d))
    X = (info.min + shares.clip(0, 1) * (info.max - info.min)).astype(dtype)
    X[0, 0] = info.min + info.max - int(X[3, 0])  # so that some column varies
    check_exact(X, y)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
@pytest.mark.parametrize("low", [0, 1, 255])
def test_the_ends_of_the_range(dtype, low):
    info, y = np.iinfo(dtype), np.arange(2000) % 2
    X = np.full((2000, 50), info.min + low, dtype)
    X[:, ::3] = info.min
    X[:, 1::3] = info.max
    X[1500:, :40] = np.random.default_rng(0).choice([info.min, info.max], (500, 40))
    check_exact(X, y)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_quiet_traces_with_a_few_glitches(threads):
    random = np.random.default_rng(0)
    X = (20_000 + 90 * random.normal(size=(3000, 270))).astype(np.int16)
    X[[700, 2999], [5, 269]] = -32768
    with threadpool_limits(threads, "fisherlda"):
        check_exact(X[:, 1:], random.integers(4, size=3000))


@pytest.mark.native_only
def test_more_rows_than_a_word_can_sum():
    X = np.random.default_rng(0).integers(32_000, 32_768, (150_000, 48), np.int16)
    y = np.arange(len(X)) // 149_000
    with threadpool_limits(1):
        ours = ClassStatistics().update(X, y)
    close(ours.means, [X[y == k].mean(axis=0) for k in (0, 1)], 1e-14)


@pytest.mark.parametrize(("apart", "arithmetic"), [(1, "INTEGER"), (60, "FLOAT64")])
def test_many_classes_that_one_column_sets_far_apart(apart, arithmetic):
    y = np.arange(2000) % 500
    X = np.random.default_rng(0).integers(-9, 9, (2000, 100), np.int16)
    X[:, 0] += (apart * y).astype(np.int16)
    ours, plain = (LDA(shrinkage=0.1).fit(rows, y)._fit.statistics for rows in (X, X / 1))
    assert ours.arithmetic.name == arithmetic
    close(ours.within_scatter(), plain.within_scatter(), 1e-11)
