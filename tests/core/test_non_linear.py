"""Kernel and flexible discriminant analysis."""

from functools import partial

import numpy as np
import oracle
import pytest
from fisherlda import FlexibleDiscriminantAnalysis as FDA
from fisherlda import KernelDiscriminantAnalysis as KDA
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import TooLargeError
from scipy.interpolate import BSpline
from scipy.linalg import block_diag
from sklearn import datasets
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from support import blobs, close, r_results, vowel

pytestmark = pytest.mark.numerical

X, y = blobs()
NEW = blobs(50, seed=1)[0]


@pytest.mark.parametrize(
    "m",
    [
        KDA(kernel="linear", shrinkage=1e-12),
        KDA(kernel="poly", degree=1, coef0=0, shrinkage=1e-10),
        FDA(basis="polynomial", degree=1),
        FDA(smoothing=1e12),
    ],
    ids=repr,
)
def test_the_linear_limits_are_lda(m):
    priors, weights = [0.2, 0.3, 0.5], np.random.default_rng(0).uniform(0, 2, 300)
    m.set_params(priors=priors, calibrate=False).fit(X, y, weights)
    close(m.predict_proba(NEW), oracle.lda(X, y, weights, priors).proba(NEW), 1e-7)


@pytest.mark.parametrize("n_landmarks", [300, 53])
@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("rbf", partial(rbf_kernel, gamma=0.1)),
        ("poly", partial(polynomial_kernel, gamma=0.1, degree=2)),
    ],
)
def test_kernels_match_the_oracle(name, kernel, n_landmarks):
    m = KDA(
        kernel=name, gamma=0.1, degree=2, shrinkage=0.2, n_landmarks=n_landmarks, calibrate=False
    ).fit(X, y)
    assert len(m.landmarks_) == n_landmarks
    expected, features = oracle.kernel_lda(kernel, m.landmarks_, X, y, 0.2)
    close(m.predict_proba(NEW), expected.proba(features(NEW)), 1e-7)
    close(m.transform(NEW), expected.transform(features(NEW)), 1e-7)
    close(m.predictor().predict_proba_one(NEW[0]), expected.proba(features(NEW))[0], 1e-7)


def test_landmarks_follow_the_seed():
    a, b, c = (KDA(n_landmarks=20, random_state=seed).fit(X, y).landmarks_ for seed in (1, 1, 2))
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_the_polynomial_basis_has_every_monomial():
    expand = PolynomialFeatures(3, include_bias=False).fit_transform
    m = FDA(basis="polynomial", degree=3, smoothing=0, calibrate=False).fit(X, y)
    close(m.predict_proba(X), oracle.lda(expand(X), y).proba(expand(X)), 1e-7)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_splines_match_scipy(degree):
    def basis(column):
        knots = np.sort(column)[np.linspace(0, 299, 5).round().astype(int)]
        return BSpline.design_matrix(column, np.pad(knots, degree, "edge"), degree).toarray()[:, 1:]

    features = np.hstack([basis(column) for column in X.T])
    m = FDA(degree=degree, n_knots=5, smoothing=0, calibrate=False).fit(X, y)
    close(m.predict_proba(X), oracle.lda(features, y).proba(features), 1e-7)


def test_splines_are_linear_beyond_the_training_range():
    m = FDA(smoothing=1e-3).fit(X, y)
    for edge, step in ((X.max(axis=0), 3), (X.min(axis=0), -3)):
        z = m.transform(edge + step * np.arange(4)[:, None])
        close(np.diff(z, axis=0), np.tile(z[1] - z[0], (3, 1)))


@pytest.mark.parametrize("n", [300, 4000], ids=["leave-one-out", "GCV"])
def test_automatic_smoothing_follows_the_truth(n):
    random = np.random.default_rng(0)
    rows, noise = random.uniform(-3, 3, (2 * n, 2)), random.normal(size=2 * n)
    wavy = np.sin(2 * rows[:, 0]) + 0.1 * noise > 0
    m = FDA().fit(rows[:n], wavy[:n])
    assert m.score(rows[n:], wavy[n:]) > 0.9
    assert FDA().fit(rows[:n], noise[:n] > 0).smoothing_ > 100 * m.smoothing_


@pytest.mark.parametrize("model", [KDA, FDA])
def test_weights_are_repeats(model):
    weights = np.random.default_rng(0).integers(0, 3, 300)
    repeated = model().fit(X.repeat(weights, axis=0), y.repeat(weights))
    close(model().fit(X, y, weights).predict_proba(NEW), repeated.predict_proba(NEW), 1e-7)


def test_binary_constant_tied_and_wild_columns():
    rows = np.column_stack(
        [X, X[:, 0] > 0, np.full(300, 0.1), np.maximum(X[:, 1], np.quantile(X[:, 1], 0.97))]
    )
    rows[0, 4] = 1e60
    assert FDA().fit(rows, y).score(rows, y) > LDA().fit(X[:, :4], y).score(X[:, :4], y) - 0.02
    plain = np.delete(rows, 6, axis=1)
    close(FDA().fit(rows, y).predict_proba(rows), FDA().fit(plain, y).predict_proba(plain), 1e-7)


def test_too_large_a_basis_is_refused_with_its_size():
    with pytest.raises(TooLargeError, match="4598125 functions"):
        FDA(basis="polynomial", degree=4).fit(*blobs(50, 100))


def test_mda():
    results, rows, labels, quoted = r_results("vowel")
    m, r = (
        FDA(basis="polynomial", degree=2, smoothing=0, calibrate=False).fit(rows, labels),
        results["fda"]["polyreg_degree2"],
    )
    close(m.predict_proba(quoted), r["posterior"], 1e-8)
    assert (m.predict(vowel()[2]) != vowel()[3]).sum() == r["test_errors"]


@pytest.mark.parametrize(
    ("model", "most"), [(KDA(gamma="scale", shrinkage=0.3), 0.40), (FDA(), 0.48)], ids=str
)
def test_new_speakers_of_vowels(model, most):
    rows, labels, *test = vowel()
    assert 1 - model.fit(rows, labels).score(*test) <= most


@pytest.mark.native_only
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_defaults_on_other_real_data(name):
    def accuracy(m):
        data = getattr(datasets, f"load_{name}")(return_X_y=True)
        folds = RepeatedStratifiedKFold(n_repeats=1 if name == "digits" else 10, random_state=0)
        return cross_val_score(make_pipeline(StandardScaler(), m), *data, cv=folds).mean()

    assert accuracy(KDA()) >= accuracy(SVC()) - 0.02
    assert accuracy(FDA()) >= accuracy(LDA()) - 0.005  # less than one row of iris or wine


def test_rows_of_weight_zero_do_not_move_the_landmarks():
    kept = np.arange(300) % 7 > 1
    expected = KDA(n_landmarks=40).fit(X[kept], y[kept]).predict_proba(NEW)
    close(KDA(n_landmarks=40).fit(X, y, sample_weight=kept).predict_proba(NEW), expected)


@pytest.mark.parametrize("m", [KDA(kernel="poly", degree=1), KDA()], ids=repr)
def test_the_width_of_transform_does_not_depend_on_the_rank(m):
    rows, labels = blobs(200, 1, 6)
    assert m.fit_transform(np.sign(rows - rows.mean()), labels).shape == (200, 5)


def test_a_wild_row_costs_the_rbf_kernel_no_digits():
    rows, fits = X.copy(), []
    for value in (1e3, 1e12):  # the row's kernel with every other is zero at both
        rows[0, 0] = value
        fits.append(KDA(gamma=0.1).fit(rows, y).predict_proba(NEW))
    close(*fits, 1e-6)


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_the_spline_penalty_integrates_the_squared_curvature(degree):
    def basis(column):
        knots = np.sort(column)[np.linspace(0, 299, 5).round().astype(int)]
        splines = BSpline(np.pad(knots, degree, "edge"), np.eye(4 + degree), degree)
        nodes, weights = np.polynomial.legendre.leggauss(6)
        penalty = 0
        for left, width in zip(knots, np.diff(knots), strict=False):  # each counts as one unit
            curvature = splines(left + width * (nodes + 1) / 2, 2) * width**2
            penalty += curvature.T * weights / 2 @ curvature
        return splines(column)[:, 1:], penalty[1:, 1:]

    features, penalties = zip(*map(basis, X.T), strict=True)
    s = oracle.statistics(np.hstack(features), y)
    expected = oracle.discriminant(
        s.means, s.within / 300 + 0.02 * block_diag(*penalties), s.counts / 300
    )
    m = FDA(degree=degree, n_knots=5, smoothing=0.02, calibrate=False).fit(X, y)
    close(m.predict_proba(X), expected.proba(np.hstack(features)), 1e-7)
