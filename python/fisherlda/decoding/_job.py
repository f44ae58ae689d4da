"""The scores of one analysis under any labels: in the core where it can, and else by refits."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from .._estimator.base import is_ours
from .._estimator.streaming import StreamingMixin
from .._input.by_class import class_numbers
from .._input.data import class_error
from .._input.trials import Neighbours, not_finite
from .._runtime.native import core
from .._runtime.progress import is_watched, progress
from .._runtime.util import Array
from .._selection.refits import refit
from .._selection.scoring import PooledPredictions, Scorer, native_scoring, scorer_of


def native_parts(m: Any) -> tuple[StreamingMixin, bool, bool] | None:
    """LDA or QDA, and whether a StandardScaler before it centres and scales."""
    is_pipeline = type(m).__module__ == "sklearn.pipeline" and hasattr(m, "steps")
    *before, last = [step for _, step in m.steps] if is_pipeline else [m]
    if not is_ours(last) or not isinstance(last, StreamingMixin) or last._settings().estimated:
        return None
    if not before:
        return last, False, False
    kind = type(scaler := before[0])
    if (
        len(before) == 1
        and kind.__name__ == "StandardScaler"
        and kind.__module__.startswith("sklearn.")
    ):
        return last, bool(scaler.with_mean), bool(scaler.with_std)
    return None


def _parts(count: int, least: int) -> Iterator[tuple[int, int]]:
    edges = np.linspace(0, count, 1 + min(50, max(1, count // least))).astype(int).tolist()
    yield from progress(list(pairwise(edges)))


@dataclass
class Job:
    m: Any
    trials: Array
    classes: Array
    folds: list[tuple[Array, Array]]
    scoring: Any
    groups: Any = None
    neighbours: Neighbours | None = None
    generalizes: bool = False
    pooled: bool = False  # the predictions of all the folds are scored together, as one fold
    may_pool: bool = True
    has_bar: bool = True

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one fold's scores."""
        centres = () if self.neighbours is None else (len(self.neighbours[0]) - 1,)
        tasks = self.trials.shape[2:]
        return (*tasks, *tasks) if self.generalizes else (*centres, *tasks)

    @property
    def scored_folds(self) -> int:
        return 1 if self.pooled else len(self.folds)

    def empty_scores(self, *lead: int) -> Array:
        self._require_memory(prod(lead))
        return np.empty(lead + self.shape)

    def _require_memory(self, count: int) -> None:
        remedy = "Use fewer permutations or tasks."
        core.require_memory(1, count, prod(self.shape), "The scores", remedy)

    def scores(self, labels: Array, averaged: bool) -> Array:
        """For each row of class numbers, the scores of each fold or their mean."""
        lead = (len(labels),) if averaged else (len(labels), self.scored_folds)
        self._require_memory(prod(lead))
        if (native := self._native()) is not None:
            try:
                return self._run(native, labels, averaged).reshape(lead + self.shape)
            except core.NotFinite:
                raise self._not_finite() from None
            except core.ClassError as error:
                raise class_error(error, self.classes) from None
        scores = self.empty_scores(*lead)
        tasks = list(np.ndindex(self.shape[:1] if self.generalizes else self.shape))
        turns = range(len(labels) * len(tasks))
        for turn in progress(turns) if self.has_bar else turns:
            codes, task = labels[p := turn // len(tasks)], tasks[turn % len(tasks)]
            try:
                figures = self._refitted(codes, task)
            except ValueError as error:
                # Another estimator may take missing values, so it is asked first.
                if not np.isfinite(self.trials).all():
                    raise self._not_finite() from error
                raise
            if averaged:
                scores[(p, *task)] = figures.mean(axis=0)
            else:
                scores[(p, slice(None), *task)] = figures
        return scores

    def _width(self) -> int:
        return int(
            self.trials.shape[1] if self.neighbours is None else np.diff(self.neighbours[0]).min()
        )

    def _not_finite(self) -> ValueError:
        return not_finite(
            self.trials, None if self.neighbours is None else np.unique(self.neighbours[1])
        )

    def _native(self) -> core.Decoding | None:
        parts, scoring = native_parts(self.m), native_scoring(self.scoring)
        if parts is None or scoring is None:
            return None
        if parts[0]._settings().marginalizes and np.isnan(self.trials.min()):
            return None
        spec = parts[0]._settings().spec(self.classes)
        spec.require_components(len(self.classes), self._width())
        return core.Decoding(
            self.trials,
            self.neighbours,
            self.folds,
            spec,
            *parts[1:],
            scoring,
            len(self.classes),
            self.generalizes,
            self.pooled,
        )

    def _run(self, native: core.Decoding, labels: Array, averaged: bool) -> Array:
        tasks = self.shape[0] if self.generalizes else prod(self.shape)
        if not (self.has_bar and is_watched()):
            return native.run(labels, 0, tasks, averaged)
        # In parts, for the bar's sake, that are large enough to keep every thread busy.
        least = 4 * (os.cpu_count() or 1)
        rows = 1 if averaged else self.scored_folds
        scores = np.empty((len(labels) * rows, prod(self.shape)))
        if self.generalizes:
            for first, end in _parts(len(labels), least):
                scores[first * rows : end * rows] = native.run(
                    labels[first:end], 0, tasks, averaged
                )
        else:
            for first, end in _parts(tasks, least if len(labels) > 1 else 8 * least):
                scores[:, first:end] = native.run(labels, first, end, averaged)
        return scores

    def _rows(self, task: tuple[int, ...]) -> Array:
        place: Any = (..., *(task if self.neighbours is None else task[1:]))
        rows: Array = self.trials[place]
        if self.neighbours is None:
            return rows
        starts, columns = self.neighbours
        return rows[:, columns[starts[task[0]] : starts[task[0] + 1]]]

    def _refitted(self, codes: Array, task: tuple[int, ...]) -> Array:
        """One task's score in each fold; when generalizing, at each time."""
        rows, scorer = self._rows(task), self._scorer()
        tested = list(np.moveaxis(self.trials, -1, 0)) if self.generalizes else [rows]
        pools, figures = [PooledPredictions() for _ in tested], []
        for train, test in self.folds:
            fitted = refit(self.m, rows, self.classes, codes, train, self.groups)
            if self.pooled:
                for pool, x in zip(pools, tested, strict=True):
                    pool.add(fitted, x[test])
            else:
                figures.append([scorer(fitted, x[test], self.classes[codes[test]]) for x in tested])
        if self.pooled:
            test = np.concatenate([test for _, test in self.folds])
            truth = self.classes[codes[test]]
            figures = [
                [p.scored_by(scorer, x[test], truth) for p, x in zip(pools, tested, strict=True)]
            ]
        return np.array(figures) if self.generalizes else np.array(figures)[:, 0]

    def _scorer(self) -> Scorer:
        return _log_likelihood if self.scoring == "neg_log_loss" else scorer_of(self.scoring)


def _log_likelihood(m: Any, X: Array, y: Array) -> float:
    """scikit-learn's "neg_log_loss", which itself refuses test trials that lack a class."""
    probabilities = m.predict_proba(X)
    least = np.finfo(probabilities.dtype).eps
    own = probabilities[np.arange(len(y)), class_numbers(y, m.classes_, len(y))]
    return float(np.log(own.clip(least, 1 - least), dtype=np.float64).mean())
