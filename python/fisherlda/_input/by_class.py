"""Parameters with a value for each class, given by position or by label."""

import math
import warnings
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, frozen
from .arrays import to_numbers
from .class_sets import positions_of
from .labels import encode_labels
from .parameters import invalid

# "equal"; an array by position; a dict by label; or a tuple, for a Series with a plain range index.
Priors: TypeAlias = str | Array | dict[Hashable, float] | tuple[float, ...] | None
# An array by position, or a dict by pairs of labels, (true, predicted).
Costs: TypeAlias = Array | dict[tuple[Hashable, Hashable], float] | None


def read_priors(value: Any) -> Priors:
    if value is None or (isinstance(value, str) and value == "equal"):
        return value
    if isinstance(value, str):
        raise invalid("priors", "None, 'equal', or numbers by position or by label", value)
    labels = list(value.keys()) if hasattr(value, "keys") else None
    numbers = value if labels is None else [number for _, number in value.items()]
    given = np.array(to_numbers(numbers, "priors"), dtype=np.float64)
    if given.ndim != 1 or not 0 < given.sum() < math.inf or given.min() < 0:
        raise ValueError(
            "priors must be non-negative finite numbers, one to a class and not all zero; "
            f"got {value!r}."
        )
    if abs(given.sum() - 1) > 1e-5:
        warnings.warn("The priors do not sum to 1. Renormalizing", UserWarning, stacklevel=5)
    given /= given.sum()
    if labels is None:
        return frozen(given)
    if is_plain_range(getattr(value, "index", None)):
        return tuple(given)
    if len(set(labels)) < len(labels):
        raise invalid("priors", "given once for each label", value)
    return dict(zip(labels, given, strict=True))


def is_plain_range(index: Any) -> bool:
    return getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1


def place_labels(
    name: str, labels: list[Any], classes: Array, open_ended: bool
) -> list[int | None]:
    """The index of each label among the classes.

    An unknown label is an error; with `open_ended`, as in a stream, its index is None.
    """
    places = positions_of(labels, classes)
    if None in places and not open_ended:
        raise ValueError(
            f"{name} has the label {labels[places.index(None)]!r}, which is not a class of the "
            "training rows."
        )
    return places


def class_numbers(y: Any, classes: Array, n: int, name: str = "y") -> Array:
    """The index of each of n labels among a model's classes. Any other label is an error."""
    labels, codes = encode_labels(y, n)
    if labels.dtype == classes.dtype and np.array_equal(labels, classes):
        return codes
    places = place_labels(name, labels.tolist(), classes, open_ended=False)
    return np.asarray(np.array(places, codes.dtype)[codes])


def class_priors(given: Priors, classes: Array, open_ended: bool) -> Array | None:
    if given is None or isinstance(given, str):
        return None if given is None else np.full(len(classes), 1 / len(classes))
    if isinstance(given, tuple) and set(classes.tolist()) <= set(range(len(given))):
        given = dict(enumerate(given))
    if not isinstance(given, dict):
        if len(given) != len(classes):
            raise ValueError(f"There are {len(given)} priors for {len(classes)} classes.")
        return np.asarray(given)
    priors = np.full(len(classes), np.nan)
    for k, prior in zip(
        place_labels("priors", list(given), classes, open_ended), given.values(), strict=True
    ):
        if k is not None:
            priors[k] = prior
    if np.isnan(priors).any():
        raise ValueError(
            f"priors has no value for the class {classes.tolist()[np.isnan(priors).argmax()]!r}."
        )
    if not priors.any():
        raise ValueError("Every class that has rows has a prior of zero.")
    return frozen(priors / priors.sum())


def read_costs(value: Any) -> Costs:
    if value is None:
        return None
    pairs = None
    if hasattr(value, "iloc") and value.ndim == 2:
        if not (is_plain_range(value.index) and is_plain_range(value.columns)):
            pairs = [(true, predicted) for true in value.index for predicted in value.columns]
    elif hasattr(value, "keys"):
        pairs, value = list(value.keys()), [cost for _, cost in value.items()]
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
            raise invalid("costs", "keyed by pairs of labels, (true, predicted)", pairs)
    costs = np.array(to_numbers(value, "costs"), dtype=np.float64)
    if not (finite := np.isfinite(costs)).all():
        place = pairs[finite.argmin()] if pairs else tuple(np.argwhere(~finite)[0].tolist())
        raise ValueError(f"costs must be finite; got {costs.flat[finite.argmin()]} at {place!r}.")
    if pairs is None:
        return frozen(costs)
    if len(set(pairs)) != costs.size:
        raise invalid("costs", "one number for each pair of labels", value)
    return dict(zip(pairs, costs.flat, strict=True))


def class_costs(given: Costs, classes: Array, open_ended: bool) -> core.Costs | None:
    count = len(classes)
    if given is None:
        return None
    if not isinstance(given, dict):
        return core.Costs(count, _cost_matrix(given, count), None)
    true, predicted = (
        place_labels("costs", [pair[i] for pair in given], classes, open_ended) for i in (0, 1)
    )
    pairs = [each for each in zip(true, predicted, given.values(), strict=True) if None not in each]
    return core.Costs(count, None, np.array(pairs, dtype=np.float64).reshape(-1, 3))


def _cost_matrix(given: Array, count: int) -> Array:
    if given.shape != (count, count):
        raise ValueError(
            f"costs has shape {given.shape}, and {count} classes need ({count}, {count})."
        )
    return given


def priors_by_label(given: Priors, classes: Array, labels: Array) -> Priors:
    """The priors of `classes` as a dict keyed by `labels`. A label of None drops its class."""
    if given is None or isinstance(given, str):
        return given
    priors = np.asarray(class_priors(given, classes, open_ended=True))
    named = {k: p for k, p in zip(labels.tolist(), priors, strict=True) if k is not None}
    total = sum(named.values()) or 1
    return {label: prior / total for label, prior in named.items()}


def costs_by_label(given: Costs, classes: Array, labels: Array) -> Costs:
    """The costs among `classes`, which are renamed to `labels`. A label of None drops its class."""
    if given is None:
        return None
    names = labels.tolist()
    if not isinstance(given, dict):
        kept = sorted(
            (k for k, name in enumerate(names) if name is not None), key=names.__getitem__
        )
        return _cost_matrix(given, len(classes))[np.ix_(kept, kept)]
    true, predicted = (
        [
            None if k is None else names[k]
            for k in positions_of([pair[i] for pair in given], classes)
        ]
        for i in (0, 1)
    )
    return {
        pair: cost
        for pair, cost in zip(zip(true, predicted, strict=True), given.values(), strict=True)
        if None not in pair
    }


def limit_components(parameters: dict[str, Any], classes: int) -> None:
    """Lowers an estimator's `n_components` to what so many classes allow."""
    if isinstance(parameters.get("n_components"), (int, np.integer)):
        parameters["n_components"] = min(parameters["n_components"], max(classes - 1, 1))
