"""Calls the core's `train`, and wraps what it returns."""

from collections.abc import Mapping

from .._input.data import Data, class_error
from .._input.settings import Settings
from .._runtime.native import core
from .gaussian_fit import GaussianFit, SearchScores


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
