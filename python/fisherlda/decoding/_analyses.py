"""Cross-validated scores at every time or place, with permutations."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._input.data import check_classes
from .._input.labels import encode_labels
from .._input.splits import is_listed, read_splits, training_rows
from .._input.trials import Neighbours, read_neighbours, read_trials
from .._runtime.progress import progress
from .._runtime.util import Array
from .._selection.scoring import CannotPool, is_mean_over_rows, lacks_class, refuse_metric
from ._job import Job
from ._result import DecodingResult
from ._shuffles import Folds, Shuffles, moved_folds, read_shuffles


def sliding(
    m: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
) -> DecodingResult:
    """Cross-validates a model at each task, such as each time. The scores are (folds, tasks...).

    Parameters
    ----------
    m : a classifier
        LDA and QDA, alone or after a ``StandardScaler``, run in the core. Any other is refitted.
    X, y : trials (n, features, tasks...) and labels (n,)
    cv : int, "loo", a splitter or a list of (train, test) trial numbers, default 5
        An integer makes scikit-learn's stratified folds.
    groups : array-like (n,), optional
        Runs or subjects. They go to the splitter, and permutations stay within them.
    scoring : str or scorer, default "accuracy"
        "accuracy", "balanced_accuracy", "roc_auc" and "neg_log_loss" run in the core. Where a test
        fold lacks a class, any score but accuracy and log loss is of all the folds' predictions
        together, as one fold.
    permutations : int or array (P, n), default 0
        How many to draw; the result's `shuffled` says what they moved. An array gives the row
        orders of the labels instead, and the folds then stay fixed.
    random_state : int or Generator, default 0
    blocks : array-like (n,) or False, optional
        Trials that share a value move together under a permutation, within their group. By default
        the blocks are the groups, where each has one label; else the runs of equal labels, where
        those are far longer than chance makes them and the classes have several; else single
        trials, which False asks for.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import LinearDiscriminantAnalysis, decoding
    >>> X, y = np.random.default_rng(0).normal(size=(60, 4, 3)), np.arange(60) % 2
    >>> X[y == 1, :, 2] += 3
    >>> r = decoding.sliding(LinearDiscriminantAnalysis(), X, y, permutations=99)
    >>> (r.corrected_pvalues <= 0.01).tolist()
    [False, False, True]
    """
    return _decode(m, read_trials(X), y, cv, groups, scoring, permutations, random_state, blocks)


def generalizing(
    m: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
) -> DecodingResult:
    """Tests each time's model at every time. The scores are (folds, train time, test time).

    `X` is (n, features, times). The other arguments are those of `sliding`.
    """
    if (trials := read_trials(X)).ndim != 3:
        raise ValueError(f"X must be (trials, features, times); got shape {trials.shape}.")
    return _decode(
        m, trials, y, cv, groups, scoring, permutations, random_state, blocks, generalizes=True
    )


def searchlight(
    m: Any,
    X: Any,
    y: Any,
    neighbours: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
) -> DecodingResult:
    """Cross-validates a model on each centre's features. The scores are (folds, centres, tasks...).

    `neighbours` is a sparse (centres, features) matrix, or a list of columns for each centre. The
    other arguments are those of `sliding`.
    """
    trials = read_trials(X)
    return _decode(
        m,
        trials,
        y,
        cv,
        groups,
        scoring,
        permutations,
        random_state,
        blocks,
        read_neighbours(neighbours, trials.shape[1]),
    )


def _decode(
    m: Any,
    trials: Array,
    y: Any,
    cv: Any,
    groups: Any,
    scoring: Any,
    permutations: Any,
    random_state: Any,
    blocks: Any,
    neighbours: Neighbours | None = None,
    generalizes: bool = False,
) -> DecodingResult:
    if not hasattr(m, "fit"):
        raise TypeError(f"m must be an estimator; got {type(m).__name__}.")
    refuse_metric(scoring)
    classes, codes = encode_labels(y, len(trials))
    check_classes(classes, len(codes))
    # Beside a list of folds, groups are only for shuffling.
    splits = read_splits(cv, trials, classes, codes, None if is_listed(cv) else groups)
    folds = [(training_rows(split, len(codes)), split[1]) for split in splits]
    check_folds(folds, classes, codes, scoring)
    shuffles = read_shuffles(permutations, codes, folds, groups, blocks, random_state)
    job = Job(m, trials, classes, folds, scoring, groups, neighbours, generalizes)
    try:
        scores, null = _true_scores(job, codes), _null_scores(job, shuffles)
    except CannotPool:
        job.may_pool = False
        scores, null = _true_scores(job, codes), _null_scores(job, shuffles)
    name = "score" if callable(scoring) else scoring or "accuracy"
    chance = float(null.mean()) if len(null) else _chance(name, np.bincount(codes) / len(codes))
    return DecodingResult(scores, null, name, chance, generalizes, shuffles.words)


def _needs_pooling(job: Job, labels: Array) -> Array:
    """For each labelling, whether its folds cannot be scored one by one."""
    if is_mean_over_rows(job.scoring) or not job.may_pool:
        return np.zeros(len(labels), bool)
    return lacks_class(labels, (test for _, test in job.folds), len(job.classes))


def _true_scores(job: Job, codes: Array) -> Array:
    pooled = bool(_needs_pooling(job, codes[None])[0])
    return np.asarray(replace(job, pooled=pooled).scores(codes[None], averaged=False)[0])


def _mean_scores(job: Job, labels: Array) -> Array:
    pooled = _needs_pooling(job, labels)
    if pooled.all() or not pooled.any():
        return replace(job, pooled=bool(pooled[0])).scores(labels, averaged=True)
    means = job.empty_scores(len(labels))
    for some in (pooled, ~pooled):
        means[some] = _mean_scores(job, labels[some])
    return means


def _null_scores(job: Job, shuffles: Shuffles) -> Array:
    labels, sources, _ = shuffles
    if sources is None:
        null = _mean_scores(job, labels) if len(labels) else job.empty_scores(0)
    else:
        null = job.empty_scores(len(labels))
        for p in progress(range(len(labels))):
            own = replace(job, folds=moved_folds(job.folds, sources[p]), has_bar=False)
            null[p] = _mean_scores(own, labels[[p]])[0]
    if job.scoring == "roc_auc" and np.isnan(null).any():
        raise ValueError("Under some permutation no test trial has a class. Test more trials.")
    return null


def check_folds(
    folds: Folds, classes: Array, codes: Array, scoring: Any, pools: bool = True
) -> None:
    """With `pools`, a class that one test fold lacks may be in another."""
    if scoring == "roc_auc" and len(classes) > 2:
        raise ValueError(
            f"'roc_auc' is for two classes, and y has {len(classes)}. Use 'roc_auc_ovr'."
        )

    def require_classes(rows: Array, which: str, least: int) -> None:
        counts = np.bincount(codes[rows], minlength=len(classes))
        if np.count_nonzero(counts) < least:
            raise ValueError(
                f"The {which} lack the class {classes.tolist()[counts.argmin()]!r}, so they cannot "
                "be scored. Use stratified folds, or fewer."
            )

    for f, (train, test) in enumerate(folds):
        if not len(test):
            raise ValueError(f"Fold {f} has no test trials.")
        least = len(classes) if scoring == "neg_log_loss" else 2
        require_classes(train, f"training trials of fold {f}", least)
        if scoring == "roc_auc" and not pools:
            require_classes(test, f"test trials of fold {f}", 2)
    if scoring == "roc_auc":
        require_classes(np.concatenate([test for _, test in folds]), "test trials of all folds", 2)


def _chance(scoring: str, shares: Array) -> float:
    levels = {
        "accuracy": shares.max(),
        "balanced_accuracy": 1 / len(shares),
        "roc_auc": 0.5,
        "neg_log_loss": shares @ np.log(shares),
    }
    return float(levels.get(scoring, np.nan))
