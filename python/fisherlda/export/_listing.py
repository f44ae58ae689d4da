"""A model or a pipeline, lowered to the program that every exporter prints."""

from typing import Any, NamedTuple

import numpy as np

from .._predictor import Predictor
from .._runtime.native import core
from .._runtime.util import Array
from ._steps import Affine, read_step, steps_of


class Listing(NamedTuple):
    """Rows go through the `steps`, then through any `basis`, and then into the `program`.

    cpp/core/predict/program.hpp and cpp/core/maps/definitions.hpp say what each part computes.
    """

    steps: list[Affine]
    basis: core.KernelBasis | core.MonomialBasis | core.RampBasis | None
    program: core.Program
    classes: Array
    names: Array | None
    n_features: int

    @property
    def scoring_steps(self) -> list[Affine]:
        """The `steps`, and the one onto the axes of a model that is kept in its own rank."""
        if (axes := self.program.reduction) is None:
            return self.steps
        return [
            *self.steps,
            Affine(axes.centre, np.ones_like(axes.constants), axes.constants, axes.weights),
        ]


def read_listing(m: Any, distances: bool = False) -> Listing:
    *before, last = steps_of(m) or [m]
    if not isinstance(last, Predictor) and not hasattr(last, "predictor"):
        raise TypeError(
            "m must be a fisherlda classifier or Predictor, or a pipeline that ends in one; "
            f"got {type(last).__name__}."
        )
    predictor: Predictor = last if isinstance(last, Predictor) else last.predictor(distances)
    steps, model = [read_step(step) for step in before], predictor._model
    if distances and not model.has_metric:
        raise ValueError("This Predictor has no distances. Make it with predictor(distances=True).")
    names, width = predictor.feature_names, predictor.n_features
    if before:
        names, width = getattr(before[0], "feature_names_in_", None), before[0].n_features_in_
    while steps and model.kind != core.Kind.MAPPED:
        model = model.after_step(*steps.pop())
    program = core.Program(model)
    if (expansion := program.expansion) and (own := expansion.scaling):
        steps.append(Affine(own.offset, own.scale, own.shift))
    basis = expansion.basis if expansion else None
    return Listing(steps, basis, program, predictor.classes, names, width)


def monomial_columns(basis: core.MonomialBasis) -> Array:
    """The columns of each monomial in a row, padded with -1."""
    terms = basis.terms
    degree = max(1, *map(len, terms))
    return np.array([term + [-1] * (degree - len(term)) for term in terms], np.int64)


def cost_pairs(pairs: Array) -> tuple[Array, Array, Array]:
    """Each pair's true class, its predicted class, and its cost less the usual 1 or 0.

    The cheapest answer has the most gain: its probability, less each of its pairs' excess cost
    times the probability of that pair's true class.
    """
    true, predicted = pairs[:, :2].T.astype(np.int64)
    return true, predicted, pairs[:, 2] - (true != predicted)


def as_bytes(label: Any) -> bytes:
    return label if isinstance(label, bytes) else str(label).encode("utf-8", "backslashreplace")
