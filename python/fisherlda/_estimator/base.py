"""The one base class of the estimators: checking data, prediction and pickling."""

import copy
import os
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .._input import parameters as check
from .._input.data import Data, read_data
from .._input.rows import Inputs, check_inputs, read_new_rows
from .._predictor import LABELS, TOP, Output, Predictor
from .._runtime.native import core
from .._runtime.util import Array, CopiesWhole, LazyModule, frozen
from .fit import Fit, Unfitted
from .gaussian_fit import GaussianFit
from .sklearn import BaseEstimator, NotFittedError
from .sklearn import ClassifierMixin as _Classifier

if TYPE_CHECKING:
    from .._input import agreement
else:
    agreement = LazyModule("._input.agreement")

_Self = TypeVar("_Self", bound="Discriminant")
_Part = TypeVar("_Part")


class ClassifierMixin(_Classifier):
    # MNE takes `score` for accuracy, and batches it, only in a class of this name.
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted correctly."""
        return agreement.share(agreement.are_equal(self.predict(X), y), sample_weight)


class Discriminant(CopiesWhole, ClassifierMixin, BaseEstimator):
    """The methods and attributes of every fisherlda estimator."""

    _fit: Fit | Unfitted = Unfitted()
    _own_decisions: ClassVar[bool] = False  # whether a subclass overrides `decision_function`

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._own_decisions = cls.decision_function is not Discriminant.decision_function

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None) -> _Self:
        """Fits the model to X, (n_samples, n_features), and labels y, (n_samples,), and returns it.

        Whole-number weights are frequencies: 2 is a repeated row, and 0 an absent one. If any
        weight is fractional, only their ratios count.
        """
        self._fit = self._fit_data(read_data(X, y, sample_weight))
        return self

    def _fit_data(self, data: Data) -> Fit:
        raise NotImplementedError

    def _fitted(self) -> Fit:
        if isinstance(fit := self._fit, Fit):
            return fit
        raise self._not_fitted()

    def _not_fitted(self) -> NotFittedError:
        if type(self._fit) is Unfitted and self._fit.assigned:
            return NotFittedError("A model that is assigned needs coef_, intercept_ and classes_.")
        return NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")

    def _assign(self, **parts: Any) -> None:
        self._fit = self._fit.changed(**parts)

    def _check_inputs(self, fit: Fit, inputs: Inputs) -> Inputs:
        return check_inputs(inputs, fit.names, fit.n_features, type(self).__name__)

    def _output(self, X: Any, output: Output, k: int = 0) -> Array:
        """A plain float array goes straight to the core, which checks it."""
        if not isinstance(fit := self._fit, Fit):  # as `_fitted`, without the cost of a call
            raise self._not_fitted()
        if fit.names is None and (values := fit.scorer._answer(X, output, k)) is not None:
            return values
        return fit.scorer._output(self._check_inputs(fit, read_new_rows(X)), output, k)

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

    def _known(self, part: _Part | None) -> _Part:
        if part is None:
            raise self._not_fitted()
        return part

    @property
    def classes_(self) -> Array:
        """The sorted labels, of shape (n_classes,)."""
        return self._known(self._fit.classes)

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        self._fit = self._fit.relabelled(frozen(np.array(labels).ravel()))

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self._known(self._fit.n_features)

    @n_features_in_.setter
    def n_features_in_(self, count: int) -> None:
        self._assign(n_features=count)

    @property
    def feature_names_in_(self) -> Array:
        """The column names seen in `fit`, (n_features,). Absent unless they were all strings."""
        if (names := self._fit.names) is None:
            self._fitted()
            raise AttributeError("The model was fitted without feature names.")
        return names

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        self._assign(
            names=None if names is None else frozen(np.array(list(map(str, names)), dtype=object))
        )

    @feature_names_in_.deleter
    def feature_names_in_(self) -> None:
        self._assign(names=None)

    @property
    def priors_(self) -> Array:
        """The prior probability of each class, of shape (n_classes,)."""
        return self._fitted().model.report.priors

    @property
    def temperature_(self) -> float:
        """What the log-likelihoods are divided by: 1 unless the model is calibrated or tuned."""
        return self._fitted().model.report.temperature

    def __sklearn_is_fitted__(self) -> bool:
        return isinstance(self._fit, Fit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = check.is_named(getattr(self, "missing", None), "marginalize")
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __deepcopy__(self: _Self, memo: dict[int, Any]) -> _Self:
        """Shares the fit, which never changes. The rest goes through a subclass's own state."""
        bare, twin = copy.copy(self), object.__new__(type(self))
        memo[id(self)], fit = twin, vars(bare).pop("_fit", None)
        twin.__setstate__(copy.deepcopy(bare.__getstate__(), memo))
        if fit is not None:
            twin._fit = fit
        return twin

    def __getstate__(self) -> dict[str, Any]:
        from .._io import migration, pickles

        state = {**super().__getstate__(), "_version": migration.PICKLE_VERSION}
        if "_fit" in state:
            state["_fit"] = pickles.fit_state(state["_fit"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from .._io import migration, pickles

        state = migration.estimator(state)
        if "_fit" in state:
            state["_fit"] = pickles.restore_fit(state["_fit"])
        super().__setstate__(state)


def is_ours(m: Any) -> bool:
    """Whether `m` is exactly one of our estimators. A subclass may override anything."""
    return isinstance(m, Discriminant) and type(m).__module__.startswith("fisherlda.")


# The base of a mixin: `object` at run time, and for the type checker the class it is mixed into.
if TYPE_CHECKING:
    Mixin = Discriminant
else:
    Mixin = object
