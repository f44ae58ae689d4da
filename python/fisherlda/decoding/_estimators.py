"""MNE's estimators that hold a model for each task."""

import copy
from typing import Any, TypeVar

import numpy as np

from .._estimator.discriminant import is_ours
from .._estimator.gaussian import GaussianMixin
from .._estimator.sklearn import BaseEstimator, NotFittedError, TransformerMixin, clone
from .._input.class_sets import positions_of
from .._input.labels import encode_labels
from .._input.rows import check_columns
from .._input.trials import not_finite, read_trials
from .._runtime.native import core
from .._runtime.util import Array, CopiesWhole
from .._selection.scoring import native_scoring, scorer_or_metric
from ._job import native_parts
from ._recording import channel_names

_Self = TypeVar("_Self", bound="SlidingEstimator")


class SlidingEstimator(CopiesWhole, TransformerMixin, BaseEstimator):
    """``mne.decoding.SlidingEstimator``: a clone of a model for each slice of the last axis.

    Use it for the fitted models. For cross-validated scores alone, `sliding` is much faster. Its
    pickle leaves out the scatters of LDA and QDA, unless they have ``store_covariance=True``.

    Parameters
    ----------
    base_estimator : an estimator
    scoring : str, a scorer or a metric, optional
        By default the estimator's own ``score``. A metric gets labels, decisions or probabilities
        as its second parameter is named ``y_pred``, ``y_score`` or ``y_proba``.
    n_jobs, position, verbose
        Accepted as in MNE, and not used.
    allow_2d : bool, default False
        Take (n, features) as one task.
    axis : int, default -1
        The axis of the tasks.
    """

    estimators_: Array
    """The fitted model of each task, in an object array of shape (n_tasks,)."""

    def __init__(
        self,
        base_estimator: Any,
        scoring: Any = None,
        n_jobs: int | None = None,
        *,
        position: int = 0,
        allow_2d: bool = False,
        axis: int = -1,
        verbose: Any = None,
    ) -> None:
        self.base_estimator = base_estimator
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.position = position
        self.allow_2d = allow_2d
        self.axis = axis
        self.verbose = verbose

    def _tasks(self, X: Any) -> Array:
        """A view of X with the tasks first, (tasks, n, ...)."""
        trials = read_trials(X, allow_triggers=True)  # every channel, as in MNE
        if trials.ndim == 2 and not self.allow_2d:
            raise ValueError(f"X must have at least 3 dimensions; got shape {trials.shape}.")
        if (
            native_parts(self.base_estimator)
            and not np.isfinite([trials.min(), trials.max()]).all()
        ):
            raise not_finite(trials)
        return trials[None] if trials.ndim == 2 else np.moveaxis(trials, self.axis, 0)

    def fit(self: _Self, X: Any, y: Any, **fit_params: Any) -> _Self:
        """Fits a model to each task of X, (n_trials, n_features, n_tasks). Returns self."""
        blank = clone(self.base_estimator)
        duplicate = copy.copy if is_ours(blank) else clone
        fitted = [duplicate(blank).fit(x, y, **fit_params) for x in self._tasks(X)]
        self.estimators_, self._channels = np.fromiter(fitted, object), channel_names(X)
        return self

    def _models(self) -> Array:
        if "estimators_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self.estimators_

    def _check_channels(self, X: Any) -> None:
        """Compares the channel names with those of the fit. The models check the number."""
        check_columns(channel_names(X), 0, vars(self).get("_channels"), 0, type(self).__name__)

    def _pairs(self, tasks: Array) -> Any:
        if len(tasks) != len(self._models()):
            raise ValueError(
                f"X has {len(tasks)} tasks, and there are {len(self.estimators_)} estimators."
            )
        return zip(self.estimators_, tasks, strict=True)

    def _apply(self, X: Any, method: str) -> Array:
        return np.stack([getattr(m, method)(x) for m, x in self._pairs(self._tasks(X))], axis=1)

    def _score_each(self, X: Any, y: Any, scorer: Any) -> Array:
        return np.array([scorer(m, x, y) for m, x in self._pairs(self._tasks(X))])

    def _output(self, X: Any, method: str) -> Array:
        self._check_channels(X)
        values = self._apply(X, method)
        return (
            values[:, 0] if self.allow_2d and np.ndim(X) == 2 and method != "transform" else values
        )

    def predict(self, X: Any) -> Array:
        """The predicted labels, of shape (n_trials, n_tasks)."""
        return self._output(X, "predict")

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, of shape (n_trials, n_tasks, n_classes)."""
        return self._output(X, "predict_proba")

    def decision_function(self, X: Any) -> Array:
        """The scores, (n_trials, n_tasks, n_classes); for two classes (n_trials, n_tasks)."""
        return self._output(X, "decision_function")

    def transform(self, X: Any) -> Array:
        """Each model's ``transform``, or else its ``predict``, (n_trials, n_tasks, ...)."""
        return self._output(
            X, "transform" if hasattr(self.base_estimator, "transform") else "predict"
        )

    def score(self, X: Any, y: Any) -> Array:
        """The score of each task, of shape (n_tasks,)."""
        self._check_channels(X)
        parts, scoring = native_parts(self._models()[0]), native_scoring(self.scoring)
        if parts and scoring is not None and parts[0]._settings().costs is None:
            labels, codes = encode_labels(y, len(X))
            count, places = len(self.classes_), positions_of(labels.tolist(), self.classes_)
            if places == list(range(count)) and (count == 2 or scoring != core.Scoring.roc_auc):
                values = self._apply(X, "decision_function")
                planes = values[None] if count == 2 else np.moveaxis(values, -1, 0)
                table = planes.reshape(len(planes) * len(codes), -1)
                return (
                    core.score_columns(scoring, table, codes, count, values.dtype == np.float32)
                    .reshape(planes.shape[2:])
                    .copy()
                )
        return self._score_each(X, y, scorer_or_metric(self.scoring))

    @property
    def classes_(self) -> Array:
        """The sorted labels, of shape (n_classes,)."""
        return np.asarray(self._models()[0].classes_)

    def _last_steps(self) -> list[Any]:
        return [m.steps[-1][1] if hasattr(m, "steps") else m for m in self._models()]

    @property
    def coef_(self) -> Array:
        """The models' weights, of shape (n_features, n_classes, n_tasks).

        They are as MNE's ``get_coef(self, "coef_")`` gives them. Two classes have
        (n_features, 1, n_tasks).
        """
        return np.transpose([m.coef_ for m in self._last_steps()])

    @property
    def patterns_(self) -> Array:
        """Haufe's patterns, of shape (n_features, n_classes, n_tasks).

        They are as MNE's ``LinearModel`` gives them, so two classes have (n_features, n_tasks).
        After a scaler they are in its units.
        """
        return np.transpose([_patterns(m) for m in self._last_steps()])

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "estimators_" in state:
            state["estimators_"] = np.fromiter(map(_without_scatter, self.estimators_), object)
        return state

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), self.base_estimator.__sklearn_tags__()  # type: ignore[misc]
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        return tags


def _without_scatter(m: Any) -> Any:
    """The model for a pickle. Nothing here goes on learning, so it needs only its patterns."""
    if hasattr(m, "steps"):
        m = copy.copy(m)
        m.steps = [(name, _without_scatter(step)) for name, step in m.steps]
    elif (
        isinstance(m, GaussianMixin)
        and (fit := m._gaussian()).has_scatter
        and not fit.settings.store_covariance
    ):
        patterns = getattr(m, "patterns_", None)
        m = copy.copy(m)
        m._fit = fit.changed(solved=fit.model, has_scatter=False, patterns=patterns)
    return m


def _patterns(m: Any) -> Array:
    """With one axis for two classes, as MNE's LinearModel has them."""
    patterns = np.asarray(m.patterns_)
    return patterns[0] if patterns.shape[:-1] == (1,) else patterns


class GeneralizingEstimator(SlidingEstimator):
    """``mne.decoding.GeneralizingEstimator``: each task's model is applied to every task.

    Its parameters are those of `SlidingEstimator`. Where that one's methods give an axis of tasks,
    these give two: the tasks of the fit, then those of X. For cross-validated scores alone,
    `generalizing` is much faster.
    """

    def _apply(self, X: Any, method: str) -> Array:
        tasks = np.moveaxis(self._tasks(X), 0, 1)
        rows = tasks.reshape(-1, *tasks.shape[2:])
        values = (getattr(m, method)(rows) for m in self._models())
        return np.stack([v.reshape(*tasks.shape[:2], *v.shape[1:]) for v in values], axis=1)

    def _score_each(self, X: Any, y: Any, scorer: Any) -> Array:
        tasks = self._tasks(X)
        return np.array([[scorer(m, x, y) for x in tasks] for m in self._models()])
