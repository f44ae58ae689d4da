"""Recordings, and the neighbourhoods and groups that go with them."""

import inspect
from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array
from .arrays import as_array, is_missing, to_numbers, unwrapped
from .containers import is_frame
from .embeddings import embedded_blocks
from .rows import read_inputs

# Where each centre's features start in the second array, with one more for the end.
Neighbours = tuple[Array, Array]


def read_trials(X: Any, allow_triggers: bool = False) -> Array:
    """From an array, a frame, a column of arrays or MNE's epochs."""
    if hasattr(X := unwrapped(X), "get_data"):
        if not allow_triggers and "stim" in getattr(X, "get_channel_types", list)():
            raise ValueError(
                "The epochs have a stim channel, whose triggers would give the labels away. Pass "
                "epochs.copy().pick('data'), or the array of the channels to decode."
            )
        X = (
            X.get_data(copy=False)
            if "copy" in inspect.signature(X.get_data).parameters
            else X.get_data()
        )
    elif hasattr(X, "tocsr"):
        raise TypeError("The trials must be dense; pass X.toarray().")
    elif is_frame(X):
        rows, _, single = read_inputs(X)
        X = (
            rows
            if isinstance(rows, np.ndarray)
            else core.dense_copy(rows).astype("f" if single else "d", copy=False)
        )
    elif (blocks := embedded_blocks(X, "X")) is not None:
        X = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    trials = to_numbers(X, "X")
    if trials.ndim < 2 or not trials.size:
        raise ValueError(
            f"X must be (trials, features, *tasks) and not empty; got shape {trials.shape}."
        )
    return trials if trials.dtype in (np.float32, np.float64) else trials.astype(np.float64)


def not_finite(trials: Array, used: Array | None = None) -> ValueError:
    """Names the first bad value among the channels that are `used`."""
    for i, trial in enumerate(trials):
        bad = np.argwhere(~np.isfinite(trial if used is None else trial[used]))
        if len(bad):
            channel, *task = bad[0].tolist()
            channel = channel if used is None else int(used[channel])
            value = "NaN" if np.isnan(trial[(channel, *task)]) else "infinity"
            time = f", time {task[0] if len(task) == 1 else tuple(task)}" if task else ""
            return ValueError(f"X contains {value} at trial {i}, channel {channel}{time}.")
    return ValueError("X holds values too large to square.")


def read_neighbours(neighbours: Any, features: int) -> Neighbours:
    is_sparse = hasattr(neighbours, "tocsr")
    if is_sparse or getattr(neighbours, "dtype", None) == np.dtype(bool):
        if neighbours.shape[1:] != (features,):
            raise ValueError(
                f"neighbours must be (centres, {features}); got shape {neighbours.shape}."
            )
        # A sparse matrix may hold its cells out of order, or twice.
        cells = np.sort(np.ravel_multi_index(neighbours.nonzero(), neighbours.shape))
        centres, columns = np.divmod(cells[np.diff(cells, prepend=-1) > 0], features)
        starts = np.searchsorted(centres, np.arange(neighbours.shape[0] + 1))
    else:
        lists = [np.asarray(own) for own in neighbours]
        if not lists or any(
            own.ndim != 1 or (own.size and own.dtype.kind not in "iu") for own in lists
        ):
            raise ValueError(
                "neighbours must be a sparse matrix, or a list of column numbers for each centre."
            )
        if any(len(set(own.tolist())) < len(own) for own in lists):
            raise ValueError(
                "A centre lists a column twice. Pass a mask as bool or as a sparse matrix."
            )
        starts, columns = np.cumsum([0, *map(len, lists)]), np.concatenate(lists)
    if not (sizes := np.diff(starts)).all():
        raise ValueError(f"Centre {sizes.argmin()} has no neighbours.")
    if not len(columns) or columns.min() < 0 or columns.max() >= features:
        raise ValueError(f"neighbours must hold column numbers from 0 to {features - 1}.")
    return starts, columns


def number_values(name: str, values: Any, n: int) -> Array:
    """Numbers the distinct values of `groups` or the like from 0, in their order."""
    cells = as_array(values)
    if cells.shape != (n,):
        raise ValueError(f"{name} must have a value for each of {n} rows; got shape {cells.shape}.")
    if np.ma.is_masked(values) or any(map(is_missing, cells.tolist())):
        raise ValueError(f"{name} has a missing value.")
    return np.unique(cells, return_inverse=True)[1]
