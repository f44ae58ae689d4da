"""The fit of LDA after a few more rows, whose predictions need not wait for a solve."""

from dataclasses import fields
from typing import Any, NamedTuple

from .._input import parameters as check
from .._input.data import Data
from .._input.rows import Inputs
from .._predictor import TOP, Output
from .._runtime.native import core
from .._runtime.util import Array, lazy
from .gaussian_fit import GaussianFit


class OnlineFit(GaussianFit):
    """Its last rows are merged into `statistics` only when those are read."""

    online: core.OnlineStatistics

    @classmethod
    def after(cls, fit: GaussianFit, data: Data, decay: float, **parts: Any) -> "OnlineFit | None":
        """None unless the rows are few and ordinary, and their labels are the fit's own."""
        if not len(data.classes) or len(data.codes) > core.OnlineStatistics.most_rows:
            return None
        if (positions := _positions(data.classes, fit.classes)) is None:
            return None
        if isinstance(fit, OnlineFit):
            before = fit.online
        elif core.OnlineStatistics.suits(statistics := fit.named.native):
            before = core.OnlineStatistics(statistics)
        else:
            return None
        if (online := before.extended(data.sample(), positions, len(fit.classes), decay)) is None:
            return None
        new = object.__new__(cls)
        names = data.inputs.names if fit.names is None else fit.names
        vars(new).update(
            parts, classes=fit.classes, names=names, n_features=fit.n_features, online=online
        )
        return new

    @lazy
    def statistics(self) -> core.Statistics:
        return self.online.statistics()

    @lazy
    def updated(self) -> core.UpdatedModel | None:
        return self.online.model(self.spec)

    @property
    def scorer(self) -> Any:
        if self.updated is None or "predictor" in vars(self):
            return self.predictor
        return _Updated(self, self.updated)

    def changed(self, **parts: Any) -> GaussianFit:  # type: ignore[override]
        same = {field.name: getattr(self, field.name) for field in fields(self)}
        return GaussianFit(**{**same, "solved": self.model_if_solved, **parts})


def _positions(labels: Array, classes: Array) -> Array | None:
    """Where the labels stand, if joining them to the classes would leave those as they are."""
    own, known = labels.dtype, classes.dtype
    if own != known and not (own.kind == known.kind in "iuSU" and own.itemsize < known.itemsize):
        return None
    if own.kind == "O" and set(map(type, labels)) != {type(classes[0])}:
        return None
    positions = classes.searchsorted(labels)
    return positions if classes.take(positions, mode="clip").tolist() == labels.tolist() else None


class _Updated(NamedTuple):
    """Stands in for the fit's `Predictor`, and falls back on it where `model` has no answer."""

    fit: OnlineFit
    model: core.UpdatedModel

    def _answer(self, X: Any, output: Output, k: int) -> None:
        """Always None, as there is no shortcut for plain arrays."""

    def _output(self, inputs: Inputs, output: Output, k: int = 0) -> Array:
        if output is TOP:
            k = check.integer("k", k, 1, len(self.fit.classes))
        found = self.model.answer(self.fit.classes, inputs.rows, output, k, inputs.single)
        return self.fit.predictor._output(inputs, output, k) if found is None else found
