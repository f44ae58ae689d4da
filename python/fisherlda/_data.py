"""Training data, and the immutable statistics that it reduces to."""

from typing import Any, NamedTuple

import numpy as np

from ._input import Table, check_columns, read_table, read_weights
from ._labels import encode_labels, join_classes
from ._native import core
from ._util import Array, frozen


class Data(NamedTuple):
    table: Table
    classes: Array
    codes: Array
    weights: Array | None

    def sample(self) -> core.Sample:
        return core.Sample(self.table.rows, self.codes, len(self.classes), self.weights)

    def counts(self) -> Array:
        counts = np.zeros(len(self.classes))
        for start in range(0, len(self.codes), 1 << 18):  # bincount copies its input
            part = slice(start, start + (1 << 18))
            weights = None if self.weights is None else self.weights[part]
            counts += np.bincount(self.codes[part], weights, len(counts))
        return counts

    def take(self, chosen: Array) -> "Data":
        """Some of the rows, with the classes numbered as before."""
        weights = None if self.weights is None else self.weights[chosen]
        return Data(self.table.take(chosen), self.classes, self.codes[chosen], weights)

    def weighty(self) -> "Data":
        """Without the rows of weight zero, which must not place a knot, a landmark or a fold."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def without_empty_classes(self) -> "Data":
        """The rows of a class that goes weigh nothing, so they are handed to a neighbour."""
        present = self.counts() > 0
        if present.all():
            return self
        numbers = np.maximum(np.cumsum(present) - 1, 0).astype(np.int32)
        return Data(self.table, frozen(self.classes[present]), numbers[self.codes], self.weights)


def read_data(X: Any, y: Any, sample_weight: Any = None, *, allow_empty: bool = False) -> Data:
    table = read_table(X, allow_empty=allow_empty)
    n = table.rows.shape[0]
    classes, codes = encode_labels(y, n)
    if sample_weight is None:
        return Data(table, classes, codes, None)
    data = Data(table, classes, codes, read_weights(sample_weight, n)).without_empty_classes()
    if not len(data.classes) and not allow_empty:
        raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
    return data


class Tally(NamedTuple):
    """The core's statistics, with the names of their classes and columns."""

    native: core.Statistics
    classes: Array
    names: Array | None

    @staticmethod
    def of(data: Data, per_class: bool, allow_single: bool = False) -> "Tally":
        native = core.accumulate(data.sample(), per_class, allow_single)
        return Tally(native, data.classes, data.table.names)

    def check(self, table: Table, owner: str) -> None:
        check_columns(table.names, table.rows.shape[1], self.names, self.native.features, owner)

    def merged(self, other: "Tally") -> "Tally":
        a, b, classes = self.native, other.native, self.classes
        check_columns(other.names, b.features, self.names, a.features, "ClassStatistics")
        if classes.dtype != other.classes.dtype or classes.tobytes() != other.classes.tobytes():
            classes, ours, theirs = join_classes(classes, other.classes)
            a, b = a.relabelled(ours, len(classes)), b.relabelled(theirs, len(classes))
        return Tally(a.merged(b), classes, other.names if self.names is None else self.names)

    def decayed(self, factor: float) -> "Tally":
        return self if factor == 1 else self._replace(native=self.native.decayed(factor))

    def pooled(self) -> "Tally":
        """Without the scatter of each class."""
        parts: dict[str, Any] = self.native.parts() | {"per_class": False}
        if not self.native.factored:
            parts["scatters"] = [self.native.within_scatter()]
        return self._replace(native=core.Statistics(**parts))

    def without_empty_classes(self) -> "Tally":
        present = self.native.counts > 0
        if present.all():
            return self
        positions = np.where(present, np.cumsum(present) - 1, -1).tolist()
        native = self.native.relabelled(positions, int(present.sum()))
        return Tally(native, frozen(self.classes[present]), self.names)

    def state(self) -> dict[str, Any]:
        return {**self.native.parts(), "classes": self.classes, "names": self.names}

    @staticmethod
    def restore(state: dict[str, Any]) -> "Tally":
        parts = dict(state)
        classes, names = own_copy(parts.pop("classes")), own_copy(parts.pop("names"))
        return Tally(core.Statistics(**parts), classes, names)


def own_copy(value: Any) -> Any:
    """A stored array as a plain, read-only one; joblib may have handed over a memory map."""
    return frozen(np.array(value)) if isinstance(value, np.ndarray) else value
