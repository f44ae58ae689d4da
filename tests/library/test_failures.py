"""Every bad call of the C library gives a status and a message, and changes nothing."""

import re
import struct
import zlib
from ctypes import byref, c_void_p

import numpy as np
import pandas as pd
import pytest
from c_library import (
    BAD_FILE,
    INVALID,
    IO_ERROR,
    OUT_OF_MEMORY,
    Failure,
    Model,
    Statistics,
    call,
    needs_library,
)
from fisherlda import ClassStatistics, KernelDiscriminantAnalysis
from fisherlda import LinearDiscriminantAnalysis as LDA
from support import ROOT, blobs

pytestmark = [needs_library, pytest.mark.numerical]

X, y = blobs()


def refused(status, words, action, *arguments, **options):
    with pytest.raises(Failure) as caught:
        action(*arguments, **options)
    assert caught.value.args[0] == status
    assert re.search(words, caught.value.args[1])
    assert not re.search(r"\by\b|None|solver|Predictor|pickle", caught.value.args[1])


def with_cell(value, dtype=float):
    rows = X.astype(dtype)
    rows[7, 2] = value
    return rows


def test_null_is_refused_everywhere():
    header = (ROOT / "cpp/include/fisherlda/api.h").read_text("utf-8")
    calls = re.findall(r"fisherlda_Status\s+fisherlda_(\w+)\(([^)]*\*[^)]*)\)", header)
    s = Statistics.empty(5, 3).update(X, y)
    assert len(calls) > 20
    for name, parameters in calls:
        listed = parameters.split(",")
        for first_is_given in (False, True):
            arguments = [None if "*" in each else 1 for each in listed]
            if first_is_given and "Statistics* statistics" in listed[0]:
                arguments[0] = s
            elif first_is_given and "Model* model" in listed[0]:
                arguments[0] = s.fit()
            if not (first_is_given and name in ("model_prepare", "statistics_decay")):
                refused(INVALID, "is null", call, name, *arguments)


def test_bad_rows_change_nothing(tmp_path):
    s = Statistics.empty(5, 3).update(X, y)
    before = s.save(tmp_path / "s").read_bytes()
    refused(INVALID, "NaN.*row 7", s.update, with_cell(np.nan), y)
    refused(INVALID, "infinity", s.update, with_cell(np.inf, np.float32), y)
    refused(INVALID, "too large", s.update, X * 1e200, y)
    refused(INVALID, "label 3.*0 to 2", s.update, X, y + 1)
    refused(INVALID, "label -1", s.update, X, y - 1)
    for weight in (-1.0, np.nan, np.inf):
        refused(INVALID, "Row 0 has a weight", s.update, X, y, np.full(300, weight))
    for n in (-1, 2**62):
        refused(INVALID, "n is", call, "statistics_update_f64", s, X, y.astype(np.int32), n, None)
    for factor in (0.0, 1.5, float("nan")):
        refused(INVALID, "factor", call, "statistics_decay", s, factor)
    for other, words in (((4, 3), "5 features.*4 features"), ((5, 3, True), "each class")):
        refused(INVALID, words, call, "statistics_merge", s, Statistics.empty(*other))
    ClassStatistics().update(X, y + 1).save(tmp_path / "other")
    refused(INVALID, "labels", call, "statistics_merge", s, Statistics.load(tmp_path / "other"))
    assert s.save(tmp_path / "s").read_bytes() == before


def test_bad_sizes():
    for shape in ((0, 2), (2, 0), (-1, 2), (2, 2**31)):
        refused(INVALID, "must be from 1", Statistics.empty, *shape)
    refused(OUT_OF_MEMORY, "GB", Statistics.empty, 2**30, 2**30)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shrinkage": 1.5}, "shrinkage must be"),
        ({"shrinkage": float("nan")}, "shrinkage must be"),
        ({"reg_param": -1}, "reg_param"),
        ({"pooling": 0.5}, "for QDA"),
        ({"n_components": 3}, "which is 2"),
        ({"n_components": -1}, "negative"),
        ({"priors": [1, 1]}, "2 priors.*3 classes"),
        ({"priors": [1, 1, -1]}, "negative"),
        ({"priors": [0, 0, 0]}, "all zero"),
        ({"costs": np.ones(4)}, "4 costs.*need 9"),
        ({"costs": np.full(9, np.inf)}, "finite"),
        ({"quadratic": True}, "per_class"),
        ({"quadratic": True, "n_components": 1}, "no axes"),
        ({"quadratic": True, "shrinkage_target": "diagonal"}, "for LDA"),
    ],
    ids=str,
)
def test_bad_options(options, words):
    refused(INVALID, words, Statistics.empty(5, 3).update(X, y).fit, **options)


def test_rows_that_cannot_be_fitted():
    refused(INVALID, "no rows", Statistics.empty(5, 3).fit)
    refused(INVALID, "no rows", Statistics.empty(5, 3).update(X, y, np.zeros(300)).fit)
    refused(INVALID, "only one class, 2", Statistics.empty(5, 3).update(X, 0 * y + 2).fit)
    lonely = Statistics.empty(5, 2, True).update(X, np.arange(300) == 0)
    refused(INVALID, "only 1 sample in class 1", lonely.fit, quadratic=True, shrinkage=0)


def test_bad_predictions():
    m = Statistics.empty(5, 3, True).update(X, y).fit(quadratic=True)
    for rows in (with_cell(np.nan), with_cell(np.nan, np.float32)[7:8]):
        refused(INVALID, "NaN", m.predict, rows)
        refused(INVALID, "NaN", m.evaluate, "predict_proba", rows)
        refused(INVALID, "NaN", m.top_k, rows, 2)
    for rows in (X, X[:1]):
        refused(INVALID, "no axes", m.evaluate, "transform", rows)
        refused(INVALID, "no distances", m.evaluate, "novelty", rows)
    for k in (0, 4):
        refused(INVALID, "k must be", m.top_k, X, k)
    for index in (-1, 5):
        refused(INVALID, "no class", m.text, "label", index)
        refused(INVALID, "no feature", m.text, "feature_name", index)
    refused(INVALID, "output", call, "model_evaluate_f64", m, 6, X, 1, X.copy())
    refused(INVALID, "negative", call, "set_threads", -1)


def test_bad_files(tmp_path):
    s = Statistics.empty(5, 3).update(X, y)
    good = s.fit().save(path := tmp_path / "model").read_bytes()
    refused(IO_ERROR, "Cannot load.*absent.*No such file", Model.load, tmp_path / "absent")
    refused(IO_ERROR, "Cannot save.*absent", s.save, tmp_path / "absent/s")
    refused(IO_ERROR, "directory|denied", Model.load, tmp_path)
    refused(BAD_FILE, "Cannot load.*model.*not statistics", Statistics.load, path)
    refused(BAD_FILE, "not a model", Model.load, s.save(tmp_path / "s"))
    ClassStatistics().save(tmp_path / "s")
    refused(BAD_FILE, "empty", Statistics.load, tmp_path / "s")
    refused(BAD_FILE, "foreign", Model.load, b"x" * 999)
    refused(BAD_FILE, "newer", Model.load, good[:8] + b"\x09" + good[9:])
    for size in range(len(good)):
        refused(BAD_FILE, "truncated", Model.load, good[:size])
    handle = c_void_p(1)
    refused(
        BAD_FILE, "damaged", call, "model_load_bytes", good + b"0", len(good) + 1, byref(handle)
    )
    assert handle.value is None


@pytest.mark.parametrize("m", [LDA(), KernelDiscriminantAnalysis(n_landmarks=5)], ids=repr)
@pytest.mark.parametrize(
    "classes",
    [np.array(["é", "b", "c"], object), np.array(["é", "b", "c"]), np.arange(3).astype("M8[5s]")],
    ids=lambda classes: str(classes.dtype),
)
def test_damage_behind_a_valid_checksum_is_refused_or_harmless(m, classes, tmp_path):
    m.fit(pd.DataFrame(X).add_prefix("😀"), classes[y]).save(tmp_path / "model")
    good, random, outcomes = (tmp_path / "model").read_bytes()[:-4], np.random.default_rng(0), []
    for _ in range(1500):
        body = bytearray(good)
        for place in random.integers(40, random.choice([300, len(good)]), size=2):
            body[place] = random.choice(list(b'\x00\x01\x7f\xff"\\[]{},9u'))
        try:
            Model.load(bytes(body + struct.pack("<I", zlib.crc32(body)))).predict(X)
            outcomes.append(0)
        except Failure as failure:
            outcomes.append(failure.args[0])
    assert {0, BAD_FILE} <= set(outcomes) <= {0, BAD_FILE, INVALID}
