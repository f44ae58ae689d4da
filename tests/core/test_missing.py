"""Missing cells: marginalising them in prediction, and EM in a fit."""

import pickle

import c_library
import fisherlda
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from fisherlda._runtime.native import core
from scipy import sparse, stats
from scipy.special import softmax
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.covariance import ShrunkCovariance
from sklearn.datasets import load_breast_cancer
from support import blobs, close, paths, words

pytestmark = pytest.mark.numerical

ON = {"missing": "marginalize"}
X, Y = blobs(400, 7, 3)
X += 50
kinds = pytest.mark.parametrize("kind", [LDA, QDA])
ways = pytest.mark.parametrize("off", [0, core.Path.conditioning], ids=["conditioned", "solved"])


def with_gaps(rows, share=0.3, seed=0):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


def covariances_of(m):
    return m.covariance_ if isinstance(m, QDA) else [m.covariance_] * len(m.classes_)


def log_densities(m, rows, means=None):
    found = np.zeros((len(rows), len(m.classes_)))
    for k, (mean, covariance) in enumerate(
        zip(m.means_ if means is None else means, covariances_of(m), strict=True)
    ):
        for i, row in enumerate(rows):
            if (seen := ~np.isnan(row)).any():
                block = covariance[np.ix_(seen, seen)]
                found[i, k] = stats.multivariate_normal.logpdf(row[seen], mean[seen], block)
    return found


def by_scipy(m, rows, means=None):
    return softmax(log_densities(m, rows, means) / m.temperature_ + np.log(m.priors_), axis=1)


NEW = np.vstack([with_gaps(X[:40]), X[:3], np.full((1, 7), np.nan)])


@kinds
@ways
@pytest.mark.parametrize(
    "options",
    [{}, {"solver": "eigen", "shrinkage": 0.3, "priors": [0.2, 0.7, 0.1]}, {"calibrate": True}],
    ids=str,
)
def test_a_row_is_scored_under_the_gaussians_of_its_columns(kind, off, options):
    m = kind(store_covariance=True, **options, **ON).fit(X, Y)
    expected, p = by_scipy(m, NEW), m.predictor()
    with paths(off=off):
        close(m.predict_proba(NEW), expected)
        close(m.predict_proba(NEW[-1:])[0], m.priors_)
        close(m.predict_log_proba(NEW), np.log(expected))
        close(np.diff(m.decision_function(NEW)), np.diff(np.log(expected)))
        assert np.array_equal(m.predict(NEW), expected.argmax(axis=1))
        assert np.array_equal(m.predict_top_k(NEW, 2)[0], np.argsort(-expected)[:, :2])
        assert list(map(p.predict_one, NEW)) == m.predict(NEW).tolist()
        close(list(map(p.predict_proba_one, NEW)), expected)
        close(m.predict_proba(np.float32(NEW)), expected, 1e-3)


@kinds
def test_distances_are_those_of_the_observed_columns(kind):
    m = kind(store_covariance=True, **ON).fit(X, Y)
    at_means = np.array([log_densities(m, 0 * NEW + m.means_[k])[:, k] for k in range(3)]).T
    expected = 2 * (at_means - log_densities(m, NEW))
    close(m.mahalanobis(NEW), expected)
    close(list(map(m.predictor(distances=True).novelty_one, NEW)), expected.min(axis=1))


@ways
def test_the_projection_is_the_one_to_expect(off):
    m = LDA(store_covariance=True, **ON).fit(X, Y)
    completed, C = NEW.copy(), m.covariance_
    for row, chances in zip(completed, by_scipy(m, NEW), strict=True):
        gone, mean = np.isnan(row), chances @ m.means_
        solved = np.linalg.solve(C[np.ix_(~gone, ~gone)], (row - mean)[~gone])
        row[gone] = mean[gone] + C[np.ix_(gone, ~gone)] @ solved
    with paths(off=off):
        close(m.transform(NEW), m.transform(completed))


@ways
def test_a_reduced_rank_keeps_its_means_along_its_axes(off):
    m = LDA(n_components=1, reduced_rank=True, store_covariance=True, **ON).fit(X, Y)
    means = m.xbar_ + m.transform(m.means_) @ (m.covariance_ @ m.scalings_[:, :1]).T
    with paths(off=off):
        close(m.predict_proba(NEW), by_scipy(m, NEW, means))
    close(
        m.predictor(features=[0, 1, 4]).predict_proba(X[:9, [0, 1, 4]]),
        by_scipy(m, X[:9] * [1, 1, np.nan, np.nan, 1, np.nan, np.nan], means),
    )


@kinds
def test_redundant_and_constant_columns_stand_in(kind):
    """A copy tells all that its missing original would."""
    wider = np.column_stack([X, 2 * X[:, 0], np.full(len(X), 0.1)])
    m, rows = kind(**ON).fit(wider, Y), wider[:30].copy()
    rows[:10, 0] = rows[10:20, 7] = rows[5:25, 8] = np.nan
    close(m.predict_proba(rows), kind().fit(X, Y).predict_proba(X[:30]), 1e-7)
    rows[:, :8] = np.nan
    close(m.predict_proba(rows), np.tile(m.priors_, (30, 1)))


@pytest.mark.parametrize(
    ("m", "shape"),
    [(LDA(shrinkage=0.4), (30, 600)), (QDA(reg_param=0.4), (24, 40)), (LDA(), (3000, 128, 100))],
    ids=str,
)
def test_wide_rows_and_many_classes(m, shape):
    rows, y = blobs(*shape)
    m = clone(m).set_params(store_covariance=True, **ON).fit(rows, y)
    new = np.vstack([with_gaps(rows[:2]), rows[:300]])
    expected = np.vstack([by_scipy(m, new[:2]), m.predict_proba(rows[:300])])
    close(m.predict_proba(new), expected)
    close(m.predict_proba(np.float32(new)), expected, 1e-3)
    assert np.array_equal(m.predict(new), expected.argmax(axis=1))


@kinds
def test_many_rows_with_one_dead_sensor(kind):
    rows, y = blobs(5000, 9)
    dead = np.where(np.arange(9) == 4, np.nan, rows)
    without = np.delete(rows, 4, axis=1)
    expected = kind().fit(without, y).predict_proba(without)
    close(kind(**ON).fit(rows, y).predict_proba(dead), expected)


@pytest.mark.parametrize(
    "hold",
    [
        np.ma.masked_invalid,
        sparse.csr_array,
        lambda rows: pd.DataFrame(rows).astype("Float64"),
        lambda rows: pl.DataFrame(rows, nan_to_null=True),
        lambda rows: np.where(np.isnan(rows), None, rows).tolist(),
    ],
)
def test_any_way_to_say_that_a_cell_is_missing(hold):
    rows = with_gaps(X, 0.1)
    expected = LDA(**ON).fit(rows, Y).predict_proba(NEW)
    close(LDA(**ON).fit(hold(rows), Y).predict_proba(hold(NEW)), expected)


@kinds
def test_copies_marginalise_and_files_refuse(kind, tmp_path):
    m = kind(calibrate=True, costs={(0, 1): 4}, **ON).fit(X, Y)
    for other in (m, m.predictor(), m.predictor(features=range(7))):
        restored = pickle.loads(pickle.dumps(other))
        close(restored.predict_proba(NEW), m.predict_proba(NEW))
        assert np.array_equal(restored.predict(NEW), m.predict(NEW))
    m.save(tmp_path / "model")
    with pytest.raises(ValueError, match="NaN at row 0"):
        fisherlda.load(tmp_path / "model").predict(NEW)


def test_what_is_still_refused():
    m, rows = LDA(**ON).fit(X, Y), NEW.copy()
    rows[7, 2] = np.inf
    for call in (m.predict, lambda given: clone(m).fit(given, Y[: len(given)])):
        with pytest.raises(ValueError, match="infinity at row 7, column 2"):
            call(rows)
    with pytest.raises(ValueError, match="too large"):
        QDA(**ON).fit(X, Y).predict(NEW * 1e200)
    with pytest.raises(ValueError, match="NaN at row 0"):
        m.partial_fit(NEW[:1], Y[:1])
    with pytest.raises(ValueError, match="NaN at row 0"):
        LDA().fit(X, Y).predict(NEW)
    with pytest.raises(ValueError, match="covariance_estimator"):
        LDA(covariance_estimator=ShrunkCovariance(), **ON).fit(with_gaps(X), Y)
    with pytest.raises(ValueError, match="at most 4096"):
        LDA(**ON).fit(with_gaps(np.ones((6, 5000))), Y[:6])
    with pytest.raises(ValueError, match="'missing'"):
        LDA(missing="mean").fit(X, Y)


@c_library.needs_library
def test_the_library_marginalises():
    model = c_library.Statistics.empty(7, 3).update(X, Y).fit(marginalize=1)
    m = LDA(**ON).fit(X, Y)
    close(model.evaluate("predict_proba", NEW), m.predict_proba(NEW))
    assert model.predict(NEW[:1]) == m.predict(NEW[:1])


@kinds
@pytest.mark.parametrize("features", [[5, 0, 2], np.arange(7) % 2 == 0, ["c3"], [-1, 1]], ids=str)
def test_the_predictor_of_some_features_is_a_fit_to_those(kind, features, tmp_path):
    frame = pd.DataFrame(X).add_prefix("c")
    some = frame[features] if features[0] == "c3" else frame.iloc[:, features]
    p, expected = kind().fit(frame, Y).predictor(True, features), kind().fit(some, Y)
    p.save(tmp_path / "model")
    assert p.feature_names.tolist() == list(some)
    assert f"m_N_FEATURES {some.shape[1]}" in fisherlda.export.to_c(p, "m")
    for other in (p, fisherlda.load(tmp_path / "model")):
        for method in ("predict_proba", "mahalanobis", "transform")[: 3 if kind is LDA else 2]:
            close(getattr(other, method)(some), getattr(expected, method)(some))


def test_the_predictor_of_some_sparse_features():
    rows, y = words(200, 3000)
    chosen = np.arange(2900)[::-2]
    p = LDA(shrinkage=0, reg_param=0.3).fit(rows, y).predictor(features=chosen)
    expected = oracle.lda(rows[:, chosen].toarray(), y, reg_param=0.3)
    close(p.predict_proba(rows[:, chosen]), expected.proba(rows[:, chosen].toarray()), 1e-6)


@pytest.mark.parametrize("features", [[], [7], [1, 1], [True], ["c"], [0.5], 3, np.zeros(7, bool)])
def test_bad_features(features):
    with pytest.raises(ValueError, match="feature"):
        LDA().fit(X, Y).predictor(features=features)


def plain_em(rows, y, pooled, steps=150):
    """Little and Rubin's, row by row and on the covariance."""
    classes, d = y.max() + 1, rows.shape[1]
    means = np.array([np.nanmean(rows[y == k], axis=0) for k in range(classes)])
    covariances = np.tile(np.eye(d), (classes, 1, 1))
    for _ in range(steps):
        filled, scatters = rows.copy(), np.zeros((classes, d, d))
        for row, k in zip(filled, y, strict=True):
            gone, C = np.isnan(row), covariances[k]
            slopes = np.linalg.solve(C[~gone][:, ~gone], C[~gone][:, gone])
            row[gone] = means[k, gone] + (row - means[k])[~gone] @ slopes
            scatters[k][np.ix_(gone, gone)] += C[gone][:, gone] - C[gone][:, ~gone] @ slopes
        s = oracle.statistics(filled, y)
        means, covariances = s.means, (scatters + s.scatters) / s.counts[:, None, None]
        if pooled:
            covariances[:] = np.average(covariances, axis=0, weights=s.counts)
    return means, covariances


@kinds
def test_a_fit_is_that_of_maximum_likelihood(kind):
    rows, y = blobs(150, 4, 2)
    rows = with_gaps(rows, 0.25)
    m = kind(store_covariance=True, **ON).fit(rows, y)
    means, covariances = plain_em(rows, y, kind is LDA, 60)
    close(m.means_, means, 1e-5)
    close(covariances_of(m), covariances, 1e-5)


@kinds
def test_a_fit_ignores_units_constants_and_dead_columns(kind):
    rows, units = with_gaps(X, 0.2), 10.0 ** np.arange(-9, 12, 3)
    expected = kind(**ON).fit(rows, Y).predict_proba(NEW)
    close(kind(**ON).fit(rows * units, Y).predict_proba(NEW * units), expected, 1e-6)

    def wider(given):
        extra = with_gaps(np.full((len(given), 2), [0.1, np.nan]), seed=1)
        return np.column_stack([given, extra])

    close(kind(**ON).fit(wider(rows), Y).predict_proba(wider(NEW)), expected, 1e-6)


def test_a_fit_with_a_copied_column():
    rows = np.column_stack([X, X[:, 0]])
    rows[:80, 0] = rows[80:160, 7] = np.nan
    close(LDA(**ON).fit(rows, Y).predict_proba(rows), LDA().fit(X, Y).predict_proba(X), 1e-5)


@pytest.mark.parametrize("m", [LDA(**ON), LDA(shrinkage="auto", **ON), QDA(calibrate=True, **ON)])
def test_weights_folds_and_decoding(m):
    rows, y = with_gaps(X[:90], 0.1), Y[:90]
    weights = np.arange(90) % 3
    repeated = clone(m).fit(rows.repeat(weights, axis=0), y.repeat(weights))
    close(clone(m).fit(rows, y, weights).predict_proba(NEW), repeated.predict_proba(NEW), 1e-6)
    ours = fisherlda.cross_val_predict(m, rows, y, cv=3, method="predict_proba")
    close(ours, selection.cross_val_predict(m, rows, y, cv=3, method="predict_proba"))
    scores = decoding.sliding(m, rows[:, :, None], y, cv=3, scoring="accuracy").scores
    close(scores[:, 0], selection.cross_val_score(m, rows, y, cv=3))


def test_breast_cancer_with_three_cells_in_ten_missing():
    rows, y = load_breast_cancer(return_X_y=True)
    gaps = with_gaps(rows)
    assert LDA(**ON).fit(rows[::2], y[::2]).score(gaps[1::2], y[1::2]) > 0.93
    # No row is complete, so a fit of maximum likelihood would collapse, and fail on those that are.
    m = LDA(**ON).fit(gaps[::2], y[::2])
    assert min(m.score(given[1::2], y[1::2]) for given in (gaps, rows)) > 0.9
    close(pickle.loads(pickle.dumps(m)).predict_proba(gaps), m.predict_proba(gaps))


@kinds
@pytest.mark.parametrize(("d", "seen"), [(6, 3), (6, 12), (60, 30), (60, 70)])
def test_a_rarely_measured_column_does_no_harm(kind, d, seen):
    rows, y = blobs(4000, d)
    gaps = rows[:2000].copy()
    gaps[seen:, 0] = np.nan
    without = kind().fit(rows[:2000, 1:], y[:2000]).score(rows[2000:, 1:], y[2000:])
    assert kind(**ON).fit(gaps, y[:2000]).score(rows[2000:], y[2000:]) > without - 0.04


def test_em_says_when_it_has_not_settled():
    rows, y = blobs(3000, 4)
    rows[12:, 0] = np.nan
    with pytest.warns(UserWarning, match="not settled"):
        LDA(shrinkage=0, **ON).fit(rows, y)


@pytest.mark.parametrize("options", [{"shrinkage": 0.1}, {"reg_param": 0.1}, {}], ids=str)
def test_one_missing_cell_leaves_the_statistics_alone_and_voids_the_tests(options, tmp_path):
    rows, y = load_breast_cancer(return_X_y=True)
    expected = oracle.statistics(rows, y).within.diagonal()
    rows[0, 4] = np.nan
    m = LDA(**options, **ON).fit(rows, y)
    np.testing.assert_allclose(m.statistics_.within_scatter.diagonal(), expected, 0.01)
    m.statistics_.save(tmp_path / "statistics")
    again = LDA().fit_statistics(fisherlda.load(tmp_path / "statistics"))
    for summary in (m.summary(), again.partial_fit(rows[1:9], y[1:9]).summary()):
        assert "missing" in summary.why_no_tests
        assert np.isnan(summary.feature_pvalues).all()


@pytest.mark.parametrize("seed", range(5))
def test_qda_with_a_column_that_is_constant_in_each_class(seed):
    y = np.repeat(range(5), [16, 179, 24, 73, 8])
    rows = np.random.default_rng(seed).normal(size=(300, 6)) + y[:, None]
    rows[:, 1] = y % 2
    assert QDA(**ON).fit(with_gaps(rows, 0.15, seed), y).score(rows, y) > 0.9


@ways
@pytest.mark.parametrize("m", [LDA("eigen", **ON), QDA(**ON)], ids=str)
def test_decisions_have_one_scale_and_relative_novelty_works(m, off):
    m.fit(X, Y)
    rows = np.where(np.arange(7) == 2, np.nan, X)
    with paths(off=off):
        assert abs((m.decision_function(rows) - m.decision_function(X)).max(axis=1).mean()) < 2
    rest = clone(m).fit(np.delete(X, 2, axis=1), Y)
    close(m.novelty(rows, relative=True), rest.novelty(np.delete(X, 2, axis=1), relative=True))
