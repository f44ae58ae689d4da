"""Which directions are real: fill values, rounded columns and distant classes."""

import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import (
    ClassStatistics,
    FlexibleDiscriminantAnalysis,
    LinearDiscriminantAnalysisCV,
    StepwiseSelector,
    cross_val_predict,
    decoding,
    load,
)
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = load_iris(return_X_y=True)
both = pytest.mark.parametrize("model", [LDA, QDA])


def streamed(m, rows, labels, chunks=15):
    for part in np.array_split(np.arange(len(labels))[::-1], chunks):
        m.partial_fit(rows[part], labels[part])
    return m


@pytest.mark.parametrize(("model", "reference"), [(LDA, oracle.lda), (QDA, oracle.qda)])
@pytest.mark.parametrize("fill", [-9999, -999999, 1e6])
@pytest.mark.parametrize("places", [[0], [77], [3, 60, 140]])
def test_a_row_of_fill_values_leaves_the_textbook_model(model, reference, fill, places):
    rows = X.copy()
    rows[places] = fill
    # The model does not depend on the basis, and in this one the oracle is well conditioned.
    turned = np.column_stack([rows[:, :3] - rows[:, 3:], rows[:, 3] / 1e4])
    expected = np.delete(reference(turned, y).proba(turned), places, axis=0)
    for m in (model().fit(rows, y), streamed(model(), rows, y)):
        assert np.abs(m.predict_proba(np.delete(rows, places, axis=0)) - expected).max() < 5e-3


@both
@pytest.mark.parametrize("fill", [-9999999999, 1e20, -3.4e38])
def test_fill_values_that_float64_cannot_hold_are_named(model, fill):
    rows = X.copy()
    rows[31] = fill
    with pytest.raises(ValueError, match=r"Row 31 of X.*fill values"):
        model().fit(rows, y)
    with pytest.raises(ValueError, match="fill values"):
        streamed(model(), rows, y, 150)


def verdicts(rows, labels, path):
    """Whether each way to a model refuses the rows as fill values."""

    def through_a_file():
        parts = [ClassStatistics().update(rows[i::15], labels[i::15]) for i in range(15)]
        sum(parts).save(path)
        return LDA().fit_statistics(load(path))

    ways = [
        lambda: LDA().fit(rows, labels).summary(rows, labels),
        lambda: LDA("lsqr", priors="equal").fit(rows, labels),
        lambda: cross_val_predict(LDA(), rows, labels),
        lambda: cross_val_predict(LDA(calibrate=True), rows, labels),
        lambda: LinearDiscriminantAnalysisCV().fit(rows, labels),
        lambda: StepwiseSelector().fit(rows, labels),
        lambda: decoding.sliding(LDA(), np.dstack([rows] * 16), labels),
        lambda: streamed(LDA(), rows, labels).predict(rows),
        lambda: streamed(LDA(), rows[::-1], labels[::-1]).predict(rows),
        through_a_file,
    ]
    for way in ways:
        try:
            way()
            yield False
        except ValueError as error:
            assert "fill values" in str(error)
            yield True


@pytest.mark.parametrize("places", [[0], [77], [3, 60, 140]])
@both
def test_folds_share_the_verdict_of_the_fit_near_the_limit(model, places):
    def is_refused(call, *arguments, **options):
        try:
            call(*arguments, **options)
        except ValueError as error:
            assert "fill values" in str(error)
            return True
        return False

    found = set()
    for fill in np.geomspace(2e6, 6e7, 15):
        rows = X.copy()
        rows[places] = fill
        found.add(verdict := is_refused(model().fit, rows, y))
        for cv in (2, 5, "loo"):
            assert is_refused(cross_val_predict, model(), rows, y, cv=cv) == verdict
        assert is_refused(cross_val_predict, model(calibrate=True), rows, y) == verdict
        assert is_refused(decoding.sliding, model(), rows, y) == verdict
        assert is_refused(decoding.generalizing, model(), rows[..., None], y) == verdict
    assert found == {False, True}


@pytest.mark.parametrize("place", [0, 77])
@pytest.mark.parametrize(
    ("fill", "refused"), [(3e6, False), (-9999999, False), (4e7, True), (2**31, True), (1e30, True)]
)
def test_every_path_gives_a_fill_value_the_same_verdict(fill, refused, place, tmp_path):
    rows = X.copy()
    rows[place] = fill
    assert set(verdicts(rows, y, tmp_path / "statistics")) == {refused}


@pytest.mark.parametrize(
    ("data", "fill"), [((X, y), -9999999), (blobs(3000, 40), 1e7)], ids=["iris", "noise"]
)
def test_a_fill_value_that_is_accepted_leaves_the_right_answer(data, fill):
    rows, labels = data[0].copy(), data[1]
    rows[0] = fill
    turned = np.column_stack([rows[:, :-1] - rows[:, -1:], rows[:, -1] / 1e5])
    expected = oracle.lda(turned, labels).proba(turned[1:])
    assert np.abs(LDA().fit(rows, labels).predict_proba(rows[1:]) - expected).max() < 2e-3


@pytest.mark.parametrize(("data", "fill"), [((X, y), 1e20), (load_wine(return_X_y=True), -9999999)])
def test_a_stream_of_single_rows_that_starts_with_a_fill_value_is_refused(data, fill):
    rows, labels = data[0].copy(), data[1]
    rows[-1] = fill
    with pytest.raises(ValueError, match="fill values"):
        streamed(LDA(), rows, labels, len(labels)).predict(rows)


@both
@pytest.mark.parametrize("data", [(X, y), blobs(20_000)], ids=["iris", "many rows"])
def test_a_redundant_column_that_was_rounded_in_a_file(model, data):
    rows, labels = data
    wider = np.column_stack([rows, (rows[:, 0] / 3 + rows[:, 3] / 7).round(6)])
    expected = model().fit(rows, labels).predict_proba(rows)
    assert np.abs(model().fit(wider, labels).predict_proba(wider) - expected).max() < 1e-4


@both
@pytest.mark.parametrize(
    "hold",
    [np.asarray, sparse.csr_array, lambda rows: pd.DataFrame(rows).astype({2: "f8"})],
    ids=["array", "sparse", "mixed frame"],
)
def test_a_float32_sum_far_from_zero_is_redundant(model, hold, tmp_path):
    rows = (X + 1e4).astype(np.float32)
    wider = hold(np.column_stack([rows, rows[:, 0] + rows[:, 1]]))
    ClassStatistics(True).update(wider, y).save(tmp_path / "statistics")
    plain = model().fit(rows, y)
    for m in (model().fit(wider, y), model().fit_statistics(load(tmp_path / "statistics"))):
        assert np.array_equal(m.predict(wider), plain.predict(rows))
        assert np.abs(m.predict_proba(wider) - plain.predict_proba(rows)).max() < 0.02
    held_out = cross_val_predict(model(), wider, y, cv="loo")
    assert np.array_equal(held_out, cross_val_predict(model(), rows, y, cv="loo"))


@pytest.mark.parametrize(
    "m",
    [
        LDA(),
        LDA(shrinkage="oas"),
        LDA(shrinkage="auto"),
        QDA(),
        QDA(shrinkage="oas"),
        FlexibleDiscriminantAnalysis(calibrate=False),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_columns_that_are_constant_but_for_rounding(m, dtype):
    t = np.random.default_rng(0).uniform(1, 9, (150, 10)).astype(dtype)
    t[142] = t[101]  # these flowers are alike, and tuning counts copies once
    noisy, exact = (
        np.column_stack([X.astype(dtype), c]) for c in (t * dtype(0.1) / t, t * 0 + dtype(0.1))
    )
    assert noisy[:, 4:].std(axis=0, dtype=float).all()
    assert (
        np.abs(m.fit(noisy, y).predict_proba(noisy) - m.fit(exact, y).predict_proba(exact)).max()
        < 1e-5
    )


@pytest.mark.parametrize("far", [[1e20], [1e9], [1e20, -1e20, 1e12, 1e15]])
@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_distances_beside_distant_classes(far, shrinkage):
    extra = np.outer(far, np.ones(4))
    m = LDA(shrinkage=shrinkage).fit(np.vstack([X, extra]), np.append(y, 3 + np.arange(len(far))))
    expected = oracle.lda(X, y, shrinkage=shrinkage).distances(X) * (150 + len(far)) / 150
    close(m.mahalanobis(X)[:, :3], expected)
    assert not m.mahalanobis(extra)[:, 3:].diagonal().any()


@pytest.mark.parametrize("solver", ["eigen", "lsqr"])
@pytest.mark.parametrize(
    ("fitted", "asked", "offset"),
    [("f4", "f4", 1e4), ("f8", "f4", 1e4), ("f4", "f4", 10), ("f8", "f8", 1e9)],
)
def test_the_highest_decision_is_the_prediction(solver, fitted, asked, offset):
    m = LDA(solver).fit((X + offset).astype(fitted), y)
    steps = np.linspace(0.4999, 0.5001, 2001)[:, None]  # across a boundary
    rows = np.vstack([X + offset, steps * m.means_[1] + (1 - steps) * m.means_[2]]).astype(asked)
    decisions = m.decision_function(rows)
    assert np.array_equal(decisions.argmax(axis=1), m.predict(rows))
    expected = m.predict_log_proba(rows.astype(float))
    assert np.abs(np.diff(decisions) - np.diff(expected)).max() < 1e-2


def test_one_far_class_among_very_many():
    rows, labels = blobs(60_000, 6, 30_000)
    near = LDA().fit(rows, labels).predict(rows[labels > 0][:500])
    rows[labels == 0] += 1e9
    assert np.mean(LDA().fit(rows, labels).predict(rows[labels > 0][:500]) == near) > 0.99
