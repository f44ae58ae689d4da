"""A discriminant for each of several targets of the same rows."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._estimator.discriminant import is_ours
from ._estimator.sklearn import BaseEstimator, ClassifierMixin, NotFittedError
from ._estimator.streaming import StreamingMixin
from ._estimator.targets import TargetData, extend_targets, fit_targets
from ._input import parameters as check
from ._input.agreement import are_equal, share
from ._input.by_class import class_numbers
from ._input.rows import Inputs, check_inputs, read_inputs, read_new_rows, read_weights
from ._input.targets import (
    classes_of_targets,
    naming_target,
    read_columns,
    split_targets,
    target_names,
)
from ._linear import LinearDiscriminantAnalysis
from ._predictor import Predictor
from ._runtime.native import core
from ._runtime.util import Array, own_copy, replace_with

_Self = TypeVar("_Self", bound="MultiTargetDiscriminantAnalysis")


class _Targets(NamedTuple):
    """All that a fit leaves, so that one assignment replaces it."""

    estimators: list[Any]
    columns: tuple[Array, ...]
    names: Array | None
    n_features: int
    titles: list[str] | None  # of the columns of Y

    def predictors(self) -> tuple[Predictor, ...]:
        found: list[Predictor] = []
        try:
            for m in self.estimators:
                found.append(m._fitted().predictor)
        except ValueError:  # a stream's models are solved only now
            with naming_target(len(found)):
                raise
        return tuple(found)

    def labels(self, Y: Any) -> list[Any]:
        """The labels of each target in Y, after checking that the targets are the model's."""
        labels, titles = split_targets(Y), target_names(Y)
        if len(labels) != len(self.columns):
            raise ValueError(f"y has {len(labels)} targets, but the model has {len(self.columns)}.")
        if titles and self.titles and titles != self.titles:
            raise ValueError(f"The columns of y are {titles}, but the model's are {self.titles}.")
        return labels


class MultiTargetDiscriminantAnalysis(ClassifierMixin, BaseEstimator):
    """One model for each column of Y, as from separate fits, in one pass over X.

    Targets whose columns overlap share the products of those columns. It serves side-channel
    templates, and probing many attributes of one set of embeddings.

    Parameters
    ----------
    estimator : a fisherlda classifier, optional
        It is cloned for each target, and is by default ``LinearDiscriminantAnalysis()``. Only LDA
        shares the pass, and only LDA and QDA have `partial_fit`.
    columns : a list with an entry for each target, optional
        That target's columns of X, as numbers, names, a mask or a slice. None is all of them.

    Examples
    --------
    >>> from fisherlda import MultiTargetDiscriminantAnalysis
    >>> X = [[0, 0], [1, 5], [0, 4], [4, 1], [5, 4], [4, 0]]
    >>> Y = [[0, 0], [0, 1], [0, 1], [1, 0], [1, 1], [1, 0]]
    >>> model = MultiTargetDiscriminantAnalysis(columns=[[0], [1]]).fit(X, Y)
    >>> model.predict([[5, 0], [0, 5]]).tolist()
    [[1, 0], [0, 1]]
    """

    _targets: _Targets | None = None

    def __init__(self, estimator: Any = None, columns: Any = None) -> None:
        self.estimator = estimator
        self.columns = columns

    def _blank(self) -> Any:
        m = LinearDiscriminantAnalysis() if self.estimator is None else self.estimator
        if not is_ours(m):
            raise TypeError(
                f"estimator must be one of fisherlda's own classifiers; got {m!r}. For a "
                "pipeline or a subclass, use scikit-learn's MultiOutputClassifier."
            )
        return m

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None) -> _Self:
        """Fits to X, (n_samples, n_features), and y, (n_samples, n_targets). Returns self."""
        blank, inputs, labels = self._blank(), read_inputs(X), split_targets(y)
        data = self._read(inputs, labels, sample_weight)
        estimators, width = fit_targets(blank, data), inputs.rows.shape[1]
        self._targets = _Targets(estimators, data.columns, inputs.names, width, target_names(y))
        return self

    def partial_fit(
        self: _Self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        decay: float = 1.0,
    ) -> _Self:
        """Adds rows to those seen so far, and returns this estimator.

        It is each model's own `partial_fit`, but `classes` may have a list for each target.
        """
        blank, decay = self._blank(), check.decay_factor("decay", decay)
        if not isinstance(blank, StreamingMixin):
            raise ValueError(f"{type(blank).__name__} needs all the rows at once. Call fit.")
        blank._statistics_settings()
        given = read_inputs(X, allow_empty=True)
        if given.is_blank or (given.rows.shape[0] == 0 and np.shape(y) == (0,)):
            return self

        def extended(old: _Targets | None) -> _Targets:
            inputs = self._check(old, given) if old else given
            if old and inputs.names is None:  # the columns may be chosen by name
                inputs = inputs._replace(names=old.names)
            data = self._read(inputs, old.labels(y) if old else split_targets(y), sample_weight)
            if old is None:
                old = _Targets([], data.columns, None, inputs.rows.shape[1], None)
            elif type(old.estimators[0]) is not type(blank) or not all(
                map(np.array_equal, old.columns, data.columns)
            ):
                raise ValueError("The estimator's class or the columns have changed. Call fit.")
            listed = classes_of_targets(classes, len(data.labels))
            return old._replace(
                estimators=extend_targets(blank, old.estimators, data, listed, decay),
                names=inputs.names if old.names is None else old.names,
                titles=old.titles or target_names(y),
            )

        replace_with(self, "_targets", extended)
        return self

    def _read(self, inputs: Inputs, labels: list[Any], sample_weight: Any) -> TargetData:
        n = inputs.rows.shape[0]
        weights = None if sample_weight is None else read_weights(sample_weight, n)
        return TargetData(inputs, read_columns(self.columns, len(labels), inputs), labels, weights)

    def _fitted(self) -> _Targets:
        if self._targets is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self._targets

    def _check(self, targets: _Targets, inputs: Inputs) -> Inputs:
        return check_inputs(inputs, targets.names, targets.n_features, type(self).__name__)

    def predict(self, X: Any) -> Array:
        """The predicted labels, (n_samples, n_targets). Labels of mixed kinds are objects."""
        targets = self._fitted()
        predictors, inputs = targets.predictors(), self._check(targets, read_new_rows(X))
        numbers = core.labels_of_targets(predictors, targets.columns, inputs.rows)
        classes = [p.classes for p in predictors]
        is_mixed = len({own.dtype.kind for own in classes}) > 1
        labels = np.concatenate(list(map(_as_objects, classes)) if is_mixed else classes)
        starts = np.cumsum([0, *map(len, classes[:-1])])
        return np.asarray(labels.take(numbers.T + starts))

    def predict_proba(self, X: Any) -> list[Array]:
        """A list of each target's class probabilities, of shape (n_samples, n_classes)."""
        return self._probabilities(X, logarithm=False)

    def predict_log_proba(self, X: Any) -> list[Array]:
        """A list of each target's log-probabilities, (n_samples, n_classes), accurate however
        small."""
        return self._probabilities(X, logarithm=True)

    def _probabilities(self, X: Any, logarithm: bool) -> list[Array]:
        targets = self._fitted()
        inputs = self._check(targets, read_new_rows(X))
        return core.probabilities_of_targets(
            targets.predictors(), targets.columns, inputs.rows, logarithm, inputs.single
        )

    def log_likelihood(self, X: Any, y: Any) -> Array:
        """The log-probability of each label in y, of shape (n_samples, n_targets).

        It never holds the probabilities of all the rows. A label that is not a class is an error.
        """
        targets = self._fitted()
        predictors, inputs = targets.predictors(), self._check(targets, read_new_rows(X))
        labels = targets.labels(y)
        numbers = np.empty((len(labels), inputs.rows.shape[0]), np.int32)
        for t, (own, p) in enumerate(zip(labels, predictors, strict=True)):
            with naming_target(t):
                numbers[t] = class_numbers(own, p.classes, numbers.shape[1])
        found = core.likelihoods_of_targets(predictors, targets.columns, inputs.rows, numbers)
        return found.T.astype(inputs.dtype, order="C")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows in which every target is predicted correctly."""
        predicted, labels = self.predict(X), self._fitted().labels(y)
        return share(np.all(list(map(are_equal, predicted.T, labels)), axis=0), sample_weight)

    @property
    def estimators_(self) -> list[Any]:
        """A list of each target's fitted model, which takes rows of just its own columns."""
        return list(self._fitted().estimators)

    @property
    def columns_(self) -> list[Array]:
        """A list of the numbers of each target's columns in X, of shape (n_columns,)."""
        return list(self._fitted().columns)

    @property
    def classes_(self) -> list[Array]:
        """A list of each target's sorted labels, of shape (n_classes,)."""
        return [m.classes_ for m in self.estimators_]

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X seen in `fit`."""
        return self._fitted().n_features

    @property
    def feature_names_in_(self) -> Array:
        """The column names seen in `fit`, (n_features,). Absent unless they were all strings."""
        if (names := self._fitted().names) is None:
            raise AttributeError("The model was fitted without feature names.")
        return names

    def __sklearn_is_fitted__(self) -> bool:
        return self._targets is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = check.is_named(
            getattr(self.estimator, "missing", None), "marginalize"
        )
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self._targets is not None:
            state["_targets"] = self._targets._asdict()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (stored := state.get("_targets")) is not None:
            columns = tuple(own_copy(own).astype(np.intp, copy=False) for own in stored["columns"])
            parts = stored | {"columns": columns, "names": own_copy(stored["names"])}
            state = state | {"_targets": _Targets(**parts)}
        super().__setstate__(state)


def _as_objects(classes: Array) -> Array:
    """NumPy would turn dates in nanoseconds into integers."""
    return np.fromiter(classes, object) if classes.dtype.kind in "mM" else classes.astype(object)
