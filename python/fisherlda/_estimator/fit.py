"""What an estimator holds. These values are frozen, and a fit is replaced whole."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._predictor import Predictor
from .._runtime.native import core
from .._runtime.util import Array, lazy
from .sklearn import NotFittedError

_Self = TypeVar("_Self", bound="Fit")


class Assigned(NamedTuple):
    """The ``coef_`` and ``intercept_`` that a user has set, which then decide."""

    coef: Array | None = None
    intercept: Array | None = None

    def __bool__(self) -> bool:
        return self.coef is not None or self.intercept is not None


NOTHING_ASSIGNED = Assigned()


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A model's classes and columns. A bare `Fit` was not trained, but had `coef_` assigned."""

    classes: Array
    names: Array | None
    n_features: int
    assigned: Assigned = NOTHING_ASSIGNED

    @property
    def model(self) -> core.Model:
        """The model as it was trained, whatever coefficients have been assigned since."""
        raise NotFittedError("This estimator is not fitted yet. Call 'fit' first.")

    def changed(self: _Self, **parts: Any) -> _Self:
        return replace(self, **parts)

    def relabelled(self, classes: Array) -> "Fit":
        return self.changed(classes=classes)

    @lazy
    def trained_coefficients(self) -> tuple[Array, Array]:
        return self.model.coefficients()

    @property
    def coefficients(self) -> tuple[Array, Array]:
        coef, intercept = self.assigned
        return (
            self.trained_coefficients[0] if coef is None else coef,
            self.trained_coefficients[1] if intercept is None else intercept,
        )

    def deciding_model(self) -> core.Model:
        if not self.assigned:
            return self.model
        coef, intercept = self.coefficients
        coef, intercept = np.atleast_2d(coef), np.ravel(intercept)
        if len(coef) != len(intercept) or not np.isfinite(coef).all() or np.isnan(intercept).any():
            raise ValueError(
                "coef_ must be finite, and intercept_ must have a number for each of its rows."
            )
        return core.with_coefficients(None if type(self) is Fit else self.model, coef, intercept)

    @lazy
    def predictor(self) -> Predictor:
        predictor = Predictor(self.deciding_model(), self.classes, self.names)
        width = predictor.n_features
        if self.n_features != width or (self.names is not None and len(self.names) != width):
            raise ValueError(
                f"n_features_in_ and feature_names_in_ must match the model's {width} features."
            )
        return predictor

    @lazy
    def scorer(self) -> Predictor:
        """What answers the estimator's predictions: `predictor`, except in an `OnlineFit`."""
        return self.predictor


@dataclass(frozen=True, eq=False, kw_only=True)
class MappedFit(Fit):
    """A kernel model with its gamma, or a flexible one with its smoothing."""

    solved: core.Model
    gamma: float | None = None
    smoothing: float | None = None

    @property
    def model(self) -> core.Model:
        return self.solved


@dataclass(frozen=True, eq=False, kw_only=True)
class Unfitted:
    """The attributes that a user has assigned so far. Enough of them make a `Fit`."""

    classes: Array | None = None
    names: Array | None = None
    n_features: int | None = None
    assigned: Assigned = NOTHING_ASSIGNED

    def changed(self, **parts: Any) -> "Fit | Unfitted":
        new = replace(self, **parts)
        coef, intercept = new.assigned
        if new.classes is None or coef is None or intercept is None:
            return new
        return Fit(**vars(new))

    def relabelled(self, classes: Array) -> "Fit | Unfitted":
        return self.changed(classes=classes)
