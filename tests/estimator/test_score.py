"""`score` is accuracy, for labels in any form."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from sklearn.metrics import accuracy_score
from support import blobs

LABELS = [
    np.arange(3),
    np.array([0.0, 2, 7]),
    np.array(["a", "bb", "c"]),
    np.array([True, False, True]),
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: labels.dtype.kind)
@pytest.mark.parametrize(
    "hold", [np.asarray, np.ndarray.tolist, pd.Series, pd.Categorical, pl.Series]
)
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4 / 7])
def test_it_is_scikit_learn_s_accuracy(labels, hold, weights):
    X, y = blobs()
    m = LDA().fit(X[y < 2], labels[y[y < 2]])
    score = m.score(X, hold(labels[y]), weights)
    assert type(score) is float
    assert score == pytest.approx(accuracy_score(labels[y], m.predict(X), sample_weight=weights))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda y: y[:1], "inconsistent numbers"),
        (lambda y: y.astype(str), "cannot join"),
        (lambda y: y.astype(str).astype(object), "cannot be put in order"),
        (lambda y: y / 2, "continuous"),
        (lambda y: np.where(y, y, np.nan), "NaN"),
        (lambda y: np.column_stack([y, y]), "1d array"),
    ],
)
def test_labels_that_cannot_be_the_model_s_are_refused(change, cause):
    X, y = blobs()
    with pytest.raises(ValueError, match=cause):
        LDA().fit(X, y).score(X, change(y))


def test_mne_still_knows_it_for_accuracy():
    search_light = pytest.importorskip("mne.decoding.search_light")
    resolve = getattr(search_light, "_resolve_scoring_for_classifier", None)
    if resolve is None:
        pytest.skip("this MNE does not batch its scores")
    assert resolve(None, [LDA()])._score_func is accuracy_score
