"""Reads X, in whatever form it comes, into something the core can read in place."""

import warnings
from collections.abc import Sized
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, LazyModule
from .arrays import IN_PLACE, bfloat16_bits, to_numbers, unwrapped
from .containers import column_names, is_frame

if TYPE_CHECKING:
    from . import frames
else:
    frames = LazyModule("._input.frames")

_FLOAT32 = np.dtype(np.float32)


class Inputs(NamedTuple):
    rows: "Array | core.Rows"
    names: Array | None
    single: bool  # whether the rows are float32 (single precision), and so the results

    @property
    def dtype(self) -> Any:
        """The type of the results for these rows."""
        return np.float32 if self.single else np.float64

    @property
    def is_blank(self) -> bool:
        """Whether there are no rows, and no columns to check either."""
        return self.rows.shape == (0, 0)

    def take(self, chosen: Array) -> "Inputs":
        return Inputs(
            core.selected_rows(self.rows, np.ascontiguousarray(chosen, np.intp)),
            self.names,
            self.single,
        )


def read_inputs(X: Any, *, allow_empty: bool = False) -> Inputs:
    is_plain = type(X) is np.ndarray and X.dtype in IN_PLACE
    inputs = Inputs(X, None, X.dtype == _FLOAT32) if is_plain else _from_container(unwrapped(X))
    shape = inputs.rows.shape
    if len(shape) != 2:
        raise not_two_dimensional(shape)
    if shape[0] == 0 and allow_empty:  # its width is 0 if no row can show it
        return inputs
    if 0 in shape:
        what = "sample(s)" if shape[0] == 0 else "feature(s)"
        raise ValueError(f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required.")
    return inputs


def read_new_rows(X: Any) -> Inputs:
    """`read_inputs` for a prediction, with a quicker way to read a frame of a few rows."""
    if type(X).__name__ == "DataFrame" and (short := frames.read_short_frame(X)) is not None:
        return Inputs(*short, short[0].dtype == _FLOAT32)
    return read_inputs(X)


def _from_container(X: Any) -> Inputs:
    """Each kind's reader is loaded when it is first met."""
    if hasattr(X, "tocsr"):
        from .sparse import rows_of_matrix

        if len(X.shape) != 2:
            raise not_two_dimensional(X.shape)
        return Inputs(rows_of_matrix(X), None, X.dtype == _FLOAT32)
    if is_frame(X):
        return Inputs(*frames.read_frame(X))
    if not isinstance(X, list) and (embedded := _from_embeddings(X)) is not None:
        return embedded
    if (bits := bfloat16_bits(X)) is not None and bits.ndim == 2:
        return Inputs(core.bfloat16_rows(bits), None, True)
    rows, titles = to_numbers(X, "X"), getattr(X, "columns", None)
    has_names = isinstance(titles, Sized) and rows.shape[1:] == (len(titles),)
    return Inputs(rows, column_names(titles) if has_names else None, rows.dtype == _FLOAT32)


def _from_embeddings(X: Any) -> Inputs | None:
    from .embeddings import embedded_blocks

    if (blocks := embedded_blocks(X, "X")) is None:
        return None
    if blocks[0].ndim != 2:
        raise not_two_dimensional((len(X), *blocks[0].shape[1:]))
    return Inputs(frames.joined([blocks]), None, blocks[0].dtype == _FLOAT32)


def not_two_dimensional(shape: tuple[int, ...]) -> ValueError:
    remedy = "Reshape your data with reshape(-1, 1) for one feature, or reshape(1, -1) for one row."
    if len(shape) > 2:
        remedy = (
            "Flatten each epoch or image into a row with X.reshape(len(X), -1), or use "
            "fisherlda.decoding for a model at each time."
        )
    return ValueError(
        f"X must be 2-D, rows by features; got a {len(shape)}-D array of shape {shape}. {remedy}"
    )


def _not_one_row(shape: tuple[int, ...]) -> ValueError:
    return ValueError(f"x must be one row, 1-D; got shape {shape}. Use predict for many.")


def read_row(x: Any) -> tuple[Array, Array | None]:
    """One row, and the names of its features."""
    is_series = type(x).__name__ == "Series" and hasattr(type(x), "iloc")
    if is_series and (row := x.to_numpy()).dtype in IN_PLACE:
        return row, column_names(x.index)
    x = unwrapped(x)
    if hasattr(x, "toarray"):
        if x.shape[:-1] not in ((), (1,)):
            raise _not_one_row(x.shape)
        x = x.toarray().ravel()
    elif hasattr(x, "as_py"):  # a cell of an Arrow column
        x = getattr(getattr(x, "value", x), "values", x)
    elif hasattr(x, "iloc") and x.ndim == 1 and x.dtype == object and any(map(np.ndim, x)):
        rows, names, _ = read_inputs(x.to_frame().T)  # from a frame with a column of embeddings
        return core.dense_copy(rows)[0], names
    row = to_numbers(x, "x")
    if row.ndim != 1:
        raise _not_one_row(row.shape)
    return row, column_names(x.index) if hasattr(x, "iloc") else None


def check_columns(
    names: Array | None, width: int, known: Array | None, expected: int, owner: str
) -> None:
    """Refuses columns other than the known ones. scikit-learn's checks fix the wording."""
    if not (names is known or names is None or known is None or names.tolist() == known.tolist()):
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


def check_inputs(inputs: Inputs, known: Array | None, expected: int, owner: str) -> Inputs:
    """`check_columns` for an estimator, which also warns if only one side has names."""
    check_columns(inputs.names, inputs.rows.shape[1], known, expected, owner)
    if (inputs.names is None) != (known is None):
        has, how = ("has", "without") if known is None else ("does not have valid", "with")
        message = f"X {has} feature names, but {owner} was fitted {how} feature names"
        warnings.warn(message, stacklevel=5)
    return inputs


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
            f"sample_weight must be from 0 to below 1e290; got {weights[row]} at row {row}."
        )
    return weights
