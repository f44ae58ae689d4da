"""From a job to its result: the true labels' scores, then those of each permutation."""

from dataclasses import replace

import numpy as np

from .._runtime.progress import progress
from .._runtime.util import Array
from .._selection.scoring import CannotPool, is_roc_auc
from ._chance import best_guess, best_guesses_by_pair, tested_counts
from ._job import Job
from ._pairs import PairsJob
from ._result import DecodingResult
from ._shuffles import Shuffles, moved_folds, read_shuffles
from ._study import Options


def run(job: Job, codes: Array, options: Options) -> DecodingResult:
    shuffles = _shuffles(job, codes, options)
    with job.study.recording.naming_bad_values():
        try:
            return _result(job, codes, shuffles)
        except CannotPool:
            return _result(replace(job, may_pool=False), codes, shuffles)


def _result(job: Job, codes: Array, shuffles: Shuffles) -> DecodingResult:
    true = job.changed(pooled=bool(job.needs_pooling(codes[None])[0]))
    scores, null = true.scores(codes[None], averaged=False)[0], _null_scores(job, shuffles)
    study, is_pairs = true.study, isinstance(job, PairsJob)
    name = "score" if callable(study.scoring) else study.scoring or "accuracy"
    if len(null):
        levels = null.mean(axis=(0, *range(3 if is_pairs else 1, null.ndim)))
    else:
        levels = (best_guesses_by_pair if is_pairs else best_guess)(
            name, tested_counts(study, codes)
        )
    chance = float(np.mean(levels[np.triu_indices(len(levels), 1)] if is_pairs else levels))
    if is_roc_auc(name) and np.isnan(chance):
        raise ValueError("Under some permutation no test trial has a class. Test more trials.")
    return DecodingResult(
        scores,
        null,
        name,
        chance,
        study.recording.generalizes,
        shuffles.description,
        neighbours=study.recording.neighbours,
        classes=study.classes if is_pairs else None,
        chance_by_pair=levels if is_pairs else None,
        n_classes=len(study.classes),
    )


def _shuffles(job: Job, codes: Array, options: Options) -> Shuffles:
    """The permutations of the job. They leave the labels of the trials in `test` as they are."""
    n = len(job.study.recording.trials)
    # With an integer cv, pairs make their stratified folds anew for each labelling.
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
    return Shuffles(labels, None, f"{shuffles.description}, in the training trials")


def _mean_scores(job: Job, labels: Array) -> Array:
    """For each labelling, the mean score over the folds, which are pooled where it needs that."""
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
