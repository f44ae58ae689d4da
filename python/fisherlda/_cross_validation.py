"""Cross-validated predictions that equal real refits."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _parameters as check
from ._base import Discriminant, check_classes
from ._data import Data, Tally, read_data
from ._fits import Fit
from ._gaussian import Streaming
from ._labels import join_classes
from ._linear import Linear, pools_by_priors
from ._native import core
from ._predictor import Output
from ._splits import (
    Split,
    is_leave_one_out,
    is_partition,
    read_splits,
    training_rows,
    training_statistics,
)
from ._util import Array

_OUTPUTS = {
    "predict_proba": Output.PROBABILITIES,
    "predict_log_proba": Output.LOG_PROBABILITIES,
    "decision_function": Output.DECISIONS,
}


def cross_val_predict(
    m: Discriminant, X: Any, y: Any, *, cv: Any = 5, groups: Any = None, method: str = "predict"
) -> Array:
    """Predicts each row with a model fitted to other rows, exactly as refitting would.

    For LDA and QDA, folds are merged from class statistics, and leave-one-out uses rank-one
    formulas. Where no exact shortcut exists, as with ``shrinkage="auto"``, it refits.

    Parameters
    ----------
    m : a fisherlda estimator
        Only its parameters are read.
    X, y : rows (n, d) and labels (n,)
    cv : int, "loo", a splitter or a list of (train, test) row numbers, default 5
        An integer makes scikit-learn's stratified folds. Each row must be tested once.
    groups : array-like (n,), optional
        Passed to the splitter.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}

    Examples
    --------
    >>> from fisherlda import LinearDiscriminantAnalysis, cross_val_predict
    >>> X, y = [[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]], [0, 0, 0, 1, 1, 1]
    >>> cross_val_predict(LinearDiscriminantAnalysis(), X, y, cv="loo").tolist()
    [0, 0, 0, 1, 1, 1]
    """
    if not isinstance(m, Discriminant):
        raise TypeError(f"m must be a fisherlda estimator; got {type(m).__name__}.")
    check.option("method", method, ("predict", *_OUTPUTS))
    data = read_data(X, y)
    n, count = len(data.codes), len(data.classes)
    check_classes(data.classes, n)
    dtype = np.float32 if data.table.single else np.float64

    if is_leave_one_out(cv) and groups is None:
        scores = _leave_one_out_scores(m, data, method == "decision_function" and count > 2)
        undecided = np.asarray(np.isnan(scores).any(axis=1))
        result = _from_scores(np.where(undecided[:, None], 0, scores), data.classes, method, dtype)
        splits: list[Split] = [(None, row) for row in np.flatnonzero(undecided)[:, None]]
    else:
        splits = read_splits(cv, X, data, groups)
        if not is_partition([test for _, test in splits], n):
            raise ValueError("cross_val_predict only works for partitions: test each row once.")
        binary = method == "decision_function" and count == 2
        shape = (n,) if method == "predict" or binary else (n, count)
        result = np.empty(shape, data.classes.dtype if method == "predict" else dtype)

    for (_, test), fit in zip(splits, _fits(m, data, splits), strict=True):
        table = data.table.take(test)
        if method == "predict":
            result[test] = fit.predictor._predict_rows(table.rows)
        else:
            values = fit.predictor._output(table, _OUTPUTS[method])
            result[test] = _widen(values, fit.classes, data.classes, method)
    return result


def _fits(m: Discriminant, data: Data, splits: list[Split]) -> Iterator[Fit]:
    if not splits:
        return
    if not isinstance(m, Streaming) or (settings := m._settings()).needs_rows:
        for split in splits:
            train = data.take(training_rows(split, len(data.codes)))
            yield m._fit_data(train.without_empty_classes())
        return
    for native in training_statistics(data, splits, m._needs_per_class(settings)):
        tally = Tally(native, data.classes, None).without_empty_classes()
        check_classes(tally.classes, native.rows)
        yield m._fit_type(tally, settings).solved()


def _leave_one_out_scores(m: Discriminant, data: Data, decisions: bool) -> Array:
    """NaN for the rows that need a refit."""
    count = len(data.classes)
    s = m._settings() if isinstance(m, Streaming) else None
    if s is None or s.estimated or isinstance(s.shrinkage, str) or s.reduced_rank:
        return np.full((len(data.codes), count), np.nan)
    check.class_priors(s.priors, np.ones(count))
    check.components_within(s.n_components, min(count - 1, data.table.rows.shape[1]))
    linear = isinstance(m, Linear)
    by_priors, uncentred = linear and pools_by_priors(s), linear and s.solver != "svd"
    return core.leave_one_out(
        data.sample(),
        not linear,
        s.regularisation(),
        s.priors,
        by_priors,
        decisions,
        uncentred,
        s.tol,
    )


def _from_scores(scores: Array, classes: Array, method: str, dtype: type) -> Array:
    if method == "predict":
        return np.asarray(classes[scores.argmax(axis=1)])
    if method == "decision_function":
        return (scores[:, 1] - scores[:, 0] if len(classes) == 2 else scores).astype(dtype)
    gaps = scores - scores.max(axis=1, keepdims=True)
    logs: Array = gaps - np.log(np.exp(gaps).sum(axis=1, keepdims=True))
    return (np.exp(logs) if method == "predict_proba" else logs).astype(dtype)


def _widen(values: Array, seen: Array, classes: Array, method: str) -> Array:
    """Gives columns to the classes that a training fold lacks, as scikit-learn does."""
    if len(seen) == len(classes):
        return values
    problem = (
        f"Number of classes in training fold ({len(seen)}) does not match total ({len(classes)})"
    )
    if values.ndim == 1:
        raise ValueError(f"{problem}, so decision_function has no column for each class.")
    warnings.warn(f"{problem}. Use stratified folds.", RuntimeWarning, stacklevel=3)
    absent = 0 if method == "predict_proba" else np.finfo(values.dtype).min
    wide = np.full((len(values), len(classes)), absent, values.dtype)
    wide[:, join_classes(classes, seen)[2]] = values
    return wide
