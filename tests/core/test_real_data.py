"""Published results, and those of R's MASS and mda."""

import numpy as np
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import cross_val_predict
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder
from support import close, close_up_to_sign, r_results, shared_path, shared_table, vowel

pytestmark = pytest.mark.numerical


@pytest.mark.parametrize(
    ("load", "eigenvalues", "accuracy"),
    [(load_iris, [32.1919292, 0.28539104], 0.98), (load_wine, [9.08173944, 4.12846905], 1.0)],
)
def test_iris_and_wine(load, eigenvalues, accuracy):
    X, y = load(return_X_y=True)
    m = LDA().fit(X, y)
    assert m.eigenvalues_ == pytest.approx(eigenvalues, abs=1e-8)
    assert m.score(X, y) == accuracy


def test_watermelon():
    direction = LDA().fit(*shared_table("watermelon", "good")).coef_[0]
    close(direction / np.linalg.norm(direction), [0.19454125, 0.98089434], 1e-8)


def test_stars():
    frame = pd.read_csv(shared_path("stars.csv"))
    for name in ("Color", "Spectral_Class"):
        frame[name] = LabelEncoder().fit_transform(frame[name])
    X, X_test, y, y_test = train_test_split(frame.drop(columns="Type"), frame.Type, random_state=0)
    m = LDA(solver="eigen").fit(X, y)
    assert m.score(X_test, y_test) == 1.0
    first_axis = [6.55221495, -0.8571998, 2.16465265, -11.03062098, 7.62073549]
    close_up_to_sign(m.transform(X)[:5, 0], first_axis, 1e-8)


@pytest.mark.parametrize(
    ("m", "errors"),
    [
        (LDA(), 257),
        (QDA(), 244),
        (QDA(pooling=0.1), 209),
        (LDA(n_components=2, reduced_rank=True), 227),
    ],
    ids=repr,
)
def test_vowel_test_errors(m, errors):
    X, y, X_test, y_test = vowel()
    assert (m.fit(X, y).predict(X_test) != y_test).sum() == errors


def test_vowel_training_errors():
    X, y, *_ = vowel()
    assert (LDA().fit(X, y).predict(X) != y).sum() == 167


def test_srbct():
    m = LDA(solver="lsqr", shrinkage="auto").fit(*shared_table("srbct_train", "class"))
    assert m.score(*shared_table("srbct_test", "class")) == 1.0


@pytest.mark.parametrize("name", ["iris", "vowel"])
@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("variant", ["default", "nonuniform", "mle"])
def test_mass(name, model, variant):
    results, X, y, rows = r_results(name)
    r = results["lda" if model is LDA else "qda"][variant]
    m = model(priors=r["prior"], unbiased=variant != "mle").fit(X, y)
    close(m.predict_proba(rows), r["posterior"])
    assert m.predict(rows).tolist() == r["predicted"]
    if model is LDA:
        close_up_to_sign(m.scalings_, r["scaling"])
        close_up_to_sign(m.transform(rows), r["scores"])
    if variant != "mle":
        held_out = cross_val_predict(m, X, y, cv="loo", method="predict_proba")
        close(held_out[np.array(results["rows"]) - 1], r["cv"]["posterior"])
        missed = np.flatnonzero(cross_val_predict(m, X, y, cv="loo") != y)
        assert (missed + 1).tolist() == r["cv"]["misclassified_rows"]
