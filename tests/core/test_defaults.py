"""Where the defaults tune, what they then are, and the kinds of data on which they could fail."""

import io
import pickle
import sys

import fisherlda
import numpy as np
import pytest
from fisherlda import ClassStatistics
from fisherlda import FlexibleDiscriminantAnalysis as FDA
from fisherlda import KernelDiscriminantAnalysis as KDA
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import LinearDiscriminantAnalysisCV as LDACV
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import softmax
from sklearn import discriminant_analysis as theirs
from sklearn import model_selection
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC
from support import blobs, close, shared_path

pytestmark = pytest.mark.numerical


def balanced(per_class, d, k=3, seed=0):
    X, y = blobs(6 * per_class * k, d, k, seed, separation=2)
    rows = np.concatenate([np.flatnonzero(y == c)[:per_class] for c in range(k)])
    return X[rows], y[rows]


def mean_score(m, X, y, n, draws=8):
    splits = model_selection.StratifiedShuffleSplit(draws, train_size=n, random_state=0)
    return model_selection.cross_val_score(m, X, y, cv=splits, error_score="raise").mean()


@pytest.mark.parametrize("shape", [(13, 30), (10, 100), (70, 6)], ids=str)
@pytest.mark.parametrize("target", [None, "identity", "diagonal"])
def test_tuned_lda_is_a_fixed_shrinkage_and_a_temperature(shape, target):
    X, y = balanced(*shape)
    X[:, 1] = 7
    m = LDA(shrinkage="tuned", shrinkage_target=target).fit(X, y)
    assert m.shrinkage_target_ == (target or m.shrinkage_target_)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    c = np.cov((X - means[y]).T, bias=True)
    spread = np.diag(c) if m.shrinkage_target_ == "diagonal" else np.diag(c).mean()
    shrunk = (1 - m.shrinkage_) * c + m.shrinkage_ * spread * np.eye(len(c))
    weights = np.linalg.pinv(shrunk, hermitian=True) @ means.T
    scores = X @ weights - (means.T * weights).sum(axis=0) / 2
    close(m.predict_proba(X), softmax(scores / m.temperature_, axis=1), 1e-7)
    again = LDA(shrinkage=m.shrinkage_, shrinkage_target=m.shrinkage_target_).fit(X, y)
    close(again.predict_proba(X), softmax(scores, axis=1), 1e-7)
    without = LDA(shrinkage="tuned", shrinkage_target=target).fit(np.delete(X, 1, axis=1), y)
    close(without.predict_proba(np.delete(X, 1, axis=1)), m.predict_proba(X), 1e-7)


@pytest.mark.parametrize("shape", [(8, 12), (30, 12), (5, 60)], ids=str)
def test_tuned_qda_is_a_blend_of_its_class_the_pool_and_a_target(shape):
    X, y = balanced(*shape)
    X *= np.geomspace(1, 1e4, shape[1]) * (1 + y[:, None])  # so that the target is the diagonal
    m = QDA(store_covariance=True).fit(X, y)
    own = np.array([np.cov(X[y == k].T) for k in range(3)])
    pool = (1 - m.shrinkage_) * own.mean(axis=0) + m.shrinkage_ * np.diag(np.diag(own.mean(axis=0)))
    rest = m.covariance_ - (1 - m.pooling_) * own
    scales = rest[:, 0, 0] / (m.pooling_ * pool[0, 0])
    assert scales[0] < min(scales[1], 0.9) and scales[2] == pytest.approx(
        1
    )  # the tight and the wide
    blends = (1 - m.pooling_) * own + m.pooling_ * scales[:, None, None] * pool
    close(m.covariance_, blends)
    s = X.std(axis=0)
    logs = [
        stats.multivariate_normal(X[y == k].mean(axis=0) / s, blends[k] / np.outer(s, s)).logpdf(
            X / s
        )
        for k in range(3)
    ]
    close(m.predict_proba(X), softmax(np.transpose(logs) / m.temperature_, axis=1), 1e-7)
    assert QDA(shrinkage="tuned", pooling=0.25).fit(X, y).pooling_ == 0.25


@pytest.mark.parametrize("d", [1, 2, 3, 6])
def test_the_lines_stand_where_they_are_said_to(d):
    n, per_class = max(d, 10 * (d - 2)) + 3, max(d, 5 * (d - 2)) + 1
    X, y = blobs(n, d)
    assert (LDA().fit(X, y).shrinkage_, LDA().fit(X[:-1], y[:-1]).shrinkage_ > 0) == (0, True)
    close(
        LDA().fit(X, y).predict_proba(X),
        theirs.LinearDiscriminantAnalysis("lsqr").fit(X, y).predict_proba(X),
    )
    X, y = balanced(per_class, d)
    assert (QDA().fit(X, y).pooling_, QDA().fit(X[1:], y[1:]).shrinkage_ > 0) == (0, True)
    for options in ({"shrinkage": 0, "reg_param": 0.1}, {"reg_param": 0.1}, {"pooling": 0.5}):
        assert QDA(**options).fit(X[1:], y[1:]).shrinkage_ == 0


@pytest.mark.parametrize("model", [LDA, QDA])
def test_a_stream_crosses_the_line_as_a_fit_would(model):
    X, y = blobs(75, 5)
    m = model().partial_fit(X[:12], y[:12])
    for n in range(13, 76):
        m.partial_fit(X[n - 1 : n], y[n - 1 : n])
        close(m.predict_proba(X), model().fit(X[:n], y[:n]).predict_proba(X), 1e-6)
    assert m.shrinkage_ == 0


@pytest.mark.parametrize(
    ("m", "rows"),
    [(LDA(), blobs(n, 5)) for n in (20, 33, 34)] + [(QDA(), balanced(n, 5)) for n in (4, 16, 17)],
)
@pytest.mark.parametrize("copies", [1, 2])
def test_leave_one_out_equals_refits_about_the_line(m, rows, copies):
    X, y = (part.repeat(copies, axis=0)[: len(part)] for part in rows)
    options = {"cv": model_selection.LeaveOneOut(), "method": "predict_proba"}
    close(
        fisherlda.cross_val_predict(m, X, y, **options),
        model_selection.cross_val_predict(m, X, y, **options),
        1e-6,
    )


@given(
    st.sampled_from([LDA, QDA]),
    st.sampled_from([24, 33, 60]),
    st.integers(2, 30),
    st.integers(0, 99),
)
def test_copies_are_not_evidence(model, n, times, seed):
    X, y = blobs(n, 30, seed=seed)
    expected = model().fit(X, y).predict_proba(X)
    stream = model()
    for _ in range(times):
        stream.partial_fit(sparse.csr_array(X) if _ % 2 else X, y)
    weighted = model().fit(X, y, np.full(n, times))
    stored = model().fit_statistics(pickle.loads(pickle.dumps(weighted.statistics_)))
    for m in (weighted, stored, stream, model().fit(X.repeat(times, 0), y.repeat(times))):
        close(m.predict_proba(X), expected, 1e-6)


@pytest.mark.parametrize("n", [90, 150])
def test_copies_count_until_the_textbook_is_as_good(n):
    X, y = blobs(n, 30)
    close(LDA().fit(X, y, np.full(n, 4)).predict_proba(X), LDA().fit(X, y).predict_proba(X), 1e-6)
    assert LDACV(calibrate=False).fit(X.repeat(4, 0), y.repeat(4)).shrinkages_.min() > 0


UNEVEN = {
    "one heavy row": lambda random: np.append(30, np.ones(59)),
    "lognormal": lambda random: random.lognormal(0, 2, 60),
    "fading": lambda random: np.exp(-random.permutation(60) / 3),
}


@pytest.mark.parametrize("weights", UNEVEN)
@pytest.mark.parametrize("d", [30, 300])
def test_uneven_weights_do_not_mislead_tuning(weights, d):
    """New rows come from the classes in the shares that the weights give them."""
    gaps = []
    for seed in range(12):
        random, y = np.random.default_rng(seed), np.arange(1060) % 2
        X = random.normal(size=(1060, d)) + y[:, None] * 2 / d**0.4
        w = UNEVEN[weights](random)
        models = [LDA(shrinkage=a).fit(X[:60], y[:60], w) for a in (None, 0.1, 0.5, 0.9)]
        own, *fixed = (m.score(X[60:], y[60:], m.priors_[y[60:]]) for m in models)
        gaps.append(np.subtract(fixed, own))
    assert np.mean(gaps, axis=0).max() < 0.05


@given(st.sampled_from(list(UNEVEN)), st.integers(3, 57), st.integers(0, 99))
def test_uneven_weights_tune_alike_in_any_unit_and_in_stored_parts(weights, cut, seed):
    X, y = blobs(60, 8, seed=seed)
    w = UNEVEN[weights](np.random.default_rng(seed)) / np.pi
    first = pickle.loads(pickle.dumps(ClassStatistics().update(X[:cut], y[:cut], 7 * w[:cut])))
    m = LDA().fit_statistics(first.update(X[cut:], y[cut:], 7 * w[cut:]))
    close(m.predict_proba(X), LDA().fit(X, y, w).predict_proba(X), 1e-6)


def test_copies_on_both_sides_of_a_file_show_in_the_rank(tmp_path):
    X, y = blobs(30, 30)
    ClassStatistics().update(X, y, np.full(30, 2)).save(tmp_path / "twice")
    m = LDA().fit_statistics(fisherlda.load(tmp_path / "twice"))
    close(m.predict_proba(X), LDA().fit(X, y).predict_proba(X), 1e-6)
    ClassStatistics().update(X, y).save(tmp_path / "once")
    m = LDA().fit_statistics(fisherlda.load(tmp_path / "once").update(X, y))
    assert m.shrinkage_ == pytest.approx(LDA().fit(X, y).shrinkage_)


@pytest.mark.parametrize("levels", [2, 4, 12])
def test_a_frequency_table_keeps_the_textbook_s_answer(levels):
    X, y = np.eye(levels + 1)[:, 1:].repeat(2, axis=0), np.arange(2 * levels + 2) % 2
    counts = np.random.default_rng(0).integers(20, 200, len(y))
    peer = theirs.LinearDiscriminantAnalysis("lsqr").fit(X.repeat(counts, 0), y.repeat(counts))
    close(LDA().fit(X, y, counts).predict_proba(X), peer.predict_proba(X))


def test_qda_always_fits():
    X, y = blobs(separation=2)
    flat = np.where((y[:, None] == 1) & (np.arange(5) == 2), 0.3, X)
    for rows, labels in (
        (flat, y),
        (np.column_stack([X, y]), y),
        (X[:7], y[:7]),
        (X[:3], [0, 1, 2]),
        blobs(40, 900),
    ):
        m = QDA(store_covariance=True).fit(rows, labels)
        assert m.score(rows, labels) > 0.8
        assert min(np.linalg.eigvalsh(c)[0] for c in m.covariance_) > 0


def test_mixed_units_do_not_mislead_the_defaults():
    X, y = load_wine(return_X_y=True)
    plain = mean_score(LDA(), X, y, 15)
    assert plain > mean_score(theirs.LinearDiscriminantAnalysis("lsqr", "auto"), X, y, 15) - 0.02
    assert mean_score(LDACV(cv=3), X, y, 15) > plain - 0.02
    assert mean_score(FDA(), X, y, 15) > plain - 0.03
    assert mean_score(QDA(), X, y, 15) > plain - 0.05


@pytest.mark.parametrize("factor", [10, 1000])
def test_one_outlying_row_costs_tuned_qda_little(factor):
    X, y = load_wine(return_X_y=True)
    spoilt = X[::2] * np.append(factor, np.ones(88))[:, None]
    clean, score = (
        QDA(shrinkage="tuned").fit(rows, y[::2]).score(X[1::2], y[1::2])
        for rows in (X[::2], spoilt)
    )
    assert score > clean - 0.08


@pytest.mark.parametrize("model", [LDA, QDA])
def test_classes_whose_weights_have_no_finite_ratio(model, tmp_path):
    X, y = blobs(60, 10)
    model().fit(X, y, np.array([1.5e-250, 1, 1e250])[y]).save(tmp_path / "m")
    close(fisherlda.load(tmp_path / "m").predict_proba(X).sum(axis=1), np.ones(60))


def test_qda_is_not_misled_by_rare_pixels():
    X, y = load_digits(return_X_y=True)
    best = mean_score(theirs.QuadraticDiscriminantAnalysis(reg_param=0.5), X, y % 2, 700, 3)
    assert mean_score(QDA(), X, y % 2, 700, 3) > best - 0.015


def test_the_kernel_model_is_not_misled_by_rare_categories():
    random, chances = np.random.default_rng(0), 1 / np.arange(1, 26) ** 1.5
    levels = random.choice(25, (900, 8), p=chances / chances.sum())
    X = np.column_stack([random.normal(size=(900, 3)), np.eye(25)[levels].reshape(900, -1)])
    y = X @ random.normal(size=203) + random.normal(size=900) > 0
    assert mean_score(KDA(), X, y, 300, 3) > mean_score(LDA(), X, y, 300, 3) - 0.03


def test_calibration_is_no_worse_than_the_priors_where_the_covariance_is_at_its_worst():
    X, y = load_breast_cancer(return_X_y=True)
    splits = model_selection.StratifiedShuffleSplit(12, train_size=32, random_state=0)
    for m in (LDA(calibrate=True), LDA(shrinkage=0, calibrate=True)):
        loss = -model_selection.cross_val_score(m, X, y, cv=splits, scoring="neg_log_loss").mean()
        assert loss < 1.02 * log_loss(y, np.full(len(y), y.mean()))


@pytest.mark.parametrize(
    "m", [LDA(), LDA(calibrate=True), LDA(shrinkage=0.5, calibrate=True)], ids=repr
)
def test_a_temperature_does_not_hide_the_small_classes_of_text(m):
    X, y = (
        sparse.load_npz(shared_path("quotes_words.npz")).tocsr(),
        np.load(shared_path("quotes.npz"))["y"],
    )
    y = np.unique(y, return_inverse=True)[1]
    kept = np.random.default_rng(0).random(len(y)) < np.geomspace(1, 0.1, 11)[y]
    X, y = X[kept].astype(float), y[kept]
    assert mean_score(m, X, y, 500, 2) > mean_score(LinearSVC(max_iter=9999), X, y, 500, 2) - 0.04


def test_offsets_go_with_the_model_and_leave_the_priors_their_meaning():
    X, y = blobs(90, 400)
    y[:40] = 0
    m, equal = LDA().fit(X, y), LDA(priors="equal").fit(X, y)
    close(softmax(equal.predict_log_proba(X) + np.log(m.priors_), axis=1), m.predict_proba(X), 1e-7)
    copy = pickle.loads(pickle.dumps(m))
    close(copy.predictor(distances=True).predict_proba(X), m.predict_proba(X))
    close(copy.drop_classes([0]).predict_proba(X), softmax(m.predict_log_proba(X)[:, 1:], axis=1))


def test_the_summary_says_when_the_model_is_not_the_textbook_s():
    X, y = blobs(60, 12)
    tuned, textbook = LDA().fit(X, y), LDA(shrinkage=0).fit(X, y)
    assert "shrinkage=0" in str(tuned.summary())
    assert textbook.summary().regularisation == ""
    close(tuned.summary().tests["Wilks"], textbook.summary().tests["Wilks"])
    close(tuned.typicality(X), textbook.typicality(X))
    X, y = blobs(600, 150)
    r = LDA().fit(X, y).summary(X, y)
    assert ("interleaved" in str(r), r.cv_confusion.sum()) == (True, 600)


def test_leaving_one_out_by_refits_shows_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    seen = []
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr("tqdm.auto.tqdm", lambda steps, **_: (seen.append(s) or s for s in steps))
    fisherlda.cross_val_predict(LDA(), *blobs(30, 20), cv="loo")
    assert len(seen) == 30


def test_a_target_that_cannot_apply_is_refused():
    for options in (
        {"shrinkage_target": "mean"},
        {"shrinkage": "oas", "shrinkage_target": "identity"},
    ):
        with pytest.raises(ValueError, match="shrinkage_target"):
            LDA(**options).fit(*blobs())


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize(
    ("sizes", "d", "shift"), [((95, 5), 2000, 0), ((40, 10), 5000, 0.1), ((12, 8), 10_000, 0)]
)
def test_a_small_class_among_many_features_is_not_ruled_out(sizes, d, shift, calibrate):
    random, y = np.random.default_rng(0), np.repeat([0, 1], sizes)
    X, new = random.normal(size=(2, len(y), d)) + shift * y[:, None]
    own = LDA(calibrate=calibrate).fit(X, y).predict_log_proba(new)[np.arange(len(y)), y]
    priors = np.array(sizes) / len(y)
    assert -own.mean() < -1.15 * priors @ np.log(priors)


@pytest.mark.parametrize(("levels", "n"), [(12, 20_000), (100, 20_000), (30, 250)])
def test_repeats_of_one_hot_rows_are_evidence(levels, n):
    shares = 1 / np.sqrt(np.arange(1, levels + 1))
    level = np.random.default_rng(0).choice(levels, n, p=shares / shares.sum())
    X, y = np.eye(levels)[level][:, 1:], level % 3 == 0
    m = LDA().fit(X, y)
    assert m.score(X, y) == 1
    assert (m.shrinkage_ == 0) == (n > 10 * levels)


def test_copies_after_a_pickle_are_seen():
    y = np.arange(30) % 2
    X = np.random.default_rng(0).normal(size=(30, 30)) + 0.6 * y[:, None]
    m = pickle.loads(pickle.dumps(LDA().partial_fit(X, y)))
    for _ in range(19):
        m.partial_fit(X, y)
    assert m.shrinkage_ == LDA().fit(X, y).shrinkage_ > 0
