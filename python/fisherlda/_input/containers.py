"""Tells frames apart, and reads their column names, without loading their readers."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._runtime.util import Array, frozen
from .arrays import is_missing

_MOST_SHORT_ROWS = 64
_PLAIN_POLARS = {"Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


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


def read_short_frame(X: Any) -> tuple[Array, Array | None] | None:
    """The numbers and names of a few plain rows of pandas or polars; None for anything else.

    Asking a frame about its columns one by one takes far longer than predicting a row.
    """
    kind = type(X)
    if kind.__name__ != "DataFrame" or not kind.__module__.startswith(("pandas", "polars")):
        return None
    n, d = X.shape
    if not 0 < n <= _MOST_SHORT_ROWS or d == 0 or "__index_level_0__" in (titles := X.columns):
        return None
    if hasattr(kind, "iloc"):
        rows = X.to_numpy()
        if rows.dtype.char not in "fd":
            return None
        # What comes back read-only is a view, so its columns have one type.
        if rows.dtype.char == "f" and rows.flags.writeable and len(set(X.dtypes.tolist())) > 1:
            rows = rows.astype(np.float64)
    else:
        types = {each.__name__ for each in set(map(type, X.dtypes))}
        if not types <= _PLAIN_POLARS:
            return None
        rows = X.to_numpy().astype(np.float32 if types == {"Float32"} else np.float64, copy=False)
    return rows, column_names(titles)


def is_sparse_type(kind: Any) -> bool:
    """Whether this is a pandas type that leaves out zeros."""
    fill = getattr(kind, "fill_value", None)
    return hasattr(kind, "subtype") and not is_missing(fill) and fill == 0
