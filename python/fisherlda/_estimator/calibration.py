"""A temperature by real refits, where the core has no formula for the held-out scores."""

from collections.abc import Callable

import numpy as np

from .._input.data import Data
from .._predictor import Output, Predictor
from .._runtime.native import core

_FOLDS = 10


def tempered_by_refits(
    model: core.Model, data: Data, fit: Callable[[Data], core.Model]
) -> core.Model:
    """`fit` makes the same kind of model, uncalibrated, from other rows."""
    data = data.distinct()
    order, count = np.argsort(data.codes, kind="stable"), len(data.classes)
    likelihoods = np.full((len(order), count), np.nan)
    for fold in range(min(_FOLDS, len(order))):
        test = order[fold::_FOLDS]
        train = data.fold(np.delete(np.arange(len(order)), test))
        if np.count_nonzero(train.counts()) < 2:
            continue
        refit, inputs = fit(train), data.inputs.take(test)._replace(single=False)
        logs = Predictor(refit, data.classes, None)._output(inputs, Output.LOG_PROBABILITIES)
        priors = np.where(refit.report.priors > 0, refit.report.priors, 1)
        likelihoods[test] = (logs - np.log(priors)) * refit.report.temperature
    counts = data.counts()
    temperature = core.best_temperature(likelihoods, data.sample(), counts / counts.sum())
    return model if np.isnan(temperature) else model.tempered(temperature)
