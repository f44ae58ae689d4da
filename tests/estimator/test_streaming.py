"""partial_fit and fit_statistics."""

import numpy as np
import oracle
import pytest
from fisherlda import ClassStatistics, NotFittedError
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = blobs()
both = pytest.mark.parametrize(("model", "reference"), [(LDA, oracle.lda), (QDA, oracle.qda)])


@both
def test_one_row_at_a_time_with_classes_appearing_late(model, reference):
    m = model()
    for i in np.argsort(-y):
        m.partial_fit(X[[i]], y[[i]])
    close(m.predict_proba(X), reference(X, y).proba(X))


@both
def test_it_carries_on_from_fit_with_decay(model, reference):
    m = model().fit(X[:100], y[:100]).partial_fit(X[100:], y[100:], decay=0.5)
    weights = np.where(np.arange(300) < 100, 0.5, 1)
    close(m.predict_proba(X), reference(X, y, weights).proba(X))


@pytest.mark.parametrize("d", [5, 600])
def test_it_carries_on_from_a_fit_that_pools_by_priors(d):
    rows, labels = blobs(1500, d)
    options = {"solver": "lsqr", "shrinkage": 0, "priors": [0.2, 0.3, 0.5]}
    m = LDA(**options).fit(rows[:1000], labels[:1000]).partial_fit(rows[1000:], labels[1000:])
    s = oracle.statistics(rows, labels)
    close(m.covariance_, np.tensordot(options["priors"] / s.counts, s.scatters, 1))


def test_declared_classes():
    m = LDA().partial_fit(X[y < 2], y[y < 2], classes=[0, 1, 2])
    expected = oracle.lda(X[y < 2], y[y < 2]).proba(X)
    close(m.predict_proba(X), np.column_stack([expected, np.zeros(300)]))
    with pytest.raises(ValueError, match=r"\[7\] are not among"):
        m.partial_fit(X[:1], [7])
    close(m.partial_fit(X[y == 2], y[y == 2]).predict_proba(X), oracle.lda(X, y).proba(X))


def test_one_class_cannot_answer_yet():
    m = LDA().partial_fit(X[y == 0], y[y == 0])
    with pytest.raises(NotFittedError, match="one class"):
        m.predict(X)


def test_what_statistics_cannot_give_is_refused():
    with pytest.raises(ValueError, match="oas"):
        LDA(shrinkage="auto").partial_fit(X, y)
    with pytest.raises(ValueError, match="per_class=True"):
        QDA().fit_statistics(ClassStatistics().update(X, y))


def test_a_model_and_its_statistics_do_not_share_changes():
    s = ClassStatistics().update(X, y)
    m = LDA().fit_statistics(s)
    s.update(X + 5, y)
    m.statistics_.update(X + 5, y)
    close(m.partial_fit(X, y).predict_proba(X), oracle.lda(X, y).proba(X))


@both
def test_classes_declared_with_an_empty_first_chunk(model, reference):
    m = model().partial_fit(X[:0], y[:0], classes=[0, 1, 2])
    with pytest.raises(ValueError, match="not the same"):
        m.partial_fit(X, y, classes=[0, 1, 2, 3])
    with pytest.raises(ValueError, match="not among"):
        m.partial_fit(X, y + 1)
    close(m.partial_fit(X, y).predict_proba(X), reference(X, y).proba(X))


def test_n_components_waits_for_the_classes():
    m = LDA(n_components=2).partial_fit(X[y < 2], y[y < 2])
    close(m.transform(X), oracle.lda(X[y < 2], y[y < 2]).transform(X))
    close(m.partial_fit(X[y == 2], y[y == 2]).transform(X), oracle.lda(X, y).transform(X))


def test_large_labels_of_different_types_stay_apart():
    large = np.array([2**63 + 1, 2**63 + 2], dtype=np.uint64)
    m = LDA().partial_fit(X[y < 2], large[y[y < 2]]).partial_fit(X[y == 2], -y[y == 2])
    assert m.classes_.tolist() == [-2, *large.tolist()]
    close(m.predict_proba(X), oracle.lda(X, y).proba(X)[:, [2, 0, 1]])


def test_the_statistics_of_a_ledoit_wolf_fit_merge():
    s = LDA("lsqr", "auto").fit(X[:100], y[:100]).statistics_
    s += ClassStatistics().update(X[100:], y[100:])
    close(s.within_scatter, oracle.statistics(X, y).within)


def test_declared_classes_are_checked_at_once():
    with pytest.raises(ValueError, match="4 priors for 3 classes"):
        LDA(priors=[0.25] * 4).partial_fit(X, y, classes=range(3))
    with pytest.raises(ValueError, match="classes is empty"):
        LDA().partial_fit(X, y, classes=[])
    assert LDA().partial_fit(X[:0], y[:0], classes={2, 0, 1}).priors_.tolist() == [0, 0, 0]


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("fed", [1, 2])
def test_a_class_that_fades_keeps_its_mean_and_its_prior(model, fed):
    m = model(priors=[1 / 3] * 3).fit(X, y)
    for _ in range(1200):
        m.partial_fit(X[y < fed], y[y < fed], decay=0.5)
    s = oracle.statistics(X, y)
    close(m.means_, s.means)
    close(m.priors_, [1 / 3] * 3)
    if model is QDA:
        expected = oracle.qda(X, y, priors=[1 / 3] * 3)
    else:
        expected = oracle.discriminant(
            s.means, s.scatters[:fed].sum(axis=0) / s.counts[:fed].sum(), m.priors_
        )
    close(m.predict_proba(X), expected.proba(X))


@pytest.mark.parametrize("shape", [(400, 150), (60, 300)])
def test_wide_rows_one_at_a_time(shape):
    rows, labels = blobs(*shape)
    m = LDA(shrinkage=0.1)
    for i in range(len(rows)):
        m.partial_fit(rows[[i]], labels[[i]], decay=0.99)
    weights = 0.99 ** np.arange(len(rows))[::-1]
    close(m.predict_proba(rows), oracle.lda(rows, labels, weights, shrinkage=0.1).proba(rows))
