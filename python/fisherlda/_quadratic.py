"""Quadratic discriminant analysis."""

from typing import Any

from ._estimator.discriminant import Discriminant
from ._estimator.gaussian import GaussianMixin
from ._estimator.streaming import StreamingMixin
from ._input.settings import Settings, read_settings
from ._runtime.util import Array


class QuadraticDiscriminantAnalysis(StreamingMixin, GaussianMixin, Discriminant):
    """Gaussian classes, each with a covariance of its own.

    Parameters
    ----------
    solver : {"svd", "eigen"}, default "svd"
        Accepted as in scikit-learn. Both give the same model.
    shrinkage : None, float in [0, 1], "tuned", "auto" or "oas"
        None is the textbook estimate where every class is regular and has
        n_k - 1 >= max(d, 5 (d - 2)), and otherwise "tuned". 0, a `pooling` or any other
        regularisation turns that off. "tuned" moves each covariance towards a shrunk pooled one, as
        far as the statistics call for, and scales the scores so that probabilities are honest. The
        others are as for `LinearDiscriminantAnalysis`, applied to each class.
    priors : array-like (K,), a mapping or Series by label, or "equal", optional
        By default, the classes' shares of the rows.
    reg_param : float in [0, 1], default 0
        The ridge: each covariance C becomes (1 - r) C + r I. It is applied last.
    store_covariance : bool, default False
        Offer `covariance_`.
    tol : float, default 1e-4
        The standard deviation, on standardised columns, below which a direction has no spread.
    covariance_estimator : object with ``fit`` and ``covariance_``, optional
        Estimates each class's covariance, in place of `shrinkage`.
    pooling : float in [0, 1], optional
        How far to move each covariance towards the pooled one; 1 is LDA. It is applied first. By
        default it is chosen where the shrinkage is tuned, and is otherwise 0.
    unbiased : bool, default False
        Divide each scatter by n_k - 1, as R does, and not by n_k.
    calibrate : bool, default False
        Divide the log-likelihoods by the one temperature that gives held-out rows the least log
        loss. It needs all the rows at once.
    costs : array-like (K, K), a DataFrame or {(true, predicted): cost}, optional
        `predict` then takes the class of least expected cost. Pairs that are not named cost 1, and
        a right answer 0.
    missing : {"raise", "marginalize"}, default "raise"
        With "marginalize", NaN is a missing cell. A row is scored under the Gaussians of the
        columns that it has, and `fit` estimates those by EM. `partial_fit` needs complete rows.

    Examples
    --------
    >>> from fisherlda import QuadraticDiscriminantAnalysis
    >>> X = [[-0.1], [0.0], [0.1], [-3.0], [0.0], [3.0]]
    >>> model = QuadraticDiscriminantAnalysis().fit(X, ["tight"] * 3 + ["loose"] * 3)
    >>> model.predict([[0.05], [-2.0], [2.0]]).tolist()
    ['tight', 'loose', 'loose']
    """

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
        pooling: float | None = None,
        unbiased: bool = False,
        calibrate: bool = False,
        costs: Any = None,
        missing: str = "raise",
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
        self.calibrate = calibrate
        self.costs = costs
        self.missing = missing

    def _settings(self) -> Settings:
        return read_settings(
            self,
            quadratic=True,
            shrinkage=self.shrinkage,
            estimator=self.covariance_estimator,
            missing=self.missing,
            pooling=self.pooling,
        )

    @property
    def pooling_(self) -> float | Array:
        """The pooling in use: a number, or (n_classes,) where tuning gives smaller classes more."""
        fit = self._gaussian()
        amounts = fit.model.report.pooling
        if amounts is None:  # earlier releases did not store it
            return fit.settings.pooling or 0.0
        return float(amounts[0]) if len(amounts) == 1 else amounts

    @property
    def covariance_(self) -> list[Array]:
        """A list of each class's regularised covariance, of shape (n_features, n_features).

        It needs ``store_covariance=True``.
        """
        fit = self._gaussian()
        if not fit.settings.store_covariance:
            raise AttributeError("covariance_ needs store_covariance=True.")
        return list(fit.covariances)

    @property
    def scalings_(self) -> list[Array]:
        """A list of each class's variances along its principal axes, of shape (n_features,).

        They are worked out when first read.
        """
        return [values for values, _ in self._gaussian().principal_axes]

    @property
    def rotations_(self) -> list[Array]:
        """A list of each class's principal axes, one to a column, (n_features, n_features).

        They are worked out when first read.
        """
        return [vectors for _, vectors in self._gaussian().principal_axes]
