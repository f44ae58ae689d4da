"""Plots of the discriminant axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._input import parameters as check
from .._runtime.util import Array
from . import _style as style
from ._data import Labelled, Plane, axes_of, fit_of, read_labelled


def projection(
    m: Any, X: Any, y: Any, *, ax: Axes | None = None, confidence: float = 0.95, loadings: int = 0
) -> Axes:
    """The rows on the first two axes, or histograms with the thresholds if one axis is kept.

    Parameters
    ----------
    m : a fitted linear, kernel or flexible model
    X, y : rows (n, d) and labels (n,)
    ax : Axes, optional
    confidence : float in [0, 1), default 0.95
        The share of a normal class that its ellipse holds. Zero draws none.
    loadings : bool or int, default 0
        Draw arrows for this many features (True for six): those most correlated with the axes.
    """
    fit, confidence = fit_of(m), check.number("confidence", confidence, 0, 1 - 1e-12)
    data = read_labelled(X, y, fit)
    plane = Plane.of(fit, data.inputs, m.priors_, min(2, axes_of(fit).kept))
    ax = style.axes_or_new(ax)
    if len(plane.titles) == 1:
        _one_axis(ax, plane, data)
        return ax

    style.scatter(ax, plane.points, data.members)
    for k, rows in enumerate(data.members):
        if len(rows):
            _mean_and_ellipse(ax, plane.points[rows], k, data.classes, confidence)
    ax.autoscale_view()
    if loadings:
        _arrows(
            ax,
            plane.points,
            data,
            6 if loadings is True else check.integer("loadings", loadings, 1),
        )
    style.name_axes(ax, *plane.titles)
    style.legend(ax, data.classes)
    if style.is_crowded(data.classes) and len(data.classes) <= 60:
        present = [k for k, rows in enumerate(data.members) if len(rows)]
        means = np.array([plane.points[data.members[k]].mean(axis=0) for k in present])
        style.name_places(ax, means, list(data.classes[present]))
    return ax


def _one_axis(ax: Axes, plane: Plane, data: Labelled) -> None:
    values, centres = plane.points[:, 0], plane.centres[:, 0]
    style.histograms(ax, values, data.members)
    winners = plane.nearest(np.linspace(values.min(), values.max(), 4096)[:, None])
    lines = []
    for i in np.flatnonzero(np.diff(winners)):
        a, b = winners[i : i + 2]
        shift = (plane.log_priors[a] - plane.log_priors[b]) / (centres[b] - centres[a])
        threshold = (centres[a] + centres[b]) / 2 + shift
        lines.append(
            ax.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
        )
    style.name_axes(ax, plane.titles[0], "rows")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(ax, data.classes, lines=True, extra=lines[:1])


def _mean_and_ellipse(ax: Axes, points: Array, k: int, classes: Array, confidence: float) -> None:
    x, y = points.mean(axis=0)
    crowded, colour = style.is_crowded(classes), style.colour(k)
    ax.plot(
        x, y, marker=style.marker(k), color=colour, markeredgecolor="black", markersize=8, zorder=4
    )
    if confidence and len(points) > 2:
        variances, directions = np.linalg.eigh(np.cov(points.T))
        # The quantile of a chi-square with two degrees of freedom is -2 log(1 - p).
        width, height = 2 * np.sqrt(-2 * np.log1p(-confidence) * variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        weight = 0.6 if crowded else 1.2
        ax.add_patch(
            Ellipse((x, y), width, height, angle=angle, fill=False, color=colour, linewidth=weight)
        )


def _arrows(ax: Axes, points: Array, data: Labelled, count: int) -> None:
    """Each feature's correlations with the two axes, drawn on a unit circle that fills the view."""
    middle = points.mean(axis=0)
    z = (points - middle) / np.maximum(points.std(axis=0), 1e-300)
    correlations = np.zeros((len(data.names), 2))
    for j in range(len(data.names)):
        column = data.column(j)
        if np.ptp(column):
            correlations[j] = (column - column.mean()) @ z / (len(z) * column.std())
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    reach = 0.7 * np.abs(limits - middle[:, None]).min(axis=1)
    chosen = np.argsort(-(correlations**2).sum(axis=1))[:count]
    # Names are set down from the top, each clear of the last on its side.
    last_height, gap = {True: np.inf, False: np.inf}, 0.045 * np.ptp(limits[1])
    for j in sorted(chosen, key=lambda j: -correlations[j, 1]):
        x, y = middle + reach * correlations[j]
        right = bool(correlations[j, 0] >= 0)
        last_height[right] = min(y, last_height[right] - gap)
        arrow = {"arrowstyle": "->", "color": "#222222", "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", (x, y), tuple(middle), arrowprops=arrow, zorder=6)
        look: dict[str, Any] = {
            "fontsize": "small",
            "path_effects": style.HALO,
            "zorder": 7,
            **style.PLAIN,
        }
        name, side = f" {style.short(data.names[j], 17)} ", "left" if right else "right"
        ax.text(x, last_height[right], name, ha=side, va="center", **look)


def explained_variance(m: Any, *, ax: Axes | None = None) -> Axes:
    """Each axis's share of the separation between the classes, and the running total."""
    values = axes_of(fit_of(m)).eigenvalues
    shares, numbers = values / (values.sum() or 1), np.arange(1, len(values) + 1)
    ax = style.axes_or_new(ax)
    ax.bar(numbers, shares, color=style.colour(0), label="each axis")
    dot = "o" if len(shares) <= 40 else ""
    ax.plot(numbers, shares.cumsum(), color=style.colour(1), marker=dot, label="running total")
    ax.set(ylim=(0, 1.05), xlim=(0.3, len(shares) + 0.7))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.name_axes(ax, "discriminant axis", "share of the between-class variance")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1.01, 1), fontsize="small")
    return ax
