"""Turns a container of any kind into a NumPy array, in place where its layout allows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._runtime.util import Array, LazyModule

if TYPE_CHECKING:
    from . import stored_index, tensors
else:
    stored_index, tensors = LazyModule("._input.stored_index"), LazyModule("._input.tensors")

IN_PLACE = frozenset(np.dtype(code) for code in "efd?bhilqBHILQ")


def unwrapped(values: Any) -> Any:
    """The container itself: out of Narwhals's wrapper, and without a stored pandas index."""
    if hasattr(values, "to_native") and type(values).__module__.startswith("narwhals"):
        values = values.to_native()
    if hasattr(values, "column_names") and hasattr(values, "schema"):
        return stored_index.drop_from_table(values)
    is_frame = hasattr(values, "get_columns") or hasattr(values, "iloc")
    if is_frame and "__index_level_0__" in getattr(values, "columns", ()):
        return stored_index.drop_from_frame(values)
    return values


def _is_tensor(values: Any) -> bool:
    return (
        hasattr(values, "__dlpack_device__")
        and not isinstance(values, np.ndarray)
        and not hasattr(values, "null_count")
    )


def bfloat16_bits(values: Any) -> Array | None:
    if "bfloat16" not in str(getattr(values, "dtype", "")):
        return None
    return tensors.view_of(values)[0] if _is_tensor(values) else np.asarray(values).view(np.uint16)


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
        return tensors.view_of(values)[0]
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
        at = f" at {where}" if where else ""
        raise ValueError(
            f"{what} holds text: could not convert string to float, {cells[place]!r}{at}. "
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
