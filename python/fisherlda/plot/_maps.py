"""Decoding as images: time by time, searchlights, and distances between classes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import MaxNLocator

from .._input.arrays import to_numbers
from .._runtime.util import Array
from ..decoding import DecodingResult
from ..decoding._neighbours import read_mask
from . import _style as style
from ._scores import GUIDE, Marks, edges_of, has_onset, is_share, read_times, score_name

# Of clusters, and of tasks that are significant alone.
_OUTLINES = (("black", 1.2), ("gold", 0.6))


def distances(D: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """A matrix of distances between classes, or of how well each pair is told apart.

    Parameters
    ----------
    D : array-like (K, K), or a result of `decoding.pairwise`
        Such as one time of `decoding.crossnobis`. NaN is left blank.
    labels : array-like (K,), optional
        The classes' names, in the order of D. By default they are a result's own, or are counted.
    ax : Axes, optional
    """
    name = "distance"
    if isinstance(D, DecodingResult):
        D, labels, name = D.mean, D.classes if labels is None else labels, score_name(D.scoring)
    matrix = to_numbers(D, "D").astype(float)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise ValueError(
            f"D must be (K, K); got shape {matrix.shape}. Choose a time, as in D[..., t] or a "
            "result's mean[..., t], or average over them."
        )
    labels = range(len(matrix)) if labels is None else list(labels)
    if len(labels) != len(matrix):
        raise ValueError(f"There are {len(labels)} labels for {len(matrix)} classes.")
    ax = style.axes_or_new(ax, (7.6, 6.4))
    shown = ax.imshow(matrix, cmap="viridis", interpolation="nearest")
    style.colour_bar(ax, shown, name)
    style.name_classes(ax, labels)
    return ax


def image(r: DecodingResult, marks: Marks, times: Any, ax: Axes | None) -> Axes:
    """The last axis of the tasks runs across."""
    rows, columns = r.scores.shape[1:]
    unit, is_pair = "sample" if times is None else "time", _is_pair(times)
    down, across = times if is_pair else (times if r.generalizes else None, times)
    y, x = read_times(down, rows), read_times(across, columns)
    ax = style.axes_or_new(ax)
    _cells(ax, r, r.mean, marks, x, y)
    if has_onset(x):
        ax.axvline(0, **GUIDE)
    if not r.generalizes:
        ax.yaxis.set_major_locator(MaxNLocator(integer=not is_pair))
        style.name_axes(ax, unit, "task" if r.neighbours is None else "centre")
        return ax
    if has_onset(y):
        ax.axhline(0, **GUIDE)
    if (start := max(x.min(), y.min())) < (end := min(x.max(), y.max())):
        ax.plot([start, end], [start, end], linestyle="--", **GUIDE)
    ax.set_aspect("equal" if np.array_equal(x, y) else "auto")
    style.name_axes(ax, f"test {unit}", f"training {unit}")
    return ax


def _is_pair(times: Any) -> bool:
    return isinstance(times, (tuple, list)) and len(times) == 2 and np.ndim(times[0]) == 1


def slices(r: DecodingResult, marks: Marks, mask: Any, ax: Axes | None) -> Axes:
    """Along the mask's third axis, in rows from the top left. Its first axis runs across."""
    inside, axes = read_mask(mask)
    if inside.ndim not in (2, 3) or inside.sum() != r.scores.shape[1]:
        raise ValueError(
            f"mask must have two or three axes and {r.scores.shape[1]} voxels; got shape "
            f"{inside.shape}, with {inside.sum()}."
        )
    x, y, z = np.nonzero(np.atleast_3d(inside))
    x, y, z = x - x.min(), y - y.min(), np.unique(z, return_inverse=True)[1]
    width, height, count = x.max() + 2, y.max() + 2, z.max() + 1
    columns = min(int(np.ceil(np.sqrt(1.4 * count * height / width))), count)
    down, across = y + height * ((count - 1) // columns - z // columns), x + width * (z % columns)

    def tiled(values: Array, outside: Any) -> Array:
        sheet = np.full((down.max() + 1, across.max() + 1), outside)
        sheet[down, across] = values
        return sheet

    ax, sheet = style.axes_or_new(ax), tiled(r.mean, np.nan)
    marks = Marks(tiled(marks.in_clusters, False), tiled(marks.alone, False), marks.alpha)
    _cells(ax, r, sheet, marks, np.arange(sheet.shape[1]), np.arange(len(sheet)))
    sizes = np.linalg.norm(axes, axis=0)
    ax.set(xticks=[], yticks=[], facecolor="0.8", aspect=sizes[1] / sizes[0])
    ax.spines[:].set_visible(False)
    return ax


def centres(r: DecodingResult, marks: Marks, ax: Axes | None) -> Axes:
    """A searchlight whose geometry is not known: a point for each centre."""
    numbers, size = np.arange(r.scores.shape[1]), 14 if r.scores.shape[1] <= 1000 else 3
    ax = style.axes_or_new(ax)
    ax.scatter(numbers, r.mean, size, "0.65", linewidths=0, rasterized=True)
    keys: list[Any] = []
    if np.isfinite(r.chance):
        keys.append(ax.axhline(r.chance, linestyle="--", label="chance", **GUIDE))
    for k, (chosen, name) in enumerate(zip(marks[:2], marks.names, strict=True)):
        if np.any(chosen):
            x, y = numbers[chosen], r.mean[chosen]
            keys.append(ax.scatter(x, y, size, style.colour(k), linewidths=0, label=name))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    style.name_axes(ax, "centre", score_name(r.scoring))
    style.inner_legend(ax, keys, r.mean.max(), 1 if is_share(r.scoring) else np.inf)
    return ax


def _cells(ax: Axes, r: DecodingResult, values: Array, marks: Marks, x: Array, y: Array) -> None:
    """The key to the outlines goes with the colour bar, which leaves the title free."""
    x, y = edges_of(x), edges_of(y)
    norm = CenteredNorm(r.chance) if np.isfinite(r.chance) else None
    shown = ax.pcolormesh(x, y, values, cmap="RdBu_r", norm=norm, rasterized=True)
    key = []
    for chosen, name, (ink, width) in zip(marks[:2], marks.names, _OUTLINES, strict=True):
        if np.any(chosen):
            sides = _outline(np.asarray(chosen), x, y)
            ax.add_collection(LineCollection(sides, colors=ink, linewidths=width, capstyle="round"))
            key.append(f"{ink}: {name}")
    bar = style.colour_bar(ax, shown, "\n".join([score_name(r.scoring), *key]))
    if is_share(r.scoring):
        bar.ax.set_ylim(np.clip(bar.ax.get_ylim(), 0, 1).tolist())


def _outline(chosen: Array, x: Array, y: Array) -> list[Any]:
    """The sides that part a chosen cell from any other. x and y are the cells' edges."""
    i, j = np.nonzero(np.diff(chosen, axis=1, prepend=False, append=False))
    upright = np.column_stack([x[j], y[i], x[j], y[i + 1]])
    i, j = np.nonzero(np.diff(chosen, axis=0, prepend=False, append=False))
    level = np.column_stack([x[j], y[i], x[j + 1], y[i]])
    return list(np.vstack([upright, level]).reshape(-1, 2, 2))
