"""The predictor of some of a model's features."""

from typing import Any

from .._input.features import read_features
from .._predictor import Predictor
from .._runtime.native import core
from .._runtime.util import frozen
from .gaussian_fit import GaussianFit


def marginal_predictor(fit: GaussianFit, features: Any, distances: bool) -> Predictor:
    columns = read_features(features, fit.n_features, fit.names)
    if fit.assigned:
        raise ValueError("Assigned coefficients say nothing of a model of fewer features.")
    model = core.model_of_columns(fit.solution, fit.statistics, fit.spec, columns, distances)
    return Predictor(model, fit.classes, None if fit.names is None else frozen(fit.names[columns]))
