"""The textbook formulas, written slowly and plainly in NumPy and SciPy."""

from types import SimpleNamespace

import numpy as np
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist
from sklearn.covariance import oas


def statistics(X, y, weights=None):
    X, y = np.asarray(X, dtype=np.float64), np.asarray(y)
    w = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=np.float64)
    classes = np.unique(y[w > 0])
    counts = np.array([w[y == c].sum() for c in classes])
    means = np.array([np.average(X[y == c], axis=0, weights=w[y == c]) for c in classes])
    residuals = [X[y == c] - mean for c, mean in zip(classes, means, strict=True)]
    scatters = np.array([(r.T * w[y == c]) @ r for c, r in zip(classes, residuals, strict=True)])
    offsets = means - counts @ means / counts.sum()
    return SimpleNamespace(
        classes=classes,
        counts=counts,
        means=means,
        residuals=residuals,
        scatters=scatters,
        within=scatters.sum(axis=0),
        between=(offsets.T * counts) @ offsets,
    )


def regularise(covariance, residuals, shrinkage, reg_param):
    eye = np.eye(len(covariance))
    if shrinkage == "oas":
        spread = residuals.std(axis=0)
        amount = oas(residuals / spread)[1]
        covariance = (1 - amount) * covariance + amount * np.diag(np.diag(covariance))
    elif shrinkage:
        covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(covariance).mean() * eye
    return (1 - reg_param) * covariance + reg_param * eye


def discriminant(means, covariance, priors):
    """Fisher's axes and Bayes's rule for Gaussians that share a covariance."""
    centre = priors @ means
    offsets = means - centre
    values, vectors = linalg.eigh((offsets.T * priors) @ offsets, covariance)
    width = min(len(means) - 1, len(centre))
    values, axes = values[::-1][:width], vectors[:, ::-1][:, :width]
    axes = axes * -np.sign(offsets[0] @ axes)
    root = linalg.cholesky(covariance, lower=True)

    def whiten(X):
        return linalg.solve_triangular(root, (X - centre).T, lower=True).T

    def distances(X):
        return cdist(whiten(X), whiten(means), "sqeuclidean")

    def log_proba(X):
        return special.log_softmax(np.log(priors) - distances(X) / 2, axis=1)

    return SimpleNamespace(
        centre=centre,
        weights=(weights := linalg.solve(covariance, offsets.T, assume_a="pos").T),
        intercepts=np.log(priors) - (weights * (offsets / 2 + centre)).sum(axis=1),
        covariance=covariance,
        eigenvalues=values,
        axes=axes,
        distances=distances,
        log_proba=log_proba,
        proba=lambda X: np.exp(log_proba(X)),
        transform=lambda X: (X - centre) @ axes,
    )


def lda(X, y, weights=None, priors=None, shrinkage=None, reg_param=0.0, unbiased=False):
    s = statistics(X, y, weights)
    n = s.counts.sum()
    covariance = s.within / (n - unbiased * len(s.classes))
    covariance = regularise(covariance, np.vstack(s.residuals), shrinkage, reg_param)
    return discriminant(s.means, covariance, s.counts / n if priors is None else np.array(priors))


def qda(X, y, weights=None, priors=None, shrinkage=None, reg_param=0, unbiased=False, pooling=0):
    s = statistics(X, y, weights)
    pooled = s.within / (s.counts.sum() - unbiased * len(s.classes))
    priors = s.counts / s.counts.sum() if priors is None else np.array(priors)
    covariances = [
        regularise((1 - pooling) * S / (n - unbiased) + pooling * pooled, r, shrinkage, reg_param)
        for S, n, r in zip(s.scatters, s.counts, s.residuals, strict=True)
    ]
    pairs = list(zip(s.means, covariances, strict=True))

    def log_proba(X):
        densities = np.column_stack([stats.multivariate_normal(m, C).logpdf(X) for m, C in pairs])
        return special.log_softmax(np.log(priors) + densities, axis=1)

    def distances(X):
        return np.hstack([cdist(X, [m], "mahalanobis", VI=linalg.inv(C)) ** 2 for m, C in pairs])

    return SimpleNamespace(
        covariances=covariances,
        distances=distances,
        log_proba=log_proba,
        proba=lambda X: np.exp(log_proba(X)),
    )


def kernel_lda(kernel, landmarks, X, y, shrinkage):
    """Shrunk LDA on the kernel's principal coordinates. Returns the model and the feature map."""
    values, vectors = linalg.eigh(kernel(landmarks, landmarks))
    kept = values > 1e-13 * values[-1]
    basis = vectors[:, kept] / np.sqrt(values[kept])

    def features(rows):
        return kernel(rows, landmarks) @ basis

    s = statistics(features(X), y)
    covariance = s.within / len(y)
    target = np.trace(covariance) / len(landmarks) * np.eye(kept.sum())
    shrunk = (1 - shrinkage) * covariance + shrinkage * target
    return discriminant(s.means, shrunk, s.counts / len(y)), features


def wilks(X, y):
    residuals, centred = X.copy(), X - X.mean(axis=0)
    for label in np.unique(y):
        residuals[y == label] -= X[y == label].mean(axis=0)
    return np.exp(
        np.linalg.slogdet(residuals.T @ residuals)[1] - np.linalg.slogdet(centred.T @ centred)[1]
    )
