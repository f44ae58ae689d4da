"""Tuned fits that are made together equal real ones, or are left to them."""

import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import decoding
from fisherlda._runtime.native import core
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import orders_within, recording
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import close, paths
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.numerical

MODELS = [
    LDA(),
    LDA("lsqr", unbiased=True),
    LDA(priors="equal"),
    LDA(shrinkage="tuned", shrinkage_target="identity"),
    LDA(shrinkage_target="diagonal"),
    make_pipeline(StandardScaler(), LDA()),
]


def spoil(X, how, random):
    """As real recordings are."""
    if how == "units":
        X *= random.lognormal(0, 0.6, (X.shape[1], 1))
    elif how == "smooth":
        X[:] = X.cumsum(axis=1).cumsum(axis=1)
    elif how == "flat":
        X *= random.lognormal(0, 0.6, (X.shape[1], 1))
        X[:, 1] = 3e-7
    elif how == "referenced":
        X -= X.mean(axis=1, keepdims=True)
    elif how == "low rank":
        X[:] = random.normal(size=(X.shape[1], 4)) @ X[:, :4]
    elif how == "copies":
        X[1::2] = X[: len(X) // 2]
    elif how == "blends":
        X[10:] = np.tensordot(random.dirichlet(np.ones(10), len(X) - 10), X[:10], 1)
    elif how == "artefact":
        X[3] *= 300


def log_likelihood(m, X, y, folds):
    scores = []
    for train, test in folds:
        p = clone(m).fit(X[train], y[train]).predict_proba(X[test].astype(float))
        least = np.finfo(X.dtype).eps
        scores.append(np.log(p[np.arange(len(test)), y[test]].clip(least, 1 - least)).mean())
    return np.array(scores)


def assert_equal_to_refits(m, X, y, tolerance=1e-7):
    folds = list(StratifiedKFold(3).split(X, y))
    orders = orders_within(folds, len(y), 41)
    r = decoding.sliding(m, X, y, cv=folds, scoring="neg_log_loss", permutations=orders)
    for t in (0, 3):
        close(r.scores[:, t], log_likelihood(m, X[..., t], y, folds), tolerance)
    for p in range(0, 41, 8):
        close(
            r.null_scores[p, 2], log_likelihood(m, X[..., 2], y[orders[p]], folds).mean(), tolerance
        )


@pytest.mark.parametrize("m", MODELS, ids=repr)
@pytest.mark.parametrize(("n", "d", "k"), [(60, 19, 2), (30, 70, 2), (47, 30, 2), (70, 50, 5)])
@pytest.mark.parametrize("how", ["units", "flat", "referenced"])
def test_ordinary_recordings_take_the_shortcut(m, n, d, k, how):
    X, y = recording(n, d, 4, k, effect=0.3)
    spoil(X, how, np.random.default_rng(0))
    with paths() as taken:
        assert_equal_to_refits(m, X, y)
    assert core.Path.tuned_batches in taken


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    m=st.sampled_from(MODELS[:5]),
    n=st.integers(18, 80),
    d=st.integers(5, 70),
    k=st.sampled_from([2, 2, 3, 4]),
    effect=st.sampled_from([0, 0.5, 5, 500]),
    how=st.sampled_from(["units", "smooth", "low rank", "copies", "blends", "artefact"]),
    dtype=st.sampled_from([np.float32, np.float64]),
    seed=st.integers(0, 99),
)
def test_any_recording_equals_refits(m, n, d, k, effect, how, dtype, seed):
    X, y = recording(n, d, 4, k, seed, effect)
    spoil(X, how, np.random.default_rng(seed))
    assert_equal_to_refits(m, X.astype(dtype), y, 1e-5)


def test_a_fit_has_the_same_bits_beside_any_others():
    X, y = recording(40, 45, 1)
    X *= np.random.default_rng(0).lognormal(0, 0.6, (45, 1))
    spheres = [np.arange(size) for size in (45, 9, 30, 8, 33, 17, 12, 44, 21)]

    def scores(spheres):
        return decoding.searchlight(LDA(), X, y, spheres, scoring="neg_log_loss").scores

    with threadpool_limits(1):
        backwards = scores(spheres[::-1])
    assert np.array_equal(scores(spheres), backwards[:, ::-1])
