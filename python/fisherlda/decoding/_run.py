"""From a job to its result: the true labels' scores, then those of each permutation."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from .._runtime.progress import progress
from .._runtime.util import Array
from .._selection.scoring import CannotPool, is_roc_auc
from ._job import Job
from ._pairs import PairsJob
from ._result import DecodingResult
from ._shuffles import Shuffles, moved_folds, read_shuffles
from ._study import Options


def run(job: Job, codes: Array, options: Options) -> DecodingResult:
    shuffles = _shuffles(job, codes, options)
    try:
        scores, null = _true_scores(job, codes), _null_scores(job, shuffles)
    except CannotPool:
        job = replace(job, may_pool=False)
        scores, null = _true_scores(job, codes), _null_scores(job, shuffles)
    study, recording, is_pairs = job.study, job.study.recording, isinstance(job, PairsJob)
    name = "score" if callable(study.scoring) else study.scoring or "accuracy"
    counts = np.bincount(codes[-len(recording.tested) :], minlength=len(study.classes))
    if len(null):
        levels = null.mean(axis=0)
        levels = levels[np.triu_indices(len(counts), 1)] if is_pairs else levels
        if is_roc_auc(name) and np.isnan(levels).any():
            raise ValueError("Under some permutation no test trial has a class. Test more trials.")
    else:
        levels = _guesses(name, np.array(list(combinations(counts, 2)) if is_pairs else [counts]))
    return DecodingResult(
        scores,
        null,
        name,
        float(np.mean(levels)),
        recording.generalizes,
        shuffles.words,
        neighbours=recording.neighbours,
        classes=study.classes if is_pairs else None,
    )


def _shuffles(job: Job, codes: Array, options: Options) -> Shuffles:
    """The labels of new trials stay as they are. Pairs make their stratified folds afresh."""
    n = len(job.study.recording.trials)
    has_fixed_folds = n == len(codes) and not (isinstance(job, PairsJob) and job.stratified)
    shuffles = read_shuffles(
        options.permutations,
        codes[:n],
        job.study.folds if has_fixed_folds else [],
        options.groups,
        options.blocks,
        options.random_state,
    )
    if n == len(codes) or not len(shuffles.labels):
        return shuffles
    labels = np.hstack([shuffles.labels, np.tile(codes[n:], (len(shuffles.labels), 1))])
    return Shuffles(labels, None, f"{shuffles.words}, in the training trials")


def _true_scores(job: Job, codes: Array) -> Array:
    pooled = bool(job.needs_pooling(codes[None])[0])
    return np.asarray(job.changed(pooled=pooled).scores(codes[None], averaged=False)[0])


def _mean_scores(job: Job, labels: Array) -> Array:
    pooled = job.needs_pooling(labels)
    if pooled.all() or not pooled.any():
        return job.changed(pooled=bool(pooled[0])).scores(labels, averaged=True)
    means = job.empty_scores(len(labels))
    for some in (pooled, ~pooled):
        means[some] = _mean_scores(job, labels[some])
    return means


def _null_scores(job: Job, shuffles: Shuffles) -> Array:
    labels, sources, _ = shuffles
    if sources is None:
        return _mean_scores(job, labels) if len(labels) else job.empty_scores(0)
    null, quiet = job.empty_scores(len(labels)), replace(job, has_bar=False)
    for p in progress(range(len(labels))):
        own = quiet.changed(folds=moved_folds(job.study.folds, sources[p]))
        null[p] = _mean_scores(own, labels[[p]])[0]
    return null


def _guesses(scoring: str, counts: Array) -> Array | float:
    """What a guess scores, for each row of the tested classes' sizes."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    levels: dict[str, Array] = {
        "accuracy": shares.max(axis=1),
        "balanced_accuracy": 1 / np.count_nonzero(counts, axis=1),
        "neg_log_loss": (shares * np.log(np.where(counts, shares, 1))).sum(axis=1),
    }
    return 0.5 if is_roc_auc(scoring) else levels.get(scoring, np.nan)
