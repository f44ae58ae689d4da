"""The door to the core's `train`, and the steps of it that call a user's own objects."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import parameters as check
from .._input.data import Data, class_error
from .._input.settings import Settings
from .._runtime.native import core
from .._runtime.util import Array
from .fit import MappedFit
from .gaussian_fit import GaussianFit, SearchScores
from .named_statistics import NamedStatistics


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
        NamedStatistics(trained.statistics, data.classes, data.inputs.names),
        settings,
        parameters=parameters,
        solved=trained.solution,
        row_covariances=trained.covariances,
        reported_covariance=trained.reported,
        search=search and SearchScores(search.shrinkages, search.fold_scores, search.mean_scores),
    )


def mapped_settings(m: Any, shrinkage: float | str = 0.0) -> Settings:
    """The parameters that kernel and flexible models share."""
    return Settings(
        shrinkage=shrinkage,
        n_components=check.components(m.n_components),
        calibrate=check.flag("calibrate", m.calibrate),
    ).with_classes(m)


def mapped_fit(
    data: Data,
    kind: core.KernelSpec | core.FlexibleSpec,
    settings: Settings,
    callbacks: object = None,
) -> MappedFit:
    spec = core.Spec(kind, settings.covariance(), settings.decision(data.classes))
    trained = train(data, spec, callbacks)
    return MappedFit(
        classes=data.classes,
        names=data.inputs.names,
        n_features=data.inputs.rows.shape[1],
        solved=trained.solution,
        gamma=trained.gamma,
        smoothing=trained.smoothing,
    )
