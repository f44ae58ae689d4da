"""What the classifiers share: predictions, and the `Predictor` behind them."""

import os
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._input import parameters as check
from .._predictor import LABELS, TOP, Output, Predictor
from .._runtime.native import core
from .._runtime.util import Array, LazyModule
from .base import Estimator
from .gaussian_fit import GaussianFit
from .sklearn import ClassifierMixin as _Classifier

if TYPE_CHECKING:
    from .._input import agreement
else:
    agreement = LazyModule("._input.agreement")


class ClassifierMixin(_Classifier):
    # MNE takes `score` for accuracy, and batches it, only in a class of this name.
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted correctly."""
        return agreement.share(agreement.are_equal(self.predict(X), y), sample_weight)


class Discriminant(ClassifierMixin, Estimator):
    """The methods and attributes of every fisherlda classifier."""

    _own_decisions: ClassVar[bool] = False  # whether a subclass overrides `decision_function`

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._own_decisions = cls.decision_function is not Discriminant.decision_function

    def predict(self, X: Any) -> Array:
        """The likeliest label of each row, or with costs the least costly, (n_samples,)."""
        fit = self._fitted()
        if self._own_decisions:
            numbers = fit.predictor._model.decide(self._overridden_scores(X))
            return np.asarray(self.classes_[numbers])
        # The shortcut of `_output` again: going through that adds 2 to 4% to the time for one row.
        if fit.names is None and (labels := fit.scorer._answer(X, LABELS, 0)) is not None:
            return labels
        return self._output(X, LABELS)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        if self._own_decisions:
            return np.asarray(np.exp(Discriminant.predict_log_proba(self, X)))
        return self._output(X, Output.PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The log-probabilities, (n_samples, n_classes), accurate however small the probability."""
        if self._own_decisions:
            return core.log_softmax(self._overridden_scores(X))
        return self._output(X, Output.LOG_PROBABILITIES)

    def _overridden_scores(self, X: Any) -> Array:
        scores = np.asarray(self.decision_function(X))
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores

    def decision_function(self, X: Any) -> Array:
        """The score of each class, of shape (n_samples, n_classes).

        For two classes it is the log-odds of the second, of shape (n_samples,).
        """
        return self._output(X, Output.DECISIONS)

    def predict_top_k(self, X: Any, k: int) -> tuple[Array, Array]:
        """The k likeliest labels, best first, and their probabilities; each is (n_samples, k)."""
        if self._own_decisions:
            classes, probabilities = self._fitted().classes, self.predict_proba(X)
            k = check.integer("k", k, 1, len(classes))
            order = np.argsort(-self._overridden_scores(X), kind="stable")[:, :k]
            return classes[order], np.take_along_axis(probabilities, order, axis=1)
        return self._output(X, TOP, k)  # type: ignore[return-value]

    def predictor(self, distances: bool = False, features: Any = None) -> Predictor:
        """The model as it stands now, as an immutable `Predictor`.

        Parameters
        ----------
        distances : bool, default False
            For LDA and QDA, also give ``mahalanobis`` and ``novelty``.
        features : a boolean mask, column numbers or column names, optional
            For LDA and QDA, the exact model of those columns alone, as when the other sensors have
            died. It takes rows of just those columns, in that order.
        """
        fit = self._fitted()
        if not check.flag("distances", distances) and features is None:
            return fit.predictor._prepared()
        if not isinstance(fit, GaussianFit):
            what = "distances" if distances else "a model of some features"
            raise ValueError(f"Only LDA and QDA give {what}; this is {type(self).__name__}.")
        if features is None:
            return fit.distance_predictor._prepared()
        from .marginal import marginal_predictor

        return marginal_predictor(fit, features, bool(distances))._prepared()

    def save(self, path: str | os.PathLike[str], distances: bool = False) -> None:
        """Saves `predictor(distances)`, for `fisherlda.load` or ``fisherlda.h``."""
        self.predictor(distances).save(path)

    @property
    def priors_(self) -> Array:
        """The prior probability of each class, of shape (n_classes,)."""
        return self._fitted().model.report.priors

    @property
    def temperature_(self) -> float:
        """What the log-likelihoods are divided by: 1 unless the model is calibrated or tuned."""
        return self._fitted().model.report.temperature


def is_ours(m: Any) -> bool:
    """Whether `m` is exactly one of our classifiers. A subclass may override anything."""
    return isinstance(m, Discriminant) and type(m).__module__.startswith("fisherlda.")
