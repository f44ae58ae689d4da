"""On noise, permutation tests raise false alarms at their stated rate. They find real effects."""

from itertools import permutations

import fisherlda
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import decoding
from scipy.signal import lfilter
from sklearn import model_selection as selection
from sklearn.dummy import DummyClassifier
from support import close, shared_path

N = 72
RUNS = np.arange(N) // 24
LABELS = {
    "alternating": lambda random: np.arange(N) % 2,
    "unequal": lambda random: random.permutation(np.arange(N) % 4 == 0),
    "three classes": lambda random: random.permutation(np.arange(N) % 4 % 3),
}
SPLITS = {
    "stratified": {"cv": 4},
    "small stratified folds": {"cv": 12},
    "repeated": {"cv": selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=3, random_state=0)},
    "stratified shuffles": {
        "cv": selection.StratifiedShuffleSplit(6, test_size=0.3, random_state=0)
    },
    "shuffles": {"cv": selection.ShuffleSplit(6, test_size=0.3, random_state=0)},
    "contiguous": {"cv": selection.KFold(4)},
    "time series": {"cv": selection.TimeSeriesSplit(2)},
    "stratified, with runs": {"cv": selection.StratifiedKFold(4), "groups": RUNS},
    "stratified, with short runs": {
        "cv": selection.StratifiedKFold(4, shuffle=True, random_state=0),
        "groups": np.arange(N) // 6,
    },
    "runs left out": {"cv": selection.LeaveOneGroupOut(), "groups": RUNS},
    "trials left out": {"cv": "loo"},
}
SCORES = ["accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc"]


def alarm_rates(draw, draws=30, times=60, **options):
    """The shares of independent times, and of fours of them after correction, with p <= 0.05."""
    alone, corrected = [], []
    for seed in range(draws):
        random = np.random.default_rng(seed)
        X, y, own = draw(random, times)
        r = decoding.sliding(LDA(), X, y, permutations=39, random_state=seed, **options, **own)
        alone.append(r.pvalues <= 0.05)
        best = r.null_scores.reshape(39, -1, 4).max(axis=2)
        corrected.append((best >= r.mean.reshape(-1, 4).max(axis=1) - 1e-12).sum(axis=0) <= 1)
    return np.mean(alone), np.mean(corrected)


def assert_nominal(rates):
    """The upper bounds are 3.5 standard errors above 5%. Tied scores make a test cautious."""
    alone, corrected = rates
    assert 0.01 < alone < 0.068
    assert corrected < 0.086


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("scoring", SCORES)
@pytest.mark.parametrize("splits", SPLITS)
def test_single_trials(splits, scoring):
    turn = list(SPLITS).index(splits) + SCORES.index(scoring)
    labels = list(LABELS.values())[turn % (2 if scoring == "roc_auc" else 3)]

    def draw(random, times):
        return random.normal(size=(N, 2, times)), labels(random), {}

    assert_nominal(alarm_rates(draw, scoring=scoring, **SPLITS[splits]))


SIZES = {
    "equal": lambda random, y: 6,
    "unequal": lambda random, y: random.integers(4, 9, size=len(y)),
    "longer in one class": lambda random, y: random.integers(4, 6, size=len(y)) + 3 * (y == 0),
}


def drifting(random, n, times):
    return lfilter([1], [1, -0.8], random.normal(size=(n, 3, times)), axis=0)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("noise", ["drifting", "white"])
@pytest.mark.parametrize("given", [False, True], ids=["found", "given"])
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(
    "cv",
    [selection.LeaveOneGroupOut(), 4, selection.StratifiedKFold(4, shuffle=True, random_state=0)],
    ids=["runs left out", "stratified", "shuffled"],
)
def test_blocks(cv, sizes, given, noise):
    def draw(random, times):
        y = random.permuted(np.tile(np.arange(6) % 3, (4, 1)), axis=1).ravel()
        block = np.arange(24).repeat(SIZES[sizes](random, y))
        y = y[block]
        n, own = len(y), {"blocks": block if given else None}
        X = drifting(random, n, times) if noise == "drifting" else random.normal(size=(n, 3, times))
        return X, y, own | ({} if cv == 4 else {"groups": block // 6})

    assert_nominal(alarm_rates(draw, cv=cv))


@pytest.mark.parametrize("sizes", ["unequal", "longer in one class"])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
@pytest.mark.parametrize(
    "cv",
    [selection.LeaveOneGroupOut(), selection.GroupKFold(4), selection.StratifiedGroupKFold(4)],
    ids=lambda cv: type(cv).__name__,
)
def test_subjects_of_one_class_each(cv, scoring, sizes):
    def draw(random, times):
        subjects = np.arange(16).repeat(SIZES[sizes](random, np.arange(16) // 8))
        X = random.normal(size=(len(subjects), 2, times))
        return (
            X + 2 * random.normal(size=(16, 2, times))[subjects],
            subjects < 8,
            {"groups": subjects},
        )

    assert_nominal(alarm_rates(draw, cv=cv, scoring=scoring))


@pytest.mark.parametrize(
    ("labels", "sizes"),
    [
        (np.arange(24) % 2, np.tile([4, 12], 12)),
        (np.where(np.arange(24) == 9, 2, np.arange(24) % 2), 6),
        (np.arange(16) % 8, 6),
    ],
    ids=["short and long", "a rare class", "two to a class"],
)
def test_blocks_with_an_offset_each(labels, sizes):
    block = np.arange(len(labels)).repeat(sizes)

    def draw(random, times):
        X = random.normal(size=(len(block), 3, times))
        return X + random.normal(size=(len(labels), 3, times))[block], labels[block], {}

    cv = selection.StratifiedKFold(3, shuffle=True, random_state=0)
    assert_nominal(alarm_rates(draw, cv=cv, scoring="balanced_accuracy"))


def test_meaningless_labels_on_real_blocks():
    haxby = np.load(shared_path("haxby.npz"))
    X, runs = haxby["X"] * haxby["scale"], haxby["runs"]
    near, cv = np.arange(528).reshape(-1, 8), selection.LeaveOneGroupOut()
    found = []
    for seed in range(60):
        labels = np.random.default_rng(seed).permuted(np.tile(np.arange(8) % 2, (12, 1)), axis=1)
        r = decoding.searchlight(
            LDA(), X, labels.repeat(9), near, cv=cv, groups=runs, permutations=39, random_state=seed
        )
        found.append(r.corrected_pvalues.min() <= 0.05)
    assert "whole blocks (found as runs of equal labels) within each group" in r.shuffled
    assert np.mean(found) < 0.14
    r = decoding.searchlight(LDA(), X, haxby["y"], near, cv=cv, groups=runs, permutations=39)
    assert (r.corrected_pvalues <= 0.05).sum() > 5


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("splits", SPLITS)
@pytest.mark.parametrize("y", [np.arange(N) % 2, np.arange(N) // 4 % 2], ids=["trials", "blocks"])
def test_a_real_effect_is_found(splits, y):
    X = np.random.default_rng(0).normal(size=(N, 3, 2))
    X[y == 1, :, 1] += 1.5
    r = decoding.sliding(LDA(), X, y, scoring="roc_auc", permutations=99, **SPLITS[splits])
    assert r.corrected_pvalues[1] <= 0.02


def test_sorted_labels_are_shuffled_beyond_their_folds():
    y, X = np.arange(N) >= 36, np.random.default_rng(0).normal(size=(N, 3))
    r = decoding.sliding(LDA(), X + 2 * y[:, None], y, cv=selection.KFold(6), permutations=99)
    assert (r.shuffled, r.pvalues) == (
        "single trials, together with their places in the folds",
        0.01,
    )


def labellings(y, **options):
    """Each permutation's labels, as the scorer of a fold that tests every trial sees them."""
    seen, n = [], len(y)
    r = decoding.sliding(
        DummyClassifier(),
        np.zeros((n, 1)),
        y,
        cv=[(np.arange(n), np.arange(n))],
        scoring=lambda m, X, y: seen.append(y) or 0,
        permutations=30,
        **options,
    )
    return np.array(seen[1:]), r.shuffled


BLOCKED = np.array([0, 1, 1, 0, 0, 1, 0, 1, 1, 0, 1, 0]).repeat(6)


@pytest.mark.parametrize(
    ("y", "options", "size", "words"),
    [
        (BLOCKED, {}, 6, "9 whole blocks (found as runs of equal labels)"),
        (
            BLOCKED,
            {"groups": RUNS},
            6,
            "11 whole blocks (found as runs of equal labels) within each group",
        ),
        (BLOCKED, {"blocks": False}, 1, "single trials"),
        (BLOCKED, {"blocks": np.arange(N) // 3}, 3, "24 whole blocks (as given)"),
        (
            BLOCKED,
            {"blocks": np.arange(N) // 6 % 4, "groups": RUNS},
            6,
            "12 whole blocks (as given) within each group",
        ),
        (BLOCKED, {"groups": np.arange(N) // 6}, 6, "whole groups"),
        (np.sort(BLOCKED), {}, 1, "single trials"),
        (
            np.random.default_rng(0).permutation(BLOCKED),
            {"groups": RUNS},
            1,
            "single trials within each group",
        ),
    ],
)
def test_what_moves(y, options, size, words):
    labels, shuffled = labellings(y, **options)
    assert shuffled == words
    assert np.gcd.reduce(1 + np.nonzero(np.diff(labels))[1]) == size
    assert len(np.unique(labels, axis=0)) > 25
    cells, slack = 3 if "each group" in words else 1, size * ("found" in words)
    counts = labels.reshape(30, cells, -1).sum(axis=2)
    assert np.abs(counts - y.reshape(cells, -1).sum(axis=1)).max() <= slack


def test_blocks_of_several_labels_move_whole():
    y = np.array([0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 1])
    blocks = np.repeat(list("abcdef"), [3, 3, 3, 3, 2, 2])
    for labels in labellings(y, blocks=blocks)[0]:
        assert sorted(labels[:12].reshape(4, 3).tolist()) == sorted(y[:12].reshape(4, 3).tolist())
        assert labels[12:].tolist() in ([1, 0, 0, 1], [0, 1, 1, 0])


def test_moving_the_folds_is_moving_the_data():
    """The core and refits agree on it, and each null score is that of some order of the trials."""
    X, y = np.random.default_rng(0).normal(size=(6, 1)), np.arange(6) % 2
    cv = [([0, 1, 2, 3], [4, 5]), ([1, 2, 3, 4], [0, 5]), ([0, 1, 4, 5], [2, 3])]
    options = {"cv": cv, "scoring": "neg_log_loss"}
    null = decoding.sliding(LDA(), X, y, permutations=20, **options).null_scores
    orders = np.array(list(permutations(range(6)))).T
    possible = decoding.sliding(LDA(), X[orders].transpose(0, 2, 1), y, **options).mean
    assert np.abs(null[:, None] - possible).min(axis=1).max() < 1e-9
    subclass = type("Refitted", (LDA,), {"__module__": __name__})
    close(decoding.sliding(subclass(), X, y, permutations=20, **options).null_scores, null)


def test_shuffles_that_cannot_work_are_named():
    X, subjects = np.random.default_rng(0).normal(size=(N, 2)), np.arange(N) // 6
    options = {"cv": selection.GroupKFold(3), "groups": subjects}
    with pytest.raises(ValueError, match="single trials within each group changes no label"):
        decoding.sliding(LDA(), X, BLOCKED, permutations=9, blocks=False, **options)
    with pytest.raises(ValueError, match="blocks must have a value for each of 72"):
        decoding.sliding(LDA(), X, BLOCKED, permutations=9, blocks=[1, 2])
    with pytest.raises(ValueError, match="blocks has a missing value"):
        decoding.sliding(LDA(), X, BLOCKED, permutations=9, blocks=np.where(BLOCKED, np.nan, 1))
    with pytest.warns(UserWarning, match="changes few labels"):
        decoding.sliding(LDA(), X, BLOCKED ^ (np.arange(N) == 3), permutations=9, **options)
    with pytest.warns(UserWarning, match="unbalance"):
        decoding.sliding(LDA(), X, BLOCKED, permutations=[np.roll(np.arange(N), 5)])


@pytest.mark.parametrize("m", [LDA(), DummyClassifier()], ids=repr)
def test_scikit_learn_s_test_warns_of_groups_of_one_class(m):
    X = np.random.default_rng(0).normal(size=(N, 2))
    options = {"cv": selection.GroupKFold(3), "groups": np.arange(N) // 6, "n_permutations": 5}
    with pytest.warns(UserWarning, match="Every group holds one class"):
        ours = fisherlda.permutation_test_score(m, X, BLOCKED, **options)
    close(np.hstack(ours), np.hstack(selection.permutation_test_score(m, X, BLOCKED, **options)))
