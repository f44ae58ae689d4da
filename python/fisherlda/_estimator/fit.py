"""What a fitted estimator holds. A fit is replaced whole, and only its caches ever change."""

import copy
from typing import Any, TypeVar

import numpy as np

from .._predictor import Predictor, model_state, restore_model
from .._runtime.native import core
from .._runtime.util import Array, lazy, own_copies, own_copy
from .sklearn import NotFittedError

_Self = TypeVar("_Self", bound="Fit")


class Fit:
    """A model with the names of its classes and columns. Without a model it is not fitted.

    `reports` are the results of a search, and `assigned` any coefficients that the user has set.
    """

    classes: Any = None
    names: Array | None = None
    n_features: Any = None
    reports: dict[str, Any] = {}  # noqa: RUF012
    assigned: dict[str, Array] = {}  # noqa: RUF012

    def __init__(self, **parts: Any) -> None:
        self.__dict__ = parts

    @lazy
    def model(self) -> core.Model:
        raise NotFittedError("This estimator is not fitted yet. Call 'fit' first.")

    @property
    def is_fitted(self) -> bool:
        return "model" in vars(self) or len(self.assigned) == 2

    def changed(self: _Self, **parts: Any) -> _Self:
        fit = copy.copy(self)
        for cache in ("predictor", "measurer", "background", "coefficients"):
            vars(fit).pop(cache, None)
        vars(fit).update(parts)
        return fit

    def relabelled(self, classes: Array) -> "Fit":
        return self.changed(classes=classes)

    def coefficient(self, name: str) -> Array:
        """``coef_`` or ``intercept_``."""
        if name in self.assigned:
            return self.assigned[name]
        weights, intercepts = self.coefficients
        return weights if name == "coef_" else intercepts

    @lazy
    def coefficients(self) -> tuple[Array, Array]:
        return self.model.coefficients()

    def deciding_model(self) -> core.Model:
        if not self.assigned:
            return self.model
        weights = np.atleast_2d(self.coefficient("coef_"))
        intercepts = np.ravel(self.coefficient("intercept_"))
        if (
            len(weights) != len(intercepts)
            or not np.isfinite(weights).all()
            or np.isnan(intercepts).any()
        ):
            raise ValueError(
                "coef_ must be finite, and intercept_ must have a number for each of its rows."
            )
        return core.with_coefficients(
            None if type(self) is Fit else self.model, weights, intercepts
        )

    @lazy
    def predictor(self) -> Predictor:
        model = self.deciding_model()
        if self.classes is None:
            raise NotFittedError("The model has coefficients but no classes_.")
        predictor = Predictor(model, self.classes, self.names)
        width = predictor.n_features
        if self.n_features != width or (self.names is not None and len(self.names) != width):
            raise ValueError(
                f"n_features_in_ and feature_names_in_ must match the model's {width} features."
            )
        return predictor

    def state(self) -> dict[str, Any]:
        """Plain arrays, for pickles."""
        parts = {
            name: getattr(self, name)
            for name in ("classes", "names", "n_features", "reports", "assigned")
        }
        return parts | {"model": model_state(self.model, True) if "model" in vars(self) else None}

    @classmethod
    def restore(cls: type[_Self], state: dict[str, Any]) -> _Self:
        fit = cls(**{name: own_copy(state[name]) for name in ("classes", "names", "n_features")})
        fit.reports, fit.assigned = own_copies(state["reports"]), own_copies(state["assigned"])
        if state["model"] is not None:
            vars(fit)["model"] = restore_model(state["model"])
        return fit
