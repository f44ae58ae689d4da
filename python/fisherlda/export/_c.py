"""A model as a self-contained C header."""

import re
import textwrap
from string import Template
from typing import Any

import numpy as np

from .._input import parameters as check
from .._runtime.native import core
from .._runtime.util import Array
from . import _c_templates as templates
from ._listing import Listing, as_bytes, cost_pairs, monomial_columns, read_listing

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
    listing = read_listing(m, check.flag("distances", distances))
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier that starts with a letter; got {name!r}.")
    program, count = listing.program, len(listing.classes)
    arrays: dict[str, Array] = {"bias": program.scores.constants}
    costs = _costs(program.costs, arrays)
    is_rbf = isinstance(listing.basis, core.KernelBasis) and listing.basis.is_rbf
    helpers = templates.EXP if costs or is_rbf else ""
    forms: list[str] = []
    if (weights := program.scores.weights) is not None:
        scores = _linear_scores(listing, weights, arrays)
    else:
        forms.append(_form("form", program.scores, arrays))
        scores = templates.QUADRATIC
        arrays["means"] = _means(program.scores)
    measures = program.distances if distances else None
    novelty = _novelty(measures, forms, arrays) if measures else ""
    code = _fill(
        templates.HEADER,
        features=listing.n_features,
        classes=count,
        helpers=helpers + (templates.SQUARES if forms else "") + "".join(forms),
        scores=scores,
        costs=costs,
        novelty=novelty,
    )
    constants = [_strings("@classes", listing.classes)]
    if listing.names is not None:
        constants.append(_strings("@features", listing.names))
    constants += [
        _array(key, array) for key, array in arrays.items() if re.search(rf"@{key}_\b", code)
    ]
    return _fill(code, constants="\n\n".join(constants)).replace("@", f"{name}_")


def _fill(template: str, **parts: Any) -> str:
    return Template(template).safe_substitute(parts)


def _costs(costs: core.Costs, arrays: dict[str, Array]) -> str:
    if costs.matrix is not None:
        arrays["costs"] = costs.matrix
        return templates.COSTS
    if costs.pairs is None:
        return ""
    arrays |= zip(("true", "predicted", "excess"), cost_pairs(costs.pairs), strict=True)
    return _fill(templates.PAIRS, pairs=len(costs.pairs))


def _feature(listing: Listing, arrays: dict[str, Array]) -> str:
    """The code that sets u to feature f less its centre."""
    basis = listing.basis
    if listing.program.reduction:
        return templates.COLUMN  # whose step has centred it
    arrays["centre"] = listing.program.scores.centre
    if isinstance(basis, core.KernelBasis):
        arrays |= {"landmarks": basis.landmarks, "kernel": np.array([basis.gamma, basis.coef0])}
        code = _fill(templates.RBF if basis.is_rbf else templates.POLYNOMIAL, degree=basis.degree)
    elif isinstance(basis, core.MonomialBasis):
        arrays["columns"] = monomial_columns(basis)
        code = _fill(templates.MONOMIAL, degree=arrays["columns"].shape[1])
    elif isinstance(basis, core.RampBasis):
        for key in ("columns", "powers", "starts", "slopes", "limits"):
            arrays[key] = np.array(getattr(basis, key))
        return templates.RAMP  # their centre is zero
    else:
        code = templates.COLUMN
    return code + templates.CENTRE


def _linear_scores(listing: Listing, weights: Array, arrays: dict[str, Array]) -> str:
    steps, z, width = "", "x", listing.n_features
    for i, step in enumerate(listing.scoring_steps):
        scale = step.scale if step.rotation is None else step.scale[:, None] * step.rotation
        arrays |= {f"offset{i}": step.offset, f"scale{i}": scale, f"shift{i}": step.shift}
        steps += _fill(
            templates.SCALE if step.rotation is None else templates.ROTATE,
            step=i,
            given=z,
            out=f"z{i}",
            inputs=width,
            width=len(scale),
        )
        z, width = f"z{i}", len(scale)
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
    arrays["weights"] = weights.T
    return _fill(
        templates.LINEAR,
        steps=steps,
        start=start,
        count=weights.shape[1],
        feature=_fill(_feature(listing, arrays), z=z, width=width),
        add=add,
        end=end,
    )


def _means(functions: core.Functions) -> Array:
    assert functions.forms is not None
    return np.asarray(functions.centre + functions.forms.means)


def _form(name: str, functions: core.Functions, arrays: dict[str, Array]) -> str:
    """A function of a row, a group and a mean.

    Only the length of a product with the factors counts, so a rotation may make them triangular.
    """
    forms, terms = functions.forms, ""
    assert forms is not None
    if forms.precisions is not None:
        arrays[f"{name}_precisions"] = forms.precisions
        terms = _fill(templates.DIAGONAL, name=name)
    groups, width = forms.means.shape
    for sign, key, operator in ((-1, f"{name}_subtracted", "-"), (1, f"{name}_added", "+")):
        if (factors := forms.factors.reshape(groups, -1, width)[:, forms.signs == sign]).size:
            triangles: Any = np.linalg.qr(factors, "r")
            rows = triangles.shape[1]
            arrays[key] = triangles[(..., *np.triu_indices(rows, m=width))]
            terms += f"  q {operator}= @squares_(@{key}_[group], {rows}, x, mean);\n"
    return _fill(templates.FORM, name=name, terms=terms)


def _novelty(distances: core.Distances, forms: list[str], arrays: dict[str, Array]) -> str:
    halves = distances.halves
    arrays |= {"scales": distances.scales, "means": distances.means, "centre": halves.centre}
    remoteness, distance = templates.OWN_FORM, ""  # QDA's forms are those of its scores
    if halves.weights is not None:
        forms.append(_form("form", halves, arrays))
        arrays |= {"nearness": halves.weights, "nearness_at_centre": halves.constants}
        remoteness, distance = templates.BY_NEARNESS, templates.NEAREST_FORM
    if distances.departure is not None:
        forms.append(_form("departure", distances.departure, arrays))
        distance += templates.DEPARTURE
    return _fill(templates.NOVELTY, remoteness=remoteness, distance=distance)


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
