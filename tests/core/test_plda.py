"""Probabilistic LDA's estimates and ratios, against SciPy's densities and plain EM."""

import numpy as np
import plda
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import ProbabilisticLinearDiscriminantAnalysis as PLDA
from fisherlda._runtime.native import core
from hypothesis import given
from hypothesis import strategies as st
from plda import parameters, population
from scipy import linalg, special
from sklearn.metrics import roc_auc_score
from support import close, paths, shared_path, words

pytestmark = pytest.mark.numerical

random = np.random.default_rng(0)
DESIGNS = {
    "uneven": (random.integers(1, 9, 40), 4, 0.3),
    "on the boundary": (random.integers(1, 6, 40), 6, 1e-4),
    "mostly single rows": (np.r_[[1] * 70, [3] * 15], 3, 0.3),
    "few classes": ([9, 14, 20, 1], 7, 0.3),
    "one large class": (np.r_[60, random.integers(1, 4, 30)], 3, 0.01),
    "two classes": ([5, 9], 3, 0.3),
    "one column": (random.integers(1, 5, 20), 1, 4),
}


@pytest.fixture(params=DESIGNS)
def rows(request):
    sizes, d, least = DESIGNS[request.param]
    return population(sizes, d, least=least)


def scores(m, X):
    return m.score_matrix(X[:20], X[-9:], np.arange(1, 10))


@pytest.mark.parametrize("components", [None, 1])
def test_ratios_are_those_of_joint_gaussians(rows, components):
    X, y = rows
    m, d = PLDA(components).fit(X, y), X.shape[1]
    new, _ = population([12], d, draw=1)
    expected = [plda.ratio(a, [b], *parameters(m)) for a, b in zip(new, X, strict=False)]
    close(m.score_pairs(new, X[:12]), expected)
    close(np.diag(m.score_matrix(new, X[:12])), expected)
    assert np.array_equal(m.score_pairs(new, X[:12]), m.score_pairs(X[:12], new))

    groups = [X[:1], X[1:3], X[3:10], X[10:12]]
    expected = [[plda.ratio(x, group, *parameters(m)) for group in groups] for x in new]
    close(m.score_matrix(new, [g.mean(axis=0) for g in groups], list(map(len, groups))), expected)


@pytest.mark.parametrize("components", [None, 1])
def test_the_axes_diagonalise_both_covariances(rows, components):
    X, y = rows
    m, width = PLDA(components).fit(X, y), components or min(y.max(), X.shape[1])
    axes, (mean, W, B) = m.scalings_, parameters(m)
    close(axes.T @ W @ axes, np.eye(width))
    close(axes.T @ B @ axes + 1, np.diag(m.eigenvalues_) + 1)
    close(m.eigenvalues_ + 1, linalg.eigvalsh(B, W)[::-1][:width] + 1)
    close(m.transform(X), (X - mean) @ axes)
    assert np.linalg.matrix_rank(B) <= width


def test_fewer_components_keep_the_leading_axes_and_the_total_covariance():
    X, y = population(*DESIGNS["uneven"][:2])
    whole, two = PLDA().fit(X, y), PLDA(2).fit(X, y)
    close(two.scalings_, whole.scalings_[:, :2])
    close(sum(parameters(two)[1:]), sum(parameters(whole)[1:]))
    close(two.explained_variance_ratio_, whole.eigenvalues_[:2] / whole.eigenvalues_.sum())


def test_no_iteration_lowers_the_likelihood_and_plain_em_finds_none_higher(rows):
    X, y = rows
    fits = [PLDA(max_iter=count, tol=0).fit(X, y) for count in (1, 2, 3, 5, 8, 500)]
    heights = [plda.log_likelihood(X, y, *parameters(m)) for m in fits]
    assert np.diff(heights).min() >= -1e-9
    assert heights[-1] >= plda.log_likelihood(X, y, *plda.em(X, y, 1000)) - 1e-8
    assert plda.log_likelihood(X, y, *parameters(PLDA().fit(X, y))) > heights[-1] - 1e-5 * len(y)
    for ours, next_step in zip(
        parameters(fits[-1]), plda.em(X, y, 1, parameters(fits[-1])), strict=True
    ):
        close(ours, next_step, 1e-6)


@given(st.integers(2, 30), st.integers(2, 6), st.integers(1, 8), st.sampled_from([1e-4, 0.3]))
def test_equal_classes_give_the_closed_form(classes, n, d, least):
    n += -(-2 * d // classes)
    X, y = population([n] * classes, d, classes, least)
    m, (mean, W, B) = PLDA().fit(X, y), plda.closed_form(X, y)
    close(m.mean_, mean)
    close(m.within_covariance_, W)
    close(m.between_covariance_ + W, B + W)
    assert (m.n_iter_, m.converged_, m.shrinkage_) == (1, True, 0)


def test_it_recovers_the_covariances_and_its_ratios_are_calibrated():
    m = PLDA().fit(*population(np.arange(20_000) % 5 + 1, 5, least=0.1))
    for ours, true in zip(parameters(m), plda.covariances(5, least=0.1), strict=True):
        assert np.linalg.norm(ours - true) < 0.03 * np.linalg.norm(true)

    X, y = population([2] * 40_000, 5, least=0.1, draw=1)
    first, second = X[np.argsort(y)].reshape(-1, 2, 5).swapaxes(0, 1)
    is_same = np.arange(40_000) < 20_000
    second[~is_same] = np.roll(second[~is_same], 1, axis=0)
    chances = special.expit(m.score_pairs(first, second))
    for low in np.arange(0, 1, 0.1):
        within = (low <= chances) & (chances < low + 0.1)
        assert abs(is_same[within].mean() - chances[within].mean()) < 2 / np.sqrt(within.sum())


REDUNDANT = {
    "a constant": lambda X: np.c_[X, np.full(len(X), 0.1)],
    "a sum": lambda X: np.c_[X[:, 0] + X[:, -1], X],
    "more copies than rows": lambda X: np.tile(X, 200 // X.shape[1]),
    "other units": lambda X: X * np.geomspace(1e-7, 1e7, X.shape[1]),
    "far off centre": lambda X: X + 1e7,
    "another order": lambda X: X[:, ::-1],
}


@pytest.mark.parametrize("change", REDUNDANT.values(), ids=REDUNDANT)
def test_columns_that_add_nothing_change_nothing(rows, change):
    X, y = rows
    plain, m = PLDA().fit(X, y), PLDA().fit(change(X), y)
    close(scores(m, change(X)) + 1, scores(plain, X) + 1, 1e-6)
    close(m.transform(change(X)), plain.transform(X), 1e-6)
    close(m.scalings_.T @ m.within_covariance_ @ m.scalings_, np.eye(len(m.eigenvalues_)), 1e-6)


def test_components_beyond_the_rank_are_zero():
    X, y = population([4] * 9, 2)
    m = PLDA(3).fit(np.c_[X, X], y)
    close(m.transform(np.c_[X, X]), np.c_[PLDA().fit_transform(X, y), np.zeros(len(X))])
    close(m.between_covariance_, np.tile(plda.closed_form(X, y)[2], (2, 2)))


def test_a_column_that_is_constant_within_each_class_tells_them_apart():
    X, y = population(np.arange(40) % 4 + 2, 3)
    X = np.c_[X, y]
    m = PLDA().fit(X, y)
    assert np.array_equal(m.score_matrix(X, X) > -100, y[:, None] == y)
    close(m.scalings_.T @ m.within_covariance_ @ m.scalings_, np.eye(4), 1e-6)
    close(m.between_covariance_[3, 3], np.arange(40).var(), 1e-3)


@pytest.mark.parametrize("distance", [1e3, 1e5])
def test_a_distant_class_costs_the_others_no_digits(distance):
    X, y = population(np.arange(40) % 4 + 2, 4)
    near, far = (
        PLDA(tol=0).fit(X + np.outer(y == 0, [1, 2, 0, 1]) * d, y) for d in (1e3, distance)
    )
    close(far.eigenvalues_[1:], near.eigenvalues_[1:], 2e-3)
    assert far.converged_


def test_rows_that_tell_nothing_give_ratios_of_zero():
    X, y = np.tile([[1.0, 2], [2, 5], [0, 3], [4, 4]], (3, 1)), np.arange(12) // 4
    for rows in (X, np.ones_like(X)):
        m = PLDA().fit(rows, y)
        assert not m.score_matrix(X, X).any()
        assert not m.between_covariance_.any()
        close(m.within_covariance_, np.cov(rows.T, bias=True))


def test_classes_that_are_copies_of_one_point():
    X = np.random.default_rng(0).normal(size=(9, 3))
    m = PLDA().fit(X.repeat(2, axis=0), np.arange(18) // 2)
    assert np.array_equal(m.score_matrix(X, X).argmax(axis=1), np.arange(9))


@pytest.mark.parametrize("freedom", [20, 40, 44, 60, 79, 80])
def test_few_rows_for_the_features_are_shrunk(freedom):
    X, y = population([2] * freedom, 40, least=0.01)
    new, labels = population([2] * 100, 40, least=0.01, draw=1)
    m, pairs = PLDA().fit(X, y), np.triu_indices(200, 1)
    assert (m.shrinkage_ > 0) == (freedom < 80)
    is_same, ratios = (labels[:, None] == labels)[pairs], m.score_matrix(new, new)[pairs]
    assert roc_auc_score(is_same, ratios) > 0.75
    close(m.score_pairs(new[:1], new[1:2]), [plda.ratio(new[0], new[1:2], *parameters(m))])


def test_sparse_rows_too_wide_for_a_covariance():
    X, y = words(3000, 60_000, 30)
    m = PLDA().fit(X[:2400], y[:2400])
    ratios = m.score_matrix(X[2400:], m.statistics_.means, 80)
    theirs = LDA().fit(X[:2400], y[:2400]).score(X[2400:], y[2400:])
    assert np.mean(ratios.argmax(axis=1) == y[2400:]) > theirs - 0.03


def test_more_classes_than_lda_takes_for_an_identifier():
    m = PLDA().fit(*population(np.r_[[1] * 11_000, [2] * 3000], 2))
    close(m.eigenvalues_, [4, 0.3], 0.15)


@pytest.mark.parametrize("light", [1, 300])
def test_classes_fade_with_their_weight(light):
    X, y = population(np.arange(30 + light) % 4 + 1, 3)
    m = PLDA().fit(X, y, np.where(y < 30, 0.3, 1e-14))
    close(scores(m, X), scores(PLDA().fit(X[y < 30], y[y < 30]), X), 1e-7)


def test_one_heavy_row_brings_no_shrinkage():
    X, y = population([5] * 200, 20)
    assert PLDA().fit(X, y, np.r_[100.5, np.ones(999)]).shrinkage_ == 0


def test_thousands_of_empty_columns_change_nothing():
    X, y = population([5] * 40, 6)
    padded = np.pad(X, [(0, 0), (0, 3000)])
    close(scores(PLDA().fit(padded, y), padded), scores(PLDA().fit(X, y), X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spreads", [[1e8, 1e7, 1e4, 1, 1], [1e5] * 5])
def test_a_matrix_keeps_its_digits_where_classes_are_far_apart(spreads, dtype):
    X, y = population([4] * 50, 5)
    X = X + np.random.default_rng(0).normal(size=(50, 5))[y] * spreads
    m, rows = PLDA().fit(X, y), X.astype(dtype)
    pairs = m.score_pairs(rows.repeat(200, axis=0), np.tile(rows, (200, 1))).reshape(200, 200)
    np.testing.assert_allclose(m.score_matrix(rows, rows), pairs, rtol=1e-6, atol=1e-4)
    x, e, psi = *m.transform(X[y == 0][:2]), m.eigenvalues_
    s = 1 + psi / (1 + 3 * psi)
    terms = np.log((1 + psi) / s) + x**2 / (1 + psi) - (x - 3 * psi / (1 + 3 * psi) * e) ** 2 / s
    close(m.score_matrix(X[y == 0][:1], X[y == 0][1:2], 3), [[terms.sum() / 2]], 1e-6)


@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 3), (7, 50, 9), (203, 97, 33), (2, 400_000, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_of_any_shape_with_any_counts(n, m, d, dtype):
    model = PLDA().fit(*population([5] * 60, d))
    X, enrolled = (population([1] * count, d, draw=count)[0].astype(dtype) for count in (n, m))
    counts = np.exp(np.random.default_rng(0).uniform(-3, 12, m))
    x, e, psi = *(model.transform(np.float64(v)) for v in (X, enrolled)), model.eigenvalues_
    doubt = psi / (1 + counts[:, None] * psi)
    gaps = x[:, None] - counts[:, None] * doubt * e
    terms = np.log((1 + psi) / (1 + doubt)) + x[:, None] ** 2 / (1 + psi) - gaps**2 / (1 + doubt)
    ratios = model.score_matrix(X, enrolled, counts)
    assert ratios.dtype == dtype
    atol = 1e-9 if dtype == np.float64 else 1e-4
    np.testing.assert_allclose(ratios, terms.sum(axis=2) / 2, rtol=0, atol=atol)


@pytest.mark.parametrize("spread", [1, 2, 3, 30, 300, 3000])
def test_float32_ratios_are_close_however_far_apart_the_classes(spread):
    random, y = np.random.default_rng(0), np.arange(1500) // 3
    X = np.float32(spread * random.normal(size=(500, 150))[y] + random.normal(size=(1500, 150)))
    m, rows = PLDA().fit(X, y), X[:300].copy()
    rows[250] *= 100
    exact = m.score_matrix(np.float64(rows), np.float64(X[:200]), 1 + y[:200] % 7)
    with paths() as taken:
        ratios = m.score_matrix(rows, X[:200], 1 + y[:200] % 7)
    np.testing.assert_allclose(ratios, exact, rtol=2e-7, atol=2e-3)
    assert (core.Path.float32_ratios in taken) == (spread <= 3) or spread == 3000  # all steep


def test_on_real_embeddings_plain_em_has_nothing_to_add():
    arrays = np.load(shared_path("quotes.npz"))
    X, y = arrays["X"][:, :100], arrays["y"]
    fitted = parameters(PLDA(tol=0).fit(X, y))
    for ours, next_step in zip(fitted, plda.em(np.float64(X), y, 1, fitted), strict=True):
        close(ours, next_step, 1e-6)
