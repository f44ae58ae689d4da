"""Counts of true against predicted classes."""

from typing import Any, NamedTuple

import numpy as np

from .._input.by_class import class_numbers
from .._runtime.native import core
from .._runtime.util import Array


class Confusion(NamedTuple):
    """The cells that are not zero, by row and then column. Most are zero among many classes."""

    classes: int
    true: Array
    predicted: Array
    counts: Array

    @staticmethod
    def of(y: Any, predicted: Array, classes: Array) -> "Confusion":
        true, said = (class_numbers(labels, classes, len(predicted)) for labels in (y, predicted))
        cells, counts = np.unique(true.astype(np.int64) * len(classes) + said, return_counts=True)
        return Confusion(len(classes), *np.divmod(cells, len(classes)), counts)

    @staticmethod
    def of_table(table: Array) -> "Confusion":
        true, predicted = np.nonzero(table)
        return Confusion(len(table), true, predicted, table[true, predicted])

    def by_class(self, values: Array | float = 1) -> Array:
        """For each true class, the sum over its rows of a value that goes by cell."""
        return np.bincount(self.true, self.counts * values, self.classes)

    def table(self, most: int | None = None) -> Array:
        """(K, K), [true, predicted]; or only its first `most` rows."""
        rows = self.classes if most is None else min(most, self.classes)
        core.require_memory(1, rows, self.classes, "The confusion table", "Use fewer classes.")
        table, cells = np.zeros((rows, self.classes), np.int64), self.true < rows
        table[self.true[cells], self.predicted[cells]] = self.counts[cells]
        return table
