"""The immutable predictor behind every model."""

import os
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np

from . import _format
from ._data import own_copy
from ._input import Table, check_columns, column_names, read_table, to_numbers
from ._native import core
from ._util import Array


class Output(IntEnum):
    """As in cpp/core/predictor.hpp."""

    PROBABILITIES = 0
    LOG_PROBABILITIES = 1
    DECISIONS = 2
    DISTANCES = 3
    PROJECTION = 4


class Predictor(core.Scorer):
    """A fitted model's predictions and nothing else: immutable, and safe to share between threads.

    Get one from ``model.predictor()`` or from `fisherlda.load`. It keeps its answers while its
    estimator goes on learning.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import LinearDiscriminantAnalysis
    >>> model = LinearDiscriminantAnalysis().fit([[0.0], [1.0], [4.0], [5.0]], [0, 0, 1, 1])
    >>> int(model.predictor().predict_one(np.array([4.2])))
    1
    """

    __slots__ = ("__weakref__", "_arrays", "_classes", "_names")
    _arrays: dict[str, Array]
    _classes: Array
    _names: Array | None

    def __new__(cls, arrays: dict[str, Array], classes: Array, names: Array | None) -> "Predictor":
        mapped = "table" in arrays
        feature_map = core.FeatureMap(arrays["parameters"], arrays["table"]) if mapped else None
        classes = own_copy(classes)
        self = super().__new__(cls, arrays, feature_map, classes)
        for name, value in (
            ("_arrays", arrays),
            ("_classes", classes),
            ("_names", own_copy(names)),
        ):
            object.__setattr__(self, name, value)
        return self

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("A Predictor is immutable.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._arrays, self._classes, self._names)

    def __repr__(self) -> str:
        return f"<Predictor: {len(self._classes)} classes, {self.n_features} features>"

    @property
    def classes(self) -> Array:
        """The sorted labels, (K,)."""
        return self._classes

    @property
    def feature_names(self) -> Array | None:
        """The column names, (d,), if the model was fitted with any."""
        return self._names

    @property
    def _kind(self) -> int:
        if "table" in self._arrays:
            return _format.MAPPED
        return _format.QUADRATIC if "factors" in self._arrays else _format.LINEAR

    def predict(self, X: Any) -> Array:
        """The most probable label of each row, (n,)."""
        labels = self._predict_plain(X)
        return self._predict_rows(self._check(read_table(X)).rows) if labels is None else labels

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, (n, K)."""
        return self._output(self._check(read_table(X)), Output.PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The log-probability of each class, (n, K), accurate however small the probability."""
        return self._output(self._check(read_table(X)), Output.LOG_PROBABILITIES)

    def decision_function(self, X: Any) -> Array:
        """The scores, (n, K); for two classes the log-odds of the second, (n,)."""
        return self._output(self._check(read_table(X)), Output.DECISIONS)

    def transform(self, X: Any) -> Array:
        """The rows' coordinates on the discriminant axes, (n, n_components). QDA has none."""
        return self._output(self._check(read_table(X)), Output.PROJECTION)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `fisherlda.load` and ``fisherlda.h`` read. The write is atomic."""
        contents = (self._kind, self.n_features, self._classes, self._names, self._arrays)
        _format.write(path, _format.Contents(*contents))

    def _check(self, table: Table) -> Table:
        check_columns(table.names, table.rows.shape[1], self._names, self.n_features, "Predictor")
        return table

    def _output(self, table: Table, output: Output) -> Array:
        if output is Output.PROJECTION and "axes" not in self._arrays:
            raise ValueError("A quadratic model has no axes, so it cannot transform.")
        values = self._evaluate(table.rows, output, table.single)
        return values[:, 0] if output is Output.DECISIONS and len(self._classes) == 2 else values

    def _as_row(self, x: Any) -> Array:
        """The slow path of the one-row methods, which the extension calls."""
        row = to_numbers(x, "x")
        if row.ndim != 1:
            raise ValueError(
                f"x must be one row, 1-D; got shape {row.shape}. Use predict for many."
            )
        names = column_names(x.index) if hasattr(x, "iloc") else None
        check_columns(names, len(row), self._names, self.n_features, "Predictor")
        return row.astype(np.float32 if row.dtype == np.float32 else np.float64)


core.adopt_methods(Predictor)
