"""The one module that knows about scikit-learn, and stands in for it where it is absent."""

import copy
import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input.arrays import to_numbers
from .._input.rows import check_columns, read_inputs

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "DataConversionWarning",
    "NotFittedError",
    "SelectorMixin",
    "TransformerMixin",
    "clone",
    "get_scorer",
    "routes_metadata",
    "selector_mixin",
    "their_permutation_test",
    "with_default_weights",
]


class BaseEstimator:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, as a dict by name."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Any:
        """Sets parameters of the constructor by name, and returns the estimator."""
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"Invalid parameter {min(unknown)!r} for {type(self).__name__}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class ClassifierMixin:
    pass


class TransformerMixin:
    def fit_transform(self: Any, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Fits to the rows, and returns their `transform`, (n_samples, ...)."""
        return self.fit(X, y, **fit_params).transform(X)


class SelectorMixin(TransformerMixin):
    def get_support(self: Any, indices: bool = False) -> Any:
        """The chosen columns: a mask (n_features,), or with `indices` their numbers."""
        mask = self._get_support_mask()
        return np.flatnonzero(mask) if indices else mask

    def transform(self: Any, X: Any) -> Any:
        """The chosen columns in their original order, of shape (n_samples, n_selected)."""
        mask, inputs = self.get_support(), read_inputs(X)
        known = getattr(self, "feature_names_in_", None)
        check_columns(inputs.names, inputs.rows.shape[1], known, len(mask), type(self).__name__)
        return (X.tocsr() if hasattr(X, "tocsr") else to_numbers(X, "X"))[:, mask]


class NotFittedError(ValueError, AttributeError):
    """The model has not been fitted, or has not yet seen enough to answer."""


class DataConversionWarning(UserWarning):
    pass


def get_scorer(scoring: Any) -> Any:
    if not callable(scoring):
        raise ImportError(f"scoring={scoring!r} needs scikit-learn.")
    return scoring


def clone(estimator: Any) -> Any:
    return type(estimator)(**copy.deepcopy(estimator.get_params(deep=False)))


def routes_metadata() -> bool:
    return False


def with_default_weights(request: Any) -> Any:
    """Unless a user has chosen, `fit` requests ``sample_weight`` and `fit_transform` does not."""
    return request


def their_permutation_test(*arguments: Any, **options: Any) -> tuple[float, Any, float]:
    from sklearn.model_selection import permutation_test_score

    score, null, pvalue = permutation_test_score(*arguments, **options)
    return score, null, pvalue


def selector_mixin() -> Any:
    """The base of a feature selector, on demand: `sklearn.feature_selection` imports slowly."""
    try:
        from sklearn import feature_selection
    except ImportError:
        return SelectorMixin
    return feature_selection.SelectorMixin


if not TYPE_CHECKING:
    try:
        from sklearn import get_config
        from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
        from sklearn.exceptions import DataConversionWarning, NotFittedError
        from sklearn.utils.metadata_routing import MetadataRequest
    except ImportError:
        pass
    else:

        def get_scorer(scoring):
            from sklearn import metrics

            return metrics.get_scorer(scoring)

        class _ClassifiersWeights(MetadataRequest):
            @property
            def fit_transform(self):
                request = self.__getattr__("fit_transform")  # made afresh from fit and transform
                return request.add_request(param="sample_weight", alias=False)

            def __sklearn_clone__(self):
                return _recast(super().__sklearn_clone__())

        def _recast(request):
            recast = object.__new__(_ClassifiersWeights)
            vars(recast).update(vars(request))
            return recast

        def with_default_weights(request):
            if request.fit.requests.get("sample_weight", False) is not None:
                return request
            request.fit.add_request(param="sample_weight", alias=True)
            return _recast(request)

        def routes_metadata():
            return get_config()["enable_metadata_routing"]
