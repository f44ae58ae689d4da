"""The rows and the model, as plots need them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._estimator.discriminant import Discriminant
from .._estimator.fit import Fit
from .._input.by_class import class_numbers
from .._input.class_sets import class_members
from .._input.data import read_data
from .._input.rows import Inputs
from .._predictor import Output, Predictor
from .._runtime.native import core
from .._runtime.util import Array


class Labelled(NamedTuple):
    inputs: Inputs
    classes: Array
    members: list[Array]  # the row numbers of each class
    names: list[str]

    def column_numbers(self, features: Iterable[int | str]) -> list[int]:
        numbers = [self.names.index(f) if f in self.names else f for f in features]
        for j in numbers:
            if not isinstance(j, (int, np.integer)) or not 0 <= j < len(self.names):
                raise ValueError(f"features must be column numbers or names; X has no {j!r}.")
        return list(map(int, numbers))

    def column(self, j: int) -> Array:
        values = core.column_values(self.inputs.rows, j)
        if not np.isfinite(values).all():
            raise ValueError(f"X contains NaN or infinity in column {self.names[j]!r}.")
        return values


def fit_of(m: Any) -> Fit:
    if not isinstance(m, Discriminant):
        raise TypeError(
            f"m must be a fisherlda classifier; got {type(m).__name__}. For a Pipeline, pass its "
            "last step and the transformed rows."
        )
    fit: Fit = m._fitted()
    return fit


def read_labelled(X: Any, y: Any, fit: Fit | None = None) -> Labelled:
    """With a fit, the classes are the model's, so that colours are the same in every plot."""
    inputs, classes, codes, *_ = read_data(X, y)
    names = inputs.names
    if fit is not None:
        fit.predictor._check(inputs)
        classes, codes = fit.classes, class_numbers(classes, fit.classes, len(classes))[codes]
        names = fit.names if names is None else names
    members = class_members(codes, len(classes))
    width = inputs.rows.shape[1]
    return Labelled(
        inputs, classes, members, [f"x{j}" for j in range(width)] if names is None else list(names)
    )


def has_axes(fit: Fit) -> bool:
    return fit.model.kind != core.Kind.QUADRATIC


def axes_of(fit: Fit) -> core.Axes:
    if not has_axes(fit):
        raise ValueError("QDA has no discriminant axes. Use decision_regions, or fit LDA.")
    return fit.model.axes


class Plane(NamedTuple):
    """The first two axes, or the only one, in the coordinates of `transform`."""

    points: Array
    centres: Array
    log_priors: Array
    titles: list[str]

    @staticmethod
    def of(fit: Fit, inputs: Inputs, priors: Array, count: int = 2) -> "Plane":
        axes = axes_of(fit)
        predictor = Predictor(fit.model.with_leading_axes(count), fit.classes, None)
        centres, values = axes.positions[:count].T, axes.eigenvalues
        titles = [
            f"LD{i + 1} ({value / (values.sum() or 1):.1%})"
            for i, value in enumerate(values[:count])
        ]
        with np.errstate(divide="ignore"):
            log_priors = np.log(priors)
        points = predictor._output(inputs._replace(single=False), Output.PROJECTION)
        return Plane(points, centres, log_priors, titles)

    def nearest(self, points: Array) -> Array:
        """The class that these axes alone choose."""
        middle = self.centres.mean(axis=0)
        centres = self.centres - middle
        model = core.with_coefficients(
            None, centres, self.log_priors - (centres**2).sum(axis=1) / 2
        )
        return Predictor(model, np.arange(len(centres)), None).predict(points - middle)
