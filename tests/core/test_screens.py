"""Narrow arithmetic may lose time and never an answer, at any batch size."""

import fisherlda
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda._runtime.native import core
from scipy.special import softmax
from support import blobs, close, paths
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.numerical

SCREENS = core.Path.integer_screen | core.Path.float32_screen | core.Path.row_screen
SIZES = (1, 2, 3, 4, 5, 7, 8, 13, 32, 49, 100)
D, K = 263, 131


def model_of(spreads, seed=0):
    """Rows with these spreads in a random basis, off centre, and the model of them."""
    random, y = np.random.default_rng(seed), np.arange(3000) % K
    mixing = spreads[:, None] * np.linalg.qr(random.normal(size=(D, D)))[0]
    means = 4 / np.sqrt(D) * random.normal(size=(K, D))
    X = (random.normal(size=(len(y), D)) + means[y]) @ mixing + random.normal(size=D)
    return LDA(shrinkage=0).fit(X, y), X[:100]


@pytest.fixture(scope="module", params=[0, -0.8, -1.6], ids=["round", "steep", "steeper"])
def fitted(request):
    return model_of(np.arange(1.0, D + 1) ** request.param)


def scores_of(m, X):
    """In NumPy's longest type, about the mean."""
    apart = np.asarray(X, np.longdouble) - m.xbar_
    return (apart @ m.coef_.T + (m.intercept_ + m.coef_ @ m.xbar_)).astype(float)


def tied(m, X, place):
    """Each row moves until the classes in this place and the next are level, but for float32."""
    scores = scores_of(m, X)
    a, b = np.argsort(-scores)[:, place : place + 2].T
    rows, away = np.arange(len(X)), m.means_[b] - m.means_[a]
    steps = (scores[rows, a] - scores[rows, b]) / ((m.coef_[b] - m.coef_[a]) * away).sum(axis=1)
    return X + steps[:, None] * away


def awkward_rows(m, X, kind):
    random = np.random.default_rng(1)
    return {
        "ordinary": lambda: X,
        "first two level": lambda: tied(m, X, 0),
        "fifth and sixth level": lambda: tied(m, X, 4),
        "heavy tails": lambda: X + X.std(axis=0) * random.standard_cauchy(X.shape) / 100,
        "one huge cell": lambda: X + 1e5 * np.eye(len(X), D),
        "far": lambda: m.xbar_ + 1e4 * (X - m.xbar_),
        "very far": lambda: 1e30 * X,
        "at the centre": lambda: m.xbar_ + 1e-4 * (X - m.xbar_),
    }[kind]().astype(np.float32)


def in_batches(call, X, n):
    return [call(X[i : i + n]) for i in range(0, len(X), n)]


@pytest.mark.parametrize("off", [0, core.Path.integer_screen | core.Path.row_screen], ids=int)
@pytest.mark.parametrize(
    "kind",
    [
        "ordinary",
        "first two level",
        "fifth and sixth level",
        "heavy tails",
        "one huge cell",
        "far",
        "very far",
        "at the centre",
    ],
)
def test_labels_and_their_order_are_float64_s(fitted, kind, off):
    m, X = fitted[0], awkward_rows(*fitted, kind)
    scores = scores_of(m, X)
    order, chances = np.argsort(-scores)[:, :5], softmax(scores, axis=1)
    projection = (X.astype(float) - m.xbar_) @ m.scalings_
    with paths(on=SCREENS & ~off, off=off):
        p = m.predictor(features=range(D))  # a new one, as its layouts follow the paths
        for n in SIZES:
            for rows in (X, X.astype(float)):
                assert np.array_equal(np.hstack(in_batches(p.predict, rows, n)), order[:, 0])
            labels, top = np.hstack(in_batches(lambda rows: p.predict_top_k(rows, 5), X, n))
            assert np.array_equal(labels, order)
            np.testing.assert_allclose(top, np.take_along_axis(chances, order, 1), 0, 5e-4)
            ours = np.vstack(in_batches(p.predict_proba, X, n))
            assert np.array_equal(ours.argmax(axis=1), order[:, 0])
            np.testing.assert_allclose(ours, chances, 0, 5e-4)
            ours = np.vstack(in_batches(p.transform, X, n))
            np.testing.assert_allclose(ours, projection, 2e-7, 5e-4)


def test_equal_classes_impossible_ones_and_columns_that_round_alike():
    random, m = np.random.default_rng(0), LDA()
    weights = random.integers(2, size=(K, D)) * 0.3
    weights[[9, 70]], constants = weights[40], np.where(np.arange(K) % 3 == 2, -np.inf, 0)
    m.coef_, m.intercept_, m.classes_ = weights, constants + np.arange(K) % 2 * 1e-3, np.arange(K)
    X = np.float32((weights[random.integers(K, size=100)] > 0) | (random.random((100, D)) < 0.9))
    X[:20] = weights[40] > 0
    scores = np.rint(X @ (weights.T / 0.3)) * 0.3 + m.intercept_
    with paths(on=SCREENS):
        for n in SIZES:
            labels, top = np.hstack(in_batches(lambda rows: m.predict_top_k(rows, 3), X, n))
            assert labels[:20].tolist() == [[9, 40, 70]] * 20
            assert np.array_equal(np.hstack(in_batches(m.predict, X, n)), labels[:, 0])
            np.testing.assert_allclose(top, -np.sort(-softmax(scores, axis=1))[:, :3], 0, 5e-4)
        assert np.array_equal(np.sort(m.predict_top_k(X, K)[0]), np.tile(np.arange(K), (100, 1)))


def test_a_large_batch_that_no_screen_suits():
    m, X = model_of(np.arange(1.0, D + 1) ** -2.5)
    X = np.float32(np.tile(X, (42, 1)))
    assert np.array_equal(m.predict(X), np.tile(scores_of(m, X[:100]).argmax(axis=1), 42))
    X[4100, 5] = np.inf
    with pytest.raises(ValueError, match="infinity at row 4100, column 5"):
        m.predict(X)


def test_named_costs_go_through_the_integers(fitted):
    m, X = fitted
    costs = 1 - np.eye(K)
    costs[3, 0], costs[1, 2] = 1e4, 0.01
    m = LDA(shrinkage=0, costs=costs).fit_statistics(m.statistics_)
    expected = (softmax(scores_of(m, X), axis=1) @ costs).argmin(axis=1)
    with paths(on=SCREENS):
        for n in SIZES:
            assert np.array_equal(np.hstack(in_batches(m.predictor().predict, X, n)), expected)


@pytest.mark.parametrize(
    "m", [LDA(), QDA(), fisherlda.KernelDiscriminantAnalysis(n_landmarks=90)], ids=str
)
@pytest.mark.parametrize("shape", [(32, 8), (70, 50), (300, 2)], ids=str)
def test_a_row_has_one_answer_in_any_batch(m, shape):
    X, y = blobs(2000, *shape)
    has_distances = hasattr(m, "novelty")
    p, X = m.fit(X, y).predictor(has_distances), np.float32(X[:100])
    methods = ["predict_proba", "predict_log_proba", "decision_function"]
    methods += ["transform"] * hasattr(m, "transform") + ["novelty", "mahalanobis"] * has_distances
    with paths(off=SCREENS | core.Path.row_scoring):
        labels, expected = p.predict(X), [getattr(p, name)(X.astype(float)) for name in methods]
    for n in SIZES:
        assert np.array_equal(np.hstack(in_batches(p.predict, X, n)), labels)
        for name, values in zip(methods, expected, strict=True):
            call = getattr(p, name)
            close(np.concatenate(in_batches(call, X.astype(float), n)), values)
            close(np.concatenate(in_batches(call, X, n)), values, 2e-4)


def test_the_same_bits_on_any_number_of_threads():
    X, y = blobs(3000, 600, 500)
    p, X = LDA(shrinkage=0.1).fit(X, y).predictor(distances=True), np.float32(X)
    calls = p.predict_proba, p.transform, p.novelty, lambda rows: p.predict_top_k(rows, 5)[1]
    answers = []
    for threads in (1, 2, 5):
        with threadpool_limits(threads):
            answers.append([call(X[:n]).tobytes() for call in calls for n in (1, 2, 9, 50, 300)])
    assert answers[0] == answers[1] == answers[2]
