"""Scores of folds that lack a class, and metrics in place of scorers."""

from functools import partial

import fisherlda
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import LinearDiscriminantAnalysisCV as Search
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as TheirLDA
from sklearn.naive_bayes import GaussianNB
from support import close

pytestmark = pytest.mark.numerical

RANDOM = np.random.default_rng(0)
y = RANDOM.permutation(np.arange(60) % 6 == 0).astype(int)
y3 = np.where(np.arange(60) % 4 == 0, 2, y)
X = RANDOM.normal(size=(60, 3, 2)) + 0.7 * y[:, None, None]
METRICS = {
    "balanced_accuracy": (metrics.balanced_accuracy_score, "predict"),
    "f1_macro": (partial(metrics.f1_score, average="macro"), "predict"),
    "roc_auc": (metrics.roc_auc_score, "decision_function"),
    "average_precision": (metrics.average_precision_score, "decision_function"),
}
SPARSE_FOLDS = [selection.LeaveOneOut(), selection.KFold(12)]


def pooled(m, scoring, cv, labels, train=0, test=0):
    metric, method = METRICS[scoring]
    responses = [
        getattr(m.fit(X[a, :, train], labels[a]), method)(X[b, :, test]) for a, b in cv.split(X)
    ]
    return metric(labels, np.concatenate(responses))


@pytest.mark.parametrize("cv", SPARSE_FOLDS, ids=str)
@pytest.mark.parametrize("scoring", METRICS)
@pytest.mark.parametrize("m", [LDA(), QDA(), TheirLDA("lsqr")], ids=["LDA", "QDA", "refits"])
def test_folds_that_lack_a_class_are_pooled(m, scoring, cv):
    labels = y3 if scoring == "balanced_accuracy" else y
    expected = [[pooled(m, scoring, cv, labels, t, u) for u in (0, 1)] for t in (0, 1)]
    close(decoding.generalizing(m, X, labels, cv=cv, scoring=scoring).scores, [expected])
    count = 100 if hasattr(m, "partial_fit") and scoring[0] in "br" else 1
    orders = np.random.default_rng(1).permuted(np.tile(np.arange(60), (count, 1)), axis=1)
    r = decoding.sliding(m, X, labels, cv=cv, scoring=scoring, permutations=orders)
    close(r.scores, [np.diag(expected)])
    close(r.null_scores[-1, 1], pooled(m, scoring, cv, labels[orders[-1]], 1, 1))


def test_leaving_one_out_of_noise_scores_chance():
    noise = RANDOM.normal(size=(60, 3, 400))
    r = decoding.sliding(LDA(), noise, y, cv="loo", scoring="balanced_accuracy")
    assert r.chance == 0.5
    assert abs(r.mean.mean() - 0.5) < 0.02


@pytest.mark.filterwarnings("ignore:These row orders")
def test_only_the_labellings_that_need_it_are_pooled():
    labels, cv = np.arange(60) % 6 == 0, selection.KFold(3)
    orders = [np.arange(60), np.argsort(np.arange(60) % 6 * (np.arange(60) < 30), kind="stable")]
    r = decoding.sliding(LDA(), X, labels, cv=cv, scoring="roc_auc", permutations=orders)
    assert r.scores.shape == (3, 2)
    close(r.null_scores[:, 0], [r.mean[0], pooled(LDA(), "roc_auc", cv, labels[orders[1]])])


def test_log_loss_needs_no_pooling():
    p = selection.cross_val_predict(
        GaussianNB(), X[..., 0], y, cv=selection.LeaveOneOut(), method="predict_proba"
    )
    r = decoding.sliding(GaussianNB(), X, y, cv="loo", scoring="neg_log_loss")
    close(r.scores[:, 0], np.log(p[np.arange(60), y]))


def test_a_scorer_of_one_s_own_is_pooled():
    def scorer(m, rows, labels):
        return metrics.balanced_accuracy_score(labels, m.predict(rows))

    r = decoding.sliding(LDA(), X, y, cv="loo", scoring=scorer)
    close(r.mean[0], pooled(LDA(), "balanced_accuracy", selection.LeaveOneOut(), y))


@pytest.mark.parametrize(
    "scorer",
    [lambda m, rows, y=None: m.coef_.sum(), lambda m, rows, y: (m.predict(rows + 1) == y).mean()],
)
def test_a_scorer_that_wants_more_than_predictions_takes_each_fold(scorer):
    cv = selection.KFold(12)
    expected = selection.cross_val_score(LDA(shrinkage=0.1), X[..., 0], y, cv=cv, scoring=scorer)
    r = decoding.sliding(LDA(shrinkage=0.1), X, y, cv=cv, scoring=scorer, permutations=2)
    close(r.scores[:, 0], expected)
    m = Search(shrinkages=[0.1], cv=cv, scoring=scorer, calibrate=False).fit(X[..., 0], y)
    close(m.fold_scores_, [expected])


@pytest.mark.parametrize("cv", SPARSE_FOLDS, ids=str)
@pytest.mark.parametrize("scoring", METRICS)
def test_the_search_pools_too(scoring, cv):
    m = Search(shrinkages=[0.1, 0.9], cv=cv, scoring=scoring, calibrate=False).fit(X[..., 0], y)
    close(m.fold_scores_, [[pooled(TheirLDA("lsqr", a), scoring, cv, y)] for a in (0.1, 0.9)])


def own_metric(y_true, y_pred, weight=2):
    return weight * np.mean(y_true == y_pred)


@pytest.mark.parametrize(
    ("metric", "method", "labels"),
    [
        (metrics.roc_auc_score, "decision_function", y),
        (metrics.average_precision_score, "decision_function", y),
        (metrics.hinge_loss, "decision_function", y3),
        (partial(metrics.roc_auc_score, multi_class="ovr"), "predict_proba", y3),
        (metrics.log_loss, "predict_proba", y),
        (metrics.log_loss, "predict_proba", y3),
        (metrics.cohen_kappa_score, "predict", y3),
        (own_metric, "predict", y3),
        (lambda truth, y_score: np.corrcoef(truth, y_score)[0, 1], "decision_function", y),
    ],
)
def test_a_metric_gets_the_responses_that_it_needs(metric, method, labels):
    models = [TheirLDA("lsqr").fit(X[..., t], labels) for t in (0, 1)]
    expected = [[metric(labels, getattr(m, method)(X[..., u])) for u in (0, 1)] for m in models]
    for name, scores in (
        ("SlidingEstimator", np.diag(expected)),
        ("GeneralizingEstimator", expected),
    ):
        close(getattr(decoding, name)(LDA("lsqr"), metric).fit(X, labels).score(X, labels), scores)


def test_a_metric_takes_probabilities_where_there_are_no_decisions():
    m = decoding.SlidingEstimator(GaussianNB(), metrics.roc_auc_score).fit(X, y)
    close(m.score(X, y)[0], metrics.roc_auc_score(y, m.predict_proba(X)[:, 0, 1]))


@pytest.mark.parametrize("metric", [metrics.roc_auc_score, own_metric])
def test_a_refusal_names_make_scorer(metric):
    for call in (
        lambda: decoding.SlidingEstimator(LDA(), lambda a, b: 0).fit(X, y).score(X, y),
        lambda: decoding.sliding(LDA(), X, y, scoring=metric),
        lambda: Search(scoring=metric).fit(X[..., 0], y),
        lambda: fisherlda.permutation_test_score(LDA(), X[..., 0], y, scoring=metric),
    ):
        with pytest.raises(ValueError, match="make_scorer"):
            call()
