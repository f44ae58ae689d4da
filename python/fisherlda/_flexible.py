"""Flexible discriminant analysis."""

from typing import Any

import numpy as np

from ._estimator.fit import Fit
from ._estimator.mapped import Mapped, require_mappable
from ._input import parameters as check
from ._input.data import Data
from ._input.settings import Settings
from ._runtime.native import core
from ._runtime.util import Array

# Above this many rows, the inner knots of splines come from a fixed sample of them.
_MOST_SORTED = 1_000_000


class FlexibleDiscriminantAnalysis(Mapped):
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

    def _fit_data(self, data: Data) -> Fit:
        is_spline = check.option("basis", self.basis, ("spline", "polynomial")) == "spline"
        degree = check.integer("degree", self.degree, 1, 5 if is_spline else 64)
        n_knots = check.integer("n_knots", self.n_knots, 3)
        automatic = isinstance(self.smoothing, str) and self.smoothing == "auto"
        smoothing = (
            np.nan if automatic else check.number("smoothing", self.smoothing, other="'auto' or ")
        )
        settings = self._settings(data, core.LARGEST_BASIS)
        require_mappable(data)
        data = data.distinct()
        means, _, units = core.column_moments(data.sample())
        if is_spline:
            basis = core.Map(core.MapKind.SPLINES, _knots(data, units > 0, degree, n_knots), degree)
        else:
            basis = core.Map(core.MapKind.MONOMIALS, np.stack([means, units]), degree)

        def train(rows: Data, how: Settings) -> tuple[core.Model, bool]:
            nonlocal smoothing
            model, needs_refits, smoothing = core.train_flexible(
                rows.sample(), basis, how.spec(rows.classes), smoothing
            )
            return model, needs_refits

        model = self._trained(data, settings, train)
        check.components_within(settings.n_components, min(len(data.classes) - 1, model.width))
        return self._mapped_fit(data, model, smoothing=smoothing)

    @property
    def smoothing_(self) -> float:
        """The weight of the penalty, as given or as chosen."""
        return float(self._part("reports")["smoothing"])


def _knots(data: Data, varies: Array, degree: int, n_knots: int) -> Array:
    """At evenly spaced ranks of a column's distinct values, so that ties cannot pile them up."""
    n, varying = len(data.codes), np.flatnonzero(varies).tolist()
    sampled = (
        np.random.default_rng(0).integers(n, size=_MOST_SORTED) if n > _MOST_SORTED else slice(None)
    )
    columns, size = [], 0
    for done, j in enumerate(varying, 1):
        values = core.column_values(data.inputs.rows, j)
        values = np.sort(np.append(values[sampled], [values.min(), values.max()]))
        values = values[np.diff(values, prepend=-np.inf) > 4 * np.spacing(np.abs(values))]
        count = min(n_knots, len(values))
        columns.append(values[np.linspace(0, len(values) - 1, count).round().astype(np.intp)])
        size += count + degree - 2 if count > 2 else count - 1
        if size + len(varying) - done > core.LARGEST_BASIS:  # the others are taken to be like these
            core.require_basis_size(max(size * len(varying) / done, size + len(varying) - done))
    knots = np.zeros((len(varies), max(map(len, columns), default=1)))
    for j, column in zip(varying, columns, strict=True):
        knots[j, : len(column)], knots[j, len(column) :] = column, column[-1]
    return knots
