"""Calibration and the rule for weights."""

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
    m = getattr(fisherlda, name)(shrinkage=0, priors=priors, calibrate=True).fit(X, y)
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
    QDA(shrinkage="tuned"),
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
