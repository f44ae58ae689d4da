"""Plots of how the rows of each class are distributed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._estimator.gaussian_fit import GaussianFit
from .._predictor import Output
from .._runtime.util import Array, needs_extra
from . import _style as style
from ._data import fit_of, read_labelled

_MOST_PANELS = 64


def feature_histograms(
    X: Any, y: Any, *, features: Sequence[int | str] | None = None, ax: Any = None
) -> Array:
    """A histogram of each feature by class. Returns their axes, of shape (n_drawn,).

    Parameters
    ----------
    X, y : rows (n, d) and labels (n,)
    features : column numbers or names, optional
        By default all of them, if there are no more than 64.
    ax : Axes, or an array of them, one to a feature, optional
    """
    data = read_labelled(X, y)
    columns = data.column_numbers(range(len(data.names)) if features is None else features)
    count = len(columns)
    if not 0 < count <= _MOST_PANELS:
        raise ValueError(f"Choose 1 to {_MOST_PANELS} columns with features=; there are {count}.")
    if ax is None:
        across = int(np.ceil(np.sqrt(count)))
        down = -(-count // across)
        figure = plt.figure(figsize=(2.9 * across + 1.6, 2.2 * down + 0.4), layout="constrained")
        panels = np.array([figure.add_subplot(down, across, i + 1) for i in range(count)])
        style.legend(figure, data.classes, lines=True, loc="outside right upper")
    else:
        panels = np.ravel(ax)[:count]
        if len(panels) < count:
            raise ValueError(f"There are {count} features to draw, but only {len(panels)} axes.")
        style.legend(panels[-1], data.classes, lines=True)
    for panel, j in zip(panels, columns, strict=True):
        style.histograms(panel, data.column(j), data.members)
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        style.name_axes(panel, data.names[j], "rows")
    return panels


def qq(m: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Each class's squared Mahalanobis distances against chi-square quantiles, for LDA or QDA.

    Normal classes follow the diagonal, and outliers rise above it at the right.
    """
    with needs_extra("plot"):
        from scipy import stats

    fit = fit_of(m)
    if not isinstance(fit, GaussianFit):
        raise ValueError(f"qq needs LDA or QDA; got {type(m).__name__}.")
    data = read_labelled(X, y, fit)
    df = fit.solution.report.rank  # redundant columns add no degree of freedom
    ax = style.axes_or_new(ax)
    for k, rows in enumerate(data.members):
        if not len(rows):
            continue
        blocks = np.array_split(rows, 1 + (len(rows) * len(fit.classes) >> 22))
        distances = np.sort(
            np.concatenate(
                [fit.distances(data.inputs.take(b), Output.DISTANCES)[:, k] for b in blocks]
            )
        )
        # Evenly spaced ranks, and ever more of them towards the largest, where the outliers are.
        even, tail = np.linspace(0, len(rows) - 1, 150), len(rows) - np.geomspace(1, len(rows), 100)
        ranks = np.union1d(even.astype(int), tail.astype(int))
        expected = stats.chi2.ppf((ranks + 0.5) / len(rows), df)
        ax.scatter(
            expected,
            distances[ranks],
            s=14,
            color=style.colour(k),
            marker=style.marker(k),
            alpha=0.7,
            linewidths=0,
        )
    diagonal = ax.axline((df, df), slope=1, color="black", linewidth=1, label="normal")
    style.name_axes(ax, f"chi-square quantile ({df} df)", "squared Mahalanobis distance")
    style.legend(ax, data.classes, extra=[diagonal])
    return ax
