"""The scores of a study under any labels: in the core where it can, and else by refits."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from .._estimator.discriminant import is_ours
from .._estimator.streaming import StreamingMixin
from .._input.data import class_error
from .._runtime.native import core
from .._runtime.progress import is_watched, progress
from .._runtime.util import Array
from .._selection.scoring import is_mean_over_rows, lacks_class, native_scoring
from ._refits import refitted_scores
from ._study import Study


def native_parts(m: Any) -> tuple[StreamingMixin, bool, bool] | None:
    """What the core needs to fit `m` itself, or None if it cannot.

    That is the LDA or QDA, whether a StandardScaler before it centres, and whether that scales.
    """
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


def _ranges_with_progress(count: int, least: int) -> Iterator[tuple[int, int]]:
    """Cuts range(count) into up to 50 (first, end) pairs, of `least` steps or more if it can."""
    edges = np.linspace(0, count, 1 + min(50, max(1, count // least))).astype(int).tolist()
    yield from progress(list(pairwise(edges)))


@dataclass(frozen=True)
class Job:
    """Scores a study under any labelling of its trials."""

    study: Study
    may_pool: bool = True  # False for a scorer that cannot score all the folds together
    has_bar: bool = True  # whether it may show a progress bar

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one fold's scores."""
        return self.study.recording.shape

    def changed(self, **fields: Any) -> "Job":
        """A copy of the job, with these fields of its study replaced."""
        return replace(self, study=replace(self.study, **fields))

    def needs_pooling(self, labels: Array) -> Array:
        """For each labelling, whether its folds cannot be scored one by one."""
        study = self.study
        if is_mean_over_rows(study.scoring) or not self.may_pool:
            return np.zeros(len(labels), bool)
        return lacks_class(labels, (test for _, test in study.folds), len(study.classes))

    def empty_scores(self, *leading_axes: int) -> Array:
        remedy = "Use fewer permutations or tasks."
        core.require_memory(1, prod(leading_axes), prod(self.shape), "The scores", remedy)
        return np.empty(leading_axes + self.shape)

    def scores(self, labels: Array, averaged: bool) -> Array:
        """For each row of class numbers, the scores of each fold or their mean."""
        study = self.study
        scores = self.empty_scores(len(labels), *([] if averaged else [study.scored_folds]))
        if (native := self.native()) is not None:
            try:
                return self._run(native, labels, averaged).reshape(scores.shape)
            except core.ClassError as error:
                raise class_error(error, study.classes) from None
        tasks = list(np.ndindex(study.recording.tasks))
        turns = range(len(labels) * len(tasks))
        for turn in progress(turns) if self.has_bar else turns:
            codes, task = labels[p := turn // len(tasks)], tasks[turn % len(tasks)]
            by_fold = refitted_scores(study, codes, task)
            by_fold = by_fold if study.recording.generalizes else by_fold[:, 0]
            if averaged:
                scores[(p, *task)] = by_fold.mean(axis=0)
            else:
                scores[(p, slice(None), *task)] = by_fold
        return scores

    def native(self) -> core.Decoding | None:
        """The core's version of this job, or None if the model or the score needs refits."""
        study, recording = self.study, self.study.recording
        parts, scoring = native_parts(study.m), native_scoring(study.scoring)
        if parts is None or scoring is None:
            return None
        if (settings := parts[0]._settings()).marginalizes and recording.has_nan:
            return None
        spec = settings.spec(study.classes)
        spec.require_components(len(study.classes), recording.least_width)
        return core.Decoding(
            recording.trials,
            recording.new,
            recording.neighbours,
            recording.window,
            study.folds,
            study.average,
            spec,
            *parts[1:],
            scoring,
            len(study.classes),
            recording.generalizes,
            study.pooled,
        )

    def _run(self, native: core.Decoding, labels: Array, averaged: bool) -> Array:
        tasks = prod(self.study.recording.tasks)
        if not (self.has_bar and is_watched()):
            return native.run(labels, 0, tasks, averaged)
        # In parts, for the bar's sake, that are large enough to keep every thread busy.
        least = 4 * (os.cpu_count() or 1)
        rows = 1 if averaged else self.study.scored_folds
        scores = np.empty((len(labels) * rows, prod(self.shape)))
        if self.study.recording.generalizes:
            for first, end in _ranges_with_progress(len(labels), least):
                scores[first * rows : end * rows] = native.run(
                    labels[first:end], 0, tasks, averaged
                )
        else:
            for first, end in _ranges_with_progress(tasks, least if len(labels) > 1 else 8 * least):
                scores[:, first:end] = native.run(labels, first, end, averaged)
        return scores
