"""Turns labels of any type into sorted classes and class numbers."""

import warnings
from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, frozen
from .arrays import as_array, is_missing, unwrapped

# Listed text becomes an array of fixed width only up to this length, as every prediction has it.
_LONGEST_FIXED = 64


def encode_labels(y: Any, n: int | None = None) -> tuple[Array, Array]:
    """The sorted classes, and the index of each label among them."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "T":
        labels = np.ascontiguousarray(y)
    elif (encoded := _encode_arrow_text(y := unwrapped(y), n)) is not None:
        return encoded
    elif hasattr(y, "factorize") and y.ndim == 1 and not isinstance(y.dtype, np.dtype):
        return _encode_pandas(y, n)
    else:
        labels = _as_labels(y)
    _check_length(len(labels), n)
    if labels.dtype.kind == "b":  # any byte but 0 is true
        labels = labels.view(np.uint8) != 0
    if labels.dtype.kind in "fcO":
        _check_values(labels[:256], np.arange(256))  # a continuous target shows at once
    try:
        codes, rows, ascending = core.encode_labels(labels)
    except TypeError as error:
        raise ValueError(f"Unknown label type: labels must be hashable ({error}).") from error
    if ascending:
        return frozen(labels[rows]), codes
    _check_values(labels[rows], rows)
    values = labels[rows]
    if values.dtype == object and (isinstance(y, (list, tuple)) or hasattr(y, "null_count")):
        values = _as_fixed_text(values)
    return _sort(values, codes)


def _as_fixed_text(values: Array) -> Array:
    for text in (str, bytes):
        if all(isinstance(v, text) and len(v) <= _LONGEST_FIXED for v in values):
            fixed = values.astype(text)
            return fixed if fixed.tolist() == values.tolist() else values
    return values


def _as_labels(y: Any) -> Array:
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    labels = as_array(y)
    if labels.dtype.kind == "T":
        labels = labels.astype(object)
    if hasattr(y, "filled") and np.ma.is_masked(y):
        raise _missing(np.argmax(y.mask))
    if labels.ndim == 2 and labels.shape[1] == 1:
        from .._estimator.sklearn import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
    elif labels.ndim != 1:
        raise ValueError(f"y should be a 1d array, one label to a row; got shape {labels.shape}.")
    return labels.ravel()


def _encode_arrow_text(y: Any, n: int | None) -> tuple[Array, Array] | None:
    """Text, plain or categorical, that polars, pyarrow or pandas holds in Arrow's layout."""
    is_pandas = getattr(getattr(y, "dtype", None), "storage", None) == "pyarrow"
    if (
        not hasattr(y, "__arrow_c_stream__")
        or not (is_pandas or hasattr(y, "null_count"))
        or not hasattr(y, "__len__")
    ):
        return None
    _check_length(len(y), n)
    if (found := core.arrow_labels(y.__arrow_c_stream__(), len(y))) is None:
        return None
    codes, texts, has_unused = found
    values = np.array(texts, dtype=object)
    if has_unused:
        used, codes = encode_labels(codes)
        values = values[used]
    return _sort(values if is_pandas else _as_fixed_text(values), codes)


def _encode_pandas(y: Any, n: int | None) -> tuple[Array, Array]:
    """Categorical, string and nullable columns encode themselves faster than they convert."""
    _check_length(len(y), n)
    if hasattr(categorical := getattr(y, "array", y), "categories"):
        used, codes = encode_labels(np.asarray(categorical.codes))
        if len(used) and used[0] < 0:
            raise _missing(codes.argmin())
        found = categorical.categories[used]
    else:
        codes, found = y.factorize()
    if len(codes) and codes.min() < 0:
        raise _missing(codes.argmin())
    values = np.asarray(found)
    if values.dtype == object and getattr(found.dtype, "kind", "O") in "biuf":  # pandas before 2.2
        values = values.astype(found.dtype.numpy_dtype)
    _check_values(values, None)
    return _sort(values, codes.astype(np.int32, copy=False))


def _check_length(length: int, n: int | None) -> None:
    if n is not None and length != n:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n} rows and {length} labels."
        )


def _missing(row: object) -> ValueError:
    return ValueError(f"y contains NaN or a missing label at row {row}.")


def _check_values(values: Array, rows: Array | None) -> None:
    """Refuses missing labels and fractions. `rows` says where in y each value stands."""
    kind = values.dtype.kind
    numbers = values
    if kind == "O":
        missing = np.array([is_missing(v) for v in values], bool)
        numbers = np.array([v if isinstance(v, (float, np.floating)) else 0.0 for v in values])
    elif kind in "fmM":
        missing = np.isnan(values)
    elif kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    else:
        return
    if missing.any():
        raise _missing("unknown" if rows is None else rows[missing.argmax()])
    if kind in "fO" and (odd := np.isinf(numbers) | (numbers != np.floor(numbers))).any():
        value = numbers[odd.argmax()]
        raise ValueError(
            f"Unknown label type: y is continuous (it contains "
            f"{'infinity' if np.isinf(value) else value}), and a classifier needs classes. "
            "Bin the target, or pass such labels as strings."
        )


def distinct(values: Array) -> tuple[Array, Array]:
    try:
        return np.unique(values, return_inverse=True)
    except TypeError as error:
        kinds = ", ".join(sorted({type(value).__name__ for value in values}))
        raise ValueError(f"The labels cannot be put in order; their types are {kinds}.") from error


def _sort(values: Array, codes: Array) -> tuple[Array, Array]:
    classes, ranks = distinct(values)
    core.renumber(codes, ranks.astype(np.int32))
    return frozen(classes.astype(classes.dtype.newbyteorder("="))), codes
