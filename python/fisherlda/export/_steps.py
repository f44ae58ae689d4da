"""The affine steps of a pipeline, and how they fold into a model's fields."""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.util import Array


class Affine(NamedTuple):
    """z = ((x - offset) @ rotation.T) * scale + shift. A rotation has orthonormal rows."""

    offset: Array
    scale: Array
    shift: Array
    rotation: Array | None = None

    def source_of(self, points: Array) -> Array:
        """Rows that the step takes to these points."""
        turned = (points - self.shift) / self.scale
        return np.asarray(
            self.offset + (turned if self.rotation is None else turned @ self.rotation)
        )

    def pulled_back(self, weights: Array) -> Array:
        """Weights on a change of x that do what these do on the change of z."""
        scaled = weights * self.scale
        return np.asarray(scaled if self.rotation is None else scaled @ self.rotation)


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


def folded(fields: dict[str, Array], step: Affine) -> dict[str, Array]:
    """The fields of LDA or QDA that does the step and then the model."""
    fields = dict(fields)
    if "precisions" in fields and step.rotation is None:
        fields["precisions"] = fields["precisions"] * step.scale**2
    elif "precisions" in fields:  # a diagonal does not stay one when it is turned
        roots = np.sqrt(fields.pop("precisions"))[:, None, :]
        low = fields.get("factors", np.zeros((0, roots.shape[2]))).reshape(
            len(roots), -1, roots.shape[2]
        )
        low = low / np.where(roots > 0, roots, 1)
        values, vectors = np.linalg.eigh(np.eye(roots.shape[2]) - low.transpose(0, 2, 1) @ low)
        fields["factors"] = np.concatenate(
            np.sqrt(values.clip(0))[:, :, None] * vectors.transpose(0, 2, 1) * roots
        )
    if "null_weights" in fields and step.rotation is None:
        fields["null_weights"] = fields["null_weights"] * step.scale**2
    elif "null_weights" in fields:
        roots = np.sqrt(fields.pop("null_weights"))
        fields["null_axes"] = np.vstack([np.diag(roots)[roots > 0], *fields.get("null_axes", ())])
    for name in fields.keys() & {"centre", "means"}:
        fields[name] = step.source_of(fields[name])
    for name in fields.keys() & {"weights", "axes", "factors", "floors", "null_axes"}:
        fields[name] = step.pulled_back(fields[name])
    if "pulls" in fields:
        fields["pulls"] = np.column_stack(
            [step.pulled_back(fields["pulls"][:, :-1]), fields["pulls"][:, -1]]
        )
    return fields
