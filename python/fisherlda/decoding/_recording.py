"""The trials of an analysis, and the matrix that each task makes of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import parameters as check
from .._input.containers import column_names
from .._input.rows import check_columns
from .._input.trials import Neighbours, not_finite, read_neighbours, read_trials
from .._runtime.native import core
from .._runtime.util import Array

Task = tuple[int, ...]


@dataclass(frozen=True)
class Recording:
    trials: Array
    new: Array | None = None  # trials that are only tested; they are numbered on from the others
    neighbours: Neighbours | None = None
    window: int = 1
    generalizes: bool = False

    @property
    def tested(self) -> Array:
        return self.trials if self.new is None else self.new

    @property
    def tasks(self) -> Task:
        """The shape of the grid of tasks, each of which has a model."""
        centres = () if self.neighbours is None else (len(self.neighbours[0]) - 1,)
        return (*centres, *self.trials.shape[2:])

    @property
    def shape(self) -> Task:
        """The shape of one fold's scores."""
        return (*self.tasks, self.tested.shape[2]) if self.generalizes else self.tasks

    @property
    def least_width(self) -> int:
        """The fewest columns that any task's model has."""
        if self.neighbours is None:
            return int(self.trials.shape[1] * len(self._lags((0,))))
        return int(np.diff(self.neighbours[0]).min() * len(self._lags((0,))))

    @property
    def has_nan(self) -> bool:
        return bool(np.isnan([self.trials.min(), self.tested.min()]).any())

    @contextmanager
    def naming_bad_values(self) -> Iterator[None]:
        """If the block fails and X is not finite, raises an error that says where instead."""
        try:
            yield
        except (core.NotFinite, ValueError) as error:
            used: Any = slice(None) if self.neighbours is None else np.unique(self.neighbours[1])
            for name, x in (("X", self.trials), ("The X of test", self.tested)):
                if not all(np.isfinite(trial[used]).all() for trial in x):
                    raise not_finite(x, None if self.neighbours is None else used, name) from error
            raise

    def of_trials(self, chosen: Array) -> "Recording":
        """The recording of some trials. `chosen` is a mask over `trials` and then `new`."""
        n = len(self.trials)
        new = None if self.new is None else self.new[chosen[n:]]
        return Recording(self.trials[chosen[:n]], new, self.neighbours, self.window)

    def rows(self, task: Task) -> Array:
        """The task's training matrix, (trials, width)."""
        return self._rows(self.trials, task, self._lags(task))

    def test_rows(self, task: Task) -> list[Array]:
        """A matrix of the tested trials for each task on which this task's model is scored."""
        places = np.ndindex(self.tested.shape[2:]) if self.generalizes else [task]
        return [self._rows(self.tested, place, self._lags(task)) for place in places]

    def _lags(self, task: Task) -> Array:
        """The window's offsets from the task's time, without those that fall outside the trial."""
        lags = np.arange(self.window) - self.window // 2
        if self.window == 1:
            return lags
        return np.asarray(lags[(task[-1] + lags >= 0) & (task[-1] + lags < self.trials.shape[-1])])

    def _rows(self, trials: Array, task: Task, lags: Array) -> Array:
        columns: Any = slice(None)
        if self.neighbours is not None:
            starts, listed = self.neighbours
            columns, task = listed[starts[task[0]] : starts[task[0] + 1]], task[1:]
        place: Any = (slice(None), slice(None), *(task if self.window == 1 else task[:-1]))
        own: Array = trials[place][:, columns]
        if self.window == 1:
            return own
        return own.take(task[-1] + lags, axis=-1, mode="clip").reshape(len(trials), -1)


def read_recording(
    X: Any, new: Any, window: Any, neighbours: Any = None, generalizes: bool = False
) -> Recording:
    trials, window = read_trials(X), check.integer("window", window, 1)
    if generalizes and trials.ndim != 3:
        raise ValueError(f"X must be (trials, features, times); got shape {trials.shape}.")
    if window > 1 and trials.ndim < 3:
        raise ValueError(f"window needs an axis of times, and X has shape {trials.shape}.")
    if new is not None:
        check_columns(channel_names(new), 0, channel_names(X), 0, "test")
        new = read_trials(new)
        shared = slice(1, 2 if generalizes else None)
        if new.ndim != trials.ndim or new.shape[shared] != trials.shape[shared]:
            raise ValueError(
                f"The X of test has shape {new.shape}, which does not match X's {trials.shape}."
            )
        both = np.result_type(trials, new)
        trials, new = trials.astype(both, copy=False), new.astype(both, copy=False)
    if neighbours is not None:
        neighbours = read_neighbours(neighbours, trials.shape[1])
    return Recording(trials, new, neighbours, min(window, 2 * trials.shape[-1] - 1), generalizes)


def channel_names(X: Any) -> Array | None:
    """The channel names of MNE's epochs, or the column names of a frame; otherwise None."""
    return column_names(
        getattr(X, "ch_names", getattr(X, "column_names", getattr(X, "columns", ())))
    )
