"""Scorers and metrics, and scoring the held-out predictions of several folds together."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._estimator.sklearn import get_scorer
from .._runtime.native import core
from .._runtime.util import Array

Scorer = Callable[..., Any]  # of (estimator, X, y), and perhaps sample_weight

_RESPONSES = ("predict", "predict_proba", "decision_function")

# What a metric takes, by the name that scikit-learn's give their second parameter.
_WANTS_LABELS = ("y_pred", "labels_pred", "y2")
_WANTS_PROBABILITIES = ("y_proba", "y_prob")
_WANTS_DECISIONS = ("y_score", "pred_decision")


def native_scoring(scoring: Any) -> core.Scoring | None:
    name = "accuracy" if scoring is None else scoring
    return core.Scoring.__members__.get(name) if isinstance(name, str) else None


def is_roc_auc(scoring: Any) -> bool:
    return isinstance(scoring, str) and scoring.startswith("roc_auc")


def _metric_argument(scoring: Any) -> str | None:
    """For a function of the true labels and a response, the name of the latter. Else None."""
    if not callable(scoring):
        return None
    parameters = inspect.signature(scoring).parameters.values()
    places = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if len(places) == 2 and not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return places[1].name
    starts_with_labels = len(places) > 2 and places[0].name.startswith(("y", "label", "tru"))
    return places[1].name if starts_with_labels else None


def refuse_metric(scoring: Any) -> None:
    """A bare metric does not say whether higher is better, as a search or a p-value must know."""
    if _metric_argument(scoring) is not None:
        raise ValueError(
            f"scoring={scoring!r} is a metric, and a scorer of (estimator, X, y) is needed. Wrap "
            "it in sklearn.metrics.make_scorer, with its response_method and greater_is_better."
        )


def scorer_of(scoring: Any) -> Scorer:
    refuse_metric(scoring)
    return (lambda m, X, y: m.score(X, y)) if scoring is None else get_scorer(scoring)


def scorer_or_metric(scoring: Any) -> Scorer:
    """A scorer, or one that hands a metric the labels, probabilities or decisions that it names."""
    if (argument := _metric_argument(scoring)) is None:
        return scorer_of(scoring)
    # Before scikit-learn 1.9 the log losses called their probabilities y_pred.
    if "log_loss" in getattr(getattr(scoring, "func", scoring), "__name__", ""):
        argument = "y_proba"
    if argument in _WANTS_LABELS:
        return lambda m, X, y: scoring(y, m.predict(X))
    if argument not in _WANTS_PROBABILITIES + _WANTS_DECISIONS:
        raise ValueError(
            f"It is not clear what {scoring!r} takes as {argument!r}. Call that parameter y_pred, "
            "y_score or y_proba, or wrap the function in sklearn.metrics.make_scorer."
        )

    def score(m: Any, X: Any, y: Any) -> Any:
        methods, binary = ["decision_function", "predict_proba"], len(m.classes_) == 2
        if argument in _WANTS_PROBABILITIES:
            methods = ["predict_proba"]
        elif argument == "y_score" and not binary:  # multiclass ROC AUC takes only probabilities
            methods.reverse()
        method = next((name for name in methods if hasattr(m, name)), methods[0])
        values = getattr(m, method)(X)
        return scoring(y, values[:, 1] if binary and values.ndim == 2 else values)

    return score


def is_mean_over_rows(scoring: Any) -> bool:
    """Whether the score is a mean over rows, so that a test fold need not have every class."""
    return scoring is None or (isinstance(scoring, str) and scoring in ("accuracy", "neg_log_loss"))


def lacks_class(labels: Array, tests: Iterable[Array], count: int) -> Array:
    """For each row of class numbers, whether some test fold lacks one of the `count` classes."""
    lacks = np.zeros(len(labels), bool)
    for test in tests:
        lacks |= np.count_nonzero(np.diff(np.sort(labels[:, test])), axis=1) + 1 < count
        if lacks.all():
            break
    return lacks


class CannotPool(AttributeError):
    """A scorer wants more than the predictions of the test rows, so it must take each fold."""


class PooledPredictions:
    """Stands for the models of all the folds before a scorer, each on its own test rows."""

    def __init__(self) -> None:
        self._responses: dict[str, list[Array]] = {}

    def add(self, m: Any, X: Any) -> None:
        """The next fold's model and test rows."""
        if not self._responses:
            self._responses = {name: [] for name in _RESPONSES if hasattr(m, name)}
            self._first, self.classes_ = m, m.classes_
        self.classes_ = max(self.classes_, m.classes_, key=len)
        for name, parts in self._responses.items():
            parts.append(getattr(m, name)(X))

    def scored_by(self, scorer: Scorer, X: Array, y: Array, **weights: Any) -> Any:
        """X and y are those of all the folds, in turn."""
        self._rows = X
        return scorer(self, X, y, **weights)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(np.average(self.predict(X) == y, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        return self._first.__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        if name not in self._responses:
            raise CannotPool(name)
        parts = self._responses[name]

        def respond(X: Any) -> Array:
            if X is not self._rows or len({part.shape[1:] for part in parts}) > 1:
                raise CannotPool(name)
            return np.concatenate(parts)

        respond.__name__ = name  # scikit-learn goes by it
        return respond
