"""Wide sparse rows are solved among the rows, and tuned by quadrature."""

import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from support import close, shared_path, words

pytestmark = [pytest.mark.numerical, pytest.mark.native_only]


def tfidf(n, d, k=4):
    X, y = words(n, d, k)
    return sparse.csr_array(TfidfTransformer().fit_transform(X)), y


@pytest.mark.parametrize(("shrinkage", "k"), [(0.5, 4), (0.05, 2), (0.99, 30)])
@pytest.mark.parametrize("target", ["identity", "diagonal"])
def test_the_solve_among_the_rows_is_the_dense_one(shrinkage, k, target):
    X, y = tfidf(1500, 9000, k)
    X = sparse.hstack([X, 50 + y[:, None] / 99 + X[:, [1]].toarray()], format="csr")
    weights = np.arange(1500) % 7
    m = LDA(shrinkage=shrinkage, shrinkage_target=target).fit(X, y, weights)
    assert m._fit.solution.is_iterative
    dense = LDA(shrinkage=shrinkage, shrinkage_target=target).fit(X.toarray(), y, weights)
    close(m.predict_log_proba(X[:200]), dense.predict_log_proba(X[:200]), 1e-7)


def test_it_is_woodbury_s_identity():
    X, y = tfidf(1500, 9000)
    m, rows = LDA(shrinkage=0.5).fit(X, y), X.toarray()
    means = np.array([rows[y == k].mean(axis=0) for k in range(4)])
    Z = (rows - means[y]) / np.sqrt(1500)
    ridge = (Z**2).sum() / 9000
    weights = (
        2 * (means - np.linalg.solve(Z @ Z.T + ridge * np.eye(1500), Z @ means.T).T @ Z) / ridge
    )
    expected = softmax(rows @ weights.T - (weights * means).sum(axis=1) / 2, axis=1)
    np.testing.assert_allclose(m.predict_proba(X), expected, atol=1e-7)


def test_some_columns_of_a_sparse_stream():
    X, y = tfidf(400, 3000)
    m = LDA(shrinkage=0.5).partial_fit(X[:150], y[:150]).partial_fit(X[150:], y[150:])
    columns, dense = np.arange(2000)[::-1], LDA(shrinkage=0.5).fit(X.toarray(), y)
    ours, expected = (each.predictor(features=columns) for each in (m, dense))
    close(ours.decision_function(X[:, columns]), expected.decision_function(X[:, columns]), 1e-7)


@pytest.mark.parametrize("shape", [(1200, 12_000, 2), (2400, 3000), (3000, 1500)])
def test_tuning_goes_by_neither_the_storage_nor_the_order_of_the_rows(shape):
    X, y = words(*shape)
    m, order = LDA().fit(X, y), np.random.default_rng(0).permutation(len(y))
    for other in (LDA().fit(X.toarray(), y), LDA().fit(X[order], y[order])):
        np.testing.assert_allclose(other.predict_proba(X), m.predict_proba(X), atol=1e-8)


def test_quadrature_chooses_as_the_exact_reduction_does():
    """Moving the origin changes no model, but leaves no column rare."""
    X = TfidfTransformer().fit_transform(sparse.load_npz(shared_path("quotes_words.npz")))[::2]
    y = np.load(shared_path("quotes.npz"))["y"][::2]
    ours, exact = LDA().fit(X, y), LDA().fit(X.toarray() + 1, y)
    assert ours.shrinkage_target_ == exact.shrinkage_target_
    close(ours.shrinkage_, exact.shrinkage_)
    close(ours.temperature_, exact.temperature_, 0.1)


def test_means_that_lie_outside_the_rows_span():
    """No two rows share a word, so Z times a mean is nothing but rounding."""
    X = sparse.csr_array(sparse.kron(sparse.eye(1500), np.ones((1, 3))))
    y = np.random.default_rng(0).integers(3, size=1500)
    m = LDA(shrinkage=0.5).fit(X, y)
    assert m._fit.solution.is_iterative
    close(m.coef_, LDA(shrinkage=0.5).fit(X.toarray(), y).coef_, 1e-7)
