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


class Spheres(list[Array]):
    """What `neighbours` returns: a sphere for each voxel, so X needs a feature for each."""


def read_trials(X: Any, allow_triggers: bool = False) -> Array:
    """From an array, a frame, a column of arrays or MNE's epochs."""
    if hasattr(X := unwrapped(X), "dataobj"):
        raise TypeError("X is an image. Pass its voxels by volume, as image.get_fdata()[mask].T.")
    if hasattr(X, "get_data"):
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


def not_finite(trials: Array, used: Array | None = None, name: str = "X") -> ValueError:
    """Names the first bad value among the channels that are `used`."""
    for i, trial in enumerate(trials):
        bad = np.argwhere(~np.isfinite(trial if used is None else trial[used]))
        if len(bad):
            channel, *task = bad[0].tolist()
            channel = channel if used is None else int(used[channel])
            value = "NaN" if np.isnan(trial[(channel, *task)]) else "infinity"
            time = f", time {task[0] if len(task) == 1 else tuple(task)}" if task else ""
            return ValueError(f"{name} contains {value} at trial {i}, channel {channel}{time}.")
    return ValueError("X holds values too large to square.")


def read_neighbours(neighbours: Any, features: int) -> Neighbours:
    if isinstance(neighbours, Spheres) and len(neighbours) != features:
        raise ValueError(
            f"The mask has {len(neighbours)} voxels, and X has {features} features. Pass each "
            "volume as volume[mask]."
        )
    starts, columns = read_lists("neighbours", neighbours, features)
    if not (sizes := np.diff(starts)).all():
        raise ValueError(f"Centre {sizes.argmin()} has no neighbours.")
    return starts, columns


def read_lists(name: str, given: Any, width: int) -> Neighbours:
    """Some of `width` columns for each centre, from a sparse or boolean matrix or from lists."""
    if hasattr(given, "tocsr") or getattr(given, "dtype", None) == np.dtype(bool):
        if given.shape[1:] != (width,) or not given.shape[0]:
            raise ValueError(f"{name} must be (centres, {width}); got shape {given.shape}.")
        # A sparse matrix may hold its cells out of order, or twice.
        cells = np.sort(np.ravel_multi_index(given.nonzero(), given.shape))
        centres, columns = np.divmod(cells[np.diff(cells, prepend=-1) > 0], width)
        return np.searchsorted(centres, np.arange(given.shape[0] + 1)), columns
    lists = [np.asarray(own) for own in given] if np.iterable(given) else []
    if not lists or any(
        own.ndim != 1 or (own.size and own.dtype.kind not in "iu") for own in lists
    ):
        raise ValueError(
            f"{name} must be a sparse matrix, or a list of column numbers for each centre."
        )
    sizes = np.array([len(own) for own in lists])
    columns = np.concatenate(lists, dtype=np.intp, casting="unsafe")
    if ((columns < 0) | (columns >= width)).any():
        raise ValueError(f"{name} must hold column numbers from 0 to {width - 1}.")
    if not np.diff(np.sort(width * np.arange(len(lists)).repeat(sizes) + columns)).all():
        raise ValueError(
            "A centre lists a column twice. Pass a mask as bool or as a sparse matrix."
        )
    return np.append(0, sizes.cumsum()), columns


def number_values(name: str, values: Any, n: int) -> Array:
    """Numbers the distinct values of `groups` or the like from 0, in their order."""
    cells = as_array(values)
    if cells.shape != (n,):
        raise ValueError(f"{name} must have a value for each of {n} rows; got shape {cells.shape}.")
    if np.ma.is_masked(values) or any(map(is_missing, cells.tolist())):
        raise ValueError(f"{name} has a missing value.")
    return np.unique(cells, return_inverse=True)[1]
