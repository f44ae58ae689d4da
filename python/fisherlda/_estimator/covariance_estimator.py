"""Brings a user's covariance estimator into the pipeline."""

import copy
from typing import Any

import numpy as np

from .._input.data import Data
from .._input.labels import class_members
from .._input.settings import Settings
from .._runtime.native import core


def estimated_covariances(
    estimator: Any, data: Data, s: core.Statistics, settings: Settings
) -> list[core.Covariance]:
    """Fits the estimator to each class, and regularises the results as if they were scatters."""
    weights, counts, d = data.weights, s.counts, s.features
    if s.relative:
        raise ValueError("A covariance_estimator takes only whole numbers as sample_weight.")
    kept = len(counts) if settings.per_class else 1
    core.require_memory(4 * kept, d, d, "A covariance_estimator's result", "Use shrinkage.")
    scatters = np.zeros((kept, d, d))
    for k, rows in enumerate(class_members(data.codes, len(counts))):
        if weights is not None:
            rows = np.repeat(rows, weights[rows].astype(np.intp))
        if not len(rows):
            continue
        fitted = copy.deepcopy(estimator)
        fitted.fit(np.array(core.dense_copy(data.inputs.take(rows).rows)))
        if not hasattr(fitted, "covariance_"):
            raise ValueError(f"{type(fitted).__name__} does not have a covariance_ attribute")
        scatters[k % kept] += counts[k] * np.reshape(fitted.covariance_, (d, d))
    fields = {
        "counts": counts,
        "kish": counts,
        "means": s.means,
        "rows": s.rows,
        "per_class": settings.per_class,
    }
    estimated = core.Statistics(
        fields | {"scatters": scatters.reshape(-1, d), "heights": [d] * kept}
    )
    wanted = [settings, settings.reporting()] if settings.reports_by_priors else [settings]
    return [
        c
        for each in wanted
        for c in core.estimate_covariances(estimated, each.spec(data.classes), None)
    ]
