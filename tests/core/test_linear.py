"""LDA against SciPy's generalized eigensolver and Bayes's rule."""

import pickle

import numpy as np
import oracle
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda._runtime.native import core
from scipy.linalg import eigh
from scipy.special import softmax
from support import blobs, close, close_in_norm, paths

pytestmark = pytest.mark.numerical

SHAPES = [
    (37, 1, 2),
    (211, 1, 5),
    (503, 3, 11),
    (401, 7, 2),
    (997, 13, 13),
    (997, 13, 14),
    (1201, 29, 5),
    (2003, 67, 71),
    (1511, 131, 6),
    (2503, 347, 3),
    (1999, 139, 211),
    (1999, 173, 151),
]


@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
def test_matches_the_oracle(n, d, k):
    X, y = blobs(n, d, k)
    m, expected = LDA(shrinkage=0).fit(X, y), oracle.lda(X, y)
    close(m.eigenvalues_, expected.eigenvalues)
    close(m.explained_variance_ratio_, expected.eigenvalues / expected.eigenvalues.sum())
    close(m.scalings_, expected.axes)
    close(m.xbar_, expected.centre)
    weights, intercepts = expected.weights, expected.intercepts
    if k == 2:
        weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
    close(m.coef_, weights)
    close(m.intercept_, intercepts)
    for rows in (X, np.asfortranarray(X), X[::-3]):
        close(m.transform(rows), expected.transform(rows))
        close(m.predict_proba(rows), expected.proba(rows))
        close(m.predict_log_proba(rows), expected.log_proba(rows))
        close(m.mahalanobis(rows), expected.distances(rows))
        close(m.decision_function(rows), np.squeeze(rows @ weights.T + intercepts))
        assert np.array_equal(m.predict(rows), expected.proba(rows).argmax(axis=1))


@pytest.mark.parametrize("shape", [(300, 6, 4), (30, 70, 4)], ids=["tall", "wide"])
@pytest.mark.parametrize(
    "options",
    [
        {"shrinkage": 0.3},
        {"shrinkage": 1.0},
        {"shrinkage": "oas"},
        {"reg_param": 0.2},
        {"shrinkage": 0.1, "reg_param": 0.05, "unbiased": True, "priors": [0.1, 0.2, 0.3, 0.4]},
    ],
    ids=str,
)
def test_regularisation(shape, options):
    X, y = blobs(*shape)
    m, expected = (
        LDA(store_covariance="priors" not in options, **options),
        oracle.lda(X, y, **options),
    )
    m.fit(X, y)
    close(m.predict_log_proba(X), expected.log_proba(X))
    close(m.transform(X), expected.transform(X))
    close(m.mahalanobis(X), expected.distances(X))
    if m.store_covariance:
        close(m.covariance_, expected.covariance)


@pytest.mark.parametrize("solver", ["svd", "eigen", "lsqr"])
def test_reduced_rank_classifies_along_the_kept_axes(solver):
    X, y = blobs(600, 8, 6)
    m, expected = LDA(solver, n_components=2, reduced_rank=True).fit(X, y), oracle.lda(X, y)
    z, centres = expected.transform(X)[:, :2], expected.transform(m.means_)[:, :2]
    distances = ((z[:, None] - centres) ** 2).sum(axis=2)
    close(m.predict_proba(X), softmax(np.log(m.priors_) - distances / 2, axis=1))


@pytest.mark.parametrize("share", [0.01, 0.6, 0.9, 0.999999])
def test_a_fraction_keeps_the_fewest_axes_that_reach_it(share):
    X, y = blobs(600, 8, 6)
    values = oracle.lda(X, y).eigenvalues
    wanted = 1 + np.argmax(values.cumsum() / values.sum() >= share)
    m = LDA(n_components=share)
    assert m.fit_transform(X, y).shape == (600, wanted)
    assert len(m.get_feature_names_out()) == len(m.explained_variance_ratio_) == wanted


@pytest.mark.parametrize("d", [5, 150])
@pytest.mark.parametrize("collinear", [0, 1e-3])
def test_float32_stays_within_a_thousandth_of_float64(d, collinear):
    X, y = blobs(6000, d, 4)
    if collinear:
        X[:, 1:] = X[:, :1] + collinear * X[:, 1:]
    X = (X + 50).astype(np.float32)
    m = LDA().fit(X, y)
    assert m.predict_proba(X).dtype == m.transform(X).dtype == np.float32
    close(m.predict_proba(X), oracle.lda(X, y).proba(X), 1e-3)


def test_float32_labels_are_those_of_float64_even_on_the_boundary():
    X, y = blobs(500, 40, 2)
    m = LDA().fit(X + 100, y)
    w = m.coef_[0]
    rows = (X + 100 - np.outer(m.decision_function(X + 100), w) / (w @ w)).astype(np.float32)
    assert np.array_equal(m.predict(rows), m.decision_function(rows.astype(np.float64)) > 0)


def test_a_prior_of_zero_rules_a_class_out():
    X, y = blobs()
    m = LDA(priors=[0.5, 0, 0.5]).fit(X, y)
    assert 1 not in m.predict(X)
    assert not m.predict_proba(X)[:, 1].any()


@pytest.mark.parametrize("weight", [1e-45, 1e40])
def test_float32_with_weights_beyond_its_range(weight):
    X, y = blobs(6000, 150, 4)
    X = X.astype(np.float32)
    m = LDA().fit(X, y, sample_weight=np.full(6000, weight))
    close(m.predict_proba(X), oracle.lda(X, y).proba(X), 1e-3)


def test_float32_between_distant_means():
    X, y = blobs(6000, 150, 2, separation=300)
    X = X.astype(np.float32)
    m = LDA().fit(X, y)
    rows = X - m.means_[y] + m.means_.mean(axis=0)
    w = m.coef_[0]
    rows -= np.outer(m.decision_function(rows), w) / (w @ w)  # onto the boundary
    close(m.predict_proba(rows), oracle.lda(X, y).proba(rows), 1e-3)


@pytest.mark.parametrize("k", [140, 200])
@pytest.mark.parametrize("kind", ["repeated", "low rank", "graded"])
def test_many_axes_with_an_awkward_spectrum(k, kind):
    random, d = np.random.default_rng(0), 150
    means = {
        "repeated": np.eye(k, d),
        "low rank": random.normal(size=(k, 3)) @ random.normal(size=(3, d)),
        "graded": random.normal(size=(k, d)) * np.logspace(2, -9, d),
    }[kind]
    # Each class steps both ways along 15 axes, and all of them together make a sphere.
    steps = np.eye(d)[np.arange(15 * k) % d].reshape(k, 15, d)
    X, y = (means[:, None] + np.hstack([steps, -steps])).reshape(-1, d), np.arange(k).repeat(30)
    m, s = LDA().fit(X, y), oracle.statistics(X, y)
    V, values = m.scalings_, eigh(s.between, s.within, eigvals_only=True)[::-1]
    close(m.eigenvalues_, values[: min(k - 1, d)], 1e-12)
    close(V.T @ s.within @ V / len(y), np.eye(V.shape[1]))
    close_in_norm(s.between @ V, s.within @ V * m.eigenvalues_)


@pytest.mark.parametrize("order", [1, 2, 7, 40, 129, 200])
@pytest.mark.parametrize("generalized", [False, True])
def test_the_two_eigensolvers_agree(order, generalized):
    rows = blobs(3 * order + 9, order)[0]
    a, b = rows[::2].T @ rows[::2], rows.T @ rows if generalized else None
    with paths(off=core.Path.own_eigensolver):
        values, vectors = core.eigenpairs(a, b)
    with paths(on=core.Path.own_eigensolver):
        ours, our_vectors = core.eigenpairs(a, b)
    close(values, eigh(a, b, eigvals_only=True)[::-1])
    close(ours, values)
    close((our_vectors * ours) @ our_vectors.T, (vectors * values) @ vectors.T, 1e-8)


def test_it_makes_no_difference_when_the_axes_are_solved(tmp_path):
    X, y = blobs(500, 9, 6)
    early, late = LDA().fit(X, y), LDA().fit(X, y)
    early.transform(X)
    late.predict(X)
    assert pickle.dumps(early) == pickle.dumps(late)
    early.save(tmp_path / "early")
    LDA().fit(X, y).save(tmp_path / "late")
    assert (tmp_path / "early").read_bytes() == (tmp_path / "late").read_bytes()
