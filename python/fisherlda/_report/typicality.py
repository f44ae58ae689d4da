"""How far out a row lies in each class, as a probability."""

import numpy as np

from .._estimator.gaussian_fit import GaussianFit
from .._input.rows import Inputs
from .._input.settings import Settings
from .._predictor import Output
from .._runtime.util import Array, needs_extra

with needs_extra("stats"):
    from scipy import stats

_REFUSAL = (
    "typicality needs the unshrunk covariance, and so more rows than features, with spread in "
    "every class. Use novelty, with a threshold from held-out rows."
)


def typicality(fit: GaussianFit, inputs: Inputs) -> Array:
    """With the unbiased covariance on v degrees of freedom, a new member's squared distance times
    n_k (v - d + 1) / ((n_k + 1) v d) follows F(d, v - d + 1)."""
    s, settings = fit.statistics, fit.settings
    sizes = np.where(s.counts > 0, s.sizes, np.inf)
    freedom = sizes - 1 if settings.quadratic else s.size - s.present_classes
    unshrunk = Settings(quadratic=settings.quadratic, tol=settings.tol, unbiased=True)
    plain = GaussianFit.of(fit.named, unshrunk)
    try:
        d = plain.solution.report.rank if np.min(freedom) >= 1 else s.features
    except np.linalg.LinAlgError as error:
        raise ValueError(_REFUSAL) from error
    if np.min(freedom) < d + (d < s.features):
        raise ValueError(_REFUSAL)
    distances = plain.distance_predictor._output(inputs._replace(single=False), Output.DISTANCES)
    # A class with no rows is infinitely far, on any degrees of freedom.
    freedom = np.where(np.isinf(freedom), d, freedom)
    scaled = distances * (freedom - d + 1) / ((1 + 1 / sizes) * freedom * d)
    return np.asarray(stats.f.sf(scaled, d, freedom - d + 1), dtype=inputs.dtype)
