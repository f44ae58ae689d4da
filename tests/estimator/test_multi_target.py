"""Several targets give the models of separate fits."""

import copy
import pickle

import combinations
import fisherlda
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import MultiTargetDiscriminantAnalysis as MultiTarget
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda._runtime.native import core
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import close, needs_1_9, paths, run_python, words
from threadpoolctl import threadpool_limits


def leaky(n=900, d=60, classes=(2, 5, 16, 3)):
    random = np.random.default_rng(0)
    Y = np.column_stack([random.permutation(np.arange(n) % k) for k in classes])
    X = random.normal(size=(n, d))
    X += 0.5 * np.roll(X, 1, axis=1) + 9 * random.normal(size=d)
    return X + sum(
        0.2 * random.normal(size=(k, d))[y] for k, y in zip(classes, Y.T, strict=True)
    ), Y


def check_against_refits(t, X, Y, weights=None, tol=1e-9, **options):
    own = [X[:, columns] for columns in t.columns_]
    refits = [LDA(**options).fit(rows, y, weights) for rows, y in zip(own, Y.T, strict=True)]
    for count in (1, 70):
        for ours, m, rows in zip(t.predict_proba(X[:count]), refits, own, strict=True):
            assert ours.dtype == m.predict_proba(rows[:1]).dtype
            np.testing.assert_allclose(ours, m.predict_proba(rows[:count]), rtol=0, atol=tol)
    for ours, m in zip(t.estimators_, refits, strict=True):
        close(ours.means_, m.means_)


COLUMNS = {
    "all": None,
    "windows": [np.arange(s, s + 52) for s in (0, 8, 3, 5)],
    "shuffled": [np.random.default_rng(s).permutation(59)[: 50 + s] for s in range(4)],
    "apart": [[3], [59, 0], range(10, 30), range(11, 31)],
}


@pytest.mark.numerical
@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "uint16", "int8", "int64"])
@pytest.mark.parametrize("weighted", [False, True])
def test_shared_products_give_the_separate_models(columns, dtype, weighted):
    X, Y = leaky()
    X = (X * {"int8": 4, "uint16": 700}.get(dtype, 300) + 30_000 * (dtype == "uint16")).astype(
        dtype
    )
    weights = np.arange(len(X)) % 4 / 3 if weighted else None
    with paths() as taken:
        t = MultiTarget(columns=COLUMNS[columns]).fit(X, Y, weights)
    assert core.Path.shared_scatter in taken
    check_against_refits(t, X, Y, weights, 1e-3 if dtype == "float32" else 1e-9)


@pytest.mark.numerical
@pytest.mark.parametrize("dtype", ["float64", "int16"])
def test_what_subtraction_would_spoil(dtype):
    X, Y = leaky()
    X = np.round(20 * X)
    X[:, 0] += 20_000 * Y[:, 0]  # far apart
    X[:, 1], X[:, 2], X[:, 3] = 7, Y[:, 3], X[:, 4] + X[:, 5]
    X = X.astype(dtype) + (1e8 if dtype == "float64" else 0)
    check_against_refits(MultiTarget().fit(X, Y), X, Y, tol=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_every_combination_of_options(seed):
    case = combinations.draw(seed)
    random, d = np.random.default_rng(seed), case.X.shape[1]
    Y = np.column_stack([case.y, case.y, random.permutation(case.y)])
    columns = [np.arange(d), random.permutation(d)[: max(d - 1, 2)], np.arange(d)]
    hold = combinations.CONTAINERS[case.container]
    t = MultiTarget(case.blank, columns).fit(hold(case.X), Y, case.weights)
    new = hold(case.new)
    for model in (t, pickle.loads(pickle.dumps(t))):
        labels, logs = model.predict(new), model.predict_log_proba(new)
        for i, own in enumerate(columns):
            m = clone(case.blank).fit(case.X[:, own], Y[:, i], case.weights)
            np.testing.assert_allclose(
                np.exp(logs[i]), m.predict_proba(case.new[:, own]), atol=1e-6
            )
            assert labels[:, i].tolist() == m.predict(case.new[:, own]).tolist()


@needs_1_9
def test_it_is_scikit_learn_s_multi_output_classifier():
    X, Y = leaky()
    ours, theirs = MultiTarget().fit(X, Y), MultiOutputClassifier(Theirs()).fit(X, Y)
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, Y) == theirs.score(X, Y) > 0
    expected = [
        np.log(p[np.arange(900), y]) for p, y in zip(theirs.predict_proba(X), Y.T, strict=True)
    ]
    close(ours.log_likelihood(X, Y), np.transpose(expected), 1e-8)
    close(ours.log_likelihood(X[:1], Y[:1]), np.transpose(expected)[:1], 1e-8)
    assert list(map(list, ours.classes_)) == list(map(list, theirs.classes_))
    search = GridSearchCV(MultiTarget(LDA()), {"estimator__shrinkage": [0.1, 1]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"estimator__shrinkage": 0.1}


def test_scikit_learn_s_checks():
    """Some take y to be one column, or the probabilities to be one array, whatever the tags say."""
    results = check_estimator(MultiTarget(), on_fail=None, on_skip=None)
    failed = [r["check_name"] for r in results if r["status"] == "failed"]
    for_one = ("check_classifiers_", "check_estimator_sparse_", "check_methods_sample_order")
    assert [name for name in failed if not name.startswith(for_one)] == []
    assert len(results) > len(failed) + 40


@pytest.mark.parametrize(
    "m", [LDA(), LDA(shrinkage=0.3, priors="equal", solver="lsqr"), QDA(reg_param=0.2)]
)
@pytest.mark.parametrize("decay", [1, 0.9])
def test_a_stream_is_that_of_each_model(m, decay):
    X, Y = leaky()
    t, each = MultiTarget(m, COLUMNS["shuffled"]), [clone(m) for _ in Y.T]
    for rows in np.split(np.arange(900), [3, 400, 400, 401, 405]):
        t.partial_fit(X[rows], Y[rows], list(map(np.unique, Y.T)), decay=decay)
        for own, columns, y in zip(each, t.columns_, Y.T, strict=True):
            own.partial_fit(X[rows][:, columns], y[rows], np.unique(y), decay=decay)
    for ours, own, columns in zip(t.predict_proba(X), each, t.columns_, strict=True):
        close(ours, own.predict_proba(X[:, columns]), 1e-8)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_keep_their_names_and_the_types_of_their_labels(frame):
    X, Y = leaky(d=3)
    rows = frame({"a": X[:, 0], "b": X[:, 1].astype(np.float32), "c": X[:, 2]})
    labels = frame({"bit": Y[:, 0], "word": np.array(["x", "y", "z"])[Y[:, 3]]})
    t = MultiTarget(columns=[["c", "a"], [True, True, False]]).fit(rows, labels)
    assert [m.feature_names_in_.tolist() for m in t.estimators_] == [["c", "a"], ["a", "b"]]
    plain = MultiTarget(columns=[[2, 0], [0, 1]]).fit(X, Y[:, [0, 3]])
    assert t.predict(rows).tolist() == [[a, "xyz"[b]] for a, b in plain.predict(X)]
    close(t.log_likelihood(rows, labels), plain.log_likelihood(X, Y[:, [0, 3]]), 1e-5)
    listed = MultiTarget(columns=t.columns_).fit(X, t.predict(rows).tolist())
    assert [c.dtype.kind for c in listed.classes_] == ["i", "U"]
    with pytest.raises(ValueError, match="feature names should match"):
        t.predict(frame({"b": X[:, 0], "a": X[:, 1], "c": X[:, 2]}))


def test_sparse_rows_stay_sparse():
    X, y = words(300, 4000)
    Y, columns = np.column_stack([y, y % 2]), [np.arange(4000), np.arange(3000)[::-1]]
    t = MultiTarget(LDA(shrinkage=0.5), columns).fit(X, Y)
    assert all(m._fit.statistics.sparse_cells for m in t.estimators_)
    check_against_refits(t, X, Y, tol=1e-6, shrinkage=0.5)


def test_cells_that_no_target_needs_are_not_judged():
    X, Y = leaky()
    weights = np.arange(900) % 2
    X[:, 59], X[::2, 20] = np.nan, np.inf
    t = MultiTarget(columns=COLUMNS["shuffled"]).fit(X, Y, weights)
    check_against_refits(t, X[1::2], Y[1::2])


def test_missing_cells():
    X, Y = leaky(300, 4)
    X[::5, 1] = np.nan
    t = MultiTarget(LDA(missing="marginalize"), [[0, 1], [2, 3], [1], [0, 3]]).fit(X, Y)
    check_against_refits(t, X, Y, missing="marginalize")


def test_a_refusal_names_the_target_and_changes_nothing():
    X, Y = leaky()
    t = MultiTarget(columns=COLUMNS["apart"]).fit(X, Y)
    before, bad = t.log_likelihood(X, Y), X.copy()
    bad[7, 30] = np.nan
    for call in (t.fit, t.partial_fit, t.log_likelihood):
        with pytest.raises(ValueError, match="Target 3: X contains NaN at row 7, column 30"):
            call(bad, Y)
        with pytest.raises(ValueError, match=r"Target 1: .* continuous"):
            call(X, Y / [1, 2, 1, 1])
        with pytest.raises(ValueError, match=r"(4|3) targets"):
            call(X, Y[:, :3])
        with pytest.raises(ValueError, match="two dimensions"):
            call(X, Y[:, 0])
    with pytest.raises(ValueError, match="Target 2: y has only one class, 9"):
        t.fit(X, Y * [1, 1, 0, 1] + 9)
    with pytest.raises(ValueError, match="Target 0: y has the label 2, which is not a class"):
        t.log_likelihood(X, Y + 1)
    with pytest.raises(ValueError, match="Target 0: columns must be"):
        MultiTarget(columns=[[60]] * 4).fit(X, Y)
    with pytest.raises(TypeError, match="MultiOutputClassifier"):
        MultiTarget(make_pipeline(LDA())).fit(X, Y)
    with pytest.raises(ValueError, match="all the rows at once"):
        MultiTarget(fisherlda.KernelDiscriminantAnalysis()).partial_fit(X, Y)
    with pytest.raises(fisherlda.NotFittedError):
        MultiTarget().predict(X)
    twin = copy.copy(t).partial_fit(X[:99], Y[:99])
    assert np.array_equal(t.log_likelihood(X, Y), before)
    assert not np.array_equal(twin.log_likelihood(X, Y), before)


@pytest.mark.numerical
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_the_bits_are_the_same_on_any_number_of_threads(dtype):
    X, Y = leaky(1500, 230)
    X, found = (99 * X).astype(dtype), []
    for threads in (1, 2, 3, 16):
        with threadpool_limits(threads, "fisherlda"):
            found.append(MultiTarget().fit(X, Y).log_likelihood(X, Y).tobytes())
    assert len(set(found)) == 1


@pytest.mark.native_only
def test_memory_follows_the_pairs_that_are_needed():
    """The square of the 12,000 columns in use would take over a gigabyte."""
    pytest.importorskip("resource")
    grown = run_python("""
        import numpy as np, resource, sys
        from fisherlda import MultiTargetDiscriminantAnalysis
        random = np.random.default_rng(0)
        X = random.integers(999, size=(500, 20_000), dtype=np.int16)
        Y, unit = random.integers(4, size=(500, 600)), 1e6 if sys.platform == "darwin" else 1e3
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
        before = peak()
        windows = [range(20 * t, 20 * t + 40) for t in range(600)]
        MultiTargetDiscriminantAnalysis(columns=windows).fit(X, Y)
        print(peak() - before)
    """)
    assert float(grown) < 100


def test_a_stream_takes_new_parameters_but_no_other_columns_or_targets():
    X, Y = leaky()
    Y = pd.DataFrame(Y, columns=list("abcd"))
    t = MultiTarget(LDA(shrinkage=0.1), [slice(5), None, slice(3, 9, 2), [7]]).partial_fit(X, Y)
    assert list(map(len, t.columns_)) == [5, 60, 3, 1]
    t.set_params(estimator__shrinkage=0.9).partial_fit(X[:0], []).partial_fit(X, Y, [None] * 4)
    check_against_refits(t, X, Y.to_numpy(), shrinkage=0.9)
    for call in (t.partial_fit, t.score, t.log_likelihood):
        with pytest.raises(ValueError, match="The columns of y are"):
            call(X, Y[list("dcba")])
    for change in ({"estimator": QDA()}, {"columns": None}):
        with pytest.raises(ValueError, match="have changed"):
            copy.copy(t).set_params(**change).partial_fit(X, Y)
    with pytest.raises(fisherlda.NotFittedError, match="Target 2: "):
        MultiTarget().partial_fit(X, Y * [1, 1, 0, 1]).predict(X)


def test_dates_stay_dates_beside_other_labels():
    X, Y = leaky()
    days = Y[:, 0].astype("datetime64[D]").astype("datetime64[ns]")
    predicted = MultiTarget().fit(X, pd.DataFrame({"day": days, "count": Y[:, 1]})).predict(X)
    assert list(predicted[:, 0]) == list(LDA().fit(X, days).predict(X))
    assert isinstance(predicted[0, 0], np.datetime64)


def test_a_refusal_says_how_it_counts_columns():
    X, Y = leaky()
    X[:, 30] *= 1e-170
    with pytest.raises(ValueError, match=r"Target 3: .* column 19 .* the target's own columns"):
        MultiTarget(columns=COLUMNS["apart"]).fit(X, Y)
