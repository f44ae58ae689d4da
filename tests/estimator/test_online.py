"""Learning while predicting: a model that follows single rows equals a fresh fit."""

import copy
import pickle

import c_library
import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda._runtime.native import core
from scipy import sparse
from sklearn.base import clone
from support import blobs, close, paths

pytestmark = pytest.mark.numerical

START, D = 900, 50
X, Y = blobs(1200, D, 5)
X += 30
NEW = X[:2] + 0.3


def weights_after(steps, decay):
    return decay ** np.concatenate([np.full(START, steps), np.arange(steps)[::-1]])


def follow(m, rows=X, labels=Y, steps=80, new=NEW, **options):
    """The model after so many single rows, and whether each prediction came from updates."""
    m, updated = m.fit(rows[:START], labels[:START]), []
    for i in range(START, START + steps):
        with paths() as taken:
            m.partial_fit(rows[i : i + 1], labels[i : i + 1], **options).predict_proba(new)
        updated.append(core.Path.rank_one_updates in taken)
    return m, updated


@pytest.mark.parametrize("decay", [1, 0.998])
@pytest.mark.parametrize(
    "options",
    [{}, {"shrinkage": 0.2}, {"shrinkage": 1e-3}, {"reg_param": 0.1, "shrinkage": 0.5}],
    ids=str,
)
def test_every_step_equals_the_oracle(options, decay):
    m = LDA(**options).fit(X[:START], Y[:START])
    for steps in range(1, 150):
        end = START + steps
        with paths() as taken:
            ours = m.partial_fit(X[end - 1 : end], Y[end - 1 : end], decay=decay).predict_proba(NEW)
        assert steps < 6 or core.Path.rank_one_updates in taken
        if steps % 7 == 0:
            expected = oracle.lda(X[:end], Y[:end], weights_after(steps, decay), **options)
            close(ours, expected.proba(NEW))


@pytest.mark.parametrize("seed", range(24))
def test_any_options_chunks_and_weights_equal_a_fresh_fit(seed):
    random = np.random.default_rng(seed)

    def pick(*values):
        return values[random.integers(len(values))]

    y = np.array(["a", "bb", "c", "d", "e"])[Y % pick(2, 5)].astype(pick(str, object))
    m = LDA(
        pick("svd", "lsqr"),
        shrinkage=pick(None, 0, 0.1, 0.1, 1, "oas"),
        priors=pick(None, "equal"),
        unbiased=pick(False, True),
        reg_param=pick(0, 0, 0.2),
        costs=pick(None, {("a", "bb"): 5}),
    )
    hold, weights = pick(np.asarray, sparse.csr_array, pd.DataFrame), np.ones(len(X))
    m.partial_fit(X[:START], y[:START], classes=np.unique(y))
    decay, end = pick(1, 1, 0.999), START
    for _ in range(40):
        rows = slice(end, end := end + pick(1, 1, 1, 1, 3))
        weights[: rows.start] *= decay
        weights[rows] = pick(1, 1, 2, 0, pick(1, 0.5))
        m.partial_fit(hold(X[rows]), y[rows], np.unique(y), weights[rows], decay)
        m.predict(NEW[:1])
    fresh = clone(m).fit(X[:end], y[:end], weights[:end])
    for other in (m, copy.deepcopy(m), pickle.loads(pickle.dumps(m)), m.predictor()):
        assert np.array_equal(other.predict(NEW), fresh.predict(NEW))
        assert np.array_equal(other.predict_top_k(NEW, 2)[0], fresh.predict_top_k(NEW, 2)[0])
        for method in ("predict_proba", "predict_log_proba", "decision_function", "transform"):
            close(getattr(other, method)(NEW), getattr(fresh, method)(NEW), 1e-8)
        close(other.predict_proba(X), fresh.predict_proba(X), 1e-8)
    close(m.statistics_.counts, fresh.statistics_.counts)


def with_relation(rows):
    return np.column_stack([rows, rows[:, 0] - rows[:, 1], np.full(len(rows), 0.1)])


def test_redundant_and_constant_columns_are_followed_until_a_row_departs():
    rows, new = with_relation(X), with_relation(NEW)
    m, updated = follow(LDA(), rows, new=new)
    assert all(updated[1:])
    end, stranger = START + len(updated), new + np.eye(2, D + 2, D)
    fresh = LDA().fit(rows[:end], Y[:end])
    for given in (new, stranger):
        close(m.predict_proba(given), fresh.predict_proba(given))
    for column in (D, D + 1):
        rows[end, column] += 0.5
        m.partial_fit(rows[end : end + 1], Y[end : end + 1])
        end += 1
        close(m.predict_proba(new), LDA().fit(rows[:end], Y[:end]).predict_proba(new), 1e-7)


@pytest.mark.parametrize("shrinkage", [None, 0.1])
def test_outliers_new_classes_and_new_settings(shrinkage):
    rows, labels = X.copy(), Y.copy()
    rows[START + 10] += 300
    rows[START + 20, 3] = 1e5
    labels[START + 30] = 9
    m = LDA(shrinkage=shrinkage).fit(rows[:START], labels[:START])
    for end in range(START + 1, START + 60):
        m.set_params(**{START + 40: {"shrinkage": 0.3}, START + 50: {"shrinkage": 0}}.get(end, {}))
        m.partial_fit(rows[end - 1 : end], labels[end - 1 : end])
        close(m.predict_proba(NEW), clone(m).fit(rows[:end], labels[:end]).predict_proba(NEW), 1e-7)


def test_forgetting_takes_the_default_back_to_tuning():
    m, updated = follow(LDA(), steps=300, decay=0.99)
    assert updated[5]
    assert not updated[-1]
    close(m.predict_proba(NEW), LDA().fit(X, Y, weights_after(300, 0.99)).predict_proba(NEW), 1e-7)


def test_the_model_is_solved_once_that_is_the_quicker_way():
    m, _ = follow(LDA(shrinkage=0.1), steps=20)
    first = m.predict_proba(NEW)
    for _ in range(100):
        with paths() as taken:
            close(m.predict_proba(NEW), first)
    assert core.Path.rank_one_updates not in taken


def test_a_bad_row_is_refused_and_changes_nothing():
    m, _ = follow(LDA(), steps=5)
    before, twin = m.predict_proba(NEW), copy.copy(m)
    for bad in (np.nan, np.inf, 1e200):
        row = np.where(np.arange(D) == 4, bad, X[:1])
        with pytest.raises(ValueError, match=r"NaN|infinity|overflows"):
            m.partial_fit(row, Y[:1], decay=0.5)
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        m.predict(np.full((1, D), np.nan))
    twin.partial_fit(X[:1], Y[1:2]).predict(NEW)
    close(m.predict_proba(NEW), before, 1e-12)


@c_library.needs_library
@pytest.mark.parametrize("decay", [1.0, 0.998])
@pytest.mark.parametrize("shrinkage", [None, 0.2])
def test_the_library_follows_too(shrinkage, decay, tmp_path):
    s = c_library.Statistics.empty(D, 5).update(X[:START], Y[:START])
    for i in range(START, START + 80):
        c_library.call("statistics_decay", s, decay)
        model = s.update(X[i : i + 1], Y[i : i + 1]).fit(shrinkage)
        model.predict(NEW[:1])
    m, _ = follow(LDA(shrinkage=shrinkage), decay=decay)
    close(model.evaluate("predict_proba", NEW), m.predict_proba(NEW), 1e-11)
    assert np.array_equal(model.predict(NEW[:1]), m.predict(NEW[:1]))
    close(model.evaluate("transform", NEW), m.transform(NEW))
    loaded = c_library.Model.load(model.save(tmp_path / "model"))
    close(loaded.evaluate("predict_proba", NEW), m.predict_proba(NEW))
