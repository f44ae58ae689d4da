"""The score of a guess, for results that have no permutations to show it."""

import numpy as np

from .._runtime.util import Array
from .._selection.scoring import is_roc_auc
from ._study import Study


def tested_counts(study: Study, codes: Array) -> Array:
    """How many rows of each class each scored fold has, (scored folds, K)."""
    counts = np.array(
        [np.bincount(codes[test], minlength=len(study.classes)) for _, test in study.folds]
    )
    counts //= study.average
    return np.asarray(counts.sum(axis=0, keepdims=True)) if study.pooled else counts


def best_guess(scoring: str, counts: Array) -> Array:
    """The most that one answer for every row can score, as a mean over the folds.

    `counts` are (folds, ..., classes), and the result has the axes between.
    """
    shares = (counts / counts.sum(axis=-1, keepdims=True)).mean(axis=0)
    levels: dict[str, Array] = {
        "accuracy": shares.max(axis=-1),
        "balanced_accuracy": 1 / (shares > 0).sum(axis=-1),
        "neg_log_loss": (shares * np.log(np.where(shares, shares, 1))).sum(axis=-1),
    }
    return levels.get(scoring, np.full(shares.shape[:-1], 0.5 if is_roc_auc(scoring) else np.nan))


def best_guesses_by_pair(scoring: str, counts: Array) -> Array:
    """`best_guess` for each pair of classes, (K, K), with NaN on the diagonal."""
    count = counts.shape[1]
    (first, second), levels = np.triu_indices(count, 1), np.full((count, count), np.nan)
    of_pairs = counts[:, np.column_stack([first, second])]
    levels[first, second] = levels[second, first] = best_guess(scoring, of_pairs)
    return levels
