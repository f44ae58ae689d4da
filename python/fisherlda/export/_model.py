"""A model or a pipeline, as the plain arrays that every exporter writes."""

from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from .._predictor import Predictor
from .._runtime.native import core
from .._runtime.util import Array
from ._steps import Affine, folded, read_step, scaling, steps_of


@dataclass
class Recipe:
    """The fields of docs/model-format.md, with a feature map in a form that needs few operations.

    A mapped model takes x through `steps` to z, and then to features by its `basis`:

    - "rbf": exp(-gamma |z - l|^2), and "polynomial": (gamma z . l + coef0)^degree, for each of
      the `landmarks`;
    - "monomials": the product of z over a row of `columns`, where -1 stands for no factor;
    - "ramps": t min(t, 1)^power, where t is (z[column] - start) slope, clipped to [0, limit].

    Pairs of costs are also given as their `true` and `predicted` classes, and their `excess` over
    the usual cost. The answer has the most gain: its probability, less each of its pairs' excess
    times the probability of the true class.
    """

    fields: dict[str, Array]
    classes: Array
    names: Array | None
    n_features: int
    steps: list[Affine] = field(default_factory=list)
    basis: str = ""
    gamma: float = 0
    degree: int = 0
    coef0: float = 0


def read_recipe(m: Any, distances: bool = False) -> Recipe:
    *before, last = steps_of(m) or [m]
    if not isinstance(last, Predictor) and not hasattr(last, "predictor"):
        raise TypeError(
            "m must be a fisherlda estimator or Predictor, or a pipeline that ends in one; "
            f"got {type(last).__name__}."
        )
    predictor: Predictor = last if isinstance(last, Predictor) else last.predictor(distances)
    steps, fields = [read_step(step) for step in before], predictor._model.fields(False)
    if distances and "scales" not in fields:
        raise ValueError("This Predictor has no distances. Make it with predictor(distances=True).")
    recipe = Recipe(fields, predictor.classes, predictor.feature_names, predictor.n_features)
    if "cost_pairs" in fields:
        true, predicted = fields["cost_pairs"][:, :2].T.astype(np.int64)
        excess = fields["cost_pairs"][:, 2] - (true != predicted)
        fields |= {"true": true, "predicted": predicted, "excess": excess}
    if before:
        recipe.names = getattr(before[0], "feature_names_in_", None)
        recipe.n_features = before[0].n_features_in_
    if predictor._model.kind == core.Kind.MAPPED:
        recipe.steps = steps
        _read_map(recipe)
    else:
        for step in reversed(steps):
            recipe.fields = folded(recipe.fields, step)
    return recipe


def _read_map(r: Recipe) -> None:
    kind, r.gamma, degree, r.coef0 = r.fields["parameters"].tolist()
    kind, r.degree, table = core.MapKind(int(kind)), int(degree), r.fields["table"]
    if kind == core.MapKind.SPLINES:
        r.basis, r.fields = "ramps", _as_ramps(r.fields, r.degree, r.classes)
    elif kind == core.MapKind.MONOMIALS:
        varying = np.flatnonzero(table[1]).tolist()
        terms = [
            term + (-1,) * (r.degree - order)
            for order in range(1, r.degree + 1)
            for term in combinations_with_replacement(varying, order)
        ]
        r.basis, r.fields["columns"] = "monomials", np.array(terms or [(0,) * r.degree])
        r.steps.append(scaling(*table))
    else:
        r.basis = "rbf" if kind == core.MapKind.RBF_KERNEL else "polynomial"
        offset, scale = r.fields.get(
            "standard", (np.zeros(table.shape[1]), np.ones(table.shape[1]))
        )
        offset = table.mean(axis=0) if r.basis == "rbf" else offset
        r.fields["landmarks"] = (table - offset) * scale
        r.steps.append(scaling(offset, scale))


def _as_ramps(fields: dict[str, Array], degree: int, classes: Array) -> dict[str, Array]:
    """A spline is a sum of polynomials in ramps, one across each interval and one beyond each end.

    The ramps run outwards from the middle knot, so that a far knot costs no precision near the
    data. The core evaluates the model along each, and the polynomial goes through those values.
    """
    outputs = np.vstack([fields["weights"], fields["axes"]])
    model = core.Model(
        core.Kind.MAPPED, fields | {"axes": outputs, "origin": np.zeros(len(outputs))}
    )
    evaluate = Predictor(model, classes, None).transform
    knots = [np.unique(row) for row in fields["table"]]
    middle = np.array([own[len(own) // 2] for own in knots])
    ramps, weights = [], []
    for j, own in enumerate(knots):
        span = np.ptp(own) or 1
        for path in (
            [*own[len(own) // 2 :], own[-1] + span],
            [*own[len(own) // 2 :: -1], own[0] - span],
        ):
            for i in range(len(path) - 1):
                start, end = path[i : i + 2]
                count, limit = (degree, 1.0) if i + 2 < len(path) else (1, 1e38)
                rows = np.tile(middle, (count + 1, 1))
                rows[:, j] = np.linspace(start, end, count + 1)
                values, slope = evaluate(rows), 1 / (end - start) if end != start else 0
                powers = ((rows[1:, [j]] - start) * slope) ** np.arange(1, count + 1)
                weights.append(np.linalg.lstsq(powers, values[1:] - values[0], rcond=None)[0])
                ramps += [(j, power, start, slope, limit) for power in range(count)]
    columns, powers, starts, slopes, limits = map(np.array, zip(*ramps, strict=True))
    split = [len(classes)]
    scores, axes = np.split(np.vstack(weights).T, split)
    bias, origin = np.split(evaluate(middle[None])[0], split)
    return fields | {
        "columns": columns,
        "powers": powers,
        "starts": starts,
        "slopes": slopes,
        "limits": limits,
        "centre": np.zeros(len(ramps)),
        "weights": scores,
        "axes": axes,
        "bias": fields["bias"] + bias,
        "origin": fields["origin"] + origin,
    }


def as_bytes(label: Any) -> bytes:
    return label if isinstance(label, bytes) else str(label).encode("utf-8", "backslashreplace")
