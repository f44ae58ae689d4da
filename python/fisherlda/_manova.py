"""Tests of whether class means differ, from the eigenvalues of inv(Sw) Sb."""

from typing import NamedTuple

import numpy as np

from ._runtime.util import Array, scipy_stats


class FTest(NamedTuple):
    """A multivariate statistic and its F approximation."""

    statistic: float
    """The multivariate statistic, such as Wilks's lambda."""
    F: float
    """The F statistic that approximates it."""
    df1: float
    """The numerator's degrees of freedom."""
    df2: float
    """The denominator's degrees of freedom."""
    pvalue: float
    """The p-value of F, if the class means are equal."""


class AxisTest(NamedTuple):
    """Wilks's lambda for one axis and all that follow it, with Bartlett's chi-square."""

    statistic: float
    """Wilks's lambda of this axis and those after it."""
    chi2: float
    """Bartlett's chi-square approximation."""
    df: int
    """The chi-square's degrees of freedom."""
    pvalue: float
    """The p-value, if none of these axes separates the classes."""


def multivariate_tests(eigenvalues: Array, p: int, q: int, error_df: float) -> dict[str, FTest]:
    """For p features and q = K - 1. A test that the rows are too few for is left out."""
    s = min(p, q)
    spread = abs(p - q) + s
    t = np.sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) if p * p + q * q > 5 else 1.0
    log_wilks = -np.log1p(eigenvalues).sum()
    pillai, hotelling = (eigenvalues / (1 + eigenvalues)).sum(), eigenvalues.sum()
    unexplained = (1 / (1 + eigenvalues)).sum()
    # Each F is a ratio of explained to unexplained, times df2 / df1. Wilks's is Rao's.
    rao_df = t * (error_df - (p - q + 1) / 2) - (p * q - 2) / 2
    tests = {
        "Wilks": (np.exp(log_wilks), np.expm1(-log_wilks / t), p * q, rao_df),
        "Pillai": (pillai, pillai / unexplained, s * spread, s * (error_df - p + s)),
        "Hotelling-Lawley": (hotelling, hotelling / s, s * spread, s * (error_df - p - 1) + 2),
        "Roy": (eigenvalues[0], eigenvalues[0], max(p, q), error_df - max(p, q) + q),
    }
    found = {}
    for name, (value, ratio, df1, df2) in tests.items():
        if df2 > 0:
            f = ratio * df2 / df1
            found[name] = FTest(*map(float, (value, f, df1, df2, scipy_stats().f.sf(f, df1, df2))))
    return found


def axis_tests(eigenvalues: Array, p: int, q: int, error_df: float) -> list[AxisTest]:
    logs = np.cumsum(np.log1p(eigenvalues)[::-1])[::-1]
    chi2 = (error_df + (q - p - 1) / 2) * logs
    freedoms = [(p - i) * (q - i) for i in range(len(logs))]
    columns = (
        np.exp(-logs).tolist(),
        chi2.tolist(),
        freedoms,
        scipy_stats().chi2.sf(chi2, freedoms).tolist(),
    )
    return list(map(AxisTest, *columns))


def feature_tests(between: Array, within: Array, q: int, error_df: float) -> tuple[Array, Array]:
    """One-way analysis of variance from each feature's sums of squares; NaN for a constant."""
    with np.errstate(divide="ignore", invalid="ignore"):
        f = (between / q) / (within / error_df)
    return f, scipy_stats().f.sf(f, q, error_df)
