"""How far float32 is likely to move an exported model's probabilities."""

from typing import Any

import numpy as np

from .._estimator.gaussian_fit import GaussianFit
from .._runtime.native import core
from .._runtime.util import Array
from ._listing import Listing
from ._steps import steps_of


def float32_error(m: Any, listing: Listing) -> float:
    """A score is off by about float32's precision times the size of the terms that make it.

    One class whose terms are huge lies far from the rest, and contends with none.
    """
    sizes = _term_sizes(listing)
    fit = getattr((steps_of(m) or [m])[-1], "_fit", None)
    if isinstance(fit, GaussianFit) and not fit.settings.quadratic:
        # Where columns are nearly redundant, large weights cancel each other.
        spreads = np.sqrt(fit.statistics.within_diagonal / fit.statistics.counts.sum())
        coef = np.atleast_2d(fit.coefficients[0])
        apart = coef if len(coef) == 1 else coef - np.median(coef, axis=0)
        sizes = sizes + np.linalg.norm(apart * spreads, axis=1)
    possible = listing.program.scores.constants > -np.inf
    return float(np.sort(np.where(possible, sizes, 0))[-2] * np.finfo(np.float32).eps)


def _term_sizes(listing: Listing) -> Array:
    """The size of the terms that make each class's score, for a row of that class."""
    scores, basis = listing.program.scores, listing.basis
    if (forms := scores.forms) is not None:
        whitened = np.linalg.norm(forms.constants.reshape(len(forms.means), -1), axis=1)
        if forms.precisions is None:
            return np.asarray(2 * whitened)
        return np.asarray((forms.precisions * forms.means**2).sum(axis=1) + 2 * whitened)
    sizes = 2 * np.abs(scores.constants)
    if basis is None or scores.weights is None:
        return np.asarray(sizes)
    features = 1 + np.abs(scores.centre)
    if isinstance(basis, core.KernelBasis):
        lengths = basis.gamma * (basis.landmarks**2).sum(axis=1)
        if basis.is_rbf:  # a value from 0 to 1 is off by a share of itself, as its exponent is
            features = np.sqrt(np.abs(scores.centre)) * (1 + lengths)
        else:
            features = (abs(basis.coef0) + lengths) ** basis.degree
    return np.asarray(sizes + np.linalg.norm(scores.weights * features, axis=1))
