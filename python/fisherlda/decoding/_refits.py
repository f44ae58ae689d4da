"""One task's scores by real fits, for estimators and scorers that the core does not know."""

from typing import Any

import numpy as np

from .._input.by_class import class_numbers
from .._runtime.native import core
from .._runtime.util import Array
from .._selection.refits import refit
from .._selection.scoring import PooledPredictions, scorer_of
from ._recording import Task
from ._study import Study


def refitted_scores(study: Study, codes: Array, task: Task) -> Array:
    """Fits this task's model in each fold. The scores are (scored folds, tested tasks)."""
    rows, tested = study.recording.rows(task), study.recording.test_rows(task)
    first_tested = 0 if study.recording.new is None else len(rows)
    scorer = _log_likelihood if study.scoring == "neg_log_loss" else scorer_of(study.scoring)
    pools, parts, scores = [PooledPredictions() for _ in tested], [], []
    for fold in study.folds:
        train, test = (_pseudo_trials(study, codes, side) for side in fold)
        groups = None if study.groups is None else np.asarray(study.groups)[train[:, 0]]
        m = refit(
            study.m,
            _means(rows, train),
            study.classes,
            codes[train[:, 0]],
            np.arange(len(train)),
            groups,
        )
        truth = study.classes[codes[test[:, 0]]]
        own = [_means(x, test - first_tested) for x in tested]
        if study.pooled:
            parts.append((truth, *own))
            for pool, x in zip(pools, own, strict=True):
                pool.add(m, x)
        else:
            scores.append([scorer(m, x, truth) for x in own])
    if study.pooled:
        truth, *own = map(np.concatenate, zip(*parts, strict=True))
        scores = [[pool.scored_by(scorer, x, truth) for pool, x in zip(pools, own, strict=True)]]
    return np.array(scores)


def _pseudo_trials(study: Study, codes: Array, trials: Array) -> Array:
    """The numbers of the trials that are averaged together, (pseudo-trials, average)."""
    if study.average == 1:
        return trials[:, None]
    return core.pseudo_trials(trials, codes[trials], len(study.classes), study.average)


def _means(rows: Array, pseudo_trials: Array) -> Array:
    """A row for each pseudo-trial. The sums are in float64, as in the core."""
    if pseudo_trials.shape[1] == 1:
        return np.asarray(rows[pseudo_trials[:, 0]])
    return np.asarray(rows[pseudo_trials].mean(axis=1, dtype=np.float64), rows.dtype)


def _log_likelihood(m: Any, X: Array, y: Array) -> float:
    """scikit-learn's "neg_log_loss", which itself refuses test trials that lack a class."""
    probabilities = m.predict_proba(X)
    least = np.finfo(probabilities.dtype).eps
    own = probabilities[np.arange(len(y)), class_numbers(y, m.classes_, len(y))]
    return float(np.log(own.clip(least, 1 - least), dtype=np.float64).mean())
