"""The door to the core's `train`, and the steps of it that call a user's own objects."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.data import Data, class_error
from .._input.settings import Settings
from .._runtime.native import core
from .._runtime.util import Array
from .gaussian_fit import GaussianFit, SearchScores


@dataclass
class EstimatorCallbacks:
    """Lends the core a ``covariance_estimator``. See Callbacks in cpp/core/train/train.hpp."""

    estimator: Any

    def covariance(self, rows: Array) -> Array:
        fitted = copy.deepcopy(self.estimator)
        fitted.fit(rows)
        if not hasattr(fitted, "covariance_"):
            raise ValueError(f"{type(fitted).__name__} does not have a covariance_ attribute")
        return np.reshape(fitted.covariance_, (rows.shape[1],) * 2)


def train(data: Data, spec: core.Spec, callbacks: object = None) -> core.Trained:
    try:
        return core.train(data.sample(), spec, callbacks)
    except core.ClassError as error:
        raise class_error(error, data.classes) from None


def gaussian_fit(
    trained: core.Trained, data: Data, settings: Settings, parameters: Mapping[str, object]
) -> GaussianFit:
    search = trained.search
    return GaussianFit.of(
        (trained.statistics, data.classes, data.inputs.names),
        settings,
        parameters=parameters,
        solved=trained.solution,
        row_covariances=trained.covariances,
        reported_covariance=trained.reported,
        search=search and SearchScores(search.shrinkages, search.fold_scores, search.mean_scores),
    )
