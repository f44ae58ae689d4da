"""Cross-validated Mahalanobis distances between conditions."""

from math import prod
from typing import Any

import numpy as np

from .._input.arrays import to_numbers
from .._input.data import check_classes
from .._input.labels import encode_labels
from .._input.trials import number_values
from .._runtime.native import core
from .._runtime.util import Array
from ._recording import read_recording


def crossnobis(
    X: Any, y: Any, partitions: Any, neighbours: Any = None, *, precision: Any = None
) -> Array:
    """Unbiased squared distances between classes, per feature, (n_classes, n_classes, tasks...).

    Each is the mean, over pairs of different partitions, of the product of the two gaps between the
    class means. A pair of classes counts only the partitions that have both.

    Parameters
    ----------
    X, y : trials (n, features, tasks...) and labels (n,)
    partitions : array-like (n,)
        Independent parts of the recording, such as runs.
    neighbours : a list of columns for each centre, or a sparse matrix, optional
        Makes it a searchlight, whose distances are (n_classes, n_classes, n_centres, tasks...).
        Each centre has its own precision; one that is given must be diagonal.
    precision : array-like (features, features), optional
        By default the inverse of the "oas" covariance of the residuals within each class and
        partition; where those are few, about each class's mean.
    """
    recording = read_recording(X, None, 1, neighbours)
    trials = recording.trials
    n, d = trials.shape[:2]
    classes, codes = encode_labels(y, n)
    check_classes(classes, n)
    parts = number_values("partitions", partitions, n)
    runs = int(parts.max()) + 1
    count = len(classes)
    core.require_memory(
        1, count * count, prod(recording.shape), "The distances", "Use fewer classes or tasks."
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
        if neighbours is not None:
            if np.count_nonzero(precision) > np.count_nonzero(precision.diagonal()):
                raise ValueError(
                    "With neighbours, precision must be diagonal: a block of any other is not the "
                    "precision of those features. Leave it out, and each centre estimates its own."
                )
            precision = precision.diagonal()
    with recording.naming_bad_values():
        distances = core.crossnobis(trials, recording.neighbours, cells, count, runs, precision)
    return distances.reshape(count, count, *recording.shape)
