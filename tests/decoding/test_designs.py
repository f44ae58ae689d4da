"""Windows, pseudo-trials, new test trials and pairs of classes, against refits by hand."""

from itertools import combinations, product

import mne
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import decoding
from recordings import orders_within, recording
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as TheirLDA
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import close

pytestmark = pytest.mark.numerical

MODELS = [
    LDA(),
    make_pipeline(StandardScaler(), LDA(shrinkage=0.2)),
    make_pipeline(StandardScaler(), QDA(reg_param=0.3)),
    TheirLDA("lsqr", 0.2),
]


def pseudo_trials(X, y, size):
    parts = [X[y == k][: (y == k).sum() // size * size] for k in np.unique(y)]
    means = [part.reshape(-1, size, *X.shape[1:]).mean(axis=1) for part in parts]
    return np.concatenate(means), np.unique(y).repeat([len(own) for own in means])


def by_hand(m, train, test, window, average, scoring="neg_log_loss"):
    """(training time, test time)"""
    (X, y), (new, truth) = (pseudo_trials(*side, average) for side in (train, test))
    scores = np.empty((X.shape[-1], new.shape[-1]))
    for t in range(len(scores)):
        own = np.arange(max(t - window // 2, 0), min(t + (window + 1) // 2, len(scores)))
        fitted = clone(m).fit(X[..., own].reshape(len(X), -1), y)
        for u in range(new.shape[-1]):
            rows = new[..., (own - t + u).clip(0, new.shape[-1] - 1)].reshape(len(new), -1)
            scores[t, u] = get_scorer(scoring)(fitted, rows, truth)
    return scores


@pytest.mark.parametrize("m", MODELS, ids=repr)
@pytest.mark.parametrize(
    ("window", "average", "has_test"),
    [*product([3], [1, 3], [0, 1]), (1, 2, 0), (2, 1, 0), (99, 1, 1)],
)
def test_every_combination_equals_refits(m, window, average, has_test):
    (X, y), new = recording(80, 4, 4, 3), recording(40, 4, 4, 3, seed=1)
    folds = list(selection.StratifiedKFold(2).split(X, y))
    orders = orders_within(folds, 80, 16 if m is not MODELS[-1] else 2)

    def expected(labels):
        sides = [[(X[side], labels[side]) for side in fold] for fold in folds]
        sides = [((X, labels), new)] if has_test else sides
        return np.array([by_hand(m, *fold, window, average) for fold in sides])

    options = {"cv": folds, "scoring": "neg_log_loss", "permutations": orders}
    options |= {"window": window, "average": average, "test": new if has_test else None}
    true, shuffled = expected(y), expected(y[orders[1]]).mean(axis=0)
    square, course = decoding.generalizing(m, X, y, **options), decoding.sliding(m, X, y, **options)
    close(square.scores, true, 1e-7)
    close(square.null_scores[1], shuffled, 1e-7)
    close(course.scores, true.diagonal(axis1=1, axis2=2), 1e-7)
    close(course.null_scores[1], shuffled.diagonal(), 1e-7)
    light = decoding.searchlight(m, X, y, [[2], [3, 1, 0, 2]], **options)
    close(light.scores[:, 1], course.scores, 1e-7)


@pytest.mark.parametrize("m", [LDA(), TheirLDA("lsqr", 0.2)], ids=repr)
def test_new_trials_may_have_other_times_and_types(m):
    (X, y), (new, truth) = recording(times=4), recording(30, times=6, seed=1)
    new, names = new.astype(np.float32), np.array(["no", "yes"])
    r = decoding.generalizing(m, X, names[y], test=(new, names[truth].tolist()), window=3)
    close(r.scores, [by_hand(m, (X, y), (new.astype(float), truth), 3, 1, "accuracy")])
    only = decoding.sliding(m, X, y, test=(X[y == 1], y[y == 1]))
    close(only.scores[0, 2], clone(m).fit(X[..., 2], y).score(X[y == 1, :, 2], y[y == 1]))


@pytest.mark.parametrize("m", [LDA(), TheirLDA("lsqr", 0.2)], ids=repr)
def test_pseudo_trials_may_be_pooled(m):
    X, y = recording(48, times=1)[0], np.arange(48) // 6 % 2
    decisions = []
    for train, test in selection.KFold(8).split(X):
        fitted = clone(m).fit(*pseudo_trials(X[train, :, 0], y[train], 3))
        decisions += list(fitted.decision_function(pseudo_trials(X[test, :, 0], y[test], 3)[0]))
    r = decoding.sliding(m, X, y, cv=selection.KFold(8), scoring="roc_auc", average=3)
    close(r.scores, [[roc_auc_score(y[::3], decisions)]])


def test_no_test_trial_reaches_training_through_a_pseudo_trial():
    """Each trial is its own channel, so a row shows which trials are in it."""
    y, seen = np.arange(40) % 2, []

    class Spy(TheirLDA):
        def fit(self, X, y):
            self.trained_ = X.any(axis=0)
            return super().fit(X, y)

    def scorer(m, X, labels):
        seen.append((m.trained_ & X.any(axis=0)).sum())
        assert ((X > 0).sum(axis=1) == 3).all()
        return 0.5

    decoding.sliding(
        Spy("lsqr", 0.5), np.eye(40), y, cv=3, scoring=scorer, average=3, permutations=4
    )
    assert seen == [0] * 15
    noise = np.random.default_rng(0).normal(size=(80, 30, 400))
    close(decoding.sliding(LDA(), noise, np.arange(80) % 2, average=4).mean.mean(), 0.5, 0.025)


def pairs_by_sliding(m, X, y, test=None, groups=None, **options):
    labels, found = np.unique(y), {}
    for i, j in combinations(range(len(labels)), 2):
        own = np.isin(y, labels[[i, j]])
        new = test and tuple(part[np.isin(test[1], labels[[i, j]])] for part in test)
        runs = None if groups is None else groups[own]
        found[i, j] = decoding.sliding(m, X[own], y[own], test=new, groups=runs, **options).scores
    table = np.full((len(found[0, 1]), len(labels), len(labels), *X.shape[2:]), np.nan)
    for (i, j), scores in found.items():
        table[:, i, j] = table[:, j, i] = scores
    return table


@pytest.mark.parametrize("m", [*MODELS, LDA(priors=[0.3, 0.7])], ids=repr)
@pytest.mark.parametrize(
    "options",
    [
        {"cv": 3},
        {"cv": 2, "scoring": "neg_log_loss", "window": 3, "average": 2},
        {"cv": selection.LeaveOneGroupOut(), "groups": np.arange(83) // 42, "scoring": "roc_auc"},
        {"test": recording(40, 5, 4, 4, seed=1), "scoring": "f1_macro"},
        {"test": recording(40, 5, 4, 4, seed=1), "scoring": "balanced_accuracy"},
    ],
)
def test_pairwise_equals_sliding_on_each_pair(m, options):
    X, y = recording(83, 5, 4, 4)
    r = decoding.pairwise(m, X, y, **options)
    np.testing.assert_allclose(r.scores, pairs_by_sliding(m, X, y, **options), atol=1e-9)
    assert r.classes.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("m", [LDA(), TheirLDA("lsqr", 0.2)], ids=repr)
def test_pairs_are_pooled_where_a_fold_lacks_a_class(m):
    X, y = recording(24, times=1, k=3)
    expected = pairs_by_sliding(m, X, y, cv="loo", scoring="roc_auc")
    np.testing.assert_allclose(
        decoding.pairwise(m, X, y, cv="loo", scoring="roc_auc").scores, expected
    )
    hits = decoding.sliding(m, X[y < 2], y[y < 2], cv="loo").mean
    close(decoding.pairwise(m, X, y, cv="loo").scores[:, 0, 1], [hits])


def test_each_pair_has_its_share_of_the_priors():
    X, y = recording(k=3)
    r = decoding.pairwise(LDA(priors={0: 0.2, 1: 0.2, 2: 0.6}), X, y, scoring="neg_log_loss")
    own = decoding.sliding(LDA(priors=[0.25, 0.75]), X[y > 0], y[y > 0], scoring="neg_log_loss")
    close(r.scores[:, 1, 2], own.scores)


def test_pairs_have_p_values_and_clusters():
    X, y = recording(60, times=9, effect=0)[0], np.arange(60) % 3
    X[y == 2, :, 3:6] += 4e-6
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(60), (99, 1)), axis=1)
    r = decoding.pairwise(LDA(), X, y, permutations=orders)
    np.testing.assert_allclose(r.null_scores[7], decoding.pairwise(LDA(), X, y[orders[7]]).mean)
    expected = np.zeros((3, 3, 9), bool)
    expected[2, :2, 3:6] = expected[:2, 2, 3:6] = True
    assert np.array_equal(r.corrected_pvalues <= 0.01, expected)
    found = [c.mask for c in r.clusters(0.02) if c.pvalue <= 0.01]
    assert len(found) == 2
    assert np.array_equal(found[0] | found[1], expected)
    close(r.chance, 0.5, 0.02)


def test_errors_name_their_cause():
    X, y = recording()
    spoilt = X.copy()
    spoilt[3, 2, 1] = np.inf
    a, b = (mne.EpochsArray(X, mne.create_info(list(s), 100, "eeg")) for s in ("abcdef", "bacdef"))
    for options, message in (
        ({"window": 0}, "'window' parameter must be an integer"),
        ({"average": 1.5}, "'average' parameter must be an integer"),
        ({"average": 5}, "test trials of fold 0 have 4 of 1"),
        ({"test": X}, "must be a pair"),
        ({"test": (X[:, :4], y)}, "does not match"),
        ({"test": (X[..., :2], y)}, "does not match"),
        ({"test": (X, y + 1)}, "has the label 2"),
        ({"test": (spoilt, y)}, "X of test contains infinity at trial 3, channel 2, time 1"),
        ({"test": (X[y == 0], y[y == 0]), "scoring": "roc_auc"}, "lack the class 1"),
    ):
        for analysis in (decoding.sliding, decoding.pairwise):
            with pytest.raises((ValueError, TypeError), match=message):
                analysis(LDA(), X, y, **options)
    with pytest.raises(ValueError, match="infinity at trial 3"):
        decoding.pairwise(TheirLDA(), spoilt, np.arange(60) % 4)
    with pytest.raises(ValueError, match="needs an axis of times"):
        decoding.sliding(LDA(), X[..., 0], y, window=3)
    with pytest.raises(ValueError, match="same order"):
        decoding.sliding(LDA(), a, y, test=(b, y))
