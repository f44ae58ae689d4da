"""Reads the data frames of pandas, polars and Arrow. Plain columns are read where they lie."""

from itertools import groupby
from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array
from .arrays import to_numbers
from .containers import column_names, is_sparse_type

_FLOAT32 = np.dtype(np.float32)
# Visiting a column or a chunk costs as much as copying this many of its cells.
_WORTH_A_VISIT = 4096
_MOST_SHORT_ROWS = 64
_PLAIN_POLARS = {"Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def read_short_frame(X: Any) -> tuple[Array, Array | None] | None:
    """The numbers and names of a few plain rows of pandas or polars; None for anything else.

    Asking a frame about its columns one by one takes far longer than predicting a row.
    """
    kind = type(X)
    if not kind.__module__.startswith(("pandas", "polars")):
        return None
    n, d = X.shape
    if not 0 < n <= _MOST_SHORT_ROWS or d == 0 or "__index_level_0__" in (titles := X.columns):
        return None
    if hasattr(kind, "iloc"):
        rows = X.to_numpy()
        if rows.dtype.char not in "fd" or not rows.dtype.isnative:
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


def read_frame(frame: Any) -> "tuple[Array | core.Rows, Array | None, bool]":
    """The rows, the names of their columns, and whether they are all float32."""
    is_arrow, is_pandas = hasattr(frame, "column_names"), hasattr(frame, "iloc")
    if not is_arrow and not hasattr(frame, "to_numpy"):
        raise TypeError(
            f"X is a lazy {type(frame).__name__}. Collect it first, pass it to partial_fit in "
            "batches, or for Dask use fisherlda.dask."
        )
    titles = frame.column_names if is_arrow else frame.columns
    names, (n, d) = column_names(titles), frame.shape
    if d == 0:
        return np.empty((n, 0)), None, False
    if is_pandas:
        types = set(frame.dtypes)
        plain = all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in types)
        if plain and (len(types) == 1 or (n < _WORTH_A_VISIT and _FLOAT32 not in types)):
            rows = to_numbers(frame.to_numpy(None if len(types) == 1 else np.float64), "X")
            return rows, names, rows.dtype == _FLOAT32
        series = [column for _, column in frame.items()]
    else:
        series = frame.columns if is_arrow else frame.get_columns()
    described = [(column, f"Column {t!r}") for t, column in zip(titles, series, strict=True)]
    if is_pandas and any(map(is_sparse_type, types)):
        sparse = [is_sparse_type(column.dtype) for column in series]
        if 2 * sum(sparse) > d:
            return _from_sparse_columns(described, sparse, names, n)
    columns = [_from_column(*each) for each in described]
    if n == 0 and any(chunks[0].shape == (0, 0) for chunks in columns):  # no row shows their width
        return np.empty((0, 0)), None, False
    return joined(columns), _feature_names(names, columns), _are_single(columns)


def joined(columns: list[list[Array]]) -> "Array | core.Rows":
    """From the chunks of each column, which are 1-D, or 2-D for one that holds arrays."""
    parts: list[list[Any]] = []
    for ndim, run in groupby(columns, lambda chunks: chunks[0].ndim):
        some = list(run)
        parts += [[core.column_rows(some)]] if ndim == 1 else some
    return parts[0][0] if len(parts) == len(parts[0]) == 1 else core.joined_rows(parts)


def _are_single(columns: list[list[Array]]) -> bool:
    return all(chunks[0].dtype == _FLOAT32 for chunks in columns)


def _feature_names(names: Array | None, columns: list[list[Array]]) -> Array | None:
    """A column of arrays has a feature for each place in them: name[0], name[1], ..."""
    if names is None or all(chunks[0].ndim == 1 for chunks in columns):
        return names
    features = []
    for name, (first, *_) in zip(names, columns, strict=True):
        features += [name] if first.ndim == 1 else [f"{name}[{j}]" for j in range(first.shape[1])]
    return column_names(features)


def _from_column(column: Any, what: str) -> list[Array]:
    """Its chunks, which Arrow and polars may keep apart."""
    own = getattr(column, "dtype", None)
    kind = getattr(own, "numpy_dtype", own)  # pandas's nullable and Arrow types have one
    if isinstance(kind, np.dtype) and kind.kind in "fiub":
        if kind is not own and column.hasnans:
            return [column.to_numpy(np.float64, na_value=np.nan)]
        return [to_numbers(column.to_numpy(kind), what)]
    # Probing a column for what else it might be takes longer than predicting a row.
    if own is not None and hasattr(own, "is_numeric") and own.is_numeric():
        return [to_numbers(chunk.to_numpy(), what) for chunk in _chunks(column)]
    if own is None and type(getattr(column, "type", None)).__name__ == "DataType":  # a plain one
        return [to_numbers(chunk.to_numpy(zero_copy_only=False), what) for chunk in _chunks(column)]
    from .embeddings import embedded_blocks

    if (blocks := embedded_blocks(column, what)) is not None:
        if blocks[0].ndim != 2:
            raise ValueError(f"{what} holds arrays of shape {blocks[0].shape[1:]}. Flatten them.")
        return blocks
    if isinstance(own, np.dtype):
        column = column.to_numpy()
    arrays = [to_numbers(chunk, what) for chunk in _chunks(column)]
    if arrays[0].ndim != 1:
        raise ValueError(f"{what} holds records. Give each field a column of its own.")
    return arrays


def _chunks(column: Any) -> list[Any]:
    """Short ones are left to their library to join, which is faster than visiting each."""
    count = column.n_chunks() if hasattr(column, "n_chunks") else getattr(column, "num_chunks", 1)
    if count < 2 or len(column) < count * _WORTH_A_VISIT:
        return [column]
    return list(column.get_chunks() if hasattr(column, "get_chunks") else column.chunks)


def _from_sparse_columns(
    described: list[tuple[Any, str]], sparse: list[bool], names: Array | None, n: int
) -> tuple[core.Rows, Array | None, bool]:
    """Any other columns, such as numbers beside one-hot ones, store all that is not zero."""
    from .sparse import rows_of_columns, stored_cells

    cells, columns = [], []
    for each, is_sparse in zip(described, sparse, strict=True):
        if is_sparse:
            cells.append(stored_cells(*each))
            columns.append([cells[-1][1]])
            continue
        columns.append(_from_column(*each))
        block = np.concatenate(columns[-1])
        for values in block.T if block.ndim == 2 else [block]:
            cells.append((places := np.flatnonzero(values), values[places]))
    return rows_of_columns(cells, n), _feature_names(names, columns), _are_single(columns)
