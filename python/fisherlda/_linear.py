"""Linear discriminant analysis."""

from typing import Any

from ._estimator.discriminant import Discriminant
from ._estimator.gaussian import GaussianMixin
from ._estimator.linear import LinearMixin
from ._estimator.projection import ProjectionMixin
from ._estimator.streaming import StreamingMixin
from ._input.settings import Settings, read_settings


class LinearDiscriminantAnalysis(
    LinearMixin, StreamingMixin, GaussianMixin, ProjectionMixin, Discriminant
):
    """Fisher's linear discriminant: Gaussian classes that share one covariance.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default "svd"
        Which of scikit-learn's conventions to follow. "svd" centres `transform` and pools the
        covariances by class size; the others do not centre, and pool by the priors. The shape of
        the data chooses the numerics.
    shrinkage : None, float in [0, 1], "tuned", "auto" or "oas"
        None is the textbook estimate where n - K >= max(d, 10 (d - 2)), and otherwise "tuned".
        0 is the textbook or minimum-norm answer at any size. "tuned" takes the amount and the
        target with the least estimated error, and scales the scores so that probabilities are
        honest. "auto" is Ledoit-Wolf, and needs all the rows at once. "oas" needs only the
        statistics.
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
    shrinkage_target : {"identity", "diagonal"}, optional
        The identity times the mean variance, or the covariance's diagonal. By default a float
        shrinks towards the identity, as in scikit-learn, and "tuned" towards the better one.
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
    missing : {"raise", "marginalize"}, default "raise"
        With "marginalize", NaN is a missing cell. A row is scored under the Gaussians of the
        columns that it has, and `fit` estimates those by EM. `partial_fit` needs complete rows.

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
        shrinkage_target: str | None = None,
        reg_param: float = 0.0,
        unbiased: bool = False,
        reduced_rank: bool = False,
        calibrate: bool = False,
        costs: Any = None,
        missing: str = "raise",
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.shrinkage_target = shrinkage_target
        self.reg_param = reg_param
        self.unbiased = unbiased
        self.reduced_rank = reduced_rank
        self.calibrate = calibrate
        self.costs = costs
        self.missing = missing

    def _settings(self) -> Settings:
        return read_settings(
            self,
            shrinkage=self.shrinkage,
            estimator=self.covariance_estimator,
            missing=self.missing,
            n_components=self.n_components,
            reduced_rank=self.reduced_rank,
            target=self.shrinkage_target,
        )
