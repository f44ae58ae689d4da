"""Turns a container of any kind into a NumPy array, in place where its layout allows."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array

IN_PLACE = frozenset(np.dtype(code) for code in "efd?bhilqBHILQ")
_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and memory that CUDA or ROCm has pinned there

# What pandas calls an unnamed index when it stores one in Arrow or Parquet.
_STORED_INDEX = re.compile(r"__index_level_\d+__")


def unwrapped(values: Any) -> Any:
    """The container itself: out of Narwhals's wrapper, and without a stored pandas index."""
    if hasattr(values, "to_native") and type(values).__module__.startswith("narwhals"):
        values = values.to_native()
    if hasattr(values, "column_names") and hasattr(values, "schema"):
        titles = values.column_names
        index = {*_named_index(values, titles), *filter(_STORED_INDEX.fullmatch, titles)}
        kept = [j for j, title in enumerate(titles) if title not in index]
        return values.select(kept) if 0 < len(kept) < len(titles) else values
    # Frames of polars and pandas keep the column's name, but not pandas's metadata.
    is_polars = hasattr(values, "get_columns")
    if (is_polars or hasattr(values, "iloc")) and "__index_level_0__" in getattr(
        values, "columns", ()
    ):
        kept = [
            j for j, title in enumerate(values.columns) if not _STORED_INDEX.fullmatch(str(title))
        ]
        return (values if is_polars else values.iloc)[:, kept]
    return values


def _named_index(table: Any, titles: list[str]) -> list[str]:
    """pandas stores an index after the data. One that has been moved before them is wanted."""
    index, data = _pandas_layout((table.schema.metadata or {}).get(b"pandas", b"{}"))
    return [t for t in index if t in titles and data.isdisjoint(titles[titles.index(t) :])]


@lru_cache(maxsize=4)
def _pandas_layout(metadata: bytes) -> tuple[list[str], set[str]]:
    """The titles of the index's columns and of the data's. Every batch of a file repeats them."""
    layout = json.loads(metadata)
    index = [title for title in layout.get("index_columns", ()) if isinstance(title, str)]
    return index, {column.get("field_name") for column in layout.get("columns", ())} - set(index)


def _is_tensor(values: Any) -> bool:
    return (
        hasattr(values, "__dlpack_device__")
        and not isinstance(values, np.ndarray)
        and not hasattr(values, "null_count")
    )


def _from_tensor(tensor: Any) -> tuple[Array, bool]:
    """A view of its memory, and whether that holds the bits of bfloat16."""
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise TypeError(
            f"This {type(tensor).__name__} is on a GPU or another device. Move it to the CPU "
            "first, with .cpu(), .get() or the like."
        )
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
    if hasattr(tensor, "resolve_neg"):  # torch may keep a minus sign aside, which DLPack would lose
        tensor = tensor.resolve_neg()
    try:  # only the versioned capsule can hold read-only memory
        capsule = tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # the protocol's way of saying that a producer has no versions
        capsule = tensor.__dlpack__()
    array, is_bfloat16 = core.from_dlpack(capsule)
    array.flags.writeable = False
    return array, is_bfloat16


def bfloat16_bits(values: Any) -> Array | None:
    if "bfloat16" not in str(getattr(values, "dtype", "")):
        return None
    return _from_tensor(values)[0] if _is_tensor(values) else np.asarray(values).view(np.uint16)


def as_array(values: Any) -> Array:
    """`np.asarray`, except that nulls stay missing and that text is not padded to one width."""
    if type(values) is np.ndarray and values.dtype.kind != "V":
        return values
    values = unwrapped(values)
    if hasattr(values, "null_count") and hasattr(values, "to_numpy"):  # Arrow's, or polars's
        if hasattr(getattr(values, "type", None), "index_type"):
            kind = values.type.value_type
            if "view" in str(kind):  # Arrow cannot decode a dictionary of views
                return np.array(values.to_pylist(), dtype=object)
            values = values.cast(kind)
        is_arrow = hasattr(values, "type")
        return np.asarray(values.to_numpy(zero_copy_only=False) if is_arrow else values.to_numpy())
    if (bits := bfloat16_bits(values)) is not None:
        return (bits.astype(np.uint32) << 16).view(np.float32)
    if _is_tensor(values):
        return _from_tensor(values)[0]
    if isinstance(values, (list, tuple)) and not all(isinstance(v, np.ndarray) for v in values):
        cells = np.array(values, dtype=object)
        if any(issubclass(kind, (str, bytes)) for kind in set(map(type, cells.flat))):
            return cells
    return np.asarray(values)


def is_missing(value: Any) -> bool:
    return (
        type(value).__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")
        or (value != value) is np.True_
        or (value != value) is True
    )


def take_rows(values: Any, rows: Array) -> Any:
    """Some rows of any container, in the same kind of container where that can give them."""
    values = unwrapped(values)
    if "_view" in str(getattr(values, "type", "")):  # Arrow cannot take from views
        values = values.to_pylist()
    if hasattr(values, "iloc") or hasattr(values, "to_pylist"):
        return values.take(rows)
    if isinstance(values, (list, tuple)):
        return [values[i] for i in rows]
    if not hasattr(values, "tocsr") and not hasattr(values, "__getitem__"):
        values = as_array(values)
    return (values.tocsr() if hasattr(values, "tocsr") else values)[rows]


def _hides_values(values: Any) -> bool:
    """Whether this is a sequence with a masked array in it, at any depth."""
    if not isinstance(values, Sequence) or isinstance(values, (str, bytes, memoryview)):
        return False
    kinds = set(map(type, values))
    if any(hasattr(kind, "filled") for kind in kinds):
        return True
    return any(issubclass(kind, (list, tuple)) for kind in kinds) and any(
        _hides_values(inner) for inner in values if _holds_arrays(inner)
    )


def _holds_arrays(inner: Any) -> bool:
    return isinstance(inner, (list, tuple)) and len(inner) > 0 and hasattr(inner[0], "__len__")


def to_numbers(values: Any, what: str) -> Array:
    """An array of a type that the core reads. Missing and masked values become NaN."""
    if type(values) is np.ndarray and values.dtype in IN_PLACE:
        return values
    if _hides_values(values):
        values = [to_numbers(inner, what) for inner in values]
    try:
        array = as_array(values)
    except ValueError as error:
        raise ValueError(f"{what} is not a rectangular array of numbers: {error}") from error
    kind = array.dtype.kind
    if kind in "OUST":
        array = _from_objects(array.astype(object, copy=False), what)
    elif kind == "c":
        raise ValueError(f"Complex data not supported: {what} has type {array.dtype}.")
    elif kind not in "fiub":
        raise ValueError(f"{what} must hold numbers; got type {array.dtype}.")
    elif array.dtype not in IN_PLACE:
        array = array.astype(np.float32 if kind == "f" and array.itemsize == 4 else np.float64)
    if hasattr(values, "filled") and np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    return array


def _from_objects(cells: Array, what: str) -> Array:
    types = set(map(type, cells.flat))
    if any(issubclass(kind, (str, bytes)) for kind in types):
        place = next(i for i, cell in np.ndenumerate(cells) if isinstance(cell, (str, bytes)))
        where = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), place, strict=False))
        raise ValueError(
            f"{what} holds text: could not convert string to float, {cells[place]!r} at {where}. "
            "Encode text as numbers first, for example with OneHotEncoder."
        )
    if not all(issubclass(kind, (int, float, np.floating)) for kind in types):
        missing = np.reshape([is_missing(cell) for cell in cells.flat], cells.shape)
        if any(isinstance(cell, (np.datetime64, np.timedelta64)) for cell in cells[~missing]):
            raise ValueError(f"{what} must hold numbers, and it has dates or durations.")
        cells = np.where(missing, np.nan, cells)
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{what} must hold numbers: {error}") from error
