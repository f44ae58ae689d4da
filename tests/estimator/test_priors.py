"""Priors by position and by label."""

import pickle

import fisherlda
import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = blobs()
WORDS = np.array(["a", "b", "c"])[y]
DAYS = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"]).as_unit("ns")
MODELS = [
    LDA,
    QDA,
    fisherlda.KernelDiscriminantAnalysis,
    fisherlda.FlexibleDiscriminantAnalysis,
    fisherlda.LinearDiscriminantAnalysisCV,
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("labels", "priors"),
    [
        (y, pd.Series({2: 0.7, 1: 0.2, 0: 0.1})),
        (y, {1: 0.2, 2: 0.7, 0: 0.1}),
        (WORDS, pd.Series(list("cccccccbba")).value_counts(normalize=True)),
        (WORDS, pd.Series([0.1, 0.2, 0.7])),
        (y + 1, pd.Series([0.1, 0.2, 0.7])),
        (DAYS.to_numpy()[y], pd.Series([0.7, 0.2, 0.1], DAYS[::-1])),
    ],
)
def test_labels_say_which_prior_is_whose(model, labels, priors):
    m = pickle.loads(pickle.dumps(model(priors=priors).fit(X, labels)))
    close(m.priors_, [0.1, 0.2, 0.7])
    close(m.predict_proba(X), model(priors=[0.1, 0.2, 0.7]).fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"a": 0.5, "b": 0.5}, "no value for the class 'c'"),
        ({"a": 0.2, "b": 0.2, "c": 0.2, "z": 0.4}, "label 'z'"),
        ("even", "'equal'.*'even'"),
    ],
)
def test_a_mistake_is_named(priors, message):
    with pytest.raises(ValueError, match=message):
        LDA(priors=priors).fit(X, WORDS)


@pytest.mark.parametrize(
    ("priors", "early", "late"),
    [
        ("equal", [0.5, 0.5], [1 / 3] * 3),
        ({"c": 0.5, "b": 0.4, "a": 0.1}, [0.2, 0.8], [0.1, 0.4, 0.5]),
    ],
)
def test_priors_follow_the_classes_of_a_stream(priors, early, late):
    m = LDA(priors=priors).partial_fit(X[y < 2], WORDS[y < 2])
    close(m.predict_proba(X), oracle.lda(X[y < 2], y[y < 2], priors=early).proba(X))
    m.partial_fit(X[y == 2], WORDS[y == 2])
    close(m.predict_proba(X), oracle.lda(X, y, priors=late).proba(X))


@pytest.mark.filterwarnings("ignore:Number of classes")
@pytest.mark.parametrize(
    "m",
    [
        LDA(shrinkage=0, priors=[0.2, 0.3, 0.5], n_components=2),
        LDA(priors={0: 0.2, 1: 0.3, 2: 0.5}, shrinkage=0, solver="svd"),
        make_pipeline(StandardScaler(), LDA(shrinkage=0, priors=[0.2, 0.3, 0.5], n_components=2)),
    ],
    ids=["positions", "labels", "pipeline"],
)
def test_a_class_that_a_fold_lacks_has_no_probability(m):
    rows, labels = X[:31], np.append(np.arange(30) % 2, 2)
    held_out = fisherlda.cross_val_predict(m, rows, labels, cv="loo", method="predict_proba")
    expected = oracle.lda(rows[:30], labels[:30], priors=[0.4, 0.6]).proba(rows[30:])
    close(held_out[30], [*expected[0], 0])
