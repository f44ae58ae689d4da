"""Tests of the assumptions behind LDA and QDA. They need the ``stats`` extra."""

from typing import Any, NamedTuple

import numpy as np

from ._estimator.named_statistics import NamedStatistics
from ._input.data import check_classes, read_data
from ._runtime.native import core
from ._runtime.util import Array, needs_extra

with needs_extra("stats"):
    from scipy.special import chdtrc, ndtr

__all__ = ["BoxM", "Mardia", "box_m", "mardia"]


class BoxM(NamedTuple):
    """The result of `box_m`."""

    statistic: float
    """The chi-square approximation of `M`."""
    df: int
    """The chi-square's degrees of freedom."""
    pvalue: float
    """The p-value, if the classes are normal and have one covariance."""
    M: float
    """Box's M, from the log-determinants of the classes' covariances and the pooled one."""


class Mardia(NamedTuple):
    """The result of `mardia` for one class."""

    skewness: float
    """Mardia's multivariate skewness b1, which is 0 in a normal population."""
    skewness_statistic: float
    """Its chi-square statistic, n b1 / 6 for a class of n rows."""
    skewness_df: int
    """That chi-square's degrees of freedom."""
    skewness_pvalue: float
    """The p-value of the skewness, if the class is normal."""
    kurtosis: float
    """Mardia's multivariate kurtosis b2, which is d (d + 2) for d normal features."""
    kurtosis_statistic: float
    """Its z score."""
    kurtosis_pvalue: float
    """The two-sided p-value of the kurtosis, if the class is normal."""


def box_m(X: Any, y: Any) -> BoxM:
    """Box's test that all the classes have one covariance, as LDA assumes.

    X is (n_samples, n_features) and y is (n_samples,). The test rejects readily with many rows, and
    when the classes are not normal.
    """
    data = read_data(X, y)
    check_classes(data.classes, len(data.codes))
    _require_rows(data.classes, data.counts(), data.inputs.rows.shape[1])
    s = NamedStatistics.of(data, per_class=True).native
    count, d, freedom = len(data.classes), s.features, s.counts - 1

    def log_determinant(scatter: Array, df: float, label: Any) -> float:
        return float(2 * np.log(np.diag(_root(scatter / df, label))).sum())

    labels = data.classes.tolist()
    own = [log_determinant(s.class_scatter(k), freedom[k], labels[k]) for k in range(count)]
    m = float(freedom @ (log_determinant(s.within_scatter(), freedom.sum(), None) - np.array(own)))
    correction = ((1 / freedom).sum() - 1 / freedom.sum()) * (2 * d * d + 3 * d - 1)
    chi2 = float(m * (1 - correction / (6 * (d + 1) * (count - 1))))
    df = d * (d + 1) * (count - 1) // 2
    return BoxM(chi2, df, float(chdtrc(df, max(chi2, 0))), m)


def mardia(X: Any, y: Any) -> dict[Any, Mardia]:
    """Mardia's tests that each class is multivariate normal, as a dict of `Mardia` by label.

    X is (n_samples, n_features) and y is (n_samples,). Each covariance is divided by its class's
    number of rows, and the p-values are those for large samples.
    """
    data = read_data(X, y)
    d = data.inputs.rows.shape[1]
    _require_rows(data.classes, data.counts(), d)
    results = {}
    for k, label in enumerate(data.classes.tolist()):
        rows = core.dense_copy(data.inputs.take(np.flatnonzero(data.codes == k)).rows)
        n, rows = len(rows), rows - rows[0]
        rows -= rows.mean(axis=0)
        z = rows @ np.linalg.inv(_root(rows.T @ rows / n, label)).T
        b1, b2 = _cubed_products(z) / n**2, float(((z * z).sum(axis=1) ** 2).mean())
        chi2, df = n * b1 / 6, d * (d + 1) * (d + 2) // 6
        score = (b2 - d * (d + 2)) / (8 * d * (d + 2) / n) ** 0.5
        skewed, tailed = float(chdtrc(df, max(chi2, 0))), float(2 * ndtr(-abs(score)))
        results[label] = Mardia(b1, chi2, df, skewed, b2, score, tailed)
    return results


def _cubed_products(z: Array) -> float:
    """The sum of (z_i . z_j)^3: by pairs of rows, or as the third moments' squares if cheaper."""
    n, d = z.shape
    if 2 * d * d < n:
        return float(sum((((z * z[:, [j]]).T @ z) ** 2).sum() for j in range(d)))
    total, step = 0.0, 256
    for i in range(0, n, step):  # the pairs within a block, and twice those with earlier rows
        block = z[i : i + step]
        for count, products in ((1, block @ block.T), (2, block @ z[:i].T)):
            total += count * float(np.vdot(products * products, products))
    return total


def _require_rows(classes: Array, counts: Array, d: int) -> None:
    if counts.min() <= d:
        raise ValueError(
            f"Class {classes.tolist()[counts.argmin()]!r} has {counts.min():g} rows, and the test "
            f"needs more than the {d} features."
        )


def _root(covariance: Array, label: Any) -> Array:
    """The Cholesky factor, if the standardised covariance is clearly of full rank."""
    spreads = np.sqrt(np.diag(covariance))
    if not spreads.all() or np.linalg.eigvalsh(covariance / np.outer(spreads, spreads))[0] < 1e-10:
        raise ValueError(
            f"The covariance of class {label!r} is singular, so the test does not hold. Drop "
            "constant and redundant columns."
        )
    return np.linalg.cholesky(covariance)
