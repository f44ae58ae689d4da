"""The C library gives Python's numbers, and they open each other's files."""

import datetime
import decimal

import fisherlda
import numpy as np
import pandas as pd
import pytest
from c_library import OUTPUTS, Model, Statistics, call, library, needs_library
from fisherlda import ClassStatistics
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from hypothesis import given
from hypothesis import strategies as st
from shipped import SHIPPED, shipping_data
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs
from support import ROOT, blobs, close

pytestmark = [needs_library, pytest.mark.numerical]


def same_outputs(ours, p, X):
    """`p` is a Predictor. A batch has the same bits; one row may be summed in another order."""
    assert np.array_equal(p.classes[ours.predict(X)], p.predict(X))
    assert [p.classes[ours.predict(x[None])[0]] for x in X[:20]] == list(p.predict(X[:20]))
    indices, chances = ours.top_k(X, 2)
    assert np.array_equal(p.classes[indices], p.predict_top_k(X, 2)[0])
    assert np.array_equal(chances, p.predict_top_k(X, 2)[1])
    for method in OUTPUTS:
        if not ours.columns(method):
            with pytest.raises(ValueError, match=r"no axes|no distances"):
                getattr(p, method)(X)
            continue
        assert np.array_equal(ours.evaluate(method, X).ravel(), getattr(p, method)(X).ravel())
        one = getattr(p, method)(X[:1]).ravel()
        close(ours.evaluate(method, X[:1])[0], one, 1e-9 if X.dtype == float else 1e-6)
        assert len(ours.evaluate(method, X[:0])) == 0


def test_it_runs_the_same_build_as_python():
    info = fisherlda.build_info()
    assert library().fisherlda_instruction_set().decode() == info["isa"]
    assert library().fisherlda_version().decode() == info["version"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [(400, 32, 8), (6000, 160, 220), (30, 90, 3), (300, 1, 2)], ids=str
)
def test_the_default_fit_is_python_s(shape, dtype, tmp_path):
    X, y = blobs(*shape)
    X, y = X.astype(dtype), y.astype(np.int32)
    ours, m = Statistics.empty(*shape[1:]).update(X, y).fit(), LDA().fit(X, y)
    same_outputs(ours, m.predictor(), X)
    m.save(tmp_path / "theirs")
    assert ours.save(tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@given(
    options=st.fixed_dictionaries(
        {},
        optional={
            "shrinkage": st.sampled_from([0, 0.3, "oas"]),
            "priors": st.just([0.5, 0.125, 0.375]),
            "costs": st.just([[0, 5, 1], [1, 0, 1], [3, 1, 0]]),
            "reg_param": st.just(0.1),
            "unbiased": st.just(True),
        },
    ),
    kind=st.sampled_from(
        [
            (LDA, {}),
            (LDA, {"shrinkage": "tuned"}),
            (LDA, {"n_components": 1, "reduced_rank": True}),
            (LDA, {"shrinkage_target": "diagonal"}),
            (QDA, {}),
            (QDA, {"shrinkage": "tuned"}),
            (QDA, {"shrinkage": "tuned", "pooling": 0}),
            (QDA, {"pooling": 0.4}),
        ]
    ),
    weighted=st.booleans(),
)
def test_every_option_means_what_it_does_in_python(options, kind, weighted):
    (X, y), (estimator, own) = blobs(), kind
    weights = np.arange(300) % 3 / 2 if weighted else None
    s = Statistics.empty(5, 3, estimator is QDA).update(X, y, weights)
    ours = s.fit(quadratic=estimator is QDA, distances=True, **options | own)
    same_outputs(ours, estimator(**options | own).fit(X, y, weights).predictor(distances=True), X)


@given(st.lists(st.integers(0, 300), max_size=6), st.booleans())
def test_any_chunks_merge_into_scikit_learn_s_model(cuts, per_class):
    X, y = blobs()
    total = Statistics.empty(5, 3, per_class)
    for i, rows in enumerate(np.split(np.argsort(y), sorted(cuts))):
        if i % 2:
            total.update(X[rows], y[rows])
        else:
            call(
                "statistics_merge",
                total,
                Statistics.empty(5, 3, per_class).update(X[rows], y[rows]),
            )
    close(total.fit().evaluate("predict_proba", X), Theirs("lsqr").fit(X, y).predict_proba(X))


def test_decay_is_a_weight_on_the_earlier_rows():
    X, y = blobs()
    s = Statistics.empty(5, 3).update(X[:100], y[:100])
    call("statistics_decay", s, 0.25)
    expected = LDA().fit(X, y, np.where(np.arange(300) < 100, 0.25, 1)).predict_proba(X)
    close(s.update(X[100:], y[100:]).fit().evaluate("predict_proba", X), expected)


def test_a_class_with_no_rows_is_never_predicted():
    X, y = blobs()
    found = Statistics.empty(5, 6).update(X, 2 * y).fit().evaluate("predict_proba", X)
    close(found[:, ::2], Theirs("lsqr").fit(X, y).predict_proba(X))
    assert not found[:, 1::2].any()


@pytest.mark.parametrize("m", [m for m in SHIPPED if not hasattr(m, "steps")], ids=repr)
def test_python_s_models_load_and_save_unchanged(m, tmp_path):
    X, y, new = shipping_data()
    m = clone(m).fit(X, y)
    m.save(path := tmp_path / "model", distances=isinstance(m, (LDA, QDA)))
    for ours in (Model.load(path), Model.load(path.read_bytes())):
        for rows in (new, new.astype(np.float32)):
            same_outputs(ours, fisherlda.load(path), rows)
    assert ours.save(tmp_path / "again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/golden/*/*.flda")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_earlier_releases_files_open(path, tmp_path):
    theirs = fisherlda.load(path)
    if isinstance(theirs, fisherlda.Predictor):
        same_outputs(Model.load(path), theirs, blobs(30, theirs.n_features)[0])
    elif len(theirs.classes):
        ours = fisherlda.load(Statistics.load(path).save(tmp_path / "again"))
        for name in ("counts", "means", "within_scatter"):
            close(getattr(ours, name), getattr(theirs, name), 1e-12)


@pytest.mark.parametrize("per_class", [False, True])
def test_a_stream_passes_between_the_two(per_class, tmp_path):
    X, y = blobs()
    frame, names = pd.DataFrame(X).add_prefix("é"), np.array(["a", "b", "c"])
    ClassStatistics(per_class).update(frame[:100], names[y[:100]]).save(tmp_path / "first")
    ours = Statistics.load(tmp_path / "first").update(X[100:200], y[100:200])
    back = fisherlda.load(ours.save(tmp_path / "second")).update(frame[200:], names[y[200:]])
    close(back.within_scatter, ClassStatistics().update(X, y).within_scatter)
    assert (ours.fit().text("label", 2), ours.fit().text("feature_name", 4)) == (
        b"c",
        "é4".encode(),
    )

    empty = Statistics.empty(5, 3, per_class).save(tmp_path / "empty")
    close(fisherlda.load(empty).update(X, y).within_scatter, back.within_scatter)
    close(Statistics.load(empty).update(X, y).fit().predict(X), LDA().fit(X, y).predict(X))


def labels_through_a_file(classes, path):
    X = np.arange(2.0 * len(classes))[:, None]
    LDA().fit(X, classes.repeat(2)).save(path)
    m = Model.load(path)
    return [m.text("label", k) for k in range(len(classes))]


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-128, 7], np.int8),
        np.array([-(2**63), 2**63 - 1]),
        np.array([1, 2**64 - 1], np.uint64),
        *(np.array([-3, 512], dtype) for dtype in ("f2", "f4", "f8")),
        np.array(["", "a\0b", "猫😀"]),
        np.array(['"\\/\n', "é😀"], object),
        np.array([1, 10**30], object),
        np.array([decimal.Decimal("0.1"), decimal.Decimal("0.2")]),
        np.array([datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]),
        np.array([-5, 90], "m8[15m]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_are_the_text_that_python_gives(classes, tmp_path):
    assert labels_through_a_file(classes, tmp_path / "m") == [str(k).encode() for k in classes]


@pytest.mark.parametrize("dtype", [bytes, object])
def test_labels_of_bytes_stay_bytes(dtype, tmp_path):
    classes = [b"\x00a", b"\xff"]
    assert labels_through_a_file(np.array(classes, dtype), tmp_path / "m") == classes


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "15m", "s", "ms", "us", "ns", "as"])
def test_dates_are_written_as_numpy_writes_them(unit, tmp_path):
    reach = {"Y": 1900, "M": 20_000, "W": 10**5, "D": 7 * 10**5, "h": 10**7, "15m": 10**7}
    reach = reach.get(unit, 10**10 if unit == "s" else 10**13)
    ticks = np.unique(np.random.default_rng(0).integers(-reach, reach, 2000))
    dates = ticks.astype(f"M8[{unit}]")
    assert labels_through_a_file(dates, tmp_path / "m") == [str(day).encode() for day in dates]
