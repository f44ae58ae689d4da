"""Brings a user's covariance estimator into the pipeline."""

import copy
from typing import Any

import numpy as np

from ._data import Data, Tally
from ._labels import class_members
from ._native import core
from ._util import Array


def estimated_statistics(estimator: Any, data: Data, tally: Tally, shares: Array | None) -> Any:
    """Statistics whose scatters come from a covariance estimator, fitted to each class.

    With `shares` the classes' covariances are pooled by them; without, each is kept.
    """
    weights, native = data.weights, tally.native
    if weights is not None and (weights != np.floor(weights)).any():
        raise ValueError("A covariance_estimator takes only whole numbers as sample_weight.")
    counts, d = native.counts, native.features
    copies = len(counts) if shares is None else 1
    core.require_memory(4 * copies, d, d, "A covariance_estimator's result", "Use shrinkage.")
    scatters: list[Any] = [] if shares is None else [0.0]
    for k, rows in enumerate(class_members(data.codes, len(counts))):
        if weights is not None:
            rows = np.repeat(rows, weights[rows].astype(np.intp))
        fitted = copy.deepcopy(estimator)
        fitted.fit(np.array(core.dense_copy(data.table.take(rows).rows)))
        if not hasattr(fitted, "covariance_"):
            raise ValueError(f"{type(fitted).__name__} does not have a covariance_ attribute")
        covariance = np.reshape(fitted.covariance_, (d, d))
        if shares is None:
            scatters.append(counts[k] * covariance)
        else:
            scatters[0] += counts.sum() * shares[k] * covariance
    return core.Statistics(counts, native.means, native.rows, shares is None, scatters, None, [])
