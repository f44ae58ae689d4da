"""A few axes of many come from a partial eigensolve, and the rest follow when asked for."""

import pickle

import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda._runtime.native import core
from scipy.linalg import eigh
from support import blobs, close, close_up_to_sign, paths

pytestmark = pytest.mark.numerical
PARTIAL = core.Path.partial_eigensolver


def pencil(X, y):
    means = np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])[y]
    return np.cov(means.T, bias=True), np.cov((X - means).T, bias=True)


@pytest.mark.parametrize("shape", [(1500, 70, 120), (1500, 120, 70)])
@pytest.mark.parametrize("reduced_rank", [False, True])
@pytest.mark.parametrize("solver", ["svd", "eigen"])
def test_they_are_scipy_s(shape, reduced_rank, solver):
    X, y = blobs(*shape)
    values, vectors = (part[..., ::-1] for part in eigh(*pencil(X, y)))
    with paths() as taken:
        m = LDA(solver, 0, n_components=4, reduced_rank=reduced_rank).fit(X, y)
        before = m.transform(X)
    assert PARTIAL in taken
    close_up_to_sign(before, (X - (solver == "svd") * X.mean(axis=0)) @ vectors[:, :4], 1e-8)
    count = min(shape[1], shape[2] - 1)
    close(m.eigenvalues_, values[:count], 1e-8)
    close(m.explained_variance_ratio_, values[:4] / values.sum())
    close_up_to_sign(m.scalings_, vectors[:, :count], 1e-6)
    close(before, LDA(solver, 0).fit_transform(X, y)[:, :4], 1e-8)
    assert np.array_equal(pickle.loads(pickle.dumps(m)).transform(X), before)


@pytest.mark.parametrize(
    "lengths",
    [[5, 5, 5, 4, 3], [5, 4, 3, 3, 3], [5, 4], [1e6, 3, 2, 1.5], []],
    ids=["repeated", "tied at the cut", "too few", "one far class", "no separation"],
)
@pytest.mark.parametrize("tail", [0, 1])
def test_awkward_eigenvalues(lengths, tail):
    """Classes lie at plus and minus a length along each axis, and the covariance is exactly I."""
    d = 60
    lengths = np.append(lengths, tail * np.linspace(1, 0.1, d - len(lengths)))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(d, d)))[0]
    means = np.vstack([np.diag(lengths), -np.diag(lengths)])
    steps = np.sqrt(d) * np.vstack([np.eye(d), -np.eye(d)])
    X, y = np.vstack([means + steps, means - steps]) @ turn, np.tile(np.arange(2 * d), 2)
    m = LDA(shrinkage=0, n_components=3).fit(X, y)
    between = np.cov(m.transform(m.means_).T, bias=True)
    np.testing.assert_allclose(between.diagonal(), lengths[:3] ** 2 / d, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(m.eigenvalues_, lengths**2 / d, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(m.scalings_.T @ m.scalings_, np.eye(d), atol=1e-7)
