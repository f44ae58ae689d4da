"""Cross-validated predictions that equal real refits."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ._estimator.discriminant import is_ours
from ._estimator.fit import Fit
from ._estimator.gaussian_fit import GaussianFit
from ._estimator.named_statistics import NamedStatistics
from ._input import parameters as check
from ._input.arrays import take_rows
from ._input.class_sets import join_classes
from ._input.data import Data, check_classes, read_data
from ._input.labels import encode_labels
from ._input.splits import (
    Split,
    is_leave_one_out,
    is_partition,
    read_splits,
    training_rows,
)
from ._predictor import Output
from ._runtime.native import core
from ._runtime.progress import progress
from ._runtime.util import Array
from ._selection.refits import refit, takes_groups

_TITLE = "Refitting"
_OUTPUTS = {
    "predict_proba": Output.PROBABILITIES,
    "predict_log_proba": Output.LOG_PROBABILITIES,
    "decision_function": Output.DECISIONS,
}


def cross_val_predict(
    m: Any, X: Any, y: Any, *, cv: Any = 5, groups: Any = None, method: str = "predict"
) -> Array:
    """Predicts each row with a model fitted to other rows, exactly as refitting would.

    For LDA and QDA, folds are merged from class statistics, and leave-one-out uses rank-one
    formulas. Where no exact shortcut exists, as with ``shrinkage="auto"``, it refits.

    Parameters
    ----------
    m : a classifier
        Only its parameters are read. A pipeline, a subclass or any other classifier is refitted.
    X, y : rows (n, d) and labels (n,)
    cv : int, "loo", a splitter or a list of (train, test) row numbers, default 5
        An integer makes scikit-learn's stratified folds. Each row must be tested once.
    groups : array-like (n,), optional
        Passed to the splitter.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}

    Returns
    -------
    array
        Of shape (n_samples,) for labels and for the decisions between two classes, and otherwise
        (n_samples, n_classes).

    Examples
    --------
    >>> from fisherlda import LinearDiscriminantAnalysis, cross_val_predict
    >>> X, y = [[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]], [0, 0, 0, 1, 1, 1]
    >>> cross_val_predict(LinearDiscriminantAnalysis(), X, y, cv="loo").tolist()
    [0, 0, 0, 1, 1, 1]
    """
    if not hasattr(m, "fit"):
        raise TypeError(f"m must be an estimator; got {type(m).__name__}.")
    check.option("method", method, ("predict", *_OUTPUTS))
    if not is_ours(m) or (groups is not None and takes_groups(m)):
        return _by_refits(m, X, y, cv, groups, method)
    data = read_data(X, y)
    classes, n = data.classes, len(data.codes)
    check_classes(classes, n)
    dtype = data.inputs.dtype
    binary = method == "decision_function" and len(classes) == 2
    shortcut = None
    if hasattr(m, "fit_statistics"):
        spec = m._settings().spec(classes)
        spec.require_components(len(classes), data.inputs.rows.shape[1])
        if is_leave_one_out(cv) and groups is None and not _lacks_cells(m, data):
            shortcut = core.leave_one_out(data.sample(), spec, method)
    if shortcut is None:
        splits = _partition(cv, X, classes, data.codes, groups)
        shape = (n,) if method == "predict" or binary else (n, len(classes))
        result = np.empty(shape, classes.dtype if method == "predict" else dtype)
    else:
        undecided, values = shortcut
        splits = [(None, row) for row in undecided[:, None]]
        values = values[:, 1] - values[:, 0] if binary else values
        result = classes[values] if method == "predict" else values.astype(dtype, copy=False)
    counts = np.bincount(data.codes, minlength=len(classes))
    fill_checked = False

    def predict(s: int, fit: Fit) -> None:
        nonlocal fill_checked
        if not fill_checked and isinstance(fit, GaussianFit) and fit.statistics.has_fill_values:
            fill_checked = bool(m._fit_data(data))  # which refuses them if float64 cannot hold them
        train, test = splits[s]
        inputs = data.inputs.take(test)
        if method == "predict":
            result[test] = fit.predictor._output(inputs, Output.LABELS)
            return
        result[test] = fit.predictor._output(inputs, _OUTPUTS[method])
        if train is None:
            trained = counts - np.bincount(data.codes[test], minlength=len(classes))
        else:
            trained = np.bincount(data.codes[train], minlength=len(classes))
        if (absent := np.flatnonzero(trained == 0)).size:
            result[np.ix_(test, absent)] = _value_for_absent_class(
                len(classes) - len(absent), len(classes), method, dtype
            )

    _for_each_fit(m, data, splits, predict)
    return result


def _lacks_cells(m: Any, data: Data) -> bool:
    """Whether its fits take EM, for which there is no shortcut."""
    return bool(m._settings().marginalizes) and core.lacks_cells(data.inputs.rows)


def _partition(cv: Any, X: Any, classes: Array, codes: Array, groups: Any) -> list[Split]:
    splits = read_splits(cv, X, classes, codes, groups)
    if not is_partition([test for _, test in splits], len(codes)):
        raise ValueError("cross_val_predict only works for partitions: test each row once.")
    return splits


def _for_each_fit(
    m: Any, data: Data, splits: list[Split], visit: Callable[[int, Fit], None]
) -> None:
    """Calls `visit` with the number of each split and the fit to its training rows.

    The classes keep their numbers, and one that a fold lacks has a prior of zero there.
    """
    if not hasattr(m, "fit_statistics") or m._settings().needs.rows or _lacks_cells(m, data):
        for s, split in enumerate(progress(splits, _TITLE)):
            visit(s, m._fit_data(data.fold(training_rows(split, len(data.codes)))))
        return

    settings, turns = m._settings(), iter(progress(splits, _TITLE))

    def solve(s: int, statistics: core.Statistics) -> None:
        next(turns)
        check_classes(data.classes[statistics.counts > 0], statistics.rows)
        visit(s, GaussianFit.of(NamedStatistics(statistics, data.classes, None), settings))

    core.for_each_training_set(data.sample(), splits, settings.needs.class_scatters, solve)
    next(turns, None)  # which closes the bar


def _by_refits(m: Any, X: Any, y: Any, cv: Any, groups: Any, method: str) -> Array:
    classes, codes = encode_labels(y, X.shape[0] if hasattr(X, "shape") else len(X))
    inner_only = takes_groups(m) and not hasattr(cv, "get_n_splits")
    splits, parts = _partition(cv, X, classes, codes, None if inner_only else groups), []
    for split in progress(splits, _TITLE):
        fitted = refit(m, X, classes, codes, training_rows(split, len(codes)), groups)
        values = np.asarray(getattr(fitted, method)(take_rows(X, split[1])))
        if method != "predict" and len(fitted.classes_) < len(classes):
            if values.ndim == 1:  # the log-odds of the two that are left
                values = np.column_stack([-values / 2, values / 2])
            fill = _value_for_absent_class(len(fitted.classes_), len(classes), method, values.dtype)
            values, seen = np.full((len(values), len(classes)), fill, values.dtype), values
            values[:, join_classes(classes, fitted.classes_)[2]] = seen
        parts.append(values)
    return np.concatenate(parts)[np.argsort(np.concatenate([test for _, test in splits]))]


def _value_for_absent_class(seen: int, count: int, method: str, dtype: Any) -> Any:
    """The value for a class that a training fold lacks, as in scikit-learn."""
    message = (
        f"Number of classes in training fold ({seen}) does not match total ({count}). Use "
        "stratified folds."
    )
    warnings.warn(message, RuntimeWarning, stacklevel=3)
    return 0 if method == "predict_proba" else np.finfo(dtype).min
