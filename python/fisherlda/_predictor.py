"""The immutable predictor behind every model."""

import os
from typing import Any, NoReturn

import numpy as np

from ._input import parameters as check
from ._input.rows import Inputs, check_columns, read_new_rows, read_row
from ._runtime.native import core
from ._runtime.util import Array, own_copy

Output = core.Output
# Looking a member up takes a third as long as a small prediction.
LABELS, TOP = Output.LABELS, Output.TOP


def model_state(model: core.Model, with_report: bool) -> dict[str, Any]:
    return {"kind": int(model.kind), "fields": model.fields(with_report)}


def restore_model(state: dict[str, Any]) -> core.Model:
    model = core.Model(core.Kind(state["kind"]), state["fields"])
    return model.with_gaussians(*state["gaussians"]) if state.get("gaussians") else model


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

    __slots__ = ("__weakref__",)

    def __new__(cls, model: Any, classes: Array, names: Array | None) -> "Predictor":
        if not isinstance(model, dict):
            return core.Scorer.__new__(cls, model, classes, names)
        from ._io import migration

        return cls(
            restore_model(migration.predictor(model)), own_copy(classes), own_copy(names)
        )._prepared()

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("A Predictor is immutable.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        from ._io import migration

        gaussians = self._model.gaussians()
        state = model_state(self._model, with_report=gaussians is not None)
        state |= {"gaussians": gaussians, "_version": migration.PICKLE_VERSION}
        return Predictor, (state, self.classes, self.feature_names)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Predictor":
        return self

    def __repr__(self) -> str:
        return f"<Predictor: {len(self.classes)} classes, {self.n_features} features>"

    def predict(self, X: Any) -> Array:
        """The likeliest label of each row, or with costs the least costly, (n_samples,)."""
        labels = self._answer(X, LABELS, 0)
        return self._read_and_answer(X, LABELS) if labels is None else labels

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        return self._numbers(X, Output.PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The log-probabilities, (n_samples, n_classes), accurate however small the probability."""
        return self._numbers(X, Output.LOG_PROBABILITIES)

    def decision_function(self, X: Any) -> Array:
        """The score of each class, of shape (n_samples, n_classes).

        For two classes it is the log-odds of the second, of shape (n_samples,).
        """
        return self._numbers(X, Output.DECISIONS)

    def transform(self, X: Any) -> Array:
        """The coordinates on the discriminant axes, (n_samples, n_components). QDA has none."""
        return self._numbers(X, Output.PROJECTION)

    def predict_top_k(self, X: Any, k: int) -> tuple[Array, Array]:
        """The k likeliest labels, best first, and their probabilities; each is (n_samples, k)."""
        return self._answer(X, TOP, k) or self._read_and_answer(X, TOP, k)  # type: ignore[return-value]

    def mahalanobis(self, X: Any) -> Array:
        """The squared distance to each class mean, of shape (n_samples, n_classes).

        It needs a predictor that was made with ``distances=True``.
        """
        return self._numbers(X, Output.DISTANCES)

    def novelty(self, X: Any) -> Array:
        """The squared distance to the nearest mean, (n_samples,). It needs ``distances=True``."""
        return self._numbers(X, Output.NOVELTY)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `fisherlda.load` and ``fisherlda.h`` read. The write is atomic."""
        from ._io.names import encode_names

        core.save(path, self._model, *encode_names(self.classes, self.feature_names))

    def _check(self, inputs: Inputs) -> Inputs:
        check_columns(
            inputs.names, inputs.rows.shape[1], self.feature_names, self.n_features, "Predictor"
        )
        return inputs

    def _numbers(self, X: Any, output: Output) -> Array:
        values = self._answer(X, output, 0)
        return self._read_and_answer(X, output) if values is None else values

    def _read_and_answer(self, X: Any, output: Output, k: int = 0) -> Array:
        """The slow path, for an X that `_answer` declined because it is not a plain float array."""
        return self._output(self._check(read_new_rows(X)), output, k)

    def _output(self, inputs: Inputs, output: Output, k: int = 0) -> Array:
        """For rows that have been read and checked. `Output.TOP` gives a pair of arrays."""
        return self._answer(inputs.rows, output, k, inputs.single)

    def _as_count(self, k: Any) -> int:
        """The slow path for the k of the top few, which the extension calls."""
        return check.integer("k", k, 1, len(self.classes))

    def _as_row(self, x: Any) -> Array:
        """The slow path of the one-row methods, which the extension calls."""
        row, names = read_row(x)
        check_columns(names, len(row), self.feature_names, self.n_features, "Predictor")
        return row.astype(np.float32 if row.dtype == np.float32 else np.float64)


core.adopt_methods(Predictor)
