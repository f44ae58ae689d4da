"""Linear discriminant analysis."""

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _parameters as check
from ._base import Projecting, check_classes
from ._covariance_estimator import estimated_statistics
from ._data import Data, Tally
from ._fits import linear_options
from ._gaussian import Gaussian, GaussianFit, Streaming
from ._input import Table
from ._native import core
from ._settings import Settings, read_settings
from ._util import Array, frozen, lazy

if TYPE_CHECKING:
    from ._summary import Summary

SOLVERS = ("svd", "lsqr", "eigen")

# Pooling by priors and Ledoit-Wolf weigh each class's scatter. `fit` keeps those only up to this
# many numbers, and otherwise reads the rows again.
_PER_CLASS_BUDGET = 1 << 23


def pools_by_priors(settings: Settings) -> bool:
    return settings.priors is not None and settings.solver != "svd"


def _reports_by_priors(settings: Settings) -> bool:
    """scikit-learn's "svd" stores a covariance pooled by the priors, though it does not use it."""
    return settings.priors is not None and settings.solver == "svd" and settings.store_covariance


class LinearFit(GaussianFit):
    """`given` holds the covariance in use and, if that differs, the one to report."""

    def pool(self, by_priors: bool, sample: core.Sample | None = None) -> core.Covariance:
        native = self.tally.native
        shares = self.priors if by_priors else native.shares
        return core.pooled_covariance(native, shares, self.settings.regularisation(), sample)

    @lazy
    def covariance(self) -> core.Covariance:
        return self.given[0] if self.given else self.pool(pools_by_priors(self.settings))

    @property
    def most_axes(self) -> int:
        return min(len(self.classes) - 1, self.n_features)

    def solve(self) -> dict[str, Any]:
        s, most = self.settings, self.most_axes
        kept = s.n_components
        if isinstance(kept, int) and kept <= self.n_features:
            kept = min(kept, most)  # a stream may not have met all its classes yet
        options = linear_options(kept, most, s.tol, s.reduced_rank, s.solver != "svd")
        return core.solve_linear(self.tally.native, self.covariance, self.priors, options)

    def solved(self) -> GaussianFit:
        check.components_within(self.settings.n_components, self.most_axes)
        return super().solved()

    @lazy
    def reported_covariance(self) -> Array:
        if self.given:
            return self.given[-1].dense()
        return (self.pool(True) if _reports_by_priors(self.settings) else self.covariance).dense()

    @lazy
    def coefficients(self) -> tuple[Array, Array]:
        """The scores as a function of the uncentred rows."""
        centre, weights, bias = (self.solution[name] for name in ("centre", "weights", "bias"))
        if len(weights) == 2:
            weights, bias = weights[1:] - weights[:1], bias[1:] - bias[:1]
        intercept = bias - (weights * centre).sum(axis=1)
        if len(weights) > 2 and "common" in self.solution:
            common = self.solution["common"]
            weights, intercept = weights + common, intercept - (common * centre).sum() / 2
        return frozen(weights), frozen(intercept)

    @lazy
    def whitener(self) -> core.Whitener:
        return core.Whitener(self.tally.native, self.covariance, self.settings.tol)

    def distances(self, table: Table) -> Array:
        distances = self.whitener.distances(self.tally.native, table.rows)
        return distances.astype(np.float32 if table.single else np.float64)


def fit_linear(data: Data, settings: Settings, estimator: Any = None) -> LinearFit:
    check_classes(data.classes, len(data.codes))
    pooling = [pools_by_priors(settings)] + [True] * _reports_by_priors(settings)
    by_class = any(pooling) or settings.shrinkage == "auto"
    per_class = by_class and len(data.classes) * data.table.rows.shape[1] ** 2 <= _PER_CLASS_BUDGET
    fit = LinearFit(Tally.of(data, per_class, allow_single=True), settings)
    if estimator is not None:
        shares, how = fit.tally.native.shares, settings.regularisation()
        pooled = (
            estimated_statistics(estimator, data, fit.tally, fit.priors if by_priors else shares)
            for by_priors in pooling
        )
        fit.given = [core.pooled_covariance(s, shares, how, None) for s in pooled]
    elif settings.needs_rows or (by_class and not per_class):
        fit.given = [fit.pool(by_priors, data.sample()) for by_priors in pooling]
    if per_class and not any(pooling):
        fit.tally = fit.tally.pooled()
    fit.solved()
    return fit


class Linear(Projecting, Gaussian):
    """The methods and attributes of LDA, however its shrinkage is chosen."""

    _fit_type = LinearFit

    def _needs_per_class(self, settings: Settings) -> bool:
        return pools_by_priors(settings) or _reports_by_priors(settings)

    def summary(self) -> "Summary":
        """The tables of a classical discriminant analysis. It needs the ``stats`` extra."""
        from ._summary import summarise

        return summarise(self._fitted())

    @property
    def xbar_(self) -> Array:
        """The mean of the class means under the priors, (d,)."""
        return self._solved("mean")

    @property
    def scalings_(self) -> Array:
        """The axes, scaled to unit within-class variance, (d, min(K - 1, d))."""
        return self._solved("axes").T

    @property
    def coef_(self) -> Array:
        """The weights of `decision_function`, (K, d), or (1, d) for two classes."""
        fit: LinearFit = self._fitted()
        return fit.coefficients[0]

    @property
    def intercept_(self) -> Array:
        """The constants of `decision_function`, (K,), or (1,) for two classes."""
        fit: LinearFit = self._fitted()
        return fit.coefficients[1]

    @property
    def covariance_(self) -> Array:
        """The regularised pooled covariance, (d, d), formed when first read.

        With ``solver="svd"`` it needs ``store_covariance=True``.
        """
        fit: LinearFit = self._fitted()
        if fit.settings.solver == "svd" and not fit.settings.store_covariance:
            raise AttributeError("With solver='svd', covariance_ needs store_covariance=True.")
        return fit.reported_covariance


class LinearDiscriminantAnalysis(Linear, Streaming):
    """Fisher's linear discriminant: Gaussian classes that share one covariance.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default "svd"
        Which of scikit-learn's conventions to follow. "svd" centres `transform` and pools the
        covariances by class size; the others do not centre, and pool by the priors. The shape of
        the data chooses the numerics.
    shrinkage : None, float in [0, 1], "auto" or "oas"
        A float shrinks towards the mean variance. "auto" is Ledoit-Wolf, and needs all the rows at
        once. "oas" needs only the statistics, and does not depend on units.
    priors : array-like (K,), optional
        By default, the classes' shares of the rows.
    n_components : int or float in (0, 1), optional
        The number of axes that `transform` gives, or the share of the separation that they must
        reach. By default all min(K - 1, d).
    store_covariance : bool, default False
        Offer `covariance_` with ``solver="svd"``.
    tol : float, default 1e-4
        The standard deviation, on standardised columns, below which a direction has no spread.
    covariance_estimator : object with ``fit`` and ``covariance_``, optional
        Estimates each class's covariance, in place of `shrinkage`.
    reg_param : float in [0, 1], default 0
        The ridge: the covariance C becomes (1 - r) C + r I.
    unbiased : bool, default False
        Divide the scatter by n - K, as R, SAS and SPSS do, and not by n.
    reduced_rank : bool, default False
        Classify along the kept axes alone.

    Examples
    --------
    >>> from fisherlda import LinearDiscriminantAnalysis
    >>> X = [[0, 0], [1, 0], [0, 1], [4, 4], [5, 4], [4, 5]]
    >>> model = LinearDiscriminantAnalysis().fit(X, ["a", "a", "a", "b", "b", "b"])
    >>> model.predict([[1, 1], [4, 3]]).tolist()
    ['a', 'b']
    >>> model.transform(X).shape
    (6, 1)
    """

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_components: float | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
        *,
        reg_param: float = 0.0,
        unbiased: bool = False,
        reduced_rank: bool = False,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.reg_param = reg_param
        self.unbiased = unbiased
        self.reduced_rank = reduced_rank

    def _settings(self) -> Settings:
        return read_settings(
            self,
            SOLVERS,
            self.shrinkage,
            self.covariance_estimator,
            n_components=check.components(self.n_components),
            reduced_rank=check.flag("reduced_rank", self.reduced_rank),
        )

    def _fit_data(self, data: Data) -> LinearFit:
        return fit_linear(data, self._settings(), self.covariance_estimator)
