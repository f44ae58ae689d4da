"""Plots of decoding over time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from .._input import parameters as check
from ..decoding import DecodingResult
from . import _style as style


def decoding(
    r: DecodingResult, times: Any = None, *, alpha: float = 0.05, ax: Axes | None = None
) -> Axes:
    """A time course with its spread over folds, or the time-by-time image.

    Parameters
    ----------
    r : the result of `decoding.sliding` over one axis, or of `decoding.generalizing`
    times : array-like, optional
        Such as ``epochs.times``. By default the samples are counted.
    alpha : float, default 0.05
        Times whose corrected p-value is at most this are marked, if there were permutations.
    ax : Axes, optional
    """
    if not isinstance(r, DecodingResult) or r.scores.ndim != 2 + r.generalizes:
        raise ValueError("r must come from sliding over one axis of times, or from generalizing.")
    mean, unit = r.mean, "sample" if times is None else "time"
    times = np.arange(len(mean)) if times is None else np.asarray(times, dtype=float)
    if times.shape != (len(mean),):
        raise ValueError(f"times must have {len(mean)} values; got shape {times.shape}.")
    alpha = check.number("alpha", alpha, 0, 1)
    marked = r.corrected_pvalues <= alpha if len(r.null_scores) else np.zeros(mean.shape, bool)
    ax, mark = style.axes_or_new(ax), f"corrected p ≤ {alpha:g}"
    if r.generalizes:
        norm = CenteredNorm(r.chance) if np.isfinite(r.chance) else None
        image = ax.pcolormesh(times, times, mean, cmap="RdBu_r", norm=norm, rasterized=True)
        ax.figure.colorbar(image, ax=ax, label=r.scoring)
        if len(mean) > 1 and marked.any() and not marked.all():
            ax.contour(times, times, marked, [0.5], colors="black", linewidths=0.8)
            ax.set_title(f"outlined: {mark}", fontsize="small")
        ax.set_aspect("equal")
        style.name_axes(ax, f"test {unit}", f"training {unit}")
        return ax
    spread, colour = r.scores.std(axis=0), style.colour(0)
    ax.plot(times, mean, color=colour, label="mean of the folds")
    ax.fill_between(
        times,
        mean - spread,
        mean + spread,
        color=colour,
        alpha=0.2,
        linewidth=0,
        label="± 1 standard deviation",
    )
    if np.isfinite(r.chance):
        ax.axhline(r.chance, color="black", linestyle="--", linewidth=1, label="chance")
    if marked.any():
        ax.plot(
            times[marked],
            np.full(marked.sum(), 0.02),
            "s",
            markersize=3,
            color=style.colour(5),
            transform=ax.get_xaxis_transform(),
            label=mark,
        )
    style.name_axes(ax, unit, r.scoring)
    ax.legend(frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return ax
