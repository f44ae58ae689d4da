"""Sets of classes: joining them, finding labels in them, and the rows of each class."""

from contextlib import suppress
from typing import Any

import numpy as np

from .._runtime.util import Array, frozen
from .labels import distinct


def class_members(codes: Array, count: int) -> list[Array]:
    """The row numbers of each class."""
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")  # by radix if small
    return np.split(order, np.bincount(codes, minlength=count).cumsum()[:-1])


def join_classes(a: Array, b: Array) -> tuple[Array, list[int], list[int]]:
    """The union of two sets of classes, and where each set's classes stand in it."""
    kinds = {a.dtype.kind, b.dtype.kind}
    if len(kinds) == 1 or "O" in kinds:
        both = np.concatenate([a, b])
    elif kinds <= set("biuf"):
        values = a.tolist() + b.tolist()
        both = np.array(values)
        if both.tolist() != values:  # NumPy has made floats of large integers
            both = np.array(values, dtype=object)
    else:
        raise ValueError(f"Labels of type {b.dtype} cannot join classes of type {a.dtype}.")
    classes, positions = distinct(both)
    return frozen(classes), positions[: len(a)].tolist(), positions[len(a) :].tolist()


def positions_of(labels: list[Any], classes: Array) -> list[int | None]:
    """Where each label stands among the classes; None for one that is not there."""
    places = {label: k for k, label in enumerate(classes.tolist())}
    if classes.dtype.kind in "mM":
        with suppress(TypeError, ValueError):
            labels = np.array(labels, dtype=classes.dtype).tolist()
    return [places.get(label) for label in labels]
