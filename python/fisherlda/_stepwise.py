"""Stepwise selection of features."""

import warnings
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ._estimator.named_statistics import NamedStatistics
from ._estimator.sklearn import BaseEstimator, NotFittedError, selector_mixin
from ._input import parameters as check
from ._input.containers import is_sparse_type
from ._input.data import check_classes, read_data
from ._input.rows import check_columns, read_inputs
from ._report.printout import Printout
from ._runtime.native import core
from ._runtime.util import Array
from ._statistics import ClassStatistics, named_statistics

if TYPE_CHECKING:
    from ._estimator.sklearn import SelectorMixin as Selector
else:
    Selector = selector_mixin()


class Step(NamedTuple):
    """One step of a `StepwiseSelector`: a feature's entry or removal."""

    feature: int
    """The feature's column number."""
    entered: bool
    """True if it entered, and False if it was removed."""
    f: float
    """Its partial F statistic, given the other chosen features."""
    pvalue: float
    """The p-value of that F, which takes no account of the search."""
    wilks: float
    """Wilks's lambda of the features that are chosen after the step."""


class Steps(list[Step]):
    """A list of `Step` that prints as a table."""

    names: Array | None = None
    """The names of all the columns, of shape (n_features,), or None."""

    def _table(self) -> Printout:
        names = [
            ("+ " if step.entered else "- ")
            + (f"x{step.feature}" if self.names is None else self.names[step.feature])
            for step in self
        ]
        note = "These p-values take no account of the search." if self else "There are no steps."
        return Printout(
            "Features entered (+) and removed (-)",
            ["F", "p", "Wilks's lambda"],
            names,
            [step[2:] for step in self],
            note,
            whole=True,
        )

    def __repr__(self) -> str:
        return self._table().as_text()

    def _repr_html_(self) -> str:
        return self._table().as_html()


def _level(name: str, value: Any) -> float:
    """NaN for "auto"."""
    return (
        np.nan if check.is_named(value, "auto") else check.number(name, value, 0, 1, "'auto' or ")
    )


class StepwiseSelector(Selector, BaseEstimator):
    """Chooses features by Wilks's lambda, as SAS's STEPDISC and SPSS's DISCRIMINANT do.

    Constant and redundant columns are skipped. Put it inside a pipeline to cross-validate the
    choice with the model.

    Parameters
    ----------
    direction : {"both", "forward", "backward"}, default "both"
        "both" starts from no features, and tries a removal before each entry.
    p_enter, p_stay : float in [0, 1] or "auto", default "auto"
        The largest p-value of its partial F with which a feature enters, and stays. "auto" is SAS's
        0.15 where n - K is at least five times the candidates, and falls to 0.15 over their number
        where it is twice them or less. Beside a given `p_enter`, an "auto" `p_stay` is 0.15.
    max_features : int, optional
        The most features to choose.

    Examples
    --------
    >>> from fisherlda import StepwiseSelector
    >>> X = [[1, 0.0], [2, 0.2], [3, 0.1], [1, 5.1], [2, 5.3], [3, 5.0]]
    >>> StepwiseSelector().fit(X, [0, 0, 0, 1, 1, 1]).get_support().tolist()
    [False, True]
    """

    support_: Array
    """Which columns were chosen, as a boolean mask of shape (n_features,)."""
    steps_: Steps
    """A list of the entries and removals in order, which prints as a table. Each is a named tuple
    of ``feature``, ``entered``, ``f``, ``pvalue`` and ``wilks``."""
    p_enter_: float
    """The largest p-value with which a feature could enter, as given or as "auto" chose."""
    p_stay_: float
    """The largest p-value with which a feature could stay, as given or as "auto" chose."""
    n_features_in_: int
    """The number of columns seen in `fit`."""
    feature_names_in_: Array
    """The column names seen in `fit`, (n_features,). Absent unless they were all strings."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": False}

    def __init__(
        self,
        direction: str = "both",
        p_enter: float | str = "auto",
        p_stay: float | str = "auto",
        max_features: int | None = None,
    ) -> None:
        self.direction = direction
        self.p_enter = p_enter
        self.p_stay = p_stay
        self.max_features = max_features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "StepwiseSelector":
        """Chooses columns of X, (n_samples, n_features), by labels y, (n_samples,). Returns
        self."""
        data = read_data(X, y, sample_weight)
        check_classes(data.classes, len(data.codes))
        return self._select(NamedStatistics.of(data, per_class=False))

    def fit_statistics(self, stats: ClassStatistics) -> "StepwiseSelector":
        """Chooses from `ClassStatistics`, as `fit` would from their rows."""
        named = named_statistics(stats)
        check_classes(named.classes[named.native.counts > 0], named.native.rows)
        return self._select(named)

    def _select(self, named: NamedStatistics) -> "StepwiseSelector":
        direction = check.option("direction", self.direction, ("both", "forward", "backward"))
        d = named.native.features
        p_enter, p_stay = _level("p_enter", self.p_enter), _level("p_stay", self.p_stay)
        most = (
            d if self.max_features is None else check.integer("max_features", self.max_features, 1)
        )
        features, found, self.p_enter_, self.p_stay_ = core.stepwise(
            named.native,
            direction != "backward",
            direction != "forward",
            p_enter,
            p_stay,
            min(most, d),
        )
        self.steps_ = Steps(map(Step._make, found))
        self.steps_.names = named.names
        self.support_, self.n_features_in_ = np.isin(np.arange(d), features), d
        vars(self).pop("feature_names_in_", None)
        if named.names is not None:
            self.feature_names_in_ = named.names
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns in their original order, of shape (n_samples, n_selected).

        If none was chosen it is one column of zeros, on which a model predicts by the priors.
        """
        chosen, inputs = self.get_support(indices=True), read_inputs(X)
        (n, d), known = inputs.rows.shape, getattr(self, "feature_names_in_", None)
        is_plain = inputs.rows is X and known is None
        if len(chosen) and not is_plain and _has_own_columns(X, d):
            return super().transform(X)  # which keeps their types, and sparse rows sparse
        check_columns(inputs.names, d, known, self.n_features_in_, type(self).__name__)
        core.require_finite(inputs.rows)
        if not len(chosen):
            message = "No features were selected by StepwiseSelector, so it gives a constant."
            warnings.warn(message, stacklevel=2)
            return np.zeros((n, 1), inputs.dtype)
        if isinstance(inputs.rows, np.ndarray):
            return inputs.rows.take(chosen, axis=1, mode="clip")  # which checks no index
        columns = [core.column_values(inputs.rows, j) for j in chosen]
        return np.column_stack(columns).astype(inputs.dtype, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`, of shape (n_selected,)."""
        names: Array = super().get_feature_names_out(input_features)  # type: ignore[misc]
        return names if len(names) else np.array(["(no feature)"], dtype=object)

    def _get_support_mask(self) -> Array:
        if "support_" not in vars(self):
            raise NotFittedError("This StepwiseSelector is not fitted yet. Call 'fit' first.")
        return self.support_.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _has_own_columns(X: Any, width: int) -> bool:
    """Whether X is a plain matrix or pandas frame whose columns are the features, one for one."""
    if hasattr(X, "iloc") and X.ndim == 2:
        kinds = set(X.dtypes)
        is_plain = all(
            k.kind in "fiub" and (is_sparse_type(k) or not hasattr(k, "subtype")) for k in kinds
        )
    else:
        is_plain = type(X) is np.ndarray or hasattr(X, "tocsr")
    return is_plain and X.shape[1:] == (width,)
