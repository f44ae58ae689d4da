"""The one base class of the estimators: the fitted state, checks of new rows, and pickling."""

import copy
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._input import parameters as check
from .._input.data import Data, read_data
from .._input.rows import Inputs, check_inputs, read_new_rows
from .._predictor import Output
from .._runtime.util import Array, CopiesWhole, frozen
from .fit import Fit, Unfitted
from .sklearn import BaseEstimator, NotFittedError

_Self = TypeVar("_Self", bound="Estimator")
_Part = TypeVar("_Part")


class Estimator(CopiesWhole, BaseEstimator):
    """The methods and attributes of every fisherlda estimator."""

    _fit: Fit | Unfitted = Unfitted()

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


# The base of a mixin: `object` at run time, and for the type checker the class it is mixed into.
if TYPE_CHECKING:
    Mixin = Estimator
else:
    Mixin = object
