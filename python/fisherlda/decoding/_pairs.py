"""A study of each pair of classes, on its own trials."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from .._estimator.discriminant import Discriminant
from .._input.splits import read_splits, training_rows
from .._runtime.native import core
from .._runtime.progress import is_watched, progress
from .._runtime.util import Array
from .._selection.refits import clone_for
from .._selection.scoring import CannotPool, lacks_class
from ._job import Job
from ._study import require_classes


@dataclass(frozen=True)
class PairsJob(Job):
    # If not 0, each pair has so many stratified folds of its own, and not its part of the study's.
    stratified: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.study.classes),) * 2 + self.study.recording.shape

    def check(self, codes: Array) -> None:
        folds, classes = self.study.folds, self.study.classes
        for f, (train, _) in enumerate(folds):
            require_classes(codes[train], classes, f"training trials of fold {f}", len(classes))
        tested = codes[np.concatenate([test for _, test in folds])]
        require_classes(tested, classes, "test trials of all folds", len(classes))

    def needs_pooling(self, labels: Array) -> Array:
        """True if a test fold lacks a class, whatever the score: all pairs need as many folds."""
        if self.stratified:
            return np.array([np.bincount(codes).min() < self.stratified for codes in labels])
        return lacks_class(labels, (test for _, test in self.study.folds), len(self.study.classes))

    def scores(self, labels: Array, averaged: bool) -> Array:
        folds, count = self.study.scored_folds, len(self.study.classes)
        scores = self.empty_scores(len(labels), *([] if averaged else [folds]))
        scores.fill(np.nan)
        pairs = list(combinations(range(count), 2))
        size = -(-len(pairs) // 20) if self.has_bar and is_watched() else len(pairs)
        turns = [(p, i) for p in range(len(labels)) for i in range(0, len(pairs), size)]
        for p, start in progress(turns) if self.has_bar else turns:
            first, second = np.transpose(some := pairs[start : start + size])
            own = self._score_pairs(labels[p], some).reshape(folds, len(some), *self.shape[2:])
            table = scores[p][None] if averaged else scores[p]
            table[:, first, second] = table[:, second, first] = (
                own.mean(axis=0) if averaged else own
            )
        return scores

    def _score_pairs(self, codes: Array, pairs: list[tuple[int, int]]) -> Array:
        study = self.study
        has_class_parameters = _has_class_parameters(study.m)
        job = Job(replace(study, classes=study.classes[:2]))
        if not has_class_parameters and (native := job.native()):
            with suppress(core.ClassError):  # the pairs one by one will name the class
                return native.run_pairs(codes.tolist(), pairs, self.stratified)
        return np.stack(
            [self._score_pair(codes, pair, has_class_parameters) for pair in pairs], axis=1
        )

    def _score_pair(self, codes: Array, pair: tuple[int, int], has_class_parameters: bool) -> Array:
        study, chosen = self.study, np.isin(codes, pair)
        classes, own = study.classes[list(pair)], (codes[chosen] == pair[1]).astype(codes.dtype)
        if self.stratified:
            splits = read_splits(self.stratified, None, classes, own, None)
            folds = [(training_rows(split, len(own)), split[1]) for split in splits]
        else:
            numbers = chosen.cumsum() - 1
            parts = ((train[chosen[train]], test[chosen[test]]) for train, test in study.folds)
            folds = [(numbers[train], numbers[test]) for train, test in parts if len(test)]
        present, n = np.isin(np.arange(len(study.classes)), pair), len(study.recording.trials)
        job = Job(study, has_bar=False).changed(
            m=clone_for(study.m, study.classes, present) if has_class_parameters else study.m,
            recording=study.recording.of_trials(chosen),
            classes=classes,
            folds=folds,
            groups=None if study.groups is None else np.asarray(study.groups)[chosen[:n]],
        )
        try:
            return np.asarray(job.scores(own[None], averaged=False)[0])
        except CannotPool:
            raise ValueError(
                "A test fold lacks a class, and this scorer cannot score the folds together. Use "
                "stratified folds, or fewer."
            ) from None


def _has_class_parameters(m: Any) -> bool:
    """Whether `m` has priors, costs or components that must be cut down to fit a pair."""
    steps = [m, *m.get_params().values()] if hasattr(m, "get_params") else []
    for given in (vars(step) for step in steps if isinstance(step, Discriminant)):
        for value in (given.get("priors"), given.get("costs")):
            if hasattr(value, "keys") or np.array(value, object).shape[:1] not in ((), (2,)):
                return True
        if given.get("n_components") not in (None, 1):
            return True
    return False
