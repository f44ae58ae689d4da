"""What estimators with discriminant axes share."""

from typing import Any

import numpy as np

from .._predictor import Output
from .._runtime.util import Array, frozen
from .base import Mixin
from .sklearn import ClassifierMixin, TransformerMixin, with_default_weights


class ProjectionMixin(TransformerMixin, Mixin):
    """The methods and attributes of estimators that have discriminant axes."""

    def get_metadata_routing(self) -> Any:
        """scikit-learn's metadata request. By default a classifier's `fit` takes a routed
        ``sample_weight``, and its `fit_transform` ignores it, as in scikit-learn's LDA."""
        request = super().get_metadata_routing()  # type: ignore[misc]
        return with_default_weights(request) if isinstance(self, ClassifierMixin) else request

    def transform(self, X: Any) -> Array:
        """The rows' coordinates on the discriminant axes, of shape (n_samples, n_components)."""
        return self._output(X, Output.PROJECTION)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`, of shape (n_components,)."""
        fit = self._fitted()
        if input_features is not None:
            if fit.names is not None and list(input_features) != fit.names.tolist():
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != fit.n_features:
                raise ValueError(
                    f"input_features should have length equal to the number of features "
                    f"({fit.n_features}); got {len(input_features)}."
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(fit.model.components)], dtype=object)

    @property
    def eigenvalues_(self) -> Array:
        """Between- over within-class variance on each axis, (n_axes,), largest first.

        There are at most n_classes - 1 axes, of which `transform` may keep fewer.
        """
        return self._fitted().model.axes.eigenvalues

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each kept axis's share of the sum of the eigenvalues, of shape (n_components,)."""
        axes = self._fitted().model.axes
        return frozen(axes.eigenvalues[: axes.kept] / (axes.eigenvalues.sum() or 1))
