"""Reads the labels and the columns of several targets."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, frozen
from .arrays import as_array, unwrapped
from .features import read_features
from .rows import Inputs


@contextmanager
def naming_target(t: int) -> Iterator[None]:
    """Starts the message of any ValueError with "Target t:", as the core does."""
    try:
        yield
    except ValueError as error:
        error.args = (f"Target {t}: {error}",)
        raise


def split_targets(Y: Any) -> list[Any]:
    """The labels of each target. A frame's columns keep their own types."""
    if Y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    Y = unwrapped(Y)
    if hasattr(Y, "toarray"):
        Y = Y.toarray()
    elif not hasattr(Y, "shape"):  # each column of nested lists finds its own type
        Y = np.array(Y, dtype=object) if isinstance(Y, (list, tuple)) else as_array(Y)
        if Y.ndim == 2 and Y.shape[1]:
            return [column.tolist() if Y.dtype == object else column for column in Y.T]
    if len(Y.shape) != 2 or not Y.shape[1]:
        raise ValueError(
            f"y must have two dimensions, rows by targets; got shape {tuple(Y.shape)}. For one "
            "target, use the estimator itself."
        )
    if hasattr(Y, "iloc"):
        return [Y.iloc[:, t] for t in range(Y.shape[1])]
    if hasattr(Y, "get_columns"):
        return list(Y.get_columns())
    if hasattr(Y, "column_names"):
        return list(Y.columns)
    return list((Y if np.ma.isMaskedArray(Y) else as_array(Y)).T)


def target_names(Y: Any) -> list[str] | None:
    Y = unwrapped(Y)
    titles = list(
        Y.column_names
        if hasattr(Y, "schema") and hasattr(Y, "column_names")
        else getattr(Y, "columns", ())
    )
    return titles if titles and all(isinstance(title, str) for title in titles) else None


def read_columns(columns: Any, targets: int, inputs: Inputs) -> tuple[Array, ...]:
    """The numbers of each target's columns."""
    width = inputs.rows.shape[1]
    if columns is None:
        return (frozen(np.arange(width, dtype=np.intp)),) * targets
    if not hasattr(columns, "__len__") or hasattr(columns, "keys") or len(columns) != targets:
        raise ValueError(f"columns must list the columns of each of the {targets} targets.")
    found = []
    for t, own in enumerate(columns):
        if own is None or isinstance(own, slice):
            own = np.arange(width)[own or slice(None)]
        with naming_target(t):
            numbers = read_features(own, width, inputs.names, "columns")
        found.append(frozen(numbers.astype(np.intp)))
    return tuple(found)


def classes_of_targets(classes: Any, targets: int) -> list[Any]:
    """One list of labels, or None, serves every target."""
    if not np.iterable(classes) or not any(
        c is None or (np.iterable(c) and not isinstance(c, (str, bytes))) for c in classes
    ):
        return [classes] * targets
    if len(classes := list(classes)) != targets:
        raise ValueError(f"classes must list the labels of each of the {targets} targets.")
    return list(classes)


def some_columns(inputs: Inputs, columns: Array) -> Inputs:
    names = None if inputs.names is None else frozen(inputs.names[columns])
    return Inputs(core.selected_columns(inputs.rows, columns), names, inputs.single)
