"""The two-covariance model in NumPy and SciPy: data that follows it, its densities and plain EM."""

import numpy as np
from scipy import linalg
from scipy.stats import multivariate_normal as normal


def covariances(d, seed=0, least=0.3):
    """A mean, W and B. Relative to W, the variances of B fall from 4 to `least`."""
    random = np.random.default_rng(seed)
    root = np.linalg.qr(random.normal(size=(d, d)))[0] * random.uniform(0.5, 2, d)
    root = root @ np.linalg.qr(random.normal(size=(d, d)))[0]
    return 3 + random.normal(size=d), root @ root.T, root * np.geomspace(4, least, d) @ root.T


def population(sizes, d, seed=0, least=0.3, draw=0):
    """Shuffled rows and labels of classes of these sizes. Each `draw` has other classes."""
    random, (mean, W, B) = np.random.default_rng([seed, draw]), covariances(d, seed, least)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = mean + random.normal(size=(len(sizes), d)) @ np.linalg.cholesky(B).T
    return centres[y] + random.normal(size=(len(y), d)) @ np.linalg.cholesky(W).T, y


def parameters(m):
    return m.mean_, m.within_covariance_, m.between_covariance_


def log_density(rows, mean, W, B):
    """Of rows that share a class, by their joint Gaussian."""
    n = len(rows)
    joint = np.kron(np.eye(n), W) + np.kron(np.ones((n, n)), B)
    return normal(np.tile(mean, n), joint).logpdf(np.ravel(rows))


def log_likelihood(X, y, *model):
    return sum(log_density(X[y == k], *model) for k in np.unique(y))


def ratio(x, members, *model):
    """That the row x is of the class of these rows."""
    together = log_density(np.vstack([x, members]), *model)
    return together - log_density([x], *model) - log_density(members, *model)


def moments(X, y):
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    means = np.array([X[codes == k].mean(axis=0) for k in range(len(sizes))])
    return sizes, means, (X - means[codes]).T @ (X - means[codes])


def closed_form(X, y):
    """The maximum for classes of one size, with B positive semi-definite (Anderson, 1986)."""
    sizes, means, scatter = moments(X, y)
    n, spread = sizes[0], np.atleast_2d(np.cov(means.T, bias=True))
    values, vectors = linalg.eigh(spread, scatter / (len(y) - len(sizes)))
    back, between = np.linalg.inv(vectors), np.maximum(values - 1 / n, 0)
    within = np.where(between > 0, 1, (n - 1) / n + values)
    return means.mean(axis=0), back.T * within @ back, back.T * between @ back


def em(X, y, iterations, start=None):
    """With an inverse for each class."""
    sizes, means, scatter = moments(X, y)
    mean, W, B = start or (means.mean(axis=0), *[np.atleast_2d(np.cov(X.T))] * 2)
    for _ in range(iterations):
        gains = B @ np.linalg.inv(B + W / sizes[:, None, None])
        centres, doubts = mean + np.einsum("kij,kj->ki", gains, means - mean), B - gains @ B
        mean, gaps = centres.mean(axis=0), means - centres
        B = doubts.mean(axis=0) + np.atleast_2d(np.cov(centres.T, bias=True))
        W = (scatter + gaps.T * sizes @ gaps + np.tensordot(sizes, doubts, 1)) / len(y)
    return mean, W, B
