"""Stepwise selection against published figures, and against a search by determinants."""

import numpy as np
import pytest
from fisherlda import (
    ClassStatistics,
    FlexibleDiscriminantAnalysis,
    KernelDiscriminantAnalysis,
    LinearDiscriminantAnalysisCV,
    StepwiseSelector,
)
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from oracle import wilks
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import blobs, close

pytestmark = pytest.mark.numerical


def search(X, y, direction, level, most):
    (n, d), k = X.shape, len(set(y))
    chosen, steps = set(range(d)) if direction == "backward" else set(), []

    def test(j):
        others = sorted(chosen - {j})
        freedom = n - k - len(others)
        f = (wilks(X[:, others], y) / wilks(X[:, [*others, j]], y) - 1) * freedom / (k - 1)
        return f, stats.f.sf(f, k - 1, freedom), j

    while True:
        leaves = (
            direction != "forward" and len(chosen) and (step := min(map(test, chosen)))[1] > level
        )
        if not leaves and (
            direction == "backward"
            or len(chosen) == most
            or (step := max(map(test, set(range(d)) - chosen)))[1] > level
        ):
            return steps
        chosen ^= {step[2]}
        steps.append((step[2], not leaves, *step[:2], wilks(X[:, sorted(chosen)], y)))


def test_iris():
    X, y = load_iris(return_X_y=True, as_frame=True)
    t = StepwiseSelector().fit(X, y)
    assert [(step.feature, round(step.f, 2)) for step in t.steps_] == [
        (2, 1180.16),
        (1, 43.04),
        (3, 34.57),
        (0, 4.72),
    ]
    assert "+ petal length" in str(t.steps_)
    two = StepwiseSelector(max_features=2).set_output(transform="pandas").fit_transform(X, y)
    assert two.equals(X.iloc[:, [1, 2]])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("direction", "n", "d"),
    [
        ("both", 80, 12),
        ("forward", 80, 12),
        ("backward", 80, 12),
        ("forward", 30, 90),
        ("both", 30, 90),
    ],
)
def test_steps_equal_a_search_by_determinants(direction, n, d, seed):
    X, y = blobs(n, d, seed=seed)
    X[:, 0] = X[:, 1] + X[:, 2] + np.random.default_rng(seed).normal(size=n) / 2
    most = min(d, 12)
    t = StepwiseSelector(direction, 0.15 if d > n else "auto", max_features=most).fit(X, y)
    expected = search(X, y, direction, 0.15, most)
    close(np.array(t.steps_[: len(expected)], float), expected, 1e-7)
    streamed = clone(t).fit_statistics(ClassStatistics().update(X[:9], y[:9]).update(X[9:], y[9:]))
    assert np.array_equal(streamed.get_support(), t.get_support())
    assert np.array_equal(clone(t).fit(sparse.csr_array(X), y).get_support(), t.get_support())


@pytest.mark.parametrize("direction", ["both", "forward", "backward"])
def test_constant_and_redundant_columns_are_skipped(direction):
    X, y = blobs()
    wider = np.column_stack([X, np.full(300, 0.1), X[:, 0] - X[:, 3]])
    chosen = StepwiseSelector(direction, 1, 1).fit_transform(wider, y)
    assert chosen.shape[1] == np.linalg.matrix_rank(chosen - chosen[0]) == 5


@pytest.mark.parametrize(
    ("direction", "n", "d"),
    [
        ("both", 60, 100),
        ("forward", 60, 100),
        ("backward", 60, 40),
        ("both", 200, 80),
        ("both", 40, 2000),
    ],
)
def test_the_default_allows_for_many_candidates(direction, n, d):
    y, noise, real = np.arange(n) % 2, [], []
    for seed in range(40):
        X = np.random.default_rng(seed).normal(size=(n, d))
        noise.append(StepwiseSelector(direction).fit(X, y).get_support().sum())
        X[:, 7] += 2 * y
        real.append(StepwiseSelector(direction).fit(X, y).get_support()[7])
    assert np.mean(noise) < 1
    assert max(noise) < 6
    assert np.mean(real) > 0.9


def test_the_default_level_has_no_step():
    levels = [StepwiseSelector().fit(*blobs(n, 20)).p_enter_ for n in range(30, 110)]
    close([levels[0], levels[-1]], [0.15 / 20, 0.15])
    assert np.diff(np.log(levels)).max() < 0.06


def test_it_cannot_cycle():
    assert len(StepwiseSelector(p_enter=1, p_stay=0).fit(*blobs()).steps_) < 30


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    "last",
    [
        LDA(),
        QDA(),
        KernelDiscriminantAnalysis(),
        FlexibleDiscriminantAnalysis(),
        LinearDiscriminantAnalysisCV(calibrate=False),
    ],
    ids=repr,
)
def test_with_no_feature_a_pipeline_predicts_by_the_priors(last, output):
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 4 == 0
    pipeline = make_pipeline(StepwiseSelector(p_enter=0).set_output(transform=output), last)
    with pytest.warns(UserWarning, match="No features were selected by StepwiseSelector"):
        close(pipeline.fit(X, y).predict_proba(X), np.tile([0.75, 0.25], (40, 1)))
    assert not pipeline[0].get_support().any()


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_selection_inside_a_pipeline_is_honest():
    X, y = np.random.default_rng(0).normal(size=(100, 500)), np.arange(100) % 2
    assert (
        cross_val_score(make_pipeline(StepwiseSelector(max_features=10), LDA()), X, y).mean() < 0.65
    )


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_selector():
    check_estimator(StepwiseSelector())


def test_the_search_goes_on_after_a_column_that_codes_one_class():
    y = np.arange(60) % 3
    X = np.column_stack([y == 0, 5 * (y == 1) + np.random.default_rng(0).normal(size=60), y != 0])
    assert StepwiseSelector().fit(X, y).get_support().tolist() == [True, True, False]
