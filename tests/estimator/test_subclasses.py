"""Subclasses and assigned attributes, as scikit-learn's users and tools make them."""

import copy
import pickle

import fisherlda
import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from scipy.special import softmax
from sklearn import model_selection as tools
from sklearn.utils.validation import check_is_fitted, validate_data
from support import blobs, close

X, y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcde"))


class Shy(LDA):
    def decision_function(self, X):
        return super().decision_function(X) - [2, 0, 0]


class Unsure(LDA):
    def predict(self, X):
        return np.where(self.predict_proba(X).max(axis=1) > 0.9, super().predict(X), -1)


class Balanced(LDA):
    def fit(self, X, y):
        X, y = validate_data(self, X, y)
        return super().fit(X, y, 1 / np.bincount(y)[y])


def test_predictions_follow_an_overridden_decision_function():
    expected = softmax(oracle.lda(X, y).log_proba(X) - [2, 0, 0], axis=1)
    close(Shy().fit(X, y).predict_proba(X), expected)
    assert np.array_equal(Shy().fit(X, y).predict(X), expected.argmax(axis=1))


@pytest.mark.parametrize("model", [Shy, Unsure, Balanced])
@pytest.mark.parametrize("cv", [4, tools.LeaveOneOut()], ids=str)
def test_cross_validation_honours_a_subclass(model, cv):
    expected = tools.cross_val_predict(model(), X[:90], y[:90], cv=cv)
    assert np.array_equal(fisherlda.cross_val_predict(model(), X[:90], y[:90], cv=cv), expected)


def test_validate_data_before_a_fit():
    m = LDA()
    validate_data(m, FRAME)
    assert (m.n_features_in_, m.feature_names_in_.tolist()) == (5, list("abcde"))
    with pytest.raises(fisherlda.NotFittedError):
        check_is_fitted(m)
    assert Balanced().fit(FRAME, y).fit(X[:, :2], y).n_features_in_ == 2


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("solver", ["svd", "eigen"])
def test_predictions_and_files_follow_assignments(k, solver, tmp_path):
    m = LDA(solver).fit(FRAME, y % k)
    before = m.predictor()
    weights, constants = m.coef_ * [1, 0, 2, 1, 1], m.intercept_ + np.arange(1, len(m.coef_) + 1)
    m.coef_, m.intercept_, m.classes_ = weights, constants, np.array(list("zyx"))[:k]
    m.feature_names_in_ = list("vwxyz")
    m.save(tmp_path / "model")
    expected, frame = X @ weights.T + constants, FRAME.set_axis(list("vwxyz"), axis=1)
    winners = expected.argmax(axis=1) if k > 2 else (expected[:, 0] > 0).astype(int)
    for user in (m, fisherlda.load(tmp_path / "model"), pickle.loads(pickle.dumps(m))):
        close(user.decision_function(frame), np.squeeze(expected))
        assert np.array_equal(user.predict(frame), m.classes_[winners])
    close(before.predict_proba(FRAME), oracle.lda(X, y % k).proba(X))


def test_a_model_made_by_hand(tmp_path):
    m = LDA()
    m.coef_, m.intercept_, m.classes_ = [[1.0, -1.0]], [0.5], ["no", "yes"]
    m.save(tmp_path / "model")
    for user in (m, fisherlda.load(tmp_path / "model")):
        assert user.predict([[0, 1], [0, 0]]).tolist() == ["no", "yes"]


def test_a_stream_carries_on_under_new_labels():
    m = LDA().fit(X[:150], y[:150])
    m.classes_ = np.array([30, 20, 10])
    m.partial_fit(X[150:], 30 - 10 * y[150:])
    close(m.predict_proba(X)[:, np.argsort(-m.classes_)], oracle.lda(X, y).proba(X))


def test_names_can_be_taken_from_a_copy_as_shap_does():
    m = LDA().fit(FRAME, y)
    twin = copy.copy(m)
    twin.feature_names_in_ = None
    close(twin.predict_proba(X), m.predict_proba(FRAME))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("classes_", [1, 2]),
        ("n_features_in_", 9),
        ("intercept_", [0.0]),
        ("feature_names_in_", ["a"]),
    ],
)
def test_an_assignment_that_does_not_fit_is_refused_at_prediction(name, value):
    m = LDA().fit(X, y)
    setattr(m, name, value)
    with pytest.raises(ValueError, match=r"match|each of its rows"):
        m.predict(X)
