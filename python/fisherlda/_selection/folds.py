"""The statistics of each split's training rows, from one pass where the splits allow."""

from collections.abc import Iterator

import numpy as np

from .._input.data import Data
from .._input.splits import Split, training_rows
from .._runtime.native import core
from .._runtime.util import Array


def training_statistics(
    data: Data, splits: list[Split], per_class: bool
) -> Iterator[core.Statistics]:
    """The statistics of each split's training rows, with the classes numbered as in `data`."""
    n, tests = len(data.codes), [test for _, test in splits]

    def of(rows: Array) -> core.Statistics:
        return core.accumulate(data.fold(rows).sample(), per_class, False)

    tested = np.bincount(np.concatenate(tests), minlength=n)
    if tested.max() > 1 or any(train is not None for train, _ in splits):
        yield from (of(training_rows(split, n)) for split in splits)
        return

    # Halve the folds again and again, merging each half into what lies outside the other.
    # Nothing is ever subtracted. Many folds are read afresh so that few statistics are alive.
    folds = [of(test) for test in tests] if len(tests) <= 16 else None

    def plus(outside: core.Statistics, first: int, end: int) -> core.Statistics:
        for part in folds[first:end] if folds else [of(np.concatenate(tests[first:end]))]:
            outside = outside.merged(part)
        return outside

    def descend(outside: core.Statistics, first: int, end: int) -> Iterator[core.Statistics]:
        if end - first == 1:
            yield outside
            return
        middle = (first + end) // 2
        yield from descend(plus(outside, middle, end), first, middle)
        yield from descend(plus(outside, first, middle), middle, end)

    yield from descend(of(np.flatnonzero(tested == 0)), 0, len(tests))
