"""The core's statistics, with the names of their classes and columns."""

from typing import Any, NamedTuple

import numpy as np

from .._input.by_class import place_labels
from .._input.class_sets import join_classes
from .._input.data import Data
from .._input.rows import Inputs, check_columns
from .._runtime.native import core
from .._runtime.util import Array, frozen, own_copy


class NamedStatistics(NamedTuple):
    native: core.Statistics
    classes: Array
    names: Array | None

    @staticmethod
    def of(data: Data, per_class: bool, allow_single: bool = False) -> "NamedStatistics":
        native = core.accumulate(data.sample(), per_class, allow_single)
        return NamedStatistics(native, data.classes, data.inputs.names)

    def check(self, inputs: Inputs, owner: str) -> None:
        check_columns(inputs.names, inputs.rows.shape[1], self.names, self.native.features, owner)

    def merged(self, other: "NamedStatistics") -> "NamedStatistics":
        a, b, classes = self.native, other.native, self.classes
        check_columns(other.names, b.features, self.names, a.features, "ClassStatistics")
        if classes.dtype != other.classes.dtype or classes.tobytes() != other.classes.tobytes():
            classes, ours, theirs = join_classes(classes, other.classes)
            if ours != list(range(len(classes))):
                a = a.relabelled(ours, len(classes))
            b = b.relabelled(theirs, len(classes))
        return NamedStatistics(
            a.merged(b), classes, other.names if self.names is None else self.names
        )

    def decayed(self, factor: float) -> "NamedStatistics":
        return self if factor == 1 else self._replace(native=self.native.decayed(factor))

    def without(self, labels: Any) -> "tuple[NamedStatistics | None, Array]":
        """Nothing if no class is left; and which classes are kept."""
        listed = (
            [labels]
            if isinstance(labels, (str, bytes)) or not hasattr(labels, "__iter__")
            else list(labels)
        )
        kept = np.ones(len(self.classes), bool)
        kept[np.array(place_labels("labels", listed, self.classes, False), dtype=np.intp)] = False
        if not kept.any():
            return None, kept
        native = self.native.relabelled(
            np.where(kept, kept.cumsum() - 1, -1).tolist(), int(kept.sum())
        )
        return NamedStatistics(native, frozen(self.classes[kept]), self.names), kept

    def __deepcopy__(self, memo: dict[int, Any]) -> "NamedStatistics":
        return self

    def state(self) -> dict[str, Any]:
        return {"fields": self.native.fields(), "classes": self.classes, "names": self.names}

    @staticmethod
    def restore(state: dict[str, Any]) -> "NamedStatistics":
        return NamedStatistics(
            core.Statistics(state["fields"]), own_copy(state["classes"]), own_copy(state["names"])
        )
