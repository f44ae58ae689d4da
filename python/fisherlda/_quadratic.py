"""Quadratic discriminant analysis."""

from typing import Any

import numpy as np

from . import _parameters as check
from ._base import check_classes
from ._covariance_estimator import estimated_statistics
from ._data import Data, Tally
from ._gaussian import GaussianFit, Streaming
from ._input import Table
from ._native import core
from ._predictor import Output
from ._settings import Settings, read_settings
from ._util import Array, lazy


class QuadraticFit(GaussianFit):
    @lazy
    def covariances(self) -> list[core.Covariance]:
        how = self.settings.regularisation()
        return self.given or core.class_covariances(self.tally.native, how, None)

    def solve(self) -> dict[str, Any]:
        native = self.tally.native
        result = core.solve_quadratic(native, self.covariances, self.priors, self.settings.tol)
        if not isinstance(result, int):
            return result
        if result < 0:
            raise np.linalg.LinAlgError(
                "The covariance matrix of every class is not full rank: a column, or a combination "
                "of columns, is constant within each class. Drop it, set reg_param, or use LDA."
            )
        raise np.linalg.LinAlgError(
            f"The covariance matrix of class {self.classes.tolist()[result]!r} is not full rank "
            f"({native.counts[result]:g} sample(s), {self.n_features} features): it has no spread "
            "in some direction in which the data has. Set or raise reg_param or pooling, or "
            "shrinkage if the class has any spread."
        )

    def distances(self, table: Table) -> Array:
        distances = self.predictor._output(table, Output.DISTANCES)
        distances[:, self.tally.native.counts == 0] = np.inf
        return distances

    def _require_squares(self) -> None:
        count, d = len(self.classes), self.n_features
        core.require_memory(
            count + 3, d, d, "A square matrix for each class", "Use fewer features."
        )

    @lazy
    def dense_covariances(self) -> list[Array]:
        self._require_squares()
        return [covariance.dense() for covariance in self.covariances]

    @lazy
    def principal_axes(self) -> list[tuple[Array, Array]]:
        self._require_squares()
        return [covariance.principal_axes() for covariance in self.covariances]


class QuadraticDiscriminantAnalysis(Streaming):
    """Gaussian classes, each with a covariance of its own.

    Parameters
    ----------
    solver : {"svd", "eigen"}, default "svd"
        Accepted as in scikit-learn. Both give the same model.
    shrinkage : None, float in [0, 1], "auto" or "oas"
        As for `LinearDiscriminantAnalysis`, applied to each class.
    priors : array-like (K,), optional
        By default, the classes' shares of the rows.
    reg_param : float in [0, 1], default 0
        The ridge: each covariance C becomes (1 - r) C + r I. It is applied last.
    store_covariance : bool, default False
        Offer `covariance_`.
    tol : float, default 1e-4
        The standard deviation, on standardised columns, below which a direction has no spread.
    covariance_estimator : object with ``fit`` and ``covariance_``, optional
        Estimates each class's covariance, in place of `shrinkage`.
    pooling : float in [0, 1], default 0
        How far to move each covariance towards the pooled one; 1 is LDA. It is applied first.
    unbiased : bool, default False
        Divide each scatter by n_k - 1, as R does, and not by n_k.

    Examples
    --------
    >>> from fisherlda import QuadraticDiscriminantAnalysis
    >>> X = [[-0.1], [0.0], [0.1], [-3.0], [0.0], [3.0]]
    >>> model = QuadraticDiscriminantAnalysis().fit(X, ["tight"] * 3 + ["loose"] * 3)
    >>> model.predict([[0.05], [-2.0], [2.0]]).tolist()
    ['tight', 'loose', 'loose']
    """

    _fit_type = QuadraticFit

    def __init__(
        self,
        *,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
        pooling: float = 0.0,
        unbiased: bool = False,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.pooling = pooling
        self.unbiased = unbiased

    def _settings(self) -> Settings:
        pooling = check.number("pooling", self.pooling, 0, 1)
        return read_settings(
            self, ("svd", "eigen"), self.shrinkage, self.covariance_estimator, pooling=pooling
        )

    def _needs_per_class(self, settings: Settings) -> bool:
        return True

    def _fit_data(self, data: Data) -> GaussianFit:
        settings = self._settings()
        check_classes(data.classes, len(data.codes))
        tally, given = Tally.of(data, per_class=True), None
        if settings.needs_rows:
            native = tally.native
            if settings.estimated:
                native = estimated_statistics(self.covariance_estimator, data, tally, None)
            given = core.class_covariances(native, settings.regularisation(), data.sample())
        return QuadraticFit(tally, settings, given).solved()

    @property
    def covariance_(self) -> list[Array]:
        """Each class's regularised covariance, (d, d). It needs ``store_covariance=True``."""
        fit: QuadraticFit = self._fitted()
        if not fit.settings.store_covariance:
            raise AttributeError("covariance_ needs store_covariance=True.")
        return list(fit.dense_covariances)

    @property
    def scalings_(self) -> list[Array]:
        """Each class's variances along its principal axes, (d,), worked out when first read."""
        return [values for values, _ in self._fitted().principal_axes]

    @property
    def rotations_(self) -> list[Array]:
        """Each class's principal axes, one to a column, (d, d), worked out when first read."""
        return [vectors for _, vectors in self._fitted().principal_axes]
