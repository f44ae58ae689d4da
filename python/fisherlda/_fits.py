"""What a fitted estimator holds. A fit is replaced whole, and only its caches ever change."""

from typing import Any

import numpy as np

from . import _parameters as check
from ._data import own_copy
from ._native import core
from ._predictor import Predictor
from ._util import Array, frozen, lazy

_PREDICTOR_ARRAYS = (
    *("centre", "bias", "weights", "common", "means", "factors", "precisions"),
    *("parameters", "table"),
)


class Fit:
    """`solution` holds the solver's arrays, the priors and whatever else the estimator reports."""

    def __init__(
        self, classes: Array, names: Array | None, n_features: int, solution: dict[str, Any]
    ) -> None:
        self.classes, self.names, self.n_features = classes, names, n_features
        self.solution = solution

    @lazy
    def predictor(self) -> Predictor:
        solution = self.solution
        arrays = {name: solution[name] for name in _PREDICTOR_ARRAYS if name in solution}
        if "axes" in solution:
            axes = arrays["axes"] = solution["axes"][: solution["kept"]]
            uncentred = "common" in solution
            arrays["origin"] = (
                (axes * solution["centre"]).sum(1) if uncentred else solution["origin"][: len(axes)]
            )
        return Predictor(arrays, self.classes, self.names)

    @lazy
    def variance_shares(self) -> Array:
        values = self.solution["eigenvalues"]
        return frozen(values[: self.solution["kept"]] / (values.sum() or 1))

    def state(self) -> dict[str, Any]:
        """Plain arrays, for pickles."""
        return {
            name: getattr(self, name) for name in ("classes", "names", "n_features", "solution")
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Fit":
        classes, names = own_copy(state["classes"]), own_copy(state["names"])
        return cls(classes, names, state["n_features"], restore_solution(state["solution"]))


def own_copies(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: own_copy(value) for name, value in stored.items()}


def restore_solution(stored: dict[str, Any]) -> dict[str, Any]:
    if "axes" in stored and "origin" not in stored:  # such a pickle scores about the mean
        stored = stored | {"mean": stored["centre"], "origin": np.zeros(len(stored["axes"]))}
    return own_copies(stored)


def linear_options(
    n_components: float | None,
    most: int,
    tol: float = 1e-4,
    reduced_rank: bool = False,
    uncentred: bool = False,
) -> core.LinearOptions:
    """`most` is the number of axes, min(d, K - 1)."""
    check.components_within(n_components, most)
    count, share = -1, 0.0
    if isinstance(n_components, float):
        share = n_components
    elif n_components is not None:
        count = n_components
    return core.LinearOptions(most, tol, count, share, reduced_rank, uncentred)
