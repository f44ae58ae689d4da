"""Plots of how well a model does."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._cross_validation import cross_val_predict
from .._input import parameters as check
from .._input.by_class import class_numbers
from .._input.labels import encode_labels
from .._report.confusion import Confusion
from . import _style as style

_MOST_COUNTED = 25


def confusion(
    m: Any, X: Any, y: Any, *, cv: Any = None, groups: Any = None, ax: Axes | None = None
) -> Axes:
    """The counts of true against predicted classes, shaded by their share of the true class.

    With `cv`, and perhaps `groups`, the predictions are those of `cross_val_predict`, and the model
    need not be fitted.
    """
    if cv is None and groups is not None:
        raise ValueError("groups are for a cross-validation, so pass cv too.")
    predicted = m.predict(X) if cv is None else cross_val_predict(m, X, y, cv=cv, groups=groups)
    classes = m.classes_ if cv is None else encode_labels(y, len(predicted))[0]
    counts = Confusion.of(y, predicted, classes).table()
    shares, count = counts / counts.sum(axis=1, keepdims=True).clip(1), len(counts)
    ax = style.axes_or_new(ax, (7.6, 6.4))
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    style.colour_bar(ax, image, "share of the true class", format=PercentFormatter(1))
    size = style.name_classes(ax, classes)
    if count <= _MOST_COUNTED:
        for i, j in np.argwhere(counts):
            ink = "white" if shares[i, j] > 0.55 else "black"
            ax.text(j, i, str(counts[i, j]), ha="center", va="center", color=ink, fontsize=size)
    style.name_axes(ax, "predicted", "true")
    return ax


def calibration(m: Any, X: Any, y: Any, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """How often the likeliest class is right, against its probability. Pass held-out rows.

    Honest probabilities follow the diagonal. The bins hold equally many rows, and the bars are
    one standard error.
    """
    probabilities = np.asarray(m.predict_proba(X), dtype=np.float64)
    right = probabilities.argmax(axis=1) == class_numbers(y, m.classes_, len(probabilities))
    confidence = probabilities.max(axis=1)
    edges = np.quantile(confidence, np.linspace(0, 1, check.integer("bins", bins, 1) + 1)[1:-1])
    places = np.unique(np.searchsorted(edges, confidence), return_inverse=True)[1]
    sizes = np.bincount(places)
    said, seen = (np.bincount(places, values) / sizes for values in (confidence, right))
    ax = style.axes_or_new(ax)
    ax.axline((0, 0), slope=1, color="black", linewidth=1, linestyle="--", label="honest")
    gap = np.average(np.abs(said - seen), weights=sizes)
    ax.errorbar(
        said,
        seen,
        np.sqrt(seen * (1 - seen) / sizes),
        color=style.colour(0),
        marker="o",
        label=f"model: off by {gap:.1%} on average",
    )
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    style.name_axes(ax, "probability of the likeliest class", "share that is right")
    ax.legend(frameon=False, loc="upper left")
    return ax
