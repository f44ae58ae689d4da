"""The attributes of LDA, however its shrinkage is chosen."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._input.arrays import to_numbers
from .._runtime.util import Array, frozen

if TYPE_CHECKING:
    from .gaussian import GaussianMixin as _Gaussian
else:
    _Gaussian = object


def _numbers(name: str, value: Any) -> Array:
    return frozen(np.array(to_numbers(value, name), dtype=np.float64, ndmin=1))


class LinearMixin(_Gaussian):
    """The methods and attributes of LDA, however its shrinkage is chosen."""

    @property
    def shrinkage_target_(self) -> str:
        """What `shrinkage_` moves the covariance towards: "identity" or "diagonal"."""
        fit = self._gaussian()
        return (
            "diagonal"
            if fit.settings.shrinkage in ("auto", "oas")
            else fit.model.report.target.name
        )

    @property
    def xbar_(self) -> Array:
        """The mean of the class means, weighted by the priors, of shape (n_features,)."""
        return self._fitted().model.report.mean

    @property
    def scalings_(self) -> Array:
        """The axes as columns, with unit within-class variance, of shape (n_features, n_axes).

        There are min(n_classes - 1, n_features) axes, however few `transform` keeps.
        """
        return self._fitted().model.axes.axes.T

    @property
    def coef_(self) -> Array:
        """The weights of `decision_function`, (n_classes, n_features); two classes have one row."""
        assigned = self._fit.assigned.coef
        return self._fitted().trained_coefficients[0] if assigned is None else assigned

    @coef_.setter
    def coef_(self, value: Any) -> None:
        coef = _numbers("coef_", value)
        self._assign(assigned=self._fit.assigned._replace(coef=coef), n_features=coef.shape[-1])

    @property
    def patterns_(self) -> Array:
        """Where the signal lies, (n_classes, n_features); like `coef_`, two classes have one row.

        They are the covariance of X times `coef_`. A weight can be large only to cancel noise, so
        read these instead (Haufe and others, 2014).
        """
        fit = self._gaussian()
        if fit.patterns is not None:
            return fit.patterns
        s = fit.named.native
        patterns: Array = s.times_total_scatter(self.coef_) / (s.counts.sum() * (1 - 1 / s.size))
        return patterns

    @property
    def intercept_(self) -> Array:
        """The constants of `decision_function`, of shape (n_classes,), or (1,) for two classes."""
        assigned = self._fit.assigned.intercept
        return self._fitted().trained_coefficients[1] if assigned is None else assigned

    @intercept_.setter
    def intercept_(self, value: Any) -> None:
        self._assign(assigned=self._fit.assigned._replace(intercept=_numbers("intercept_", value)))

    @property
    def covariance_(self) -> Array:
        """The regularised pooled covariance, of shape (n_features, n_features).

        It is formed when first read. With ``solver="svd"`` it needs ``store_covariance=True``.
        """
        fit = self._gaussian()
        if fit.settings.solver == "svd" and not fit.settings.store_covariance:
            raise AttributeError("With solver='svd', covariance_ needs store_covariance=True.")
        return fit.covariances[0]
