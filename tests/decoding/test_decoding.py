"""Decoding against real refits through MNE, nilearn, scikit-learn and rsatoolbox."""

import io
import sys

import fisherlda
import mne
import numpy as np
import pytest
import tqdm.auto
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from mne import decoding as theirs
from recordings import orders_within, recording
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as TheirLDA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import close, needs_1_9
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.numerical

mne.set_log_level("ERROR")
SCORES = ["accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss"]


def refits(m, X, y, scoring, cv=5, groups=None, kind=theirs.SlidingEstimator):
    return theirs.cross_val_multiscore(kind(m, scoring=scoring), X, y, groups, cv=cv)


MODELS = [
    LDA(),
    LDA(shrinkage=0.3),
    LDA("lsqr", "auto"),
    LDA(shrinkage="oas"),
    LDA(shrinkage="tuned"),
    LDA("eigen", priors=[0.2, 0.8]),
    LDA(costs=[[0, 1], [4, 0]]),
    LDA(calibrate=True),
    QDA(),
    QDA(shrinkage="auto", pooling=0.5),
    make_pipeline(StandardScaler(), LDA(reg_param=0.2)),
    make_pipeline(StandardScaler(), QDA(reg_param=0.2)),
    LDA("lsqr", covariance_estimator=OAS()),
]


@pytest.mark.parametrize("scoring", SCORES)
@pytest.mark.parametrize("m", MODELS, ids=repr)
def test_scores_equal_refits(m, scoring):
    X, y = recording(times=2)
    close(decoding.sliding(m, X, y, cv=3, scoring=scoring).scores, refits(m, X, y, scoring, 3))
    close(
        decoding.generalizing(m, X, y, cv=3, scoring=scoring).scores,
        refits(m, X, y, scoring, 3, kind=theirs.GeneralizingEstimator),
    )


@pytest.mark.parametrize("m", MODELS, ids=repr)
def test_folds_that_share_their_sums_equal_refits(m):
    X, y = recording(times=16)
    cv = selection.StratifiedKFold(4, shuffle=True, random_state=0)
    scores = decoding.sliding(m, X, y, cv=cv, scoring="neg_log_loss").scores
    close(scores[:, ::5], refits(m, X[..., ::5], y, "neg_log_loss", cv))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_test_trials_leave_no_trace_in_shared_sums(dtype):
    X, y = recording(90, 8, times=16, k=3)
    X[:, 3:] -= X[:, 3:].mean(axis=1, keepdims=True)
    X[:, 1] = 1e-7
    X[0, 1, :4] = 3e-6  # flat in the first fold's training trials alone
    X[:3, 0, 4:8] *= 1e7
    X, cv = X.astype(dtype), selection.KFold(3)
    for labels in (y, np.where(np.arange(90) < 30, y, y % 2)):
        close(
            decoding.sliding(LDA(), X, labels, cv=cv).scores,
            refits(LDA(), X, labels, "accuracy", cv),
        )


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "neg_log_loss", "f1_macro"])
def test_many_classes_equal_scikit_learn(scoring):
    X, y = recording(90, k=4)
    expected = refits(TheirLDA("lsqr", "auto"), X, y, scoring)
    close(
        decoding.sliding(LDA("lsqr", "auto"), X, np.array(list("abcd"))[y], scoring=scoring).scores,
        expected,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [8, 80])
@pytest.mark.parametrize(
    "m", [LDA(), LDA(shrinkage=0), LDA(shrinkage=0.2), LDA(shrinkage="oas")], ids=repr
)
def test_null_scores_of_real_recordings_equal_refits(m, d, dtype):
    X, y = recording(d=d, times=2)
    X[:, 1] = 0
    X[:, 2:] -= X[:, 2:].mean(axis=1, keepdims=True)
    X, runs, cv = X.astype(dtype), np.arange(60) // 20, selection.LeaveOneGroupOut()
    orders = np.random.default_rng(1).permuted(np.tile(np.arange(60), (20, 1)), axis=1)
    r = decoding.sliding(m, X, y, cv=cv, groups=runs, scoring="roc_auc", permutations=orders)
    close(r.scores, refits(m, X, y, "roc_auc", cv, runs))
    for p in (0, 19):
        close(r.null_scores[p], refits(m, X, y[orders[p]], "roc_auc", cv, runs).mean(axis=0))
    observed = r.scores.mean(axis=0) - 1e-12
    close(r.pvalues, (1 + (r.null_scores >= observed).sum(axis=0)) / 21)
    close(
        r.corrected_pvalues, (1 + (r.null_scores.max(axis=1)[:, None] >= observed).sum(axis=0)) / 21
    )


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "m",
    [LDA(), LDA(shrinkage=0.4, priors="equal"), LDA("lsqr", reg_param=1e-12, unbiased=True), QDA()],
    ids=repr,
)
def test_each_permutation_equals_its_own_analysis(m, k):
    X, y = recording(90, k=k)
    cv = list(selection.KFold(3).split(X))
    orders = np.random.default_rng(1).permuted(np.tile(np.arange(90), (20, 1)), axis=1)
    null = decoding.sliding(m, X, y, cv=cv, scoring="neg_log_loss", permutations=orders).null_scores
    close(null[7], refits(m, X, y[orders[7]], "neg_log_loss", cv).mean(axis=0))


AUCS = ["roc_auc_ovr", "roc_auc_ovr_weighted", "roc_auc_ovo", "roc_auc_ovo_weighted"]


@pytest.mark.parametrize("scoring", AUCS)
@pytest.mark.parametrize(("n", "k", "has_ties"), [(90, 4, 0), (60, 2, 0), (90, 3, 1), (1300, 3, 1)])
@pytest.mark.parametrize("m", [LDA(), QDA(reg_param=0.1)], ids=repr)
def test_roc_auc_of_many_classes_equals_scikit_learn(m, n, k, has_ties, scoring, monkeypatch):
    X, y = recording(n, 3, 2, k)
    X = (np.median(X) < X).astype(float) if has_ties else 1e6 * X
    folds = list(selection.StratifiedKFold(3).split(X, y))
    orders = orders_within(folds, n, 17)
    expected, null = (refits(m, X, labels, scoring, folds) for labels in (y, y[orders[9]]))
    monkeypatch.setattr(type(m), "predict_proba", None)  # it must not be refitted
    r = decoding.sliding(m, X, y, cv=folds, scoring=scoring, permutations=orders)
    close(r.scores, expected)
    close(r.null_scores[9], null.mean(axis=0))
    assert decoding.sliding(m, X, y, scoring=scoring).chance == 0.5


def test_roc_auc_of_many_classes_may_be_pooled():
    X, y = recording(45, k=3)
    held_out = selection.cross_val_predict(
        LDA(), X[..., 1], y, cv=selection.LeaveOneOut(), method="predict_proba"
    )
    scores = decoding.sliding(LDA(), X, y, cv="loo", scoring="roc_auc_ovo").scores
    close(scores[:, 1], [roc_auc_score(y, held_out, multi_class="ovo")])


@pytest.mark.parametrize(("n", "d", "k"), [(60, 6, 2), (90, 6, 4), (20, 50, 3)])
def test_patterns_are_the_covariance_times_the_weights(n, d, k):
    X, y = recording(n, d, k=k)
    for m in (LDA(), LDA(shrinkage=0.2), fisherlda.LinearDiscriminantAnalysisCV(cv=3)):
        m.fit(X[..., 0], y)
        close(m.patterns_, m.coef_ @ np.cov(X[..., 0].T))
    assert not hasattr(LDA(), "patterns_")


def test_ties_count_half():
    X, y = recording(d=2)
    X = (np.median(X) < X).astype(float)
    close(decoding.sliding(LDA(), X, y, scoring="roc_auc").scores, refits(LDA(), X, y, "roc_auc"))


def test_searchlight_equals_nilearn():
    from nilearn.decoding.searchlight import search_light

    X, y = recording(d=12, times=2)
    lists = [list(range(max(j - 2, 0), min(j + 2, 12))) for j in range(12)]
    matrix = sparse.lil_matrix([[j in own for j in range(12)] for own in lists])
    expected = search_light(
        X[..., 1], y, TheirLDA("lsqr"), matrix, scoring="accuracy", cv=5, n_jobs=1
    )
    for neighbours in (lists, matrix, matrix.toarray()):
        close(decoding.searchlight(LDA(), X, y, neighbours).scores.mean(axis=0)[:, 1], expected)
    close(decoding.searchlight(TheirLDA("lsqr"), X[..., 1], y, lists).scores.mean(axis=0), expected)


def test_layouts_threads_and_the_bar_change_nothing(monkeypatch):
    X, y = recording(times=200)
    expected = decoding.sliding(LDA(), X, y, scoring="neg_log_loss", permutations=20)
    assert np.array_equal(
        decoding.sliding(
            LDA(), np.asfortranarray(X.reshape(60, 6, 10, 20)), y, scoring="neg_log_loss"
        ).scores,
        expected.scores.reshape(5, 10, 20),
    )
    square = decoding.generalizing(LDA(), X[..., :4], y, permutations=20)
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with threadpool_limits(1):
        r = decoding.sliding(LDA(), X, y, scoring="neg_log_loss", permutations=20)
        assert np.array_equal(
            decoding.generalizing(LDA(), X[..., :4], y, permutations=20).null_scores,
            square.null_scores,
        )
    assert np.array_equal(r.null_scores, expected.null_scores)
    assert np.array_equal(r.scores, expected.scores)


@pytest.mark.parametrize("m", [LDA(), TheirLDA()], ids=["native", "refits"])
@pytest.mark.parametrize("watched", [True, False])
def test_the_bar_is_drawn_only_on_a_terminal(m, watched, monkeypatch):
    stream, bar = io.StringIO(), tqdm.auto.tqdm
    stream.isatty = lambda: watched
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(tqdm.auto, "tqdm", lambda steps, **how: bar(steps, **how | {"delay": 0}))
    decoding.sliding(m, *recording())
    assert "Decoding:   0%" in stream.getvalue() if watched else stream.getvalue() == ""


def test_errors_name_their_cause():
    X, y = recording()
    with pytest.raises(ValueError, match="training trials of fold 1 lack the class 1"):
        decoding.sliding(LDA(), X, np.sort(y), cv=selection.KFold(2), scoring="roc_auc")
    with pytest.raises(ValueError, match="Centre 1 has no neighbours"):
        decoding.searchlight(LDA(), X, y, [[0], []])
    with pytest.raises(ValueError, match="twice"):
        decoding.searchlight(LDA(), X, y, np.eye(6, dtype=int))
    with pytest.raises(ValueError, match="in some order"):
        decoding.sliding(LDA(), X, y, permutations=np.zeros((2, 60), int))
    with pytest.raises(fisherlda.TooLargeError):
        decoding.sliding(LDA(), X, y, permutations=2 * 10**9)
    X[7, 4, 2] = np.nan
    for call in (
        lambda: decoding.sliding(LDA(), X, y),
        lambda: decoding.generalizing(TheirLDA(), X, y),
        lambda: decoding.SlidingEstimator(LDA()).fit(X, y),
        lambda: decoding.crossnobis(X, y, np.arange(60) % 2),
    ):
        with pytest.raises(ValueError, match="NaN at trial 7, channel 4, time 2"):
            call()


def test_a_training_fold_may_lack_a_class():
    X, y = recording()
    y[:3] = 2
    cv = selection.KFold(4)
    close(
        decoding.sliding(LDA(), X, y, cv=cv).scores, refits(TheirLDA("lsqr"), X, y, "accuracy", cv)
    )


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("name", ["SlidingEstimator", "GeneralizingEstimator"])
@needs_1_9
def test_estimators_replace_those_of_mne(name, k):
    X, y = recording(k=k)
    ours, other = getattr(decoding, name), getattr(theirs, name)
    for scoring in (None, "neg_log_loss", "f1_macro", "roc_auc" if k == 2 else "balanced_accuracy"):
        close(
            theirs.cross_val_multiscore(ours(LDA(shrinkage=0), scoring), X, y, cv=3),
            refits(TheirLDA(), X, y, scoring, 3, kind=other),
        )
    a, b = (
        ours(make_pipeline(StandardScaler(), LDA(shrinkage=0))).fit(X, y),
        other(make_pipeline(StandardScaler(), TheirLDA())).fit(X, y),
    )
    for method in ("predict", "predict_proba", "decision_function"):
        close(getattr(a, method)(X), getattr(b, method)(X))
    close(a.coef_, theirs.get_coef(b, "coef_"))
    wrapped = other(make_pipeline(StandardScaler(), theirs.LinearModel(TheirLDA()))).fit(X, y)
    close(a.patterns_, theirs.get_coef(wrapped, "patterns_"))


def test_crossnobis_equals_rsatoolbox():
    rsatoolbox = pytest.importorskip("rsatoolbox")

    X, y, runs = recording(72)[0], np.arange(72) % 4, np.arange(72) // 24
    x, cells = X[..., 1], y * 3 + runs
    residuals = x - np.array([x[cells == c].mean(axis=0) for c in range(12)])[cells]
    data = rsatoolbox.data.Dataset(x, obs_descriptors={"y": y, "run": runs})
    given = np.linalg.inv(np.cov(residuals.T))
    expected = rsatoolbox.rdm.calc_rdm(data, "crossnobis", "y", noise=given, cv_descriptor="run")
    close(decoding.crossnobis(X, y, runs, precision=given)[..., 1], expected.get_matrices()[0])


def test_crossnobis_in_a_searchlight_is_that_of_each_sphere():
    X, y, runs = recording(72, 8)[0], np.arange(72) % 4, np.arange(72) // 24
    spheres, diagonal = [[0, 1, 5], [7], [4, 3, 2, 6]], np.diag(np.arange(1.0, 9))
    found = decoding.crossnobis(X, y, runs, spheres)
    given = decoding.crossnobis(X, y, runs, spheres, precision=diagonal)
    for c, own in enumerate(spheres):
        close(found[:, :, c], decoding.crossnobis(X[:, own], y, runs))
        close(
            given[:, :, c], decoding.crossnobis(X[:, own], y, runs, precision=diagonal[own][:, own])
        )
    with pytest.raises(ValueError, match="must be diagonal"):
        decoding.crossnobis(X, y, runs, spheres, precision=diagonal + 0.1)


@pytest.mark.parametrize("gap", [0, 1.4])
@pytest.mark.parametrize(
    ("k", "runs", "trials", "extra"),
    [
        (2, 4, 6, 0),
        (2, 6, 2, 0),
        (4, 5, 2, 0),
        (4, 8, 1, 0),
        (4, 8, 1, 1),
        (2, 30, 1, 0),
        (2, 3, 1, 0),
        (6, 2, 1, 1),
    ],
)
def test_crossnobis_estimates_the_true_distance(k, runs, trials, extra, gap):
    """Few residuals cannot afford a variance for each feature, so the last cases have one unit."""
    cells = np.append(np.arange(k * runs).repeat(trials), np.zeros(extra, int))
    y, units = cells % k, np.logspace(-3, 3, 10)[:, None] if runs > 3 else 1
    X = np.random.default_rng(0).normal(size=(len(y), 10, 3000)) + gap * y[:, None, None]
    distances = decoding.crossnobis(X * units, y, cells // k)[0, 1]
    assert abs(distances.mean() - gap**2) < 3 * distances.std() / np.sqrt(
        3000
    ) + 0.08 * gap**2 + 0.04 * (runs == 2)
    assert distances.max() < 30


@pytest.mark.parametrize("missing", [0, 1])
def test_crossnobis_takes_no_offset_of_a_run_for_noise(missing):
    random, cells = np.random.default_rng(0), np.arange(missing, 32)
    X = random.normal(size=(len(cells), 10, 500)) + 3 * random.normal(size=(8, 10, 500))[cells // 4]
    distances = decoding.crossnobis(X + 1.4 * (cells % 4)[:, None, None], cells % 4, cells // 4)
    close(distances[0, 1].mean(), 1.4**2, 0.04)


@pytest.mark.parametrize("trials", [1, 2])
def test_crossnobis_is_zero_on_correlated_noise(trials):
    X, cells = recording(24 * trials, 30, 3000, effect=0)[0], np.arange(24).repeat(trials)
    distances = decoding.crossnobis(X + X[:, :1], cells % 4, cells // 4)[0, 1]
    assert abs(distances.mean()) < 3 * distances.std() / np.sqrt(3000)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cv": selection.KFold(4), "scoring": "neg_log_loss"},
        {
            "cv": selection.GroupKFold(3),
            "groups": np.arange(60) % 3,
            "scoring": "roc_auc",
            "random_state": 4,
        },
        {"scoring": "f1"},
    ],
)
def test_permutation_test_equals_scikit_learn(options):
    X, y = recording(effect=0.2)
    ours = fisherlda.permutation_test_score(
        LDA(shrinkage=0), X[..., 0], y, n_permutations=20, **options
    )
    for a, b in zip(
        ours,
        selection.permutation_test_score(
            TheirLDA("lsqr"), X[..., 0], y, n_permutations=20, **options
        ),
        strict=True,
    ):
        close(a, b)


def test_other_estimators_are_refitted():
    X, y = recording()
    m = make_pipeline(StandardScaler(), LogisticRegression())
    close(decoding.sliding(m, X, y, scoring="roc_auc").scores, refits(m, X, y, "roc_auc"))


def test_a_shuffle_may_leave_a_fold_without_a_class():
    X, y = recording(effect=0)[0], np.arange(60) % 10 == 0
    X[y] += 1e-5
    cv = list(selection.RepeatedStratifiedKFold(n_repeats=3, random_state=0).split(X, y))
    r = decoding.sliding(
        LDA(), X, y, cv=cv, groups=np.arange(60) // 30, scoring="roc_auc", permutations=99
    )
    close(r.corrected_pvalues, [0.01] * 3)
