"""What all the estimators share: checking data, prediction, projection and pickling."""

import os
import warnings
from typing import Any, ClassVar, TypeVar

import numpy as np

from ._data import Data, read_data
from ._fits import Fit
from ._input import Table, check_columns, read_table
from ._native import TooLargeError
from ._predictor import Output, Predictor
from ._sklearn import BaseEstimator, ClassifierMixin, NotFittedError, TransformerMixin
from ._util import Array

_Self = TypeVar("_Self", bound="Discriminant")

# With more classes than this, most of them single rows, the target is taken to be a quantity.
_MOST_SPARSE_CLASSES = 10_000


def check_classes(classes: Array, rows: float) -> None:
    count = len(classes)
    if count < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, and at least two are needed."
        )
    if count > _MOST_SPARSE_CLASSES and 2 * count > rows:
        raise TooLargeError(
            f"y has {count} distinct values in {rows:.0f} rows, so it looks like a continuous "
            "target or an identifier and not like classes. Bin it, or use a regressor."
        )


class Discriminant(ClassifierMixin, BaseEstimator):
    """The methods and attributes of every fisherlda estimator."""

    _fit_type: ClassVar[type[Fit]] = Fit
    _fit: Any

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None) -> _Self:
        """Fits the model to rows (n, d) and labels (n,), and returns it.

        Weights are frequencies: a weight of 2 is a repeated row, and 0 an absent one.
        """
        self._fit = self._fit_data(read_data(X, y, sample_weight))
        return self

    def _fit_data(self, data: Data) -> Fit:
        raise NotImplementedError

    def _fitted(self) -> Any:
        try:
            return self._fit
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            ) from None

    def _check_table(self, fit: Fit, table: Table) -> Table:
        owner = type(self).__name__
        check_columns(table.names, table.rows.shape[1], fit.names, fit.n_features, owner)
        if (table.names is None) != (fit.names is None):
            has, how = ("has", "without") if fit.names is None else ("does not have valid", "with")
            message = f"X {has} feature names, but {owner} was fitted {how} feature names"
            warnings.warn(message, stacklevel=4)
        return table

    def _output(self, X: Any, output: Output) -> Array:
        fit: Fit = self._fitted()
        return fit.predictor._output(self._check_table(fit, read_table(X)), output)

    def predict(self, X: Any) -> Array:
        """The most probable label of each row, (n,)."""
        fit: Fit = self._fitted()
        if fit.names is None and (labels := fit.predictor._predict_plain(X)) is not None:
            return labels
        return fit.predictor._predict_rows(self._check_table(fit, read_table(X)).rows)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, (n, K)."""
        return self._output(X, Output.PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The log-probability of each class, (n, K), accurate however small the probability."""
        return self._output(X, Output.LOG_PROBABILITIES)

    def decision_function(self, X: Any) -> Array:
        """The scores, (n, K); for two classes the log-odds of the second, (n,)."""
        return self._output(X, Output.DECISIONS)

    def predictor(self) -> Predictor:
        """The model as it stands now, as an immutable `Predictor`."""
        fit: Fit = self._fitted()
        return fit.predictor

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves `predictor()`, for `fisherlda.load` or ``fisherlda.h``."""
        self.predictor().save(path)

    def _solved(self, name: str) -> Array:
        array: Array = self._fitted().solution[name]
        return array

    @property
    def classes_(self) -> Array:
        """The sorted labels, (K,)."""
        fit: Fit = self._fitted()
        return fit.classes

    @property
    def priors_(self) -> Array:
        """The priors in use, (K,)."""
        return self._solved("priors")

    @property
    def n_features_in_(self) -> int:
        """The number of columns, d."""
        fit: Fit = self._fitted()
        return fit.n_features

    @property
    def feature_names_in_(self) -> Array:
        """The column names, (d,). Absent unless they were all strings."""
        fit: Fit = self._fitted()
        if fit.names is None:
            raise AttributeError("The model was fitted without feature names.")
        return fit.names

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_fit" in state:
            state["_fit"] = state["_fit"].state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_fit" in state:
            state = {**state, "_fit": self._fit_type.restore(state["_fit"])}
        super().__setstate__(state)


class Projecting(TransformerMixin, Discriminant):
    """The methods and attributes of estimators that have discriminant axes."""

    def transform(self, X: Any) -> Array:
        """The rows' coordinates on the discriminant axes, (n, n_components)."""
        return self._output(X, Output.PROJECTION)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`."""
        fit: Fit = self._fitted()
        if input_features is not None:
            if fit.names is not None and list(input_features) != fit.names.tolist():
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != fit.n_features:
                raise ValueError(
                    f"input_features should have length equal to the number of features "
                    f"({fit.n_features}); got {len(input_features)}."
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(fit.solution["kept"])], dtype=object)

    @property
    def eigenvalues_(self) -> Array:
        """Between- over within-class variance on each axis, descending; at most K - 1."""
        return self._solved("eigenvalues")

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each kept axis's share of the sum of the eigenvalues, (n_components,)."""
        fit: Fit = self._fitted()
        return fit.variance_shares
