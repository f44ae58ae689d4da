"""Training of the kernel and flexible models, which are LDA on mapped features."""

from typing import Any

from .._input import parameters as check
from .._input.data import Data
from .._input.settings import Settings
from .._runtime.native import core
from .fit import MappedFit
from .training import train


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
