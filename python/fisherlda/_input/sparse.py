"""Reads SciPy's sparse matrices, and pandas's sparse columns, as compressed rows."""

from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array
from .arrays import to_numbers


def _compressed(values: Array, columns: Array, starts: Array, width: int) -> core.Rows | None:
    """None unless the columns ascend in each row."""
    return core.sparse_rows(
        np.require(values, np.float64, ["C", "A"]),
        np.require(columns, np.int32, ["C", "A"]),
        np.require(starts, np.intp, ["C", "A"]),
        width,
        values.dtype == np.float32,
    )


def rows_of_matrix(matrix: Any) -> core.Rows:
    """The core checks that the columns are sorted, as SciPy's flag for that may be stale."""
    if matrix.shape[1] >= 2**31:
        raise core.TooLargeError(f"X has {matrix.shape[1]} columns, and the limit is 2**31 - 1.")
    csr = matrix.tocsr()
    rows = _compressed(to_numbers(csr.data, "X"), csr.indices, csr.indptr, csr.shape[1])
    if rows is not None:
        return rows
    ordered = type(csr)((csr.data, csr.indices, csr.indptr), csr.shape, copy=True)
    ordered.sum_duplicates()
    return rows_of_matrix(ordered)


def stored_cells(column: Any, what: str) -> tuple[Array, Array]:
    """The row numbers and values of a sparse pandas column."""
    return column.array.sp_index.to_int_index().indices, to_numbers(column.array.sp_values, what)


def rows_of_columns(columns: list[tuple[Array, Array]], n: int) -> core.Rows:
    """From the row numbers and values of each column's stored cells."""
    places, values = (np.concatenate(part) for part in zip(*columns, strict=True))
    numbers = np.arange(len(columns), dtype=np.int32).repeat([len(own) for own, _ in columns])
    order, starts = np.argsort(places, kind="stable"), np.bincount(places + 1, minlength=n + 1)
    rows = _compressed(values[order], numbers[order], starts.cumsum(), len(columns))
    if rows is None:
        raise ValueError("A sparse column of X lists a row twice.")
    return rows
