"""The immutable predictor and its one-row calls."""

import pickle
import sys

import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from hypothesis import given
from hypothesis import strategies as st
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = blobs()
LABELS = np.array(["ant", "bee", "cat"])
both = pytest.mark.parametrize(("model", "reference"), [(LDA, oracle.lda), (QDA, oracle.qda)])


@both
@pytest.mark.parametrize(("d", "k"), [(1, 2), (5, 3), (32, 8), (19, 21)])
def test_one_row(model, reference, d, k):
    rows, labels = blobs(2000, d, k)
    rows = rows.astype(np.float32).astype(np.float64)
    p, expected, out = (
        model(shrinkage=0).fit(rows, labels).predictor(),
        reference(rows, labels).proba(rows),
        np.empty(k),
    )
    for x, proba in zip(rows[:40], expected, strict=False):
        for held in (
            x,
            x.astype("f4"),
            x.astype(">f8"),
            x.tolist(),
            x.repeat(2)[::2],
            pd.Series(x),
        ):
            assert p.predict_one(held) == proba.argmax()
            assert p.predict_proba_one(held, out=out) is out
            close(out, proba)
        close(p.predict_proba_one(x), proba)
        assert p.predict_proba_one(x.astype("f4")).dtype == np.float32


@given(
    st.sampled_from([LDA, QDA]),
    st.integers(1, 70),
    st.sampled_from([0, 1e3, 1e9]),
    st.sampled_from([1e-30, 1, 1e20]),
    st.sampled_from([1, 1e-3]),
)
def test_float32_screening_never_changes_a_label(model, d, offset, scale, independence):
    rows, labels = blobs(800, d, 3, seed=d)
    rows[:, 1:] = rows[:, :1] + independence * rows[:, 1:]
    rows = (rows + offset) * scale
    m = model().fit(rows, labels)
    # Bisect between rows of different classes, keeping the points ever nearer to the boundary.
    first = m.predict_proba(rows).argmax(axis=1)
    a, b, tried = rows, rows[::-1], [rows]
    for _ in range(24):
        tried.append((a + b) / 2)
        same = (m.predict_proba(tried[-1]).argmax(axis=1) == first)[:, None]
        a, b = np.where(same, tried[-1], a), np.where(same, b, tried[-1])
    points = np.vstack(tried)
    scores = m.predict_log_proba(points)
    clear = np.diff(np.sort(scores)[:, -2:]).ravel() > 1e-10
    assert np.array_equal(m.predict(points)[clear], scores.argmax(axis=1)[clear])


@pytest.mark.parametrize("model", [LDA, QDA])
def test_bad_rows_and_buffers_are_refused(model):
    p = model().fit(X, y).predictor()
    for call in (p.predict_one, p.predict_proba_one):
        for x, message in [
            (X[0, :4], "4 features"),
            (X[:1], "1-D"),
            (np.array([0, 0, np.nan, 0, 0]), "NaN .* column 2"),
            (np.array([0, 0, 0, 0, np.inf], "f4"), "infinity .* column 4"),
            (["a"] * 5, "text"),
        ]:
            with pytest.raises(ValueError, match=message):
                call(x)
    for out in (np.empty(2), np.empty(3, int), np.empty((1, 3)), [0] * 3, np.broadcast_to(0.0, 3)):
        with pytest.raises(ValueError, match="out must be"):
            p.predict_proba_one(X[0], out=out)
    assert p.predict_one(X[0]) == p.predict_proba(X[:1]).argmax()


@both
def test_it_keeps_its_answers_while_the_estimator_learns(model, reference):
    m = model().partial_fit(X, y)
    p = m.predictor()
    m.partial_fit(X + 3, y[::-1]).predict(X)
    close(p.predict_proba(X), reference(X, y).proba(X))
    with pytest.raises(AttributeError, match="immutable"):
        p.classes = LABELS
    with pytest.raises(ValueError, match="read-only"):
        p.classes[0] = 7


def test_labels_that_are_objects_keep_their_references():
    labels = np.array([2**70, 2**71, 2**72], dtype=object)
    m = LDA().fit(X, labels[y])
    expected = labels[oracle.lda(X, y).proba(X).argmax(axis=1)].tolist()
    m.predict(X)  # builds the predictor, which holds the labels too
    before = sys.getrefcount(m.classes_[0])
    for _ in range(50):
        assert m.predict(X[:1]).tolist() == expected[:1]
        assert m.predict(X).tolist() == expected
    after = sys.getrefcount(m.classes_[0])
    assert after == before


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: x.view(x.dtype.newbyteorder("<" if sys.byteorder == "little" else ">")),
    ],
    ids=["unpickled", "byte order"],
)
def test_any_native_float_row_takes_the_fast_path(spell, monkeypatch):
    p = LDA().fit(X, y).predictor()
    monkeypatch.setattr(type(p), "_as_row", None)
    for dtype in ("f4", "f8"):
        assert p.predict_one(spell(X[0].astype(dtype))) == oracle.lda(X, y).proba(X)[0].argmax()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "labels", [np.arange(4), np.array(list("abcd")), np.array([*"abcd"], object)]
)
def test_the_projection_and_the_top_few_of_one_row(dtype, labels):
    X, y = blobs(k=4)
    m, X = LDA().fit(X, labels[y]), X.astype(dtype)
    p, out = m.predictor(), np.empty(6)[::2]
    for x in (X[0], np.asfortranarray(X)[0]):
        assert p.transform_one(x).dtype == p.predict_top_k_one(x, 2)[1].dtype == dtype
        close(p.transform_one(x), m.transform(X)[0], 1e-6)
        assert p.transform_one(x, out=out) is out
        close(out, m.transform(X)[0], 1e-6)
        found, chances = p.predict_top_k_one(x.tolist(), k=np.int8(3))
        assert found.tolist() == labels[np.argsort(-m.predict_proba(X)[0])[:3]].tolist()
        close(chances, np.sort(m.predict_proba(X)[0])[:0:-1], 1e-6)
    for k in (0, 5, 2.0, True, 10**30):
        with pytest.raises(ValueError, match="'k'"):
            p.predict_top_k_one(X[0], k)
    with pytest.raises(TypeError, match="arguments"):
        p.predict_top_k_one(X[0])
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        p.transform_one(X[0], np.empty(4))
    with pytest.raises(ValueError, match="NaN"):
        p.transform_one(X[0] * np.nan)
    with pytest.raises(ValueError, match="cannot transform"):
        QDA().fit(X, y).predictor().transform_one(X[0])
