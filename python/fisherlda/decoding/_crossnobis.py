"""Cross-validated Mahalanobis distances between conditions."""

from typing import Any

import numpy as np

from .._input.arrays import to_numbers
from .._input.data import check_classes
from .._input.labels import encode_labels
from .._input.trials import not_finite, number_values, read_trials
from .._runtime.native import core
from .._runtime.util import Array


def crossnobis(X: Any, y: Any, partitions: Any, *, precision: Any = None) -> Array:
    """The unbiased squared distance between each pair of classes, per feature, (K, K, tasks...).

    It is the mean, over pairs of different partitions, of the product of the two gaps between the
    class means. A pair of classes counts only the partitions that have both.

    Parameters
    ----------
    X, y : trials (n, features, tasks...) and labels (n,)
    partitions : array-like (n,)
        Independent parts of the recording, such as runs.
    precision : array-like (features, features), optional
        By default the inverse of the "oas" covariance of the residuals within each class and
        partition; where those are few, about each class's mean.
    """
    trials = read_trials(X)
    n, d = trials.shape[:2]
    classes, codes = encode_labels(y, n)
    check_classes(classes, n)
    parts = number_values("partitions", partitions, n)
    runs = int(parts.max()) + 1
    count = len(classes)
    core.require_memory(
        1, count * count, trials[0, 0].size, "The distances", "Use fewer classes or tasks."
    )
    cells = (codes * runs + parts).astype(np.int32)
    present = (np.bincount(cells, minlength=count * runs) > 0).reshape(count, -1).astype(float)
    shared = present @ present.T + 2 * np.eye(count)
    if shared.min() < 2:
        pair = np.argwhere(shared < 2)[0]
        raise ValueError(
            f"The classes {classes[pair].tolist()} are together in fewer than two partitions."
        )
    if precision is not None:
        precision = to_numbers(precision, "precision").astype(np.float64)
        if precision.shape != (d, d) or not np.isfinite(precision).all():
            raise ValueError(
                f"precision must be ({d}, {d}) and finite; got shape {precision.shape}."
            )
    try:
        distances = core.crossnobis(trials, cells, count, runs, precision)
    except core.NotFinite:
        raise not_finite(trials) from None
    return distances.reshape(count, count, *trials.shape[2:])
