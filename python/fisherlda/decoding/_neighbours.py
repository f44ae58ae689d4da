"""The spheres of a searchlight."""

from typing import Any

import numpy as np

from .._input import parameters as check
from .._input.arrays import to_numbers
from .._input.trials import Spheres
from .._runtime.native import core
from .._runtime.util import Array

# A voxel on the sphere's surface is inside, though float64 may round its distance up.
_ROUNDING = 1 + 1e-9


def neighbours(mask: Any, radius: float, affine: Any = None) -> list[Array]:
    """For each voxel of a mask, the numbers of those within `radius` of it, itself included.

    The result is a list with an array of shape (n_neighbours,) for each voxel. Voxels are numbered
    in the order of ``volume[mask]``, as nilearn's maskers have them. Pass it to `searchlight` or
    `crossnobis`, or as the `adjacency` of clusters.

    Parameters
    ----------
    mask : an array or a NIfTI image
        The voxels that are not zero. It may have any number of axes.
    radius : float
        In the affine's units, such as millimetres, or in voxels if there is none.
    affine : array-like (4, 4), optional
        From voxels to space. By default it is the image's own.

    Examples
    --------
    >>> from fisherlda import decoding
    >>> [own.tolist() for own in decoding.neighbours([[1, 1], [0, 1]], 1)]
    [[0, 1], [0, 1, 2], [1, 2]]
    """
    inside, axes = read_mask(mask, affine)
    steps = _steps(axes, check.number("radius", radius), inside.shape)
    count, reach = int(inside.sum()), steps.max(axis=0)
    core.require_memory(3, count, len(steps), "The spheres", "Use a smaller radius.")
    numbers = np.full(inside.shape, -1)
    numbers[inside] = np.arange(count)
    numbers = np.pad(numbers, reach[:, None], constant_values=-1)
    jumps = steps @ (np.array(numbers.strides) // numbers.itemsize)
    spheres = numbers.ravel()[np.flatnonzero(numbers >= 0)[:, None] + jumps]
    return Spheres(np.split(spheres[spheres >= 0], (spheres >= 0).sum(axis=1).cumsum()[:-1]))


def read_mask(mask: Any, affine: Any = None) -> tuple[Array, Array]:
    """The mask as booleans, and a matrix whose column j is one voxel's step along axis j."""
    if hasattr(mask, "dataobj"):
        mask, affine = np.asarray(mask.dataobj), mask.affine if affine is None else affine
        mask = mask[..., 0] if mask.shape[3:] == (1,) else mask
    if isinstance(mask, str) or hasattr(mask, "__fspath__"):
        raise TypeError("mask must be an array or an image. Open a file with nibabel.load.")
    values = to_numbers(mask, "mask")
    if not np.isfinite(values).all():
        raise ValueError("mask contains NaN or infinity. Pass one of True and False.")
    if not values.ndim or not values.any():
        raise ValueError("mask has no voxels.")
    return np.ascontiguousarray(values != 0), _read_axes(affine, values.ndim)


def _read_axes(affine: Any, ndim: int) -> Array:
    if affine is None:
        return np.eye(ndim)
    matrix = to_numbers(affine, "affine").astype(np.float64)
    if matrix.ndim != 2 or not ndim < len(matrix) == matrix.shape[1]:
        raise ValueError(
            f"A mask of {ndim} axes needs an affine of shape {(ndim + 1, ndim + 1)}; got "
            f"{matrix.shape}."
        )
    axes = matrix[:-1, :ndim]
    if not np.isfinite(axes).all() or np.linalg.matrix_rank(axes) < ndim:
        raise ValueError("affine must be finite, and must not flatten the volume.")
    return axes


def _steps(axes: Array, radius: float, shape: tuple[int, ...]) -> Array:
    """The offsets from a voxel to each voxel of its sphere, (neighbours, axes), in C order."""
    extents = _ROUNDING * radius * np.linalg.norm(np.linalg.pinv(axes), axis=1)
    reach = np.minimum(extents, np.array(shape) - 1).astype(np.intp)
    steps = np.indices(2 * reach + 1).reshape(len(shape), -1).T - reach
    return np.asarray(steps[np.linalg.norm(steps @ axes.T, axis=1) <= _ROUNDING * radius])
