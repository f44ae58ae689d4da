"""A model as a self-contained C header."""

import re
import textwrap
from string import Template
from typing import Any

import numpy as np

from .._input import parameters as check
from .._runtime.util import Array
from . import _c_templates as templates
from ._model import Recipe, as_bytes, read_recipe

# Up to this many classes each sum has a name, which keeps it in a register.
_MOST_NAMED_SUMS = 16


def to_c(m: Any, name: str, distances: bool = False) -> str:
    """The source of a C header that holds a model as constant arrays.

    It defines ``int NAME_predict(const float *x)``, which returns an index into ``classes_``, and
    ``int NAME_predict_proba(const float *x, float *probabilities)``.

    Parameters
    ----------
    m : a fitted estimator, a `Predictor`, or a pipeline
        A pipeline may start with scikit-learn's affine scalers, PCA and feature selectors.
    name : str
        The prefix of every name in the header: a C identifier that starts with a letter.
    distances : bool, default False
        For LDA and QDA, also define ``float NAME_novelty(const float *x)``.
    """
    recipe = read_recipe(m, check.flag("distances", distances))
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier that starts with a letter; got {name!r}.")
    fields = recipe.fields
    linear, arrays = "weights" in fields, dict(fields)
    costs = templates.COSTS if "costs" in fields else templates.PAIRS if "excess" in fields else ""
    helpers = templates.EXP if costs or recipe.basis == "rbf" else ""
    if distances or not linear:
        helpers += _form(recipe, arrays)
    remoteness = templates.PULL if linear else templates.OWN_FORM
    distance = templates.NEAREST_FORM if linear else ""
    departure = templates.NULL_WEIGHTS if "null_weights" in fields else ""
    if "null_axes" in fields:
        departure += _fill(templates.NULL_AXES, count=len(fields["null_axes"]))
    novelty = _fill(
        templates.NOVELTY, remoteness=remoteness, distance=distance, departure=departure
    )
    code = _fill(
        templates.HEADER,
        features=recipe.n_features,
        classes=len(recipe.classes),
        helpers=helpers,
        scores=_linear_scores(recipe, arrays) if linear else templates.QUADRATIC,
        costs=_fill(costs, pairs=len(fields.get("excess", ()))),
        novelty=novelty if distances else "",
    )
    constants = [_strings("@classes", recipe.classes)]
    if recipe.names is not None:
        constants.append(_strings("@features", recipe.names))
    constants += [_array(key, array) for key, array in arrays.items() if f"@{key}_[" in code]
    return _fill(code, constants="\n\n".join(constants)).replace("@", f"{name}_")


def _fill(template: str, **parts: Any) -> str:
    return Template(template).safe_substitute(parts)


def _linear_scores(r: Recipe, arrays: dict[str, Array]) -> str:
    steps, z, width = "", "x", r.n_features
    for i, step in enumerate(r.steps):
        turned = step.rotation is not None
        scale = step.pulled_back(np.eye(len(step.scale))) if turned else step.scale
        arrays |= {f"offset{i}": step.offset, f"scale{i}": scale, f"shift{i}": step.shift}
        steps += _fill(
            templates.ROTATE if turned else templates.SCALE,
            step=i,
            given=z,
            out=f"z{i}",
            inputs=width,
            width=len(scale),
        )
        z, width = f"z{i}", len(scale)
    weights = r.fields["weights"]
    each = "for (int k = 0; k < @N_CLASSES; ++k) scores[k]"
    start, add, end = f"{each} = 0;", f"{each} += @weights_[f][k] * u;", ""
    if len(weights) <= _MOST_NAMED_SUMS:
        # Only differences count, so the class with the smallest weights goes without.
        base = int(np.abs(weights).sum(axis=1).argmin())
        others = [k for k in range(len(weights)) if k != base]
        weights = weights[others] - weights[base]
        start = "@REAL " + ", ".join(f"s{k} = 0" for k in others) + ";"
        add = "\n    ".join(f"s{k} += @weights_[f][{i}] * u;" for i, k in enumerate(others))
        end = f"\n  scores[{base}] = 0;" + "".join(f"\n  scores[{k}] = s{k};" for k in others)
    arrays |= {"weights": weights.T, "kernel": np.array([r.gamma, r.coef0])}
    feature = _fill(templates.FEATURES[r.basis], z=z, width=width, degree=r.degree)
    centre = "" if r.basis == "ramps" else "    u -= @centre_[f];\n"
    return _fill(
        templates.LINEAR,
        steps=steps,
        start=start,
        count=len(arrays["weights"]),
        feature=feature,
        centre=centre,
        add=add,
        end=end,
    )


def _form(r: Recipe, arrays: dict[str, Array]) -> str:
    """Only the length of a factor's product counts, so a rotation may make it triangular."""
    own, groups = ("0", 1) if "weights" in r.fields else ("k", len(r.classes))
    low_rank = "precisions" in r.fields
    terms = _fill(templates.DIAGONAL, own=own) if low_rank else ""
    for key, sign in (("factors", "-" if low_rank else "+"), ("floors", "+")):
        if key in r.fields:
            triangles: Any = np.linalg.qr(r.fields[key].reshape(groups, -1, r.n_features), "r")
            arrays[key] = triangles[(..., *np.triu_indices(triangles.shape[1], m=r.n_features))]
            terms += f"  q {sign}= @squares_(@{key}_[{own}], {triangles.shape[1]}, x, k);\n"
    return _fill(templates.FORM, terms=terms)


def _array(key: str, array: Array) -> str:
    kind = "int" if array.dtype.kind == "i" else "@REAL"
    shape = "".join(f"[{size}]" for size in array.shape)
    return f"static const {kind} @{key}_{shape} = {_numbers(array)};"


def _numbers(array: Array) -> str:
    if array.ndim == 2:
        return "{\n" + textwrap.indent(",\n".join(map(_numbers, array)), "  ") + "}"
    numbers = ["-1e38" if value == -np.inf else repr(value) for value in array.tolist()]
    return "{" + ",\n ".join(", ".join(numbers[i : i + 4]) for i in range(0, len(numbers), 4)) + "}"


def _strings(name: str, values: Array) -> str:
    """Every byte that could mean something to a compiler, trigraphs included, is escaped."""
    literals = (
        re.sub(rb"[^A-Za-z0-9 _.,:+-]", lambda byte: b"\\%03o" % byte[0][0], as_bytes(value))
        for value in values
    )
    lines = ",\n".join(f'  "{literal.decode()}"' for literal in literals)
    return f"static const char *const {name}[{len(values)}] = {{\n{lines}}};"
