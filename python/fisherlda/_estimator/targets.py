"""Trains a model for each of several targets: together in the core, or else one by one."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._input.data import Data, class_error, labelled
from .._input.rows import Inputs
from .._input.targets import naming_target, some_columns
from .._runtime.native import core
from .._runtime.util import Array
from .chunks import add_chunk
from .named_statistics import NamedStatistics
from .sklearn import clone
from .streaming import StreamingMixin
from .training import gaussian_fit


class TargetData(NamedTuple):
    inputs: Inputs
    columns: tuple[Array, ...]
    labels: list[Any]
    weights: Array | None

    @property
    def is_sparse(self) -> bool:
        """Sparse columns are copies, so only one target's should exist at a time."""
        return isinstance(self.inputs.rows, core.Rows) and self.inputs.rows.sparse

    def each(self, allow_empty: bool) -> Iterator[Data]:
        for t, (own, y) in enumerate(zip(self.columns, self.labels, strict=True)):
            with naming_target(t):
                data = labelled(some_columns(self.inputs, own), y, self.weights, allow_empty)
            yield data

    def samples(self, each: list[Data]) -> list[tuple[core.Sample, Array]]:
        return [(data.sample(), own) for data, own in zip(each, self.columns, strict=True)]


def _clones(m: Any, count: int) -> list[Any]:
    return list(map(copy.copy, [clone(m)] * count))


def _trains_together(blank: Any, targets: TargetData) -> bool:
    """Whether the core can train them all, with no call back to Python."""
    if targets.is_sparse or not isinstance(blank, StreamingMixin):
        return False
    s = blank._settings()
    return not (s.estimated or (s.marginalizes and core.lacks_cells(targets.inputs.rows)))


def fit_targets(blank: Any, targets: TargetData) -> list[Any]:
    estimators = _clones(blank, len(targets.labels))
    if not _trains_together(blank, targets):
        for t, data in enumerate(targets.each(allow_empty=False)):
            with naming_target(t):
                estimators[t]._fit = estimators[t]._fit_data(data)
        return estimators
    settings, each, specs = blank._settings(), list(targets.each(allow_empty=False)), []
    for t, data in enumerate(each):
        with naming_target(t):
            specs.append(settings.spec(data.classes))
    try:
        trained = core.train_targets(targets.inputs.rows, targets.samples(each), specs)
    except core.ClassError as error:
        raise class_error(error, each[error.args[-1]].classes) from None
    for m, data, own in zip(estimators, each, trained, strict=True):
        m._fit = gaussian_fit(own, data, settings, m._parameters())
    return estimators


def extend_targets(
    blank: Any, before: list[Any], targets: TargetData, classes: list[Any], decay: float
) -> list[Any]:
    """New models with `blank`'s parameters, from any earlier ones and these rows."""
    settings, estimators = blank._statistics_settings(), _clones(blank, len(targets.labels))
    for m, old in zip(estimators, before, strict=False):
        if old.__sklearn_is_fitted__():
            m._fit = old._fit
    each, found = targets.each(allow_empty=True), []
    # A few rows may wait in each model's stream, and need no statistics of their own.
    if not targets.is_sparse and targets.inputs.rows.shape[0] > core.OnlineStatistics.most_rows:
        each = iter(listed := list(each))
        if len(listed[0].classes):
            per_class = settings.needs.class_scatters
            found = core.accumulate_targets(targets.inputs.rows, targets.samples(listed), per_class)
    for t, data in enumerate(each):
        chunks = {}
        if found:
            own = found.pop(0)
            chunks[own.per_class] = NamedStatistics(own, data.classes, data.inputs.names)
        with naming_target(t):
            add_chunk(estimators[t], data, classes[t], decay, settings, chunks)
    return estimators
