"""Plots of where a model draws its boundaries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from .._estimator.fit import Fit
from .._estimator.linear import LinearMixin
from .._linear import LinearDiscriminantAnalysis
from .._predictor import Predictor
from .._runtime.native import core
from .._runtime.util import Array
from . import _style as style
from ._data import Labelled, Plane, fit_of, has_axes, read_labelled

_GRID = 500


def decision_regions(
    m: Any, X: Any, y: Any, *, features: Sequence[int | str] | None = None, ax: Axes | None = None
) -> Axes:
    """The class that any of the models predicts across a plane, with the rows on top.

    Parameters
    ----------
    m : a fitted estimator
    X, y : rows (n, d) and labels (n,)
    features : two column numbers or names, optional
        The plane of these features, with the others held at their means. By default it is the
        data's own two features; with more, the plane of the first two discriminant axes; and
        where there is only one axis, the two features that best separate the classes. In the
        discriminant plane the regions are those of these two axes alone, and for QDA a slice along
        LDA's axes.
    ax : Axes, optional
    """
    fit = fit_of(m)
    data = read_labelled(X, y, fit)
    if fit.n_features < 2:
        raise ValueError("decision_regions needs two features. For one, use projection.")
    classify: Callable[[Array], Array]
    linear = fit if has_axes(fit) else _pooled(m)
    if features is None and fit.n_features > 2 and len(linear.model.axes.axes) >= 2:
        plane = Plane.of(linear, data.inputs, m.priors_)
        points, titles, classify = plane.points, plane.titles, plane.nearest
        if linear is not fit:
            # Regressing the means on their positions gives the plane in which the axes vary.
            centre, roots = linear.model.report.mean, np.sqrt(m.priors_)[:, None]
            positions = roots * linear.model.axes.positions.T
            steps = np.linalg.lstsq(positions, roots * (m.means_ - centre), rcond=None)[0]
            classify = _slice(fit, centre, steps[:2])
    else:
        pair = _two_features(features, data)
        points = np.column_stack([data.column(j) for j in pair])
        titles = [data.names[j] for j in pair]
        origin = np.array(
            [0 if j in pair else data.column(j).mean() for j in range(fit.n_features)]
        )
        steps = np.zeros((2, fit.n_features))
        steps[[0, 1], pair] = 1
        classify = _slice(fit, origin, steps)

    ax = style.axes_or_new(ax)
    drawn = points[style.scatter(ax, points, data.members)]
    style.name_axes(ax, *titles)
    style.legend(ax, data.classes)
    _paint(ax, drawn, classify, data.classes)
    return ax


def _pooled(m: Any) -> Fit:
    linear = LinearDiscriminantAnalysis(priors=m.priors_).fit_statistics(m.statistics_)
    return fit_of(linear)


def _two_features(features: Sequence[int | str] | None, data: Labelled) -> list[int]:
    width = len(data.names)
    if features is None:
        shares = []
        for column in map(data.column, range(width)):
            within = sum(len(rows) * column[rows].var() for rows in data.members if len(rows))
            shares.append(within / column.var() if np.ptp(column) else np.inf)
        return sorted(np.argsort(shares)[:2].tolist())
    numbers = data.column_numbers(features)
    if len(numbers) != 2 or numbers[0] == numbers[1]:
        raise ValueError(
            f"features must be two different column numbers or names; got {features!r}."
        )
    return numbers


def _slice(fit: Fit, origin: Array, steps: Array) -> Callable[[Array], Array]:
    """The model's class number at origin + point @ steps."""
    numbered = Predictor(fit.predictor._model, np.arange(len(fit.classes)), None)

    def classify(points: Array) -> Array:
        blocks = np.array_split(points, min(len(points), 1 + (len(points) * len(origin) >> 21)))
        return np.concatenate([numbered.predict(origin + block @ steps) for block in blocks])

    return classify


def _paint(ax: Axes, points: Array, classify: Callable[[Array], Array], classes: Array) -> None:
    margin = 0.06 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 10)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    xs, ys = np.meshgrid(*np.linspace(low, high, _GRID).T)
    winners = classify(np.column_stack([xs.ravel(), ys.ravel()])).reshape(xs.shape)
    tints = 0.7 + 0.3 * np.array([to_rgb(style.colour(k)) for k in range(len(classes))])
    image = tints[winners]
    image[:-1][winners[:-1] != winners[1:]] = image[:, :-1][winners[:, :-1] != winners[:, 1:]] = (
        0.35
    )
    ax.imshow(
        image, extent=(low[0], high[0], low[1], high[1]), origin="lower", aspect="auto", zorder=0
    )
    if style.is_crowded(classes):
        sizes = np.bincount(winners.ravel())
        named = [k for k in np.argsort(-sizes)[:60] if sizes[k]]
        places = [_inner_point(xs[winners == k], ys[winners == k], high - low) for k in named]
        style.name_places(ax, np.array(places), list(classes[named]))


def _inner_point(xs: Array, ys: Array, spans: Array) -> Array:
    """The region's point nearest its middle, which a bent one may not contain."""
    points = np.column_stack([xs, ys])
    return np.asarray(
        points[(((points - np.median(points, axis=0)) / spans) ** 2).sum(axis=1).argmin()]
    )


def direction(m: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Fisher's line, the rows' projections on it and the boundary, for two-class LDA in a plane."""
    fit = fit_of(m)
    if not isinstance(m, LinearMixin) or fit.n_features != 2 or len(fit.classes) != 2:
        raise ValueError(
            f"direction needs LDA with two features and two classes; got {type(m).__name__} with "
            f"{fit.n_features} features and {len(fit.classes)} classes."
        )
    if not m.coef_.any():
        raise ValueError("The class means are equal, so there is no direction to draw.")
    data = read_labelled(X, y, fit)
    points, centre = core.dense_copy(data.inputs.rows), m.xbar_
    # Right angles mean nothing between unlike units, so then they are those of standardised axes.
    spreads = points.std(axis=0)
    units = spreads if spreads.max() > 4 * spreads.min() > 0 else np.ones(2)
    length = np.hypot(*(m.coef_[0] * units))
    normal = m.coef_[0] / length
    unit = normal * units**2
    ax = style.axes_or_new(ax)
    style.scatter(ax, points, data.members)
    for k, rows in enumerate(data.members):
        shown = points[rows[:: -(-len(rows) // 100) or 1]]
        feet = centre + np.outer((shown - centre) @ normal, unit)
        drops = list(np.stack([shown, feet], axis=1))
        ax.add_collection(LineCollection(drops, colors=style.colour(k), linewidths=0.6, alpha=0.4))
        ax.scatter(
            feet[:, 0],
            feet[:, 1],
            s=16,
            marker=style.marker(k),
            facecolors="white",
            edgecolors=style.colour(k),
            zorder=3,
        )
    lines = [
        ax.axline(
            tuple(centre), tuple(centre + unit), color="black", linewidth=1, label="Fisher's line"
        )
    ]
    if np.isfinite(m.intercept_[0]):
        crossing = centre - unit * (m.coef_[0] @ centre + m.intercept_[0]) / length
        across = crossing + np.array([-normal[1], normal[0]]) * units.prod()
        lines.append(
            ax.axline(
                crossing, across, color="black", linestyle="--", linewidth=1, label="boundary"
            )
        )
    ax.ignore_existing_data_limits = True  # the lines' own points are not data
    ax.update_datalim(np.vstack([points, centre + np.outer((points - centre) @ normal, unit)]))
    ax.autoscale_view()
    ax.set_aspect(units[0] / units[1], adjustable="datalim")  # so that right angles look it
    style.name_axes(ax, *data.names)
    style.legend(ax, data.classes, extra=lines)
    return ax
