"""Flexible discriminant analysis."""

from typing import Any

from . import _parameters as check
from ._base import Projecting, check_classes
from ._data import Data
from ._feature_maps import monomials, splines
from ._fits import Fit, linear_options
from ._native import core


class FlexibleDiscriminantAnalysis(Projecting):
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
        up to 2,500 rows, and above that by generalised cross-validation.
    priors : array-like (K,), optional
    n_components : int or float in (0, 1), optional
        The number of axes that `transform` gives, or the share that they must reach.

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
    ) -> None:
        self.basis = basis
        self.degree = degree
        self.n_knots = n_knots
        self.smoothing = smoothing
        self.priors = priors
        self.n_components = n_components

    def _fit_data(self, data: Data) -> Fit:
        is_spline = check.option("basis", self.basis, ("spline", "polynomial")) == "spline"
        degree = check.integer("degree", self.degree, 1, 5 if is_spline else 64)
        n_knots = check.integer("n_knots", self.n_knots, 3)
        automatic = isinstance(self.smoothing, str) and self.smoothing == "auto"
        smoothing = (
            0.0 if automatic else check.number("smoothing", self.smoothing, other="'auto' or ")
        )
        given, n_components = check.priors(self.priors), check.components(self.n_components)
        check_classes(data.classes, len(data.codes))

        data = data.weighty()
        basis = splines(data, degree, n_knots) if is_spline else monomials(data, degree)
        rows = core.mapped_rows(data.table.rows, basis.native)
        options = linear_options(n_components, min(len(data.classes) - 1, rows.shape[1]))
        sample = core.Sample(rows, data.codes, len(data.classes), data.weights)
        s = core.accumulate(sample, False, False)
        priors = check.class_priors(given, s.shares)
        if automatic:
            smoothing = core.choose_smoothing(sample, s, basis.native)
        covariance = core.penalised_covariance(s, basis.native, smoothing)
        solution = core.solve_linear(s, covariance, priors, options)
        return basis.fit(data, solution | {"priors": priors, "smoothing": smoothing})

    @property
    def smoothing_(self) -> float:
        """The weight of the penalty, as given or as chosen."""
        return float(self._solved("smoothing"))
