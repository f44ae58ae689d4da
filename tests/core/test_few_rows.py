"""Tuned shrinkage, calibration and the rule for weights."""

import fisherlda
import numpy as np
import pytest
from fisherlda import FlexibleDiscriminantAnalysis as FDA
from fisherlda import KernelDiscriminantAnalysis as KDA
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn import discriminant_analysis as theirs
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import load_digits
from support import blobs, close, needs_1_9

pytestmark = pytest.mark.numerical


@pytest.mark.parametrize("shape", [(40, 30), (30, 100), (200, 6)], ids=str)
def test_tuned_is_shrinkage_towards_the_diagonal_and_a_temperature(shape):
    X, y = blobs(*shape, separation=2)
    m = LDA(shrinkage="tuned").fit(X, y)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    c = np.cov((X - means[y]).T, bias=True)
    weights = np.linalg.solve((1 - m.shrinkage_) * c + m.shrinkage_ * np.diag(np.diag(c)), means.T)
    scores = (X @ weights - (means.T * weights).sum(axis=0) / 2) / m.temperature_
    close(m.predict_proba(X), softmax(scores + np.log(np.bincount(y)), axis=1), 1e-7)
    units = np.geomspace(1e-6, 1e6, shape[1])
    close(clone(m).fit((X + 9) * units, y).predict_proba((X + 9) * units), m.predict_proba(X), 1e-6)


@needs_1_9
def test_a_stream_crosses_the_line_as_a_fit_would():
    X, y = blobs(45, 20)
    m = LDA().partial_fit(X[:12], y[:12])
    for n in range(13, 46):
        m.partial_fit(X[n - 1 : n], y[n - 1 : n])
        close(m.predict_proba(X), LDA().fit(X[:n], y[:n]).predict_proba(X), 1e-6)
        expected = LDA(shrinkage="tuned") if n - 3 < 30 else theirs.LinearDiscriminantAnalysis()
        close(m.predict_proba(X), expected.fit(X[:n], y[:n]).predict_proba(X), 1e-6)


@pytest.mark.parametrize("n", [20, 33, 34])
def test_leave_one_out_equals_refits_about_the_line(n):
    X, y = blobs(n, 20)
    options = {"cv": model_selection.LeaveOneOut(), "method": "predict_proba"}
    close(
        fisherlda.cross_val_predict(LDA(), X, y, **options),
        model_selection.cross_val_predict(LDA(), X, y, **options),
        1e-6,
    )


@pytest.mark.parametrize("n", [40, 65, 100])
def test_the_default_has_no_dip_and_is_not_overconfident(n):
    X, y = load_digits(return_X_y=True)
    m = LDA().fit(X[:n], y[:n])
    best = max(
        theirs.LinearDiscriminantAnalysis("lsqr", a).fit(X[:n], y[:n]).score(X[n:], y[n:])
        for a in ("auto", None)
    )
    assert m.score(X[n:], y[n:]) > best - 0.07
    assert abs(m.predict_proba(X[n:]).max(axis=1).mean() - m.score(X[n:], y[n:])) < 0.2


@pytest.mark.parametrize("name", ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"])
@needs_1_9
def test_the_temperature_is_the_best_for_held_out_rows(name):
    X, y = blobs(90, 8, separation=1.5)
    priors = np.array([0.2, 0.3, 0.5])
    peer = getattr(theirs, name)(priors=priors)
    held = model_selection.cross_val_predict(
        peer, X, y, cv=model_selection.LeaveOneOut(), method="decision_function"
    ) - np.log(priors)
    m = getattr(fisherlda, name)(priors=priors, calibrate=True).fit(X, y)
    weights = (priors / np.bincount(y))[y]

    def loss(t):
        return -weights @ log_softmax(held / t + np.log(priors), axis=1)[np.arange(90), y]

    assert loss(m.temperature_) < 1.01 * minimize_scalar(loss, bounds=(0.1, 20)).fun
    scores = (peer.fit(X, y).decision_function(X) - np.log(priors)) / m.temperature_
    close(m.predict_proba(X), softmax(scores + np.log(priors), axis=1))


def test_separable_classes_have_a_finite_temperature():
    assert 1e-3 < LDA(calibrate=True).fit(*blobs(separation=50)).temperature_ < 1e4


MODELS = [
    LDA(),
    LDA(shrinkage="oas"),
    LDA(shrinkage="auto"),
    LDA(shrinkage="tuned"),
    LDA(unbiased=True, calibrate=True),
    QDA(shrinkage="oas"),
    KDA(),
    FDA(),
    fisherlda.LinearDiscriminantAnalysisCV(),
]


@pytest.mark.parametrize("m", MODELS, ids=str)
def test_fractional_weights_are_relative(m):
    X, y = blobs(90, 6)
    close(
        clone(m).fit(X, y, np.full(90, 1 / 90)).predict_proba(X),
        clone(m).fit(X, y).predict_proba(X),
        1e-5,
    )
    weights = np.random.default_rng(0).uniform(0.1, 2, 90)
    close(
        clone(m).fit(X, y, weights * 1e-3).predict_proba(X),
        clone(m).fit(X, y, weights * 77).predict_proba(X),
        1e-5,
    )


@pytest.mark.parametrize("m", MODELS, ids=str)
def test_whole_weights_are_copies(m):
    X, y = blobs(90, 6)
    counts = np.random.default_rng(0).integers(1, 4, 90)
    close(
        clone(m).fit(X, y, counts).predict_proba(X),
        clone(m).fit(X.repeat(counts, 0), y.repeat(counts)).predict_proba(X),
        1e-5,
    )


def test_the_kernel_model_ignores_units_and_offsets():
    X, y = blobs()
    moved = X * [1, 1e3, 1e-3, 1, 7] + [100, 0, 0, -1e4, 0]
    close(KDA().fit(moved, y).predict_proba(moved), KDA().fit(X, y).predict_proba(X), 1e-5)
