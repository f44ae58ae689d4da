"""How classes and names are drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from .._report.printout import printable
from .._runtime.util import Array

# Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#666666")
_MARKERS = "os^DvPX*"
_MOST_POINTS, _MOST_LEGEND_ENTRIES, _MOST_NAMED = 4000, 56, 60

# Names are text, whatever dollar signs or backslashes they hold.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
HALO = [withStroke(linewidth=2.5, foreground="white")]


def colour(k: int) -> str:
    """Beyond the seven, hues go round by the golden angle, in three depths."""
    if k < len(_COLOURS):
        return _COLOURS[k]
    return to_hex(
        hsv_to_rgb(
            (k * 0.381966 % 1, (0.85, 0.6, 1.0)[k % 3], (0.8, 0.55, 0.4)[k // 2 % 3])
        ).tolist()
    )


def marker(k: int) -> str:
    return _MARKERS[k % len(_MARKERS)]


def line_style(k: int) -> Any:
    return ("-", "--", ":", "-.")[k // len(_COLOURS) % 4]


def is_crowded(classes: Array) -> bool:
    """Whether colours come close, so that classes need their names beside them."""
    return len(classes) > len(_COLOURS)


def short(name: Any, most: int = 40) -> str:
    text = printable(name)
    return text if len(text) <= most else text[: most - 1] + "…"


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (7.2, 5)) -> Axes:
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def name_axes(ax: Axes, x: Any, y: Any) -> None:
    ax.set_xlabel(short(x), **PLAIN)
    ax.set_ylabel(short(y), **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)


def _panel_size(ax: Axes) -> Array:
    """In points, before the figure is laid out."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.asarray(np.array(box.size) * 72 / ax.figure.dpi)


def colour_bar(ax: Axes, shown: Any, label: str, **options: Any) -> Any:
    """As tall as the picture, if the figure's layout will make room. Else the panel gives it."""
    is_laid_out = ax.figure.figure.get_layout_engine() is not None
    place: Any = {"cax": ax.inset_axes((1.03, 0, 0.04, 1))} if is_laid_out else {"ax": ax}
    bar = ax.figure.colorbar(shown, **place, **options)
    bar.set_label(label, fontsize="x-small" if "\n" in label else "small", **PLAIN)
    bar.ax.tick_params(labelsize="small")
    return bar


def inner_legend(ax: Axes, keys: Sequence[Any], highest: float, ceiling: float) -> None:
    """Of labelled artists, in type small enough for it to lie within the panel.

    If it is too wide for a corner, it gets room above the `highest` value, as far as the `ceiling`.
    """
    if not keys:
        return
    (width, height), letters = _panel_size(ax), 5 + max(len(key.get_label()) for key in keys)
    size = np.clip(min(width / (1.1 * letters), height / (4 * len(keys))), 4.5, 8.5)
    if size * letters > 0.6 * width and np.isfinite(highest):
        share = min(1.3 * size * (len(keys) + 1) / height, 0.5)
        top = highest + share / (1 - share) * (highest - ax.dataLim.y0)
        ax.update_datalim([(ax.dataLim.x0, min(top, ceiling))])
        ax.autoscale_view()
    looks: dict[str, Any] = {"handlelength": 1.3, "labelspacing": 0.25, "handletextpad": 0.5}
    looks |= {"fontsize": size, "edgecolor": "none", "framealpha": 0.6}
    box = ax.legend(keys, ["-"] * len(keys), loc="best", **looks)
    _write_names(box, [key.get_label() for key in keys])
    box.set_in_layout(False)


def _write_names(box: Any, names: Sequence[Any], most: int = 40) -> None:
    """Afterwards, because a legend drops names that start with an underscore."""
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=short(name, most), **PLAIN)


def name_classes(ax: Axes, classes: Any) -> float:
    """Along both sides of a matrix. Returns the size of type that suits its cells."""
    count, side = len(classes), _panel_size(ax).min()
    size = float(min(10, 0.4 * side / count))
    if count <= _MOST_NAMED:
        names, type_size = [short(label, 20) for label in classes], min(max(1.5 * size, 4), 10)
        slant: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            if 0.75 * type_size * count * max(map(len, names)) > side
            else {}
        )
        ax.set_xticks(range(count), names, fontsize=type_size, **slant, **PLAIN)
        ax.set_yticks(range(count), names, fontsize=type_size, **PLAIN)
    return size


def name_places(ax: Axes, places: Array, names: Sequence[Any]) -> None:
    """Writes each name at the nearest clear spot, with a line to its place."""
    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    points = ax.transData.transform(places) * 72 / ax.figure.dpi
    frame = ax.get_window_extent().get_points() * 72 / ax.figure.dpi
    turns = np.arange(1500)  # a sunflower spiral, in points
    offsets = (
        5 * np.sqrt(turns)[:, None] * np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    )
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    for place, point, name in zip(places, points, (short(name, 22) for name in names), strict=True):
        half, spots = np.array([2.4 * len(name) + 2, 5.5]), point + offsets
        clashes = (np.abs(spots[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        best = np.argmin(
            clashes + ((spots - half < frame[0]) | (spots + half > frame[1])).any(axis=1)
        )
        centres, halves = np.vstack([centres, spots[best]]), np.vstack([halves, half])
        line = {"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 0} if best else None
        note = ax.annotate(
            name,
            place,
            offsets[best],
            textcoords="offset points",
            arrowprops=line,
            ha="center",
            va="center",
            fontsize=8,
            zorder=6,
            path_effects=HALO,
            **PLAIN,
        )
        note.set_in_layout(False)


def legend(
    owner: Any, classes: Array, lines: bool = False, extra: Sequence[Any] = (), **place: Any
) -> None:
    """`extra` are labelled artists to list after the classes."""
    names = list(classes) if len(classes) <= _MOST_LEGEND_ENTRIES else []
    handles = [
        Line2D([], [], color=colour(k), linestyle=line_style(k))
        if lines
        else Line2D([], [], color=colour(k), marker=marker(k), linestyle="")
        for k in range(len(names))
    ] + list(extra)
    if not handles:
        return
    place = place or {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    columns = -(-len(handles) // 24)
    box = owner.legend(
        handles, ["-"] * len(handles), frameon=False, fontsize="small", ncols=columns, **place
    )
    _write_names(box, names + [a.get_label() for a in extra], 40 if columns == 1 else 22)


def scatter(ax: Axes, points: Array, members: list[Array]) -> Array:
    """Draws a sample of each class, and returns the rows drawn."""
    total, random = sum(map(len, members)), np.random.default_rng(0)
    size, alpha = (22, 0.8) if total <= 400 else (10, 0.6) if total <= 2000 else (6, 0.45)
    drawn = []
    for k, rows in enumerate(members):
        quota = max(_MOST_POINTS * len(rows) // total, min(50, 2 * _MOST_POINTS // len(members)), 1)
        drawn.append(rows if len(rows) <= quota else random.choice(rows, quota, replace=False))
        x, y = points[drawn[-1]].T
        ax.scatter(x, y, s=size, color=colour(k), marker=marker(k), alpha=alpha, linewidths=0)
    return np.concatenate(drawn)


def histograms(ax: Axes, values: Array, members: list[Array]) -> None:
    count = int(np.clip(1.5 * np.sqrt(len(values)), 8, 60))
    edges = np.histogram_bin_edges(values, count)
    for k, rows in enumerate(members):
        heights = np.histogram(values[rows], edges)[0]
        if len(members) <= len(_COLOURS):
            ax.stairs(heights, edges, color=colour(k), fill=True, alpha=0.3)
        ax.stairs(heights, edges, color=colour(k), linestyle=line_style(k))
