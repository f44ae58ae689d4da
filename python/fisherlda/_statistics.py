"""The public face of class statistics."""

import os
from typing import Any

import numpy as np

from ._estimator.named_statistics import NamedStatistics
from ._input import parameters as _parameters
from ._input.data import read_data
from ._io import migration
from ._io.names import encode_names
from ._runtime.native import core
from ._runtime.util import Array, CopiesWhole, replace_with


class ClassStatistics(CopiesWhole):
    """Class counts, means and scatter, gathered in one pass and mergeable in any order.

    Parameters
    ----------
    per_class : bool, default False
        Keep each class's scatter, which QDA needs. That takes ``K * d * d`` numbers.

    Examples
    --------
    >>> from fisherlda import ClassStatistics
    >>> first = ClassStatistics().update([[0.0], [2.0]], ["a", "a"])
    >>> second = ClassStatistics().update([[4.0], [9.0]], ["a", "b"])
    >>> (first + second).means.tolist()
    [[2.0], [9.0]]
    """

    def __init__(self, per_class: bool = False) -> None:
        self._per_class = _parameters.flag("per_class", per_class)
        # Replaced whole and never changed, so failures leave no trace and copies are free.
        self._named: NamedStatistics | None = None

    @classmethod
    def _of(cls, named: NamedStatistics) -> "ClassStatistics":
        statistics = cls(named.native.per_class)
        statistics._named = named
        return statistics

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> "ClassStatistics":
        """Adds rows, of shape (n, d), with their labels and weights. Returns self."""
        data = read_data(X, y, sample_weight, allow_empty=True)
        if self._named is not None and not data.inputs.is_blank:
            self._named.check(data.inputs, "ClassStatistics")
        if len(data.classes):
            self._absorb(NamedStatistics.of(data, self._per_class))
        return self

    def decay(self, factor: float) -> "ClassStatistics":
        """Multiplies the weight of every row so far by `factor`, in (0, 1]. Returns self."""
        factor = _parameters.decay_factor("factor", factor)
        replace_with(self, "_named", lambda named: named and named.decayed(factor))
        return self

    def drop(self, labels: Any) -> "ClassStatistics":
        """Removes the classes with these labels. Returns self.

        With ``per_class=True`` it is as if their rows had never been added. Otherwise their means
        and weights go, and the pooled covariance stays as it was.
        """
        if self._named is None:
            raise ValueError("The statistics hold no classes.")
        replace_with(self, "_named", lambda named: named and named.without(labels)[0])
        return self

    def _absorb(self, added: NamedStatistics | None) -> None:
        if added is not None:
            replace_with(
                self, "_named", lambda named: added if named is None else named.merged(added)
            )

    def __iadd__(self, other: "ClassStatistics") -> "ClassStatistics":
        if not isinstance(other, ClassStatistics):
            return NotImplemented
        if other._per_class != self._per_class:
            raise ValueError("Statistics with per_class=True and per_class=False cannot be merged.")
        self._absorb(other._named)
        return self

    def __add__(self, other: "ClassStatistics") -> "ClassStatistics":
        total = ClassStatistics(self._per_class)
        total._named = self._named
        return total.__iadd__(other)

    def __radd__(self, other: int) -> "ClassStatistics":
        """Lets the built-in `sum` start from its zero."""
        if isinstance(other, int) and other == 0:
            return self + ClassStatistics(self._per_class)
        return NotImplemented

    @property
    def per_class(self) -> bool:
        """Whether each class's scatter is kept."""
        return self._per_class

    @property
    def classes(self) -> Array:
        """The sorted labels, (n_classes,)."""
        return np.empty(0) if self._named is None else self._named.classes

    @property
    def feature_names(self) -> Array | None:
        """The column names, (n_features,), if the rows came with any."""
        return None if self._named is None else self._named.names

    @property
    def counts(self) -> Array:
        """The total weight of each class, (n_classes,)."""
        return np.empty(0) if self._named is None else self._named.native.counts

    @property
    def means(self) -> Array:
        """The class means, (n_classes, n_features)."""
        return np.empty((0, 0)) if self._named is None else self._named.native.means

    @property
    def sums(self) -> Array:
        """The weighted sum of each class's rows, (n_classes, n_features)."""
        sums: Array = self.counts[:, None] * self.means
        return sums

    @property
    def within_scatter(self) -> Array:
        """Sw, the scatter of the rows about their class means, (n_features, n_features)."""
        return np.empty((0, 0)) if self._named is None else self._named.native.within_scatter()

    @property
    def between_scatter(self) -> Array:
        """Sb, the count-weighted scatter of the class means, (n_features, n_features)."""
        return np.empty((0, 0)) if self._named is None else self._named.native.between_scatter()

    @property
    def class_scatters(self) -> Array:
        """Each class's scatter, (n_classes, n_features, n_features). It needs ``per_class``."""
        if not self._per_class:
            raise AttributeError("class_scatters needs ClassStatistics(per_class=True).")
        if self._named is None:
            return np.empty((0, 0, 0))
        count, d = self.means.shape
        core.require_memory(2 * count, d, d, "The scatter of each class", "Use fewer features.")
        return np.stack([self._named.native.class_scatter(k) for k in range(count)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the statistics to a file that `fisherlda.load` reads. The write is atomic."""
        empty = core.Statistics({"per_class": self._per_class})
        native, classes, names = self._named or (empty, self.classes, None)
        core.save(path, native, *encode_names(classes, names))

    def __getstate__(self) -> dict[str, Any]:
        named = self._named and self._named.state()
        return {"per_class": self._per_class, "tally": named, "_version": migration.PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migration.class_statistics(state)
        self._per_class = state["per_class"]
        self._named = state["tally"] and NamedStatistics.restore(state["tally"])

    def __repr__(self) -> str:
        count, d = self.means.shape
        return (
            f"<ClassStatistics: weight {self.counts.sum():g}, {count} classes, {d} features, "
            f"per_class={self._per_class}>"
        )


def named_statistics(stats: Any) -> NamedStatistics:
    """What an argument that should be `ClassStatistics` holds."""
    if not isinstance(stats, ClassStatistics):
        raise TypeError(f"stats must be ClassStatistics; got {type(stats).__name__}.")
    if stats._named is None:
        raise ValueError("The statistics hold no rows.")
    return stats._named
