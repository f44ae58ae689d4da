"""Flexible discriminant analysis."""

from typing import Any

from ._estimator.discriminant import Discriminant
from ._estimator.fit import MappedFit
from ._estimator.mapped import mapped_fit, mapped_settings
from ._estimator.projection import ProjectionMixin
from ._input import parameters as check
from ._input.data import Data
from ._runtime.native import core


class FlexibleDiscriminantAnalysis(ProjectionMixin, Discriminant):
    """Hastie, Tibshirani and Buja's flexible discriminant: penalised LDA on a basis of functions.

    The answer does not depend on the units of the columns. A basis may have up to 8,192 functions.

    Parameters
    ----------
    basis : {"spline", "polynomial"}, default "spline"
        Additive B-splines, linear beyond the training range; or every monomial up to `degree`,
        cross products included.
    degree : int, default 3
        From 1 to 5 for splines.
    n_knots : int, default 7
        The most knots for each column, the two ends included; at least 3.
    smoothing : "auto" or float, default "auto"
        The weight of the penalty: on the splines' roughness, or on the polynomial's non-linear
        coefficients. Zero is none, and a large one gives LDA. "auto" chooses by leave-one-out
        up to 2,500 rows, and above that by generalised cross-validation. With rows so few that
        LDA would tune its shrinkage, "auto" shrinks too.
    priors : array-like (K,), a mapping or Series by label, or "equal", optional
    n_components : int or float in (0, 1), optional
        The number of axes that `transform` gives, or the share that they must reach.
    calibrate : bool, default True
        Divide the log-likelihoods by the one temperature that gives held-out rows the least log
        loss. It needs all the rows at once.
    costs : array-like (K, K), a DataFrame or {(true, predicted): cost}, optional
        `predict` then takes the class of least expected cost. Pairs that are not named cost 1, and
        a right answer 0.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import FlexibleDiscriminantAnalysis
    >>> X = np.linspace(-2, 2, 100)[:, None]
    >>> model = FlexibleDiscriminantAnalysis().fit(X, np.where(abs(X[:, 0]) < 1, "in", "out"))
    >>> model.predict([[-1.7], [0.0], [1.7]]).tolist()
    ['out', 'in', 'out']
    """

    def __init__(
        self,
        *,
        basis: str = "spline",
        degree: int = 3,
        n_knots: int = 7,
        smoothing: float | str = "auto",
        priors: Any = None,
        n_components: float | None = None,
        calibrate: bool = True,
        costs: Any = None,
    ) -> None:
        self.basis = basis
        self.degree = degree
        self.n_knots = n_knots
        self.smoothing = smoothing
        self.priors = priors
        self.n_components = n_components
        self.calibrate = calibrate
        self.costs = costs

    def _fit_data(self, data: Data) -> MappedFit:
        is_spline = check.option("basis", self.basis, ("spline", "polynomial")) == "spline"
        smoothing, settings = None, mapped_settings(self)
        if not check.is_named(self.smoothing, "auto"):
            smoothing = check.number("smoothing", self.smoothing, other="'auto' or ")
        kind = core.FlexibleSpec(
            axes=settings.axes(),
            basis=core.Basis.SPLINES if is_spline else core.Basis.MONOMIALS,
            degree=check.integer("degree", self.degree, 1, 5 if is_spline else 64),
            knots=check.integer("n_knots", self.n_knots, 3),
            smoothing=smoothing,
        )
        return mapped_fit(data, kind, settings)

    @property
    def smoothing_(self) -> float:
        """The weight of the penalty, as given or as chosen."""
        return self._known(self._fit.smoothing if isinstance(self._fit, MappedFit) else None)
