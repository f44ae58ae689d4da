"""Reads a column whose every cell is an array, as an embedding is."""

from typing import Any

import numpy as np

from .._runtime.util import Array
from .arrays import is_missing, to_numbers


def embedded_blocks(column: Any, what: str) -> list[Array] | None:
    """Its rows, in one block or in one to a chunk; None if its cells are not arrays.

    Cells of a fixed size are read where they lie. A missing cell is a row of NaN.
    """
    kind = getattr(column, "dtype", None)
    if hasattr(getattr(kind, "pyarrow_dtype", None), "num_fields"):
        column = getattr(column, "array", column).__arrow_array__()
    if hasattr(column, "null_count") and _is_arrow_list(getattr(column, "type", None)):
        if column.null_count and hasattr(column, "combine_chunks"):
            column = column.combine_chunks()
        chunks = [chunk for chunk in getattr(column, "chunks", ()) if len(chunk)] or [column]
        blocks = [_from_arrow(chunk, what) for chunk in chunks]
    elif hasattr(column, "get_chunks") and type(kind).__name__ in ("Array", "List"):
        if type(kind).__name__ == "List":
            column = column.list.to_array(_width(column.list.len().drop_nulls().to_numpy(), what))
        blocks = [to_numbers(chunk, what) for chunk in column.get_chunks()]
    elif isinstance(kind, np.dtype) and kind.kind == "O" and column.ndim == 1:
        return _from_cells(np.asarray(column), what)
    else:
        return None
    _width(np.array([block.shape[1] for block in blocks]), what)
    return blocks


def _is_arrow_list(kind: Any) -> bool:
    return hasattr(getattr(kind, "storage_type", kind), "value_field")


def _width(lengths: Array, what: str) -> int:
    if len(lengths) and lengths.min() != lengths.max():
        raise ValueError(
            f"{what} holds arrays of different lengths, {lengths.min()} and {lengths.max()}."
        )
    return int(lengths[0]) if len(lengths) else 0


def _from_arrow(cells: Any, what: str) -> Array:
    if hasattr(cells, "combine_chunks"):
        cells = cells.combine_chunks()
    if cells.null_count:
        return _among_missing(
            _from_arrow(cells.drop_null(), what), cells.is_valid().to_numpy(zero_copy_only=False)
        )
    if hasattr(cells, "to_numpy_ndarray") and len(cells) and not cells.storage.flatten().null_count:
        return to_numbers(cells.to_numpy_ndarray(), what)
    cells = getattr(cells, "storage", cells)
    width = getattr(cells.type, "list_size", None) or _width(cells.value_lengths().to_numpy(), what)
    values = cells.flatten()
    numbers = _from_arrow(values, what) if _is_arrow_list(values.type) else to_numbers(values, what)
    return numbers.reshape(len(cells), width, *numbers.shape[1:])


def _from_cells(cells: Array, what: str) -> list[Array] | None:
    if not len(cells):
        return [np.empty((0, 0))]
    first = next((cell for cell in cells if not is_missing(cell)), None)
    if isinstance(first, (str, bytes, dict)) or not hasattr(first, "__len__"):
        return None
    present = np.array([hasattr(cell, "__len__") or not is_missing(cell) for cell in cells])
    rows = [to_numbers(cell, what) for cell in cells[present]]
    _width(np.array([row.size for row in rows]), what)
    return [_among_missing(to_numbers(rows, what), present)]


def _among_missing(rows: Array, present: Array) -> Array:
    if present.all():
        return rows
    kind = rows.dtype if rows.dtype.kind == "f" else np.float64
    filled = np.full((len(present), *rows.shape[1:]), np.nan, kind)
    filled[present] = rows
    return filled
