"""Reads a choice of columns."""

from typing import Any

import numpy as np

from .._runtime.util import Array
from .arrays import as_array


def read_features(features: Any, width: int, names: Array | None, what: str = "features") -> Array:
    """The numbers of the columns that a mask, a list of numbers or a list of names chooses."""
    given = as_array(features)
    if given.ndim != 1 or not len(given):
        raise ValueError(f"{what} must list one column or more, in a sequence; got {features!r}.")
    if given.dtype.kind in "OUT" and all(isinstance(name, str) for name in given.tolist()):
        places = {name: j for j, name in enumerate(() if names is None else names)}
        if unknown := [name for name in given.tolist() if name not in places]:
            raise ValueError(f"The model has no feature named {unknown[0]!r}.")
        columns = np.array([places[name] for name in given.tolist()])
    elif given.dtype == bool:
        if len(given) != width or not given.any():
            raise ValueError(f"A mask of {what} must have {width} values, and a true one.")
        columns = np.flatnonzero(given)
    elif given.dtype.kind in "iu" and -width <= int(given.min()) <= int(given.max()) < width:
        columns = given.astype(np.intp) % width
    else:
        raise ValueError(f"{what} must be a mask, names, or numbers below {width}; got {given}.")
    if len(np.unique(columns)) < len(columns):
        raise ValueError(f"{what} lists a column twice.")
    return columns
