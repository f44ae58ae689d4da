"""Decoding over time, as curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._runtime.util import Array
from ..decoding import DecodingResult
from . import _style as style
from ._scores import GUIDE, Marks, edges_of, has_onset, is_share, read_times, score_name

# Each course has a row of marks at the foot of the panel, of this share of its height.
_ROW = 0.05
_BAR: dict[str, Any] = {"linewidth": 3, "solid_capstyle": "butt"}
_DOTS: dict[str, Any] = {"marker": "o", "markersize": 2, "linestyle": ""}


def draw(
    named: dict[Any, DecodingResult], marks: dict[Any, Marks], times: Any, ax: Axes | None
) -> Axes:
    places = {name: read_times(times, r.scores.shape[1]) for name, r in named.items()}
    ax = style.axes_or_new(ax)
    for name, r in named.items():
        _guides(ax, r, places[name])
        k = sum(line.get_gid() == "course" for line in ax.lines)
        _course(ax, r, places[name], name, k)
        _marks(ax, marks[name], places[name], k)
    style.name_axes(ax, "sample" if times is None else "time", score_name(r.scoring))
    _legend(ax, 1 if is_share(r.scoring) else np.inf)
    return ax


def _guides(ax: Axes, r: DecodingResult, times: Array) -> None:
    """Chance levels that differ only by the luck of the permutations share a line."""
    levels = [np.asarray(line.get_ydata())[0] for line in ax.lines if line.get_gid() == "chance"]
    if np.isfinite(r.chance) and not np.isclose(levels, r.chance, 0, 0.01).any():
        ax.axhline(r.chance, linestyle="--", label="chance", gid="chance", **GUIDE)
    if has_onset(times) and not any(line.get_gid() == "onset" for line in ax.lines):
        ax.axvline(0, gid="onset", **GUIDE)


def _course(ax: Axes, r: DecodingResult, times: Array, name: Any, k: int) -> None:
    count, mean = len(r.scores), r.mean
    error = r.scores.std(axis=0, ddof=1) / np.sqrt(count) if count > 1 else 0
    if name is None and k:
        name = f"result {k + 1}"
    elif name is None:
        name = f"{count} {r.first_axis} ± s.e." if count > 1 else "score"
    colour = style.colour(k)
    look = {"linestyle": style.line_style(k), "marker": "o" if len(times) == 1 else ""}
    ax.plot(times, mean, color=colour, label=style.short(name, 24), gid="course", **look)
    if count > 1:  # it stays within the scores' own range
        ax.fill_between(times, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0)
    if len(r.null_scores):
        low, high = np.nanmin(mean - error), np.nanmax(mean + error)
        ax.update_datalim([(times[0], low - 1.3 * _ROW * (k + 1) * (high - low))])
        ax.autoscale_view()


def _marks(ax: Axes, marks: Marks, times: Array, k: int) -> None:
    where: dict[str, Any] = {"color": style.colour(k), "transform": ax.get_xaxis_transform()}
    foot = _ROW * (k + 0.4)
    ends = edges_of(times)[np.diff(marks.in_clusters, prepend=False, append=False)]
    for span in ends.reshape(-1, 2):
        ax.plot(span, [foot, foot], label=marks.names[0], gid="bar", **_BAR, **where)
    if marks.alone.any():
        heights = np.full(marks.alone.sum(), foot + 0.45 * _ROW)
        ax.plot(times[marks.alone], heights, label=marks.names[1], gid="dots", **_DOTS, **where)


def _legend(ax: Axes, ceiling: float) -> None:
    """Inside the panel, with one key for each kind of mark, whatever its colours."""
    courses = [line for line in ax.lines if line.get_gid() == "course"]
    ink: dict[str, Any] = {"color": courses[0].get_color() if len(courses) == 1 else GUIDE["color"]}
    looks = {"chance": GUIDE | {"linestyle": "--"}, "bar": _BAR, "dots": _DOTS}
    keys = {
        line.get_label(): Line2D([], [], label=line.get_label(), **ink | look)
        for kind, look in looks.items()
        for line in ax.lines
        if line.get_gid() == kind
    }
    highest = max(np.max(line.get_ydata()) for line in courses)
    style.inner_legend(ax, [*courses, *keys.values()], highest, ceiling)
