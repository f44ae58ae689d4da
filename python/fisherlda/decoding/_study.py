"""What an analysis is asked: a model, a recording, folds and a score."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._input import parameters as check
from .._input.by_class import class_numbers
from .._input.data import check_classes
from .._input.labels import encode_labels
from .._input.splits import is_listed, read_splits, training_rows
from .._runtime.util import Array
from .._selection.scoring import is_roc_auc, refuse_metric
from ._recording import Recording, read_recording
from ._shuffles import Folds


class Options(NamedTuple):
    """The keywords that the analyses share, as they were given."""

    cv: Any
    groups: Any
    scoring: Any
    permutations: Any
    random_state: Any
    blocks: Any
    window: Any
    average: Any
    test: Any


@dataclass(frozen=True)
class Study:
    m: Any
    recording: Recording
    classes: Array
    folds: Folds
    scoring: Any
    groups: Any = None
    average: int = 1
    pooled: bool = False  # the predictions of all the folds are scored together, as one fold

    @property
    def scored_folds(self) -> int:
        return 1 if self.pooled else len(self.folds)


def read_study(
    m: Any, X: Any, y: Any, options: Options, neighbours: Any = None, generalizes: bool = False
) -> tuple[Study, Array]:
    """The study, and the class numbers of its trials followed by those of any in `test`."""
    if not hasattr(m, "fit"):
        raise TypeError(f"m must be an estimator; got {type(m).__name__}.")
    refuse_metric(options.scoring)
    test = options.test
    if test is not None and not (isinstance(test, (tuple, list)) and len(test) == 2):
        raise TypeError(f"test must be a pair, (X, y); got {type(test).__name__}.")
    recording = read_recording(X, test and test[0], options.window, neighbours, generalizes)
    n = len(recording.trials)
    classes, codes = encode_labels(y, n)
    check_classes(classes, n)
    if test is None:
        # Beside a list of folds, groups are only for shuffling.
        groups = None if is_listed(options.cv) else options.groups
        splits = read_splits(options.cv, recording.trials, classes, codes, groups)
        folds = [(training_rows(split, n), split[1]) for split in splits]
    else:
        test_codes = class_numbers(test[1], classes, len(recording.tested), "The y of test")
        codes = np.append(codes, test_codes)
        folds = [(np.arange(n), np.arange(n, len(codes)))]
    average = check.integer("average", options.average, 1)
    _check_pseudo_trials(folds, classes, codes, average)
    return Study(m, recording, classes, folds, options.scoring, options.groups, average), codes


def _check_pseudo_trials(folds: Folds, classes: Array, codes: Array, average: int) -> None:
    for f, fold in enumerate(folds if average > 1 else []):
        for side, trials in zip(("training", "test"), fold, strict=True):
            counts = np.bincount(codes[trials], minlength=len(classes))
            for k in np.flatnonzero((counts > 0) & (counts < average)):
                raise ValueError(
                    f"average={average} needs that many trials of a class, and the {side} trials "
                    f"of fold {f} have {counts[k]} of {classes.tolist()[k]!r}. Average fewer, or "
                    "use fewer folds."
                )


def check_folds(
    folds: Folds, classes: Array, codes: Array, scoring: Any, pools: bool = True
) -> None:
    """Refuses folds that cannot be scored.

    With `pools` the test folds may be scored together, so each need not have every class.
    """
    if scoring == "roc_auc" and len(classes) > 2:
        raise ValueError(
            f"'roc_auc' is for two classes, and y has {len(classes)}. Use 'roc_auc_ovr'."
        )
    needs_all = scoring == "neg_log_loss" or is_roc_auc(scoring)
    for f, (train, test) in enumerate(folds):
        if not len(test):
            raise ValueError(f"Fold {f} has no test trials.")
        which = f"training trials of fold {f}"
        require_classes(codes[train], classes, which, len(classes) if needs_all else 2)
        if is_roc_auc(scoring) and not pools:
            require_classes(codes[test], classes, f"test trials of fold {f}", len(classes))
    if is_roc_auc(scoring):
        tested = codes[np.concatenate([test for _, test in folds])]
        require_classes(tested, classes, "test trials of all folds", len(classes))


def require_classes(codes: Array, classes: Array, which: str, least: int) -> None:
    counts = np.bincount(codes, minlength=len(classes))
    if np.count_nonzero(counts) < least:
        raise ValueError(
            f"The {which} lack the class {classes.tolist()[counts.argmin()]!r}, so they cannot be "
            "scored. Use stratified folds, or fewer; or test trials of every class."
        )
