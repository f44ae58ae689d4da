"""Tells frames apart, and reads their column names, without loading their readers."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._runtime.util import Array, frozen
from .arrays import is_missing


def is_frame(X: Any) -> bool:
    return hasattr(X, "column_names") or (hasattr(X, "columns") and hasattr(type(X), "dtypes"))


def column_names(columns: Any) -> Array | None:
    names = tuple(columns.tolist() if hasattr(type(columns), "tolist") else columns)
    text = [issubclass(kind, str) for kind in set(map(type, names))]
    if not any(text):
        return None
    if not all(text):
        raise TypeError(
            "Feature names must be all strings or none: use X.columns = X.columns.astype(str)."
        )
    return _shared_names(names)


@lru_cache(4)
def _shared_names(names: tuple[str, ...]) -> Array:
    """A loop brings the same names again and again."""
    return frozen(np.array(names, dtype=object))


def is_sparse_type(kind: Any) -> bool:
    """Whether this is a pandas type that leaves out zeros."""
    fill = getattr(kind, "fill_value", None)
    return hasattr(kind, "subtype") and not is_missing(fill) and fill == 0
