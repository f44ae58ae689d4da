"""Linear discriminant analysis."""

from typing import Any

import numpy as np

from ._estimator.base import Projecting
from ._estimator.gaussian import Gaussian, Streaming
from ._estimator.gaussian_fit import GaussianFit, fit_rows
from ._input.arrays import to_numbers
from ._input.data import Data
from ._input.settings import Settings, read_settings
from ._runtime.util import Array, frozen


class Linear(Projecting, Gaussian):
    """The methods and attributes of LDA, however its shrinkage is chosen."""

    @property
    def xbar_(self) -> Array:
        """The mean of the class means under the priors, (d,)."""
        return self._model().report.mean

    @property
    def scalings_(self) -> Array:
        """The axes, scaled to unit within-class variance, (d, min(K - 1, d))."""
        return self._model().axes.axes.T

    def _assign_coefficient(self, name: str, value: Any) -> None:
        numbers = frozen(np.array(to_numbers(value, name), dtype=np.float64, ndmin=1))
        assigned = getattr(vars(self).get("_fit"), "assigned", {}) | {name: numbers}
        self._assign(
            assigned=assigned, **{"n_features": numbers.shape[-1]} if name == "coef_" else {}
        )

    @property
    def coef_(self) -> Array:
        """The weights of `decision_function`, (K, d), or (1, d) for two classes."""
        return np.asarray(self._fitted().coefficient("coef_"))

    @coef_.setter
    def coef_(self, value: Any) -> None:
        self._assign_coefficient("coef_", value)

    @property
    def intercept_(self) -> Array:
        """The constants of `decision_function`, (K,), or (1,) for two classes."""
        return np.asarray(self._fitted().coefficient("intercept_"))

    @intercept_.setter
    def intercept_(self, value: Any) -> None:
        self._assign_coefficient("intercept_", value)

    @property
    def covariance_(self) -> Array:
        """The regularised pooled covariance, (d, d), formed when first read.

        With ``solver="svd"`` it needs ``store_covariance=True``.
        """
        fit = self._gaussian()
        if fit.settings.solver == "svd" and not fit.settings.store_covariance:
            raise AttributeError("With solver='svd', covariance_ needs store_covariance=True.")
        return fit.covariances[0]


class LinearDiscriminantAnalysis(Linear, Streaming):
    """Fisher's linear discriminant: Gaussian classes that share one covariance.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default "svd"
        Which of scikit-learn's conventions to follow. "svd" centres `transform` and pools the
        covariances by class size; the others do not centre, and pool by the priors. The shape of
        the data chooses the numerics.
    shrinkage : None, float in [0, 1], "tuned", "auto" or "oas"
        None is the textbook estimate where there are rows enough for it, and "tuned" where
        n - K < d + max(0, d - 10); 0 is the textbook or minimum-norm answer at any size. "tuned"
        shrinks towards the diagonal by the amount with the least estimated error, and scales the
        scores so that probabilities are honest. A float shrinks towards the mean variance. "auto"
        is Ledoit-Wolf, and needs all the rows at once. "oas" needs only the statistics.
    priors : array-like (K,), a mapping or Series by label, or "equal", optional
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
    calibrate : bool, default False
        Divide the log-likelihoods by the one temperature that gives held-out rows the least log
        loss. It needs all the rows at once.
    costs : array-like (K, K), a DataFrame or {(true, predicted): cost}, optional
        `predict` then takes the class of least expected cost. Pairs that are not named cost 1, and
        a right answer 0.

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
        calibrate: bool = False,
        costs: Any = None,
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
        self.calibrate = calibrate
        self.costs = costs

    def _settings(self) -> Settings:
        return read_settings(
            self,
            shrinkage=self.shrinkage,
            estimator=self.covariance_estimator,
            n_components=self.n_components,
            reduced_rank=self.reduced_rank,
        )

    def _fit_data(self, data: Data) -> GaussianFit:
        return self._noted(fit_rows(data, self._settings(), self.covariance_estimator))
