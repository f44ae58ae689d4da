"""Inputs that discriminant analysis tools get wrong."""

import numpy as np
import oracle
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import cross_val_predict
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = blobs()
solvers = pytest.mark.parametrize("solver", ["svd", "eigen", "lsqr"])
models = pytest.mark.parametrize(
    "m", [LDA(), LDA("eigen"), LDA("lsqr"), LDA(shrinkage="oas"), QDA(), QDA(pooling=0.5)], ids=repr
)


def assert_same_probabilities(m, changed, tol=1e-9):
    close(m.fit(changed, y).predict_proba(changed), m.fit(X, y).predict_proba(X), tol)


@models
@pytest.mark.parametrize("value", [0.1, 0.0, -1e9 / 7])
@pytest.mark.parametrize("place", [0, 5])
def test_a_constant_column(m, value, place):
    assert_same_probabilities(m, np.insert(X, place, value, axis=1))


@pytest.mark.parametrize("m", [LDA(), LDA("eigen"), LDA("lsqr"), QDA()], ids=repr)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_redundant_columns(m, dtype):
    extra = np.column_stack([X[:, 0] + X[:, 1], X, X[:, 3], 1e3 * X[:, 2] - 5]).astype(dtype)
    assert_same_probabilities(m, extra, 1e-9 if dtype is np.float64 else 1e-4)


@models
def test_a_large_offset(m):
    assert_same_probabilities(m, X + 1e8, 1e-6)


@models
@pytest.mark.parametrize(
    "units", [1e-3, np.array([1e-5, 1, 1e5, 1e-100, 1e100])], ids=["small", "mixed"]
)
def test_units(m, units):
    assert_same_probabilities(m, X * units)


def test_float32_means_far_from_zero():
    rows, labels = blobs(200_000)
    rows = (0.01 * rows + 1000).astype(np.float32)
    close(LDA().fit(rows, labels).means_, oracle.statistics(rows, labels).means, 1e-12)


@pytest.mark.parametrize(("model", "reference"), [(LDA, oracle.lda), (QDA, oracle.qda)])
def test_a_row_far_from_every_class(model, reference):
    far = X[:20] * 300
    close(model().fit(X, y).predict_log_proba(far), reference(X, y).log_proba(far))


@solvers
@pytest.mark.parametrize("angle", [0, 0.7])
def test_classes_on_parallel_lines(solver, angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    rows = np.column_stack([X[:, 0], 0.1 * (y == 0)]) @ turn
    assert LDA(solver).fit(rows, y == 0).score(rows, y == 0) == 1


@solvers
@pytest.mark.parametrize("copies", [1, 2, 50])
def test_every_class_is_copies_of_one_point(solver, copies):
    points = np.array([[0.1, 0.7, 3], [1.3, 0.2, 3], [0.4, 1.9, 3]])
    m = LDA(solver).fit(np.repeat(points, copies, axis=0), np.repeat([0, 1, 2], copies))
    assert m.predict(points + 0.05).tolist() == [0, 1, 2]


@solvers
def test_equal_class_means(solver):
    centred = X - oracle.statistics(X, y).means[y]
    m = LDA(solver).fit(centred, y)
    close(m.predict_proba(X), np.tile(np.bincount(y) / 300, (300, 1)))
    assert m.transform(X).shape == (300, 2)
    assert np.isfinite(m.transform(X)).all()
    assert np.isfinite(m.explained_variance_ratio_).all()


@solvers
def test_class_means_on_one_line(solver):
    rows = X - oracle.statistics(X, y).means[y] + y[:, None]
    m = LDA(solver, store_covariance=True).set_output(transform="pandas").fit(rows, y)
    assert m.transform(rows).shape == (300, 2)
    close(m.explained_variance_ratio_, [1, 0])
    close(m.scalings_.T @ m.covariance_ @ m.scalings_, np.eye(2))


@solvers
def test_most_classes_have_one_row(solver):
    labels = np.where(np.arange(300) < 200, np.arange(300) + 3, y)
    close(LDA(solver).fit(X, labels).predict_proba(X), oracle.lda(X, labels).proba(X))


@pytest.mark.parametrize("shrinkage", ["auto", "oas", 0.5])
def test_variance_ratios_are_shares(shrinkage):
    ratios = LDA("eigen", shrinkage).fit(X * [1, 10, 100, 1, 0.1], y).explained_variance_ratio_
    assert ratios.min() >= 0
    assert ratios.sum() == pytest.approx(1)


def test_qda_on_breast_cancer():
    rows, labels = load_breast_cancer(return_X_y=True)
    standard = rows / rows.std(axis=0)
    close(
        QDA().fit(rows, labels).predict_proba(rows),
        oracle.qda(standard, labels).proba(standard),
        1e-7,
    )


@pytest.mark.parametrize("solver", ["svd", "eigen"])
def test_qda_ridge_with_a_class_of_few_rows(solver):
    labels = np.where(np.arange(300) < 3, 3, y)
    m = QDA(solver=solver, reg_param=0.1).fit(X, labels)
    close(m.predict_proba(X), oracle.qda(X, labels, reg_param=0.1).proba(X))


@pytest.mark.parametrize("model", [LDA, QDA])
def test_a_negative_prior(model):
    with pytest.raises(ValueError, match="priors"):
        model(priors=[-0.1, 0.6, 0.5]).fit(X, y)


@solvers
@pytest.mark.parametrize("far", [1e4, 1e9])
@pytest.mark.parametrize("d", [2, 5])
def test_one_class_far_from_the_rest(solver, far, d):
    rows = X[:, :d] + np.outer(y == 0, np.eye(d)[0]) * far
    m, distances = LDA(solver).fit(rows, y), oracle.lda(rows, y).distances(rows)
    close(m.predict_proba(rows), softmax(np.log(m.priors_) - distances / 2, axis=1), 1e-5)
    # In the limit the first column's axis takes that class, and the others see the rest alone.
    s = oracle.statistics(rows, y)
    gap, (_, a, b) = (s.means[1] - s.means[2])[1:], s.counts
    expected = a * b / (a + b) * gap @ np.linalg.solve(s.within[1:, 1:], gap)
    assert m.eigenvalues_[1] == pytest.approx(expected, rel=1e-2)
    close(m.xbar_, rows.mean(axis=0))
    close(m.transform(rows), (rows - m.xbar_ * (solver == "svd")) @ m.scalings_)
    held_out = cross_val_predict(m, rows, y, cv="loo")
    assert np.mean(held_out == m.predict(rows)) > 0.97


def test_groups_too_far_apart_to_score_are_refused():
    rows, labels = blobs(k=4)
    with pytest.raises(ValueError, match="millions of standard deviations"):
        LDA().fit(rows + 1e9 * (labels[:, None] < 2), labels)


def test_a_column_that_is_constant_but_for_rounding():
    assert_same_probabilities(LDA(), np.column_stack([X, (X[:, 0] / 3 + 0.1) - X[:, 0] / 3]))


def test_underflow_is_judged_on_all_the_rows():
    with pytest.raises(ValueError, match=r"column 1 .* too small"):
        LDA().fit(X * [1, 1e-200, 1, 1, 1], y)
    rows = X.copy()
    rows[:20, 1] *= 1e-200
    m = LDA().partial_fit(rows[:20], y[:20]).partial_fit(rows[20:], y[20:])
    close(m.predict_proba(rows), oracle.lda(rows, y).proba(rows))


@pytest.mark.parametrize("m", [LDA(), LDA("lsqr"), LDA(shrinkage="oas")], ids=repr)
@pytest.mark.parametrize("gap", [1, 110, 3000])
@pytest.mark.parametrize("fill", [1e11, 1e20, -3.4e38])
def test_a_fill_value_in_one_class(m, gap, fill):
    rows, labels = blobs(k=4)
    rows[:, 0] += gap * labels
    rows[labels == 0, 0] = 0
    # The other classes' odds do not depend on where that class lies.
    nearby = oracle.lda(rows, labels, shrinkage=m.shrinkage)
    expected = softmax(nearby.log_proba(rows)[labels > 0, 1:], axis=1)
    rows[labels == 0, 0] = fill
    proba = m.fit(rows, labels).predict_proba(rows)
    close(proba[labels > 0, 1:], expected, 1e-8)
    assert (proba[labels == 0, 0] == 1).all()
    assert np.array_equal(m.predict(rows), proba.argmax(axis=1))
