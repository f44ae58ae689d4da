"""Training data."""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, frozen
from .arrays import take_rows, unwrapped
from .labels import encode_labels
from .rows import Inputs, read_inputs, read_weights


class Data(NamedTuple):
    inputs: Inputs
    classes: Array
    codes: Array
    weights: Array | None
    is_fold: bool = False  # the caller then checks for fill values, on all the rows

    def sample(self) -> core.Sample:
        return core.Sample(
            self.inputs.rows, self.codes, len(self.classes), self.weights, self.is_fold
        )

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
        return Data(
            self.inputs.take(chosen), self.classes, self.codes[chosen], weights, self.is_fold
        )

    def fold(self, chosen: Array) -> "Data":
        return self.take(chosen)._replace(is_fold=True)

    def without_empty_classes(self) -> "Data":
        """Drops classes of no weight. Their rows, which count for nothing, join a kept class."""
        present = self.counts() > 0
        if present.all():
            return self
        numbers = np.maximum(np.cumsum(present) - 1, 0).astype(np.int32)
        return Data(self.inputs, frozen(self.classes[present]), numbers[self.codes], self.weights)


def read_data(X: Any, y: Any, sample_weight: Any = None, *, allow_empty: bool = False) -> Data:
    inputs = read_inputs(X, allow_empty=allow_empty)
    weights = None if sample_weight is None else read_weights(sample_weight, inputs.rows.shape[0])
    return labelled(inputs, y, weights, allow_empty)


def labelled(inputs: Inputs, y: Any, weights: Array | None, allow_empty: bool) -> Data:
    n = inputs.rows.shape[0]
    if weights is None:
        return Data(inputs, *encode_labels(y, n), None)
    y = unwrapped(y)
    try:
        classes, codes = encode_labels(y, n)
    except ValueError:  # a row of weight zero is absent, and needs no label
        if weights.all() or not hasattr(y, "__len__") or len(y) != n or not weights.any():
            raise
        codes, kept = np.zeros(n, np.int32), np.flatnonzero(weights)
        classes, codes[kept] = encode_labels(take_rows(y, kept))
    data = Data(inputs, classes, codes, weights).without_empty_classes()
    if not len(data.classes) and not allow_empty:
        raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
    return data


def class_error(error: core.ClassError, classes: Array) -> ValueError:
    """The core's error, with its class called by the label."""
    pattern, k, is_singular, _ = error.args
    message = pattern.replace("{labels}", "y").replace("{}", repr(classes.tolist()[k]))
    return np.linalg.LinAlgError(message) if is_singular else ValueError(message)


def check_classes(classes: Array, rows: float) -> None:
    """Refuses too few classes or rows, as `core.train` would, for code that does not call it."""
    try:
        core.require_classes(np.ones(len(classes)), rows)
    except core.ClassError as error:
        raise class_error(error, classes) from None
