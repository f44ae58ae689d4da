"""The pictures of decoding show its numbers, and keep to their panels."""

import matplotlib
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import decoding, plot
from matplotlib import pyplot as plt
from scipy import stats
from support import close

matplotlib.use("Agg")

y, TIMES = np.arange(60) % 2, np.arange(-3, 9) / 10
X = np.random.default_rng(0).normal(size=(60, 6, 12))
X[y == 1, :, 6:9] += 2
COURSE = decoding.sliding(LDA(), X, y, scoring="roc_auc", permutations=99)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def lines(ax, kind):
    return [line for line in ax.lines if line.get_gid() == kind]


def band(ax):
    """The lower and upper edge at each time."""
    corners = ax.collections[0].get_paths()[0].vertices
    return np.transpose([np.sort(corners[corners[:, 0] == t, 1])[[0, -1]] for t in TIMES])


def test_a_course_has_its_marks_and_guides():
    ax = plot.decoding(COURSE, TIMES, alpha=0.01, clusters=COURSE.clusters(0.01))
    close(lines(ax, "course")[0].get_ydata(), COURSE.mean)
    close(lines(ax, "dots")[0].get_xdata(), [0.3, 0.4, 0.5])
    close([line.get_xdata() for line in lines(ax, "bar")], [[0.25, 0.55]])
    assert list(lines(ax, "onset")[0].get_xdata()) == [0, 0]
    assert ax.get_ylabel() == "ROC AUC"
    assert not lines(plot.decoding(COURSE, clusters=False), "bar")
    assert lines(plot.decoding(COURSE), "bar")


def test_a_band_is_a_standard_error_within_the_range_of_the_score():
    low, high = band(plot.decoding(decoding.sliding(LDA(), X, y, cv="loo"), TIMES))
    assert low.min() >= 0
    assert high.max() <= 1 + 1e-12
    group = decoding.group([decoding.sliding(LDA(), X[:, [j]], y) for j in range(6)])
    ax = plot.decoding(group, TIMES)
    close(band(ax)[1], group.mean + stats.sem(group.scores))
    assert "6 subjects" in ax.get_legend().get_texts()[0].get_text()


@pytest.mark.parametrize("shape", [(1, 1), (3, 4)])
def test_courses_have_their_own_colours_and_a_legend_within_the_panel(shape):
    figure, panels = plt.subplots(*shape, figsize=(10, 7), layout="constrained", squeeze=False)
    names = ["_hidden", "$\\frac$", "a long name of a condition, which goes on and on"]
    for ax in panels.flat[:2]:
        plot.decoding(dict.fromkeys(names, COURSE), TIMES, ax=ax).set_title("A title")
        plot.decoding(COURSE, TIMES, ax=ax)
    figure.draw_without_rendering()
    assert len({line.get_color() for line in lines(ax, "course")}) == 4
    assert [text.get_text() for text in ax.get_legend().get_texts()[:2]] == names[:2]
    panel = ax.get_window_extent()
    assert all(panel.contains(*corner) for corner in ax.get_legend().get_window_extent().corners())


def test_time_by_time_has_its_diagonal_and_outlines():
    r = decoding.generalizing(LDA(), X, y, permutations=99)
    ax = plot.decoding(r, TIMES, alpha=0.01, clusters=False)
    cells, outline = ax.collections
    close(cells.get_array().reshape(12, 12), r.mean)
    corners = np.concatenate(outline.get_segments())
    training, test = (TIMES[own] for own in np.nonzero(r.corrected_pvalues <= 0.01))
    close(corners.min(axis=0), [test.min() - 0.05, training.min() - 0.05])
    close(corners.max(axis=0), [test.max() + 0.05, training.max() + 0.05])
    close(ax.lines[-1].get_xydata(), [[-0.3] * 2, [0.8] * 2])
    assert ax.get_title() == ""
    other = decoding.generalizing(LDA(), X, y, test=(X[..., 2:7], y))
    close(plot.decoding(other, (TIMES, TIMES[2:7])).get_xlim(), [-0.15, 0.35])


def test_a_searchlight_is_a_map_and_not_a_course():
    mask = np.array([[1, 1, 0], [1, 1, 1], [0, 0, 1]], bool)
    r = decoding.searchlight(LDA(), X[..., 6], y, decoding.neighbours(mask, 0))
    sheet = plot.decoding(r, mask=mask).collections[0].get_array().reshape(3, 3).T
    assert np.array_equal(sheet.mask, ~mask)
    close(sheet.data[mask], r.mean)
    slices = plot.decoding(r, mask=mask[:, None]).collections[0].get_array()
    close(np.sort(slices.compressed()), np.sort(r.mean))
    ax = plot.decoding(r)
    assert (ax.get_xlabel(), lines(ax, "course")) == ("centre", [])
    close(ax.collections[0].get_offsets()[:, 1], r.mean)
    over_time = decoding.searchlight(LDA(), X, y, [[0], [1, 2]])
    assert plot.decoding(over_time, TIMES).get_ylabel() == "centre"


def test_distances_show_the_matrix_and_the_names():
    labels = np.array(["$a$", "b", "c"])[np.arange(60) % 3]
    r = decoding.pairwise(LDA(), X[..., 0], labels)
    for ax in (plot.distances(r), plot.distances(r.mean.tolist(), ["$a$", "b", "c"])):
        np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), r.mean)
        assert [text.get_text() for text in ax.get_yticklabels()] == ["$a$", "b", "c"]
        assert not ax.get_xticklabels()[0].get_parse_math()
    r = decoding.pairwise(LDA(), X, labels)
    close(lines(plot.decoding(r), "course")[0].get_ydata(), np.nanmean(r.mean, axis=(0, 1)))


def test_errors_name_their_cause():
    square = decoding.generalizing(LDA(), X, y)
    for call, message in (
        (lambda: plot.decoding({}), "must be a result"),
        (lambda: plot.decoding({"a": square, "b": square}), "Only time courses"),
        (lambda: plot.decoding({"a": COURSE, "b": decoding.sliding(LDA(), X, y)}), "same score"),
        (lambda: plot.decoding(COURSE, [1, 2]), "must have 12 values"),
        (lambda: plot.decoding(COURSE, mask=np.ones((3, 3))), "12 voxels"),
        (lambda: plot.decoding(square, clusters=COURSE.clusters()), "not of what is drawn"),
        (lambda: plot.distances(np.zeros((3, 3, 2))), "Choose a time"),
        (lambda: plot.distances(np.zeros((3, 3)), "ab"), "2 labels for 3"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
