"""Reads X, in whatever form it comes, into something the core can read in place."""

from typing import Any, NamedTuple

import numpy as np

from .._native import core
from .._util import Array, frozen

_IN_PLACE = frozenset(np.dtype(code) for code in "efd?bhilqBHILQ")
_FLOAT32 = np.dtype(np.float32)
# Visiting a column or a chunk costs as much as copying this many of its cells.
_WORTH_A_VISIT = 4096
_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and memory that CUDA or ROCm has pinned there


class Inputs(NamedTuple):
    rows: "Array | core.Rows"
    names: Array | None
    single: bool  # float32 in, float32 out

    @property
    def dtype(self) -> Any:
        """Of the results."""
        return np.float32 if self.single else np.float64

    def take(self, chosen: Array) -> "Inputs":
        return Inputs(
            core.selected_rows(self.rows, np.ascontiguousarray(chosen)), self.names, self.single
        )


def read_inputs(X: Any, *, allow_empty: bool = False) -> Inputs:
    if type(X) is np.ndarray and X.dtype in _IN_PLACE:
        inputs = Inputs(X, None, X.dtype == _FLOAT32)
    elif hasattr(X, "tocsr"):
        inputs = _from_sparse(X)
    elif hasattr(X, "column_names") or (hasattr(X, "columns") and hasattr(X, "dtypes")):
        inputs = _from_frame(X)
    elif (bits := _bfloat16_bits(X)) is not None and bits.ndim == 2:
        inputs = Inputs(core.bfloat16_rows(bits), None, True)
    else:
        rows = to_numbers(X, "X")
        inputs = Inputs(rows, None, rows.dtype == _FLOAT32)
    shape = inputs.rows.shape
    if len(shape) != 2:
        raise _not_two_dimensional(shape)
    if shape[1] == 0 or (shape[0] == 0 and not allow_empty):
        what = "sample(s)" if shape[0] == 0 else "feature(s)"
        raise ValueError(f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required.")
    return inputs


def has_own_columns(X: Any, width: int) -> bool:
    """Whether X is a plain matrix or pandas frame whose columns are the features, one for one."""
    is_plain = type(X) is np.ndarray or hasattr(X, "tocsr") or hasattr(X, "iloc")
    return is_plain and X.shape[1:] == (width,)


def _not_two_dimensional(shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"X must be 2-D, rows by features; got a {len(shape)}-D array of shape {shape}. Reshape "
        "your data with reshape(-1, 1) for one feature, or reshape(1, -1) for one row."
    )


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
    return core.from_dlpack(tensor.__dlpack__())


def _bfloat16_bits(values: Any) -> Array | None:
    if "bfloat16" not in str(getattr(values, "dtype", "")):
        return None
    return _from_tensor(values)[0] if _is_tensor(values) else np.asarray(values).view(np.uint16)


def as_array(values: Any) -> Array:
    """`np.asarray`, except that nulls stay missing and that text is not padded to one width."""
    if hasattr(values, "null_count") and hasattr(values, "to_numpy"):  # Arrow's, or polars's
        if hasattr(getattr(values, "type", None), "index_type"):
            values = values.cast(values.type.value_type)
        is_arrow = hasattr(values, "type")
        return np.asarray(values.to_numpy(zero_copy_only=False) if is_arrow else values.to_numpy())
    if type(values) is np.ndarray and values.dtype.kind != "V":
        return values
    if (bits := _bfloat16_bits(values)) is not None:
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
        type(value).__name__ in ("NoneType", "NAType", "NaTType")
        or (value != value) is np.True_
        or (value != value) is True
    )


def take_rows(values: Any, rows: Array) -> Any:
    """Some rows of any container, in the same kind of container."""
    if hasattr(values, "iloc") or hasattr(values, "column_names"):
        return values.take(rows)
    if isinstance(values, (list, tuple)):
        return [values[i] for i in rows]
    return (values.tocsr() if hasattr(values, "tocsr") else values)[rows]


def to_numbers(values: Any, what: str) -> Array:
    """An array of a type that the core reads. Missing values become NaN."""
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


def _from_frame(frame: Any) -> Inputs:
    """pandas's, polars's or Arrow's. Each column that is plain numbers is read where it lies."""
    is_arrow, is_pandas = hasattr(frame, "column_names"), hasattr(frame, "iloc")
    if not is_arrow and not hasattr(frame, "to_numpy"):
        raise TypeError(
            f"X is a lazy {type(frame).__name__}. Collect it first, pass it to partial_fit in "
            "batches, or for Dask use fisherlda.dask."
        )
    titles = frame.column_names if is_arrow else frame.columns
    names, (n, d) = column_names(titles), frame.shape
    if is_pandas:
        types = set(frame.dtypes)
        plain = all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in types)
        if d == 0 or (
            plain and (len(types) == 1 or (n < _WORTH_A_VISIT and _FLOAT32 not in types))
        ):
            rows = to_numbers(frame.to_numpy(None if len(types) == 1 else np.float64), "X")
            return Inputs(rows, names, rows.dtype == _FLOAT32)
    elif d == 0:
        return Inputs(np.empty((n, 0)), None, False)
    if is_pandas:
        series = [column for _, column in frame.items()]
    else:
        series = frame.columns if is_arrow else frame.get_columns()
    columns = [
        _from_column(column, f"Column {title!r}")
        for title, column in zip(titles, series, strict=True)
    ]
    return Inputs(core.column_rows(columns), names, all(c[0].dtype == _FLOAT32 for c in columns))


def _from_column(column: Any, what: str) -> list[Array]:
    """Its chunks, which Arrow and polars may keep apart."""
    kind = getattr(getattr(column, "dtype", None), "numpy_dtype", None)
    if kind is not None and kind.kind in "fiub":  # pandas's nullable and Arrow types
        column = (
            column.to_numpy(np.float64, na_value=np.nan)
            if column.hasnans
            else column.to_numpy(kind)
        )
    elif isinstance(getattr(column, "dtype", None), np.dtype):
        column = column.to_numpy()
    arrays = [to_numbers(chunk, what) for chunk in _chunks(column)]
    if arrays[0].ndim != 1:
        raise ValueError(f"{what} holds arrays. Stack them into a matrix first.")
    return arrays


def _chunks(column: Any) -> list[Any]:
    """Short ones are left to their library to join, which is faster than visiting each."""
    count = column.n_chunks() if hasattr(column, "n_chunks") else getattr(column, "num_chunks", 1)
    if count < 2 or len(column) < count * _WORTH_A_VISIT:
        return [column]
    return list(column.get_chunks() if hasattr(column, "get_chunks") else column.chunks)


def _from_sparse(matrix: Any) -> Inputs:
    if len(matrix.shape) != 2:
        raise _not_two_dimensional(matrix.shape)
    if matrix.shape[1] >= 2**31:
        raise core.TooLargeError(f"X has {matrix.shape[1]} columns, and the limit is 2**31 - 1.")
    csr = matrix.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    rows = core.sparse_rows(
        np.require(to_numbers(csr.data, "X"), np.float64, ["C", "A"]),
        np.require(csr.indices, np.int32, ["C", "A"]),
        np.require(csr.indptr, np.intp, ["C", "A"]),
        csr.shape[1],
        csr.dtype == _FLOAT32,
    )
    return Inputs(rows, None, csr.dtype == _FLOAT32)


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
                listed = [*odd[:5], "..."] if len(odd) > 5 else odd
                message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed)
        if set(names) == set(known):
            message += "Feature names must be in the same order as they were in fit.\n"
        raise ValueError(message)
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {owner} is expecting {expected} features as input."
        )


def read_weights(sample_weight: Any, n: int) -> Array:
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
