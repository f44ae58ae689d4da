"""Reads X, in whatever form it comes, into something the core can read in place."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._native import core
from ._util import Array, frozen

_IN_PLACE = frozenset(np.dtype(code) for code in "fd?bhilqBHILQ")
_FLOAT32 = np.dtype(np.float32)


class Table(NamedTuple):
    rows: "Array | core.Rows"
    names: Array | None
    single: bool  # float32 in, float32 out

    def take(self, chosen: Array) -> "Table":
        return Table(core.selected_rows(self.rows, chosen), self.names, self.single)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """Finite float64 copies of the rows, a few megabytes at a time."""
        n, d = self.rows.shape
        step = max(1, (1 << 18) // d)
        for start in range(0, n, step):
            chosen = np.arange(start, min(start + step, n))
            yield slice(start, start + step), core.dense_copy(self.take(chosen).rows)


def read_table(X: Any, *, allow_empty: bool = False) -> Table:
    if type(X) is np.ndarray and X.dtype in _IN_PLACE:
        table = Table(X, None, X.dtype == _FLOAT32)
    elif hasattr(X, "tocsr"):
        table = _from_sparse(X)
    else:
        is_frame = hasattr(X, "columns") and hasattr(X, "dtypes")
        rows = _from_frame(X) if is_frame else to_numbers(X, "X")
        names = column_names(X.columns if is_frame else getattr(X, "column_names", ()))
        table = Table(rows, names, rows.dtype == _FLOAT32)

    shape = table.rows.shape
    if len(shape) != 2:
        raise _not_a_table(shape)
    if shape[1] == 0 or (shape[0] == 0 and not allow_empty):
        what = "sample(s)" if shape[0] == 0 else "feature(s)"
        raise ValueError(f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required.")
    return table


def _not_a_table(shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"X must be 2-D, rows by features; got a {len(shape)}-D array of shape {shape}. Reshape "
        "your data with reshape(-1, 1) for one feature, or reshape(1, -1) for one row."
    )


def to_numbers(values: Any, what: str) -> Array:
    """An array of a type that the core reads. Missing values become NaN."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} is not a rectangular array of numbers: {error}") from error
    kind = array.dtype.kind
    if kind in "OUST":
        array = _from_objects(np.asarray(values, dtype=object), what)
    elif kind == "c":
        raise ValueError(f"Complex data not supported: {what} has type {array.dtype}.")
    elif kind not in "fiub":
        raise ValueError(f"{what} must hold numbers; got type {array.dtype}.")
    elif array.dtype not in _IN_PLACE:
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
    if any(kind.__name__ == "NAType" for kind in types):
        missing = [type(cell).__name__ == "NAType" for cell in cells.flat]
        cells = np.where(np.reshape(missing, cells.shape), np.nan, cells)
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{what} must hold numbers: {error}") from error


def _from_frame(frame: Any) -> Array:
    if not hasattr(frame, "to_numpy"):
        raise TypeError(
            f"X is a lazy {type(frame).__name__}. Collect it first, pass it to partial_fit in "
            "batches, or for Dask use fisherlda.dask."
        )
    types = set(frame.dtypes)
    is_pandas = hasattr(frame, "iloc")
    if not types:
        return np.empty(frame.shape)
    if is_pandas and all(kind.kind in "fiub" for kind in types):
        if len(types) == 1 and isinstance(types.pop(), np.dtype):
            return to_numbers(frame.to_numpy(), "X")
        return to_numbers(frame.to_numpy(dtype=np.float64, na_value=np.nan), "X")
    if not is_pandas and all(str(kind).startswith(("Float", "Int", "UInt")) for kind in types):
        return to_numbers(frame.to_numpy(), "X")
    rows = np.empty(frame.shape, order="F")
    for j, name in enumerate(frame.columns):
        rows[:, j] = to_numbers(frame.iloc[:, j] if is_pandas else frame[name], f"Column {name!r}")
    return rows


def _from_sparse(matrix: Any) -> Table:
    if len(matrix.shape) != 2:
        raise _not_a_table(matrix.shape)
    csr = matrix.tocsr()
    if not csr.has_sorted_indices:
        csr = csr.sorted_indices()
    rows = core.sparse_rows(
        np.require(to_numbers(csr.data, "X"), np.float64, ["C", "A"]),
        np.require(csr.indices, np.intp, ["C", "A"]),
        np.require(csr.indptr, np.intp, ["C", "A"]),
        csr.shape[1],
    )
    return Table(rows, None, csr.dtype == _FLOAT32)


def column_names(columns: Any) -> Array | None:
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    text = [isinstance(name, str) for name in names]
    if not any(text):
        return None
    if not all(text):
        raise TypeError(
            "Feature names must be all strings or none: use X.columns = X.columns.astype(str)."
        )
    return frozen(np.array(names, dtype=object))


def check_columns(
    names: Array | None, width: int, known: Array | None, expected: int, owner: str
) -> None:
    """Refuses columns other than the known ones. scikit-learn's checks fix the wording."""
    if names is not None and known is not None and not np.array_equal(names, known):
        message = "The feature names should match those that were passed during fit.\n"
        for title, odd in (
            ("unseen at fit time", sorted(set(names) - set(known))),
            ("seen at fit time, yet now missing", sorted(set(known) - set(names))),
        ):
            if odd:
                listed = odd[:5] + ["..."] * (len(odd) > 5)
                message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed)
        if set(names) == set(known):
            message += "Feature names must be in the same order as they were in fit.\n"
        raise ValueError(message)
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {owner} is expecting {expected} features as input."
        )


def read_weights(sample_weight: Any, n: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = to_numbers(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n} rows.")
    weights = np.require(weights, np.float64, ["C", "A"])
    if n and not (weights.min() >= 0 and weights.max() < 1e290):
        row = np.argmin((weights >= 0) & (weights < 1e290))
        raise ValueError(
            f"sample_weight must be finite and not negative; got {weights[row]} at row {row}."
        )
    return weights
