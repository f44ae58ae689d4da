"""Cross-validation splits."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array
from . import parameters as check

# Training rows, then test rows. None stands for all the rows but the test rows.
Split = tuple[Array | None, Array]


def is_leave_one_out(cv: Any) -> bool:
    return cv == "loo" if isinstance(cv, str) else type(cv).__name__ == "LeaveOneOut"


def is_stratified(cv: Any) -> bool:
    return cv is None or isinstance(cv, (int, np.integer))


def fold_count(cv: int | None) -> int:
    return check.integer("cv", 5 if cv is None else cv, 2)


def is_listed(cv: Any) -> bool:
    return not isinstance(cv, str) and hasattr(cv, "__iter__")


def _is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str)


def uses_groups(cv: Any) -> bool:
    """Whether this is one of scikit-learn's group splitters, or a splitter that may be one."""
    if not _is_splitter(cv):
        return False
    return "Group" in type(cv).__name__ or not type(cv).__module__.startswith("sklearn.")


def check_groups(cv: Any, groups: Any) -> None:
    if groups is not None and (not _is_splitter(cv) or is_leave_one_out(cv)):
        raise ValueError(
            "This cv takes no account of groups, which would leak from training to test. Pass a "
            "splitter such as GroupKFold() or LeaveOneGroupOut()."
        )


def read_splits(cv: Any, X: Any, classes: Array, codes: Array, groups: Any) -> list[Split]:
    n = len(codes)
    check_groups(cv, groups)
    if is_leave_one_out(cv):
        return [(None, row) for row in np.arange(n)[:, None]]
    if is_stratified(cv):
        warn = partial(warnings.warn, stacklevel=3)
        return [(None, test) for test in core.stratified_tests(codes, fold_count(cv), warn)]
    if _is_splitter(cv):
        cv = cv.split(X, classes[codes], groups)
    if is_listed(cv):
        splits = [_split(_row_numbers(train, n), _row_numbers(test, n), n) for train, test in cv]
        if splits:
            return splits
    raise check.invalid("cv", "an integer, 'loo', a splitter or a list of splits", cv)


def _row_numbers(rows: Any, n: int) -> Array:
    numbers = np.asarray(rows)
    if numbers.dtype == bool and numbers.shape == (n,):
        return np.flatnonzero(numbers)
    if numbers.size == 0:
        return np.empty(0, np.intp)
    if (
        numbers.ndim != 1
        or numbers.dtype.kind not in "iu"
        or numbers.min() < 0
        or numbers.max() >= n
    ):
        raise ValueError(f"Each side of a split must list row numbers from 0 to {n - 1}.")
    return numbers.astype(np.intp)


def _split(train: Array, test: Array, n: int) -> Split:
    if not len(train):
        raise ValueError("A split has no training rows.")
    return None if is_partition([train, test], n) else train, test


def is_partition(parts: list[Array], n: int) -> bool:
    return sum(map(len, parts)) == n and bool(np.bincount(np.concatenate(parts), minlength=n).all())


def training_rows(split: Split, n: int) -> Array:
    train, test = split
    return np.delete(np.arange(n), test) if train is None else train
