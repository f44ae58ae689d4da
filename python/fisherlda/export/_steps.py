"""The affine steps of a pipeline."""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.util import Array


class Affine(NamedTuple):
    """z = ((x - offset) @ rotation.T) * scale + shift. A rotation has orthonormal rows."""

    offset: Array
    scale: Array
    shift: Array
    rotation: Array | None = None


def scaling(offset: Array, scale: Array) -> Affine:
    return Affine(offset, scale, np.zeros(len(scale)))


def steps_of(m: Any) -> list[Any]:
    if not hasattr(m, "steps"):
        return [] if m is None or isinstance(m, str) else [m]
    return [inner for _, step in m.steps for inner in steps_of(step)]


def _selection(chosen: Array, width: int) -> Affine:
    """With no column chosen it gives one of zeros, as `StepwiseSelector` does."""
    count = max(len(chosen), 1)
    rotation = np.zeros((count, width))
    rotation[np.arange(len(chosen)), chosen] = 1
    return Affine(np.zeros(width), np.ones(count), np.zeros(count), rotation)


def read_step(step: Any) -> Affine:
    name, home = type(step).__name__, type(step).__module__
    if hasattr(step, "get_support") and home.startswith(("sklearn.", "fisherlda.")):
        return _selection(step.get_support(indices=True), step.n_features_in_)
    known = (
        "StandardScaler",
        "MinMaxScaler",
        "MaxAbsScaler",
        "RobustScaler",
        "PCA",
        "IncrementalPCA",
    )
    if name not in known or not home.startswith("sklearn."):
        raise ValueError(
            f"The step {name} cannot be exported. Those that can are {', '.join(known)} "
            "and feature selectors."
        )
    if getattr(step, "clip", False):
        raise ValueError(f"The step {name} cannot be exported with clip=True, which is not affine.")

    def read(attribute: str, absent: float, used: bool = True) -> Array:
        value = getattr(step, attribute) if used else None
        return (
            np.full(step.n_features_in_, float(absent))
            if value is None
            else np.asarray(value, dtype=np.float64)
        )

    if name.endswith("PCA"):
        variances = read("explained_variance_", 1)
        least = np.finfo(step.explained_variance_.dtype).eps
        scale = 1 / np.sqrt(variances).clip(least) if step.whiten else np.ones(len(variances))
        return scaling(read("mean_", 0), scale)._replace(rotation=read("components_", 0))
    if name == "MinMaxScaler":
        return Affine(np.zeros(step.n_features_in_), read("scale_", 1), read("min_", 0))
    centre = (
        read("center_", 0)
        if name == "RobustScaler"
        else read("mean_", 0, getattr(step, "with_mean", False))
    )
    return scaling(centre, 1 / read("scale_", 1))
