"""Top k, costs, novelty and dropping classes."""

import pickle

import fisherlda
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda.export import to_c, to_onnx
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn import discriminant_analysis as theirs
from sklearn import model_selection
from sklearn.base import clone
from support import blobs, close, needs_1_9

pytestmark = pytest.mark.numerical

X, y = blobs(400, 6, 5)
MODELS = [
    LDA(),
    QDA(),
    fisherlda.LinearDiscriminantAnalysisCV(),
    fisherlda.KernelDiscriminantAnalysis(),
    fisherlda.FlexibleDiscriminantAnalysis(),
]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("k", [1, 5, 70])
@needs_1_9
def test_top_k(k, dtype):
    rows, labels = blobs(1500, 140, 70)
    expected = theirs.LinearDiscriminantAnalysis().fit(rows, labels).predict_proba(rows)
    found, probabilities = LDA().fit(rows, labels).predict_top_k(rows.astype(dtype), k)
    tol = 1e-9 if dtype == np.float64 else 1e-3
    np.testing.assert_allclose(probabilities, -np.sort(-expected)[:, :k], atol=tol)
    np.testing.assert_allclose(probabilities, np.take_along_axis(expected, found, 1), atol=tol)


@pytest.mark.parametrize("m", MODELS, ids=str)
def test_costs_change_labels_alone(m, tmp_path):
    names, costs = np.array(list("abcde")), 1 - np.eye(5)
    costs[1, 0], costs[3, 2] = 9, 0.1
    plain = clone(m).fit(X, names[y]).predict_proba(X)
    expected = names[(plain @ costs).argmin(axis=1)]
    assert (expected != names[plain.argmax(axis=1)]).any()
    for given in (
        costs,
        {("b", "a"): 9, ("d", "c"): 0.1},
        pd.DataFrame(costs, names, names).iloc[::-1],
    ):
        fitted = clone(m).set_params(costs=given).fit(X, names[y])
        close(fitted.predict_proba(X), plain)
        fitted.save(tmp_path / "model")
        for model in (
            fitted,
            fisherlda.load(tmp_path / "model"),
            pickle.loads(pickle.dumps(fitted)),
        ):
            assert np.array_equal(model.predict(X), expected)
        assert list(map(fitted.predictor().predict_one, X)) == expected.tolist()


@pytest.mark.parametrize(
    ("costs", "cause"),
    [(np.ones((2, 2)), r"\(2, 2\)"), ({(0, 9): 1}, "9"), ({(0, 1): np.inf}, r"inf at \(0, 1\)")],
)
def test_bad_costs_are_named(costs, cause):
    with pytest.raises(ValueError, match=cause):
        LDA(costs=costs).fit(X, y)


@pytest.mark.parametrize("cv", [4, model_selection.LeaveOneOut()], ids=str)
@pytest.mark.parametrize("model", [LDA, QDA])
def test_cross_validation_honours_costs(model, cv):
    m = model(costs={(1, 0): 9, (2, 3): 5})
    assert np.array_equal(
        fisherlda.cross_val_predict(m, X, y, cv=cv),
        model_selection.cross_val_predict(m, X, y, cv=cv),
    )


@pytest.mark.parametrize("model", [LDA, QDA])
def test_novelty(model, tmp_path):
    def squared(rows, covariance):
        return (
            cdist(X + 1, [rows.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(covariance))[:, 0]
            ** 2
        )

    classes = [X[y == k] for k in range(5)]
    pooled = sum(len(rows) * np.cov(rows.T, bias=True) for rows in classes) / len(X)
    expected = np.min(
        [squared(rows, pooled if model is LDA else np.cov(rows.T, bias=True)) for rows in classes],
        axis=0,
    )
    m = model(calibrate=True).fit(X, y)
    close(m.novelty(X + 1), expected)
    close(m.novelty(X + 1, relative=True), expected - squared(X, np.cov(X.T, bias=True)))
    m.save(tmp_path / "far", distances=True)
    loaded = fisherlda.load(tmp_path / "far")
    close(loaded.novelty(X + 1), expected)
    close(list(map(loaded.novelty_one, X + 1)), expected)
    with pytest.raises(ValueError, match="distances=True"):
        m.predictor().novelty(X)


@needs_1_9
def test_dropping_a_class():
    kept = y != 2
    close(
        QDA(priors="equal").fit(X, y).drop_classes([2]).predict_proba(X),
        theirs.QuadraticDiscriminantAnalysis(priors=[0.25] * 4)
        .fit(X[kept], y[kept])
        .predict_proba(X),
    )
    others = theirs.LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)[:, [0, 1, 3, 4]]
    close(
        LDA().fit(X, y).drop_classes([2]).predict_proba(X),
        others / others.sum(axis=1, keepdims=True),
    )
    s = fisherlda.ClassStatistics(per_class=True).update(X, y).drop([2])
    close(
        LDA().fit_statistics(s).predict_proba(X),
        theirs.LinearDiscriminantAnalysis().fit(X[kept], y[kept]).predict_proba(X),
    )
    with pytest.raises(ValueError, match="7"):
        LDA().fit(X, y).drop_classes([7])


@pytest.mark.parametrize("priors", ["equal", dict(enumerate([0.1, 0.2, 0.3, 0.3, 0.1]))], ids=str)
def test_classes_come_and_go_on_line(priors):
    m = QDA(priors=priors).fit(X, y).drop_classes([1, 4])
    m.partial_fit(X[y == 4], y[y == 4]).partial_fit(X[y == 1], y[y == 1])
    close(m.predict_proba(X), QDA(priors=priors).fit(X, y).predict_proba(X))


def named_costs(k, kind):
    """A few pairs among many classes, by kinds that decide differently."""
    random = np.random.default_rng(0)
    return {
        "one": {(3, 5): 40.0},
        "scattered": {
            tuple(random.integers(k, size=2).tolist()): c for c in random.uniform(0, 9, 30)
        },
        "a true class": {(2, j): 8.0 for j in range(k)},
        "an answer": {(i, 7): 0.4 for i in range(k)},
        "huge": {(i, i + 1): 1e18 for i in range(9)},
    }[kind]


def as_matrix(pairs, k):
    costs = 1 - np.eye(k)
    costs[tuple(zip(*pairs, strict=True))] = list(pairs.values())
    return costs


@pytest.mark.parametrize("kind", ["one", "scattered", "a true class", "an answer", "huge"])
@pytest.mark.parametrize(("model", "d", "k"), [(LDA, 6, 40), (LDA, 160, 250), (QDA, 4, 30)])
def test_a_few_costs_among_many_classes(model, d, k, kind, tmp_path):
    rows, labels = blobs(20 * k, d, k, separation=0.7)
    rows, pairs = rows.astype(np.float32), named_costs(k, kind)
    m = model(costs=pairs).fit(rows, labels)
    probabilities = m.predict_proba(rows.astype(float))
    expected = (probabilities @ as_matrix(pairs, k)).argmin(axis=1)
    assert (expected != probabilities.argmax(axis=1)).any()
    m.save(tmp_path / "model")
    loaded, dense = fisherlda.load(tmp_path / "model"), model(costs=as_matrix(pairs, k))
    for other in (m, loaded, pickle.loads(pickle.dumps(m)), dense.fit(rows, labels)):
        assert np.array_equal(other.predict(rows), expected)
        assert np.array_equal(other.predict(rows[:3].astype(float)), expected[:3])
    assert np.array_equal(list(map(loaded.predict_one, rows)), expected)
    graph = onnxruntime.InferenceSession(to_onnx(m).SerializeToString())
    assert np.array_equal(graph.run(["label"], {"X": rows})[0], expected)
    held_out = fisherlda.cross_val_predict(
        m, rows.astype(float), labels, cv="loo", method="predict_proba"
    )
    assert np.array_equal(
        fisherlda.cross_val_predict(m, rows.astype(float), labels, cv="loo"),
        (held_out @ as_matrix(pairs, k)).argmin(axis=1),
    )
    cost = as_matrix(pairs, k)[labels, expected].mean()
    close(m.summary(rows, labels, cv=None).expected_cost, cost)


def test_named_costs_decide_near_ties_as_float64_does():
    rows, labels = blobs(4000, 200, 40)
    m = LDA(costs={(3, 5): 40.0}).fit(rows + 50, labels)
    ends = m.means_[[3, 5]]
    odds = np.diff(m.decision_function(ends)[:, [3, 5]])[:, 0]
    share = (np.log(40) - odds[0]) / (odds[1] - odds[0]) + np.linspace(-2e-6, 2e-6, 2001)[:, None]
    near = (ends[0] + share * (ends[1] - ends[0])).astype(np.float32)
    expected = (m.predict_proba(near.astype(float)) @ as_matrix(m.costs, 40)).argmin(axis=1)
    assert set(expected) == {3, 5}
    assert np.array_equal(m.predict(near), expected)


def test_one_cost_takes_no_table_of_all_the_classes(tmp_path):
    m = LDA(costs={(1, 2): 5}).fit(*blobs(60_000, 2, 30_000))
    m.save(tmp_path / "model")
    assert max(len(pickle.dumps(m)), (tmp_path / "model").stat().st_size, len(to_c(m, "m"))) < 5e6


def with_fixed_columns(rows):
    """Two constant columns, and one that is a sum of others."""
    return np.column_stack(
        [rows, np.zeros(len(rows)), np.full(len(rows), 0.5), rows[:, 0] + rows[:, 1]]
    )


@pytest.mark.parametrize("column", [6, 7, 8])
@pytest.mark.parametrize(
    "m",
    [LDA(), LDA("eigen", calibrate=True), LDA(shrinkage="oas"), QDA(), QDA(calibrate=True)],
    ids=repr,
)
def test_a_departure_from_what_never_varied_is_far(m, column, tmp_path):
    rows = with_fixed_columns(X)
    m = clone(m).fit(rows, y)
    strange = rows + 50 * np.eye(9)[column]
    if m.shrinkage is None:
        close(m.mahalanobis(rows), clone(m).fit(X, y).mahalanobis(X), 1e-7)
        assert m.typicality(strange).max() < 1e-20
    if column < 8:
        close(m.predict_proba(strange), m.predict_proba(rows))
    expected = m.novelty(strange)
    assert 100 * m.novelty(rows).max() < expected.min() < expected.max() < np.inf
    assert m.novelty(strange, relative=True).min() > (
        1000 if column < 8 or m.shrinkage is None else -np.inf
    )
    m.save(tmp_path / "model", distances=True)
    for other in (
        fisherlda.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(m)).predictor(True),
    ):
        close(other.mahalanobis(strange).min(axis=1), expected)
        close(other.novelty(strange.astype(np.float32)), expected, 1e-4)
        close(list(map(other.novelty_one, strange)), expected)


@pytest.mark.parametrize(
    "m", [LDA(), LDA(shrinkage=0), LDA(shrinkage="oas"), QDA(shrinkage="oas")], ids=repr
)
@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_a_word_that_was_never_seen_is_far(wrap, m):
    counts = np.random.default_rng(0).poisson(0.05, (60, 300)).astype(float)
    counts[:, 7] = 0
    strange = counts + 50 * np.eye(300)[7]
    m = clone(m).fit(wrap(counts), np.arange(60) % 2)
    close(m.predict_log_proba(wrap(strange)), m.predict_log_proba(wrap(counts)))
    assert m.novelty(wrap(strange)).min() > 100 * m.novelty(wrap(counts)).max()
    close(m.predictor(distances=True).novelty(wrap(strange)), m.novelty(strange), 1e-7)


def test_columns_that_code_the_class_keep_their_own_distances():
    rows = np.column_stack([X, y == 0, 2.0 * (y == 0)])
    m = LDA().fit(rows, y)
    close(m.novelty(rows), m.mahalanobis(rows).min(axis=1))
    assert m.novelty(rows).max() < 40
    assert m.novelty(rows + np.eye(8)[6] - 2 * np.eye(8)[7]).min() > 1000


@pytest.mark.parametrize(("d", "k", "separation"), [(4, 3, 1), (140, 70, 1), (768, 20, 30)])
def test_near_ties_in_float32_go_one_way_in_every_output(d, k, separation):
    m, random = LDA().fit(*blobs(4000, d, k, separation=separation)), np.random.default_rng(0)
    for a, b in [(0, 1), (2, 1), (0, 2)]:
        rows = m.xbar_ + random.uniform(0.3, 1.5, (3000, 1)) * (
            m.means_[[a, b]].mean(axis=0) - m.xbar_
        )
        rows += 0.3 * random.normal(size=rows.shape)
        normal = m.coef_[a] - m.coef_[b]
        gaps = rows @ normal + m.intercept_[a] - m.intercept_[b]
        gaps += 1e-5 * (separation - 1) * random.normal(size=3000)
        rows = (rows - np.outer(gaps, normal) / (normal @ normal)).astype(np.float32)
        exact = rows.astype(float) @ m.coef_.T + m.intercept_
        labels = exact.argmax(axis=1)
        assert np.array_equal(m.predict(rows), labels)
        assert np.array_equal(m.predict_top_k(rows, 2)[0][:, 0], labels)
        assert np.array_equal(m.predict_log_proba(rows).argmax(axis=1), labels)
        assert np.array_equal(
            np.argmax(list(map(m.predictor().predict_proba_one, rows)), 1), labels
        )
        assert np.array_equal(m.predict_proba(rows).argmax(axis=1), labels)
        assert np.abs(m.predict_proba(rows) - softmax(exact, axis=1)).max() < 5e-4


@pytest.mark.parametrize(("scale", "constant"), [(1e-6, 293.15), (1e-12, 0.1), (1, 20240101.0)])
@pytest.mark.parametrize("model", [LDA, QDA])
def test_rounding_a_constant_to_float32_is_no_departure(model, scale, constant):
    rows = np.column_stack([X * scale, np.full(len(X), constant)])
    m = model().fit(rows, y)
    close(m.novelty(rows.astype(np.float32)), model().fit(X, y).novelty(X), 1e-3)
    rows[:, -1] = 50
    assert m.novelty(rows).min() > 1e6
