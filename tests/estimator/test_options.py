"""Options and assignments that meet: one model throughout."""

import copy
import pickle
import threading

import fisherlda
import numpy as np
import pytest
import sklearn
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import LinearDiscriminantAnalysisCV as Search
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.covariance import ShrunkCovariance
from sklearn.datasets import load_iris
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import confusion_matrix, get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = load_iris(return_X_y=True)


def pickled(m):
    return pickle.loads(pickle.dumps(m))


@pytest.mark.parametrize("restore", [copy.copy, pickled])
@pytest.mark.parametrize(
    "m", [Search(solver="lsqr", priors="equal"), Search(), QDA(calibrate=True)], ids=repr
)
def test_a_temperature_outlasts_a_dropped_class(m, restore):
    before = m.fit(X, y).temperature_
    assert restore(restore(m).drop_classes([0])).temperature_ == before != 1


def test_patterns_follow_the_ratios_of_the_weights():
    weights = np.random.default_rng(0).uniform(size=150)
    for scale in (1 / 150, 1e3):
        m = decoding.SlidingEstimator(LDA()).fit(X[..., None], y, sample_weight=scale * weights)
        close(m.patterns_[..., 0], np.cov(X.T, aweights=weights) @ m.coef_[..., 0])


def test_equal_fractional_weights_give_the_unweighted_coefficients():
    plain, light = (LDA(unbiased=True).fit(X, y, w).summary() for w in (None, 1 / 150))
    close(light.standardized_coefficients, plain.standardized_coefficients)


def test_the_search_has_its_cross_validated_table():
    m = Search(shrinkages=4)
    expected = confusion_matrix(y, selection.cross_val_predict(m, X, y, cv=5))
    assert np.array_equal(m.fit(X, y).summary(X, y, cv=5).cv_confusion, expected)


@pytest.mark.parametrize("cv", [selection.GroupKFold(3), list(selection.KFold(3).split(X[:, 0]))])
def test_a_search_with_folds_of_its_own_says_why_it_has_no_table(cv):
    groups = None if isinstance(cv, list) else np.arange(150) % 6
    assert "own folds" in Search(cv=cv).fit(X, y, groups=groups).summary(X, y).why_no_cv


class Locked(LDA):
    def __getstate__(self):
        return {name: value for name, value in super().__getstate__().items() if name != "lock"}


def test_a_copy_follows_a_subclass_s_state():
    m = Locked().fit(X, y)
    m.lock = threading.Lock()
    close(copy.deepcopy(m).predict_proba(X), m.predict_proba(X))


def test_frequencies_have_a_table_of_their_repeated_rows():
    counts = np.arange(150) % 3
    m, repeated = LDA().fit(X, y, counts), (X.repeat(counts, axis=0), y.repeat(counts))
    assert "weights" in m.summary(X[:140], y[:140]).why_no_cv
    assert "weights" in LDA().fit(X, y, counts + 1).summary(X, y).why_no_cv
    assert m.summary(*repeated).cv_confusion.sum() == counts.sum()


@pytest.mark.parametrize("k", [3, 4])
@pytest.mark.parametrize("m", [LDA(), LDA("lsqr", priors="equal")], ids=repr)
def test_assigned_coefficients_outlast_a_dropped_class(m, k):
    rows, labels = blobs(k=k)
    m.fit(rows, labels)
    m.intercept_ = m.intercept_ + np.arange(k)
    before = m.predict_log_proba(rows)
    close(np.diff(pickled(m.drop_classes([0])).predict_log_proba(rows)), np.diff(before[:, 1:]))


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("solver", ["svd", "eigen"])
def test_the_summary_follows_assigned_coefficients(solver, k):
    rows, labels = blobs(k=k)
    m = LDA(solver).fit(rows, labels)
    m.intercept_, m.coef_ = m.intercept_ + np.arange(1, len(m.coef_) + 1), 2 * m.coef_
    r = m.summary(rows, labels)
    scores = np.column_stack([rows, np.ones(300)]) @ r.classification_functions.T
    close(np.diff(scores), np.diff(m.predict_log_proba(rows)))
    assert np.array_equal(r.confusion, confusion_matrix(labels, m.predict(rows)))
    assert r.cv_confusion is None
    assert "assigned" in r.why_no_cv


@pytest.mark.parametrize("restore", [copy.deepcopy, pickled])
@pytest.mark.parametrize(
    ("m", "change"),
    [
        (LDA(), {"shrinkage": 1.0, "priors": [0.01, 0.98, 0.01]}),
        (
            LDA(covariance_estimator=ShrunkCovariance(shrinkage=0)),
            {"covariance_estimator__shrinkage": 1},
        ),
        (QDA(costs={(1, 2): 50}), {"costs": None}),
        (Search(shrinkages=[0.01]), {"shrinkages": [1.0]}),
    ],
)
def test_the_summary_ignores_parameters_set_since_the_fit(m, change, restore):
    expected = confusion_matrix(y, selection.cross_val_predict(m, X, y, cv=5))
    for changed in (
        restore(clone(m).fit(X, y).set_params(**change)),
        restore(clone(m).fit(X, y)).set_params(**change),
    ):
        assert np.array_equal(changed.summary(X, y, cv=5).cv_confusion, expected)
    assert not np.array_equal(changed.fit(X, y).summary(X, y, cv=5).cv_confusion, expected)


@pytest.mark.parametrize("labels", [[2, 0, 1], ["c", "b", "a"]], ids=str)
@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
@pytest.mark.parametrize("model", [LDA, QDA])
def test_priors_and_costs_stay_with_classes_that_are_renamed(model, learn, labels):
    blank = model(priors={0: 0.1, 1: 0.2, 2: 0.7}, costs={(1, 2): 30}, store_covariance=True)
    original, m = (getattr(clone(blank), learn)(X, y) for _ in range(2))
    m.classes_ = names = np.array(labels)
    for renamed in (m, pickled(m)):
        close(renamed.priors_, [0.1, 0.2, 0.7])
        close(renamed.covariance_, original.covariance_)
        assert np.array_equal(renamed.predict(X), names[original.predict(X)])
        assert np.array_equal(
            renamed.summary(X, names[y]).cv_confusion, original.summary(X, y).cv_confusion
        )
        close(pickled(renamed.drop_classes([labels[0]])).priors_, [2 / 9, 7 / 9])


@pytest.mark.parametrize(
    "m", [LDA(), Search(shrinkages=3), fisherlda.FlexibleDiscriminantAnalysis(n_knots=3)], ids=repr
)
def test_the_classifier_uses_routed_weights(m):
    weights = np.where(y == 1, 9, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        m = clone(m).set_score_request(sample_weight=False)
        search = selection.GridSearchCV(m, {"priors": [None]}).fit(X, y, sample_weight=weights)
        inner = make_union(LDA(), fisherlda.KernelDiscriminantAnalysis())
        pipeline = make_pipeline(inner, m).fit(X, y, sample_weight=weights)
        with pytest.raises(UnsetMetadataPassedError):
            selection.GridSearchCV(QDA(), {}).fit(X, y, sample_weight=weights)
    for fitted in (search.best_estimator_, pipeline[-1]):
        close(fitted.priors_, np.array([1, 9, 1]) / 11)
    close(inner.transformer_list[0][1].priors_, [1 / 3] * 3)


@pytest.mark.parametrize("asks", [False, True])
def test_an_inner_step_uses_weights_only_if_it_asks(asks):
    with sklearn.config_context(enable_metadata_routing=True):
        inner = LDA().set_fit_request(sample_weight=True) if asks else LDA()
        last = GaussianNB().set_fit_request(sample_weight=True)
        # scikit-learn 1.7 cannot route weights to a pipeline's own score.
        scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
        search = selection.GridSearchCV(make_pipeline(inner, last), {}, scoring=scorer)
        search.fit(X, y, sample_weight=1 + 8 * (y == 1))
    close(search.best_estimator_[0].priors_[1], 9 / 11 if asks else 1 / 3)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_sparse_fit_is_whole(duplicate):
    rows = sparse.random(2000, 20_000, 5e-4, "csr", random_state=np.random.default_rng(0))
    labels = np.arange(2000) % 3
    m = LDA(shrinkage=0.5).fit(rows, labels)
    twin, s = duplicate(m), duplicate(m.statistics_)
    close(twin.mahalanobis(rows[:2]), m.mahalanobis(rows[:2]))
    twin.partial_fit(rows[:30], labels[:30])
    s.update(rows[:30], labels[:30])
    assert [each.counts.sum() for each in (twin.statistics_, s, m.statistics_)] == [
        2030,
        2030,
        2000,
    ]
    close(twin.predict_proba(rows), LDA(shrinkage=0.5).fit_statistics(s).predict_proba(rows))


@pytest.mark.parametrize("m", [LDA(), LDA(shrinkage="auto"), Search(shrinkages=[0.5])], ids=repr)
def test_a_pickle_has_no_dense_copy_of_a_sparse_scatter(m):
    rows = sparse.random(600, 20_000, 5e-4, "csr", random_state=np.random.default_rng(0))
    stored = pickle.dumps(m.fit(rows, np.arange(600) % 3))
    assert len(stored) < 16 * m.coef_[0].nbytes
    close(pickle.loads(stored).predict_proba(rows), m.predict_proba(rows))
    close(pickle.loads(stored).transform(rows), m.transform(rows))
    with pytest.raises(ValueError, match="pickled without its scatter"):
        pickle.loads(stored).novelty(rows)
    assert not hasattr(pickle.loads(stored), "statistics_")
    assert "Discriminant" in pickle.loads(stored)._repr_html_()


def test_a_sparse_scatter_that_was_asked_for_is_pickled():
    rows = sparse.random(600, 800, 5e-3, "csr", random_state=np.random.default_rng(0))
    m = LDA(store_covariance=True).fit(rows, np.arange(600) % 3)
    close(pickled(m).covariance_, m.covariance_)


@pytest.mark.parametrize("kind", [decoding.SlidingEstimator, decoding.GeneralizingEstimator])
@pytest.mark.parametrize(
    "m", [LDA(), make_pipeline(StandardScaler(), LDA("lsqr", "auto"))], ids=["alone", "piped"]
)
def test_a_pickle_of_models_over_time_has_no_scatter(m, kind):
    rows, labels = blobs(200, 306, 2)
    epochs = np.dstack([rows, rows**2, np.sin(rows)])
    fitted = kind(m).fit(epochs, labels)
    assert len(pickle.dumps(fitted)) < 20 * fitted.coef_.nbytes
    for restored in (pickled(fitted), pickled(pickled(fitted))):
        close(restored.predict_proba(epochs), fitted.predict_proba(epochs))
        close(restored.transform(epochs), fitted.transform(epochs))
        close(restored.patterns_, fitted.patterns_)
    for whole in (fitted, copy.deepcopy(fitted)):
        first = whole.estimators_[0]
        assert (first[-1] if hasattr(first, "steps") else first).statistics_.within_scatter.any()
