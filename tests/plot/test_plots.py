"""Plots draw the right numbers, on the axes given, with names as plain text."""

import fisherlda
import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import plot
from matplotlib import pyplot as plt
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold, cross_val_predict
from support import blobs, close

X, y = blobs()
MODELS = [
    LDA,
    fisherlda.QuadraticDiscriminantAnalysis,
    fisherlda.KernelDiscriminantAnalysis,
    fisherlda.FlexibleDiscriminantAnalysis,
]


@pytest.fixture(autouse=True)
def _no_windows(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    yield
    plt.close("all")


def texts(ax):
    ax.figure.canvas.draw()
    return {text.get_text().strip() for text in ax.figure.findobj(Text)}


def test_projection_shows_the_oracle_s_coordinates():
    ax, expected = plot.projection(LDA().fit(X, y), X, y, loadings=True), oracle.lda(X, y)
    assert ax.get_xlabel() == f"LD1 ({expected.eigenvalues[0] / expected.eigenvalues.sum():.1%})"
    for k in range(3):
        points = expected.transform(X[y == k])
        close(ax.collections[k].get_offsets(), points)
        close(ax.patches[k].center, points.mean(axis=0))
        assert (
            0.9
            <= ax.patches[k].contains_points(ax.transData.transform(points), radius=0).mean()
            < 1
        )


def test_one_axis_shows_the_threshold():
    m = LDA(priors=[0.8, 0.2]).fit(X, y > 0)
    (line,) = plot.projection(m, X, y > 0).lines
    root = np.polyfit(m.decision_function(X), m.transform(X)[:, 0], 1)[1]
    close(line.get_xdata()[0], root)


@pytest.mark.parametrize("model", MODELS)
def test_regions_have_the_colour_of_the_prediction(model):
    m = model().fit(X[:, :2], y)
    ax = plot.decision_regions(m, X[:, :2], y)
    image, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    columns, rows = (
        ((X[:, :2] - [left, bottom]) / [right - left, top - bottom] * len(image)).astype(int).T
    )
    tints = 0.7 + 0.3 * np.array([to_rgb(points.get_facecolor()[0]) for points in ax.collections])
    assert np.isclose(image[rows, columns], tints[m.predict(X[:, :2])]).all(axis=1).mean() > 0.95


@pytest.mark.parametrize("model", MODELS)
def test_regions_in_more_dimensions(model):
    m = model().fit(X, y)
    assert plot.decision_regions(m, X, y).get_xlabel().startswith("LD1")
    assert plot.decision_regions(m, X, y, features=[3, "x1"]).get_ylabel() == "x1"


def test_direction_draws_the_boundary():
    m = LDA().fit(X[:, :2], y > 0)
    boundary = plot.direction(m, X[:, :2], y > 0).lines[1]
    close(m.predict_proba([boundary.get_xy1(), boundary.get_xy2()]), np.full((2, 2), 0.5))


def test_shares_and_quantiles():
    m, expected = LDA().fit(X, y), oracle.lda(X, y)
    heights = [bar.get_height() for bar in plot.explained_variance(m).patches]
    close(heights, expected.eigenvalues / expected.eigenvalues.sum())
    close(
        plot.qq(m, X, y).collections[1].get_offsets()[:, 1],
        np.sort(expected.distances(X[y == 1])[:, 1]),
    )


@pytest.mark.parametrize("draw", [plot.projection, plot.decision_regions, plot.direction, plot.qq])
def test_names_stay_text_on_the_axes_given(draw):
    names, labels = [r"$\bad{$", "_x"], np.array([r"$\oops$", "_hidden"])[y % 2]
    frame, ax = pd.DataFrame(X[:, :2], columns=names), plt.subplots()[1]
    assert draw(LDA().fit(frame, labels), frame, labels, ax=ax) is ax
    assert len(plt.get_fignums()) == 1
    assert texts(ax) >= set(labels)
    assert texts(plot.feature_histograms(frame, labels)[0]) >= {*names, *labels}


def test_many_classes_and_rows():
    rows, labels = blobs(1_000_000, 3, 26)
    ax = plot.projection(LDA().fit(rows, labels), rows, labels)
    assert sum(len(points.get_offsets()) for points in ax.collections) < 10_000
    assert len({(h.get_color(), h.get_marker()) for h in ax.get_legend().legend_handles}) == 26


def test_confusion_shows_the_counts():
    m = fisherlda.LinearDiscriminantAnalysis().fit(X, y)
    counts = confusion_matrix(y, m.predict(X))
    assert [int(text.get_text()) for text in plot.confusion(m, X, y).texts] == counts[
        counts > 0
    ].tolist()


def test_confusion_may_be_cross_validated():
    m, options = (
        fisherlda.QuadraticDiscriminantAnalysis(),
        {"cv": GroupKFold(3), "groups": np.arange(300) // 7},
    )
    counts = confusion_matrix(y, cross_val_predict(m, X, y, **options))
    shown = plot.confusion(m, X, y, **options).texts
    assert [int(text.get_text()) for text in shown] == counts[counts > 0].tolist()


def test_calibration_shows_how_often_the_model_is_right():
    m = fisherlda.LinearDiscriminantAnalysis().fit(X, y)
    seen, said = calibration_curve(
        m.predict(X) == y, m.predict_proba(X).max(axis=1), n_bins=10, strategy="quantile"
    )
    close(
        plot.calibration(m, X, y).containers[0].lines[0].get_xydata(), np.column_stack([said, seen])
    )


@pytest.mark.parametrize("draw", [plot.projection, plot.decision_regions])
def test_many_long_names_stay_apart(draw):
    rows, codes = blobs(900, 6, 22)
    labels = np.array([f"a long name, no. {k}" for k in range(22)])[codes]
    ax = draw(fisherlda.LinearDiscriminantAnalysis().fit(rows, labels), rows, labels)
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert len(boxes) > 10
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert len({tuple(points.get_facecolor()[0]) for points in ax.collections}) == 22


def test_direction_fills_the_view_in_any_units():
    rows = X[y < 2, :2] * [1e4, 1e-3]
    ax = plot.direction(fisherlda.LinearDiscriminantAnalysis().fit(rows, y[y < 2]), rows, y[y < 2])
    ax.figure.draw_without_rendering()
    assert (np.ptp(rows, axis=0) > np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1) / 3).all()
