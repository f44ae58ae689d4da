"""Saving, loading and pickling."""

import datetime
import decimal
import os
import pickle
import re
import struct
import zlib

import fisherlda
import numpy as np
import pandas as pd
import pytest
from fisherlda import ClassStatistics
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from support import blobs, close, run_python

pytestmark = pytest.mark.numerical

X, y = blobs()
MODELS = [
    LDA(),
    LDA("eigen", "auto", n_components=1),
    QDA(reg_param=0.1),
    fisherlda.LinearDiscriminantAnalysisCV(cv=2),
    fisherlda.KernelDiscriminantAnalysis(n_landmarks=50),
    fisherlda.KernelDiscriminantAnalysis(kernel="poly"),
    fisherlda.FlexibleDiscriminantAnalysis(),
    fisherlda.FlexibleDiscriminantAnalysis(basis="polynomial", degree=2),
]


@pytest.fixture
def path(tmp_path):
    LDA().fit(X, y).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("m", MODELS, ids=repr)
@pytest.mark.parametrize("shape", [(300, 5), (15, 20)])
def test_models_come_back_with_the_same_bits(m, shape, path):
    rows, labels = blobs(*shape)
    frame = pd.DataFrame(rows).add_prefix('é"\n')
    m.fit(frame, labels).save(path)
    loaded = fisherlda.load(path)
    assert loaded.feature_names.tolist() == frame.columns.tolist()
    methods = ["predict", "predict_proba", "decision_function"] + ["transform"] * hasattr(
        m, "transform"
    )
    for copy in (loaded, pickle.loads(pickle.dumps(m)), pickle.loads(pickle.dumps(loaded))):
        for method in methods:
            assert np.array_equal(getattr(copy, method)(frame), getattr(m, method)(frame))
    assert b"_fisherlda_" not in pickle.dumps(m)


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("n", [0, 1, 6, 300])
def test_statistics_come_back_and_carry_on(per_class, n, path):
    s = ClassStatistics(per_class).update(X[:n], y[:n])
    s.save(path)
    whole = ClassStatistics(per_class).update(X, y)
    for copy in (fisherlda.load(path), pickle.loads(pickle.dumps(s))):
        copy.update(X[n:], y[n:])
        for name in ("counts", "means", "class_scatters" if per_class else "within_scatter"):
            close(getattr(copy, name), getattr(whole, name))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-3, 7], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["a\0b", "猫"]),
        np.array([b"\x00a", b"\xff"]),
        np.array(["2020", "2021"], "M8[ns]"),
        np.array(["1", "b"], object),
        np.array([1, 10**30], object),
        np.array([decimal.Decimal("0.1"), decimal.Decimal("0.2")]),
        np.array([datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_type(classes, path):
    LDA().fit(X, classes[y % 2]).save(path)
    loaded = fisherlda.load(path).classes
    assert loaded.dtype == classes.dtype
    assert [(type(v), v) for v in loaded] == [(type(v), v) for v in classes]


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="Cannot load") as caught:
        fisherlda.load(path)
    return str(caught.value).split("': ")[-1]


def test_each_kind_of_bad_file_is_named(path):
    good = path.read_bytes()
    for size in range(len(good)):
        assert refusal(path, good[:size]).startswith("truncated")
    for i in range(12, len(good)):
        assert refusal(path, good[:i] + bytes([good[i] ^ 64]) + good[i + 1 :]).startswith("damaged")
    assert refusal(path, good + b"\0").startswith("damaged")
    assert refusal(path, pickle.dumps(X)).startswith("foreign")
    assert refusal(path, good[:8] + struct.pack("<I", 3) + good[12:]).startswith("newer")


@pytest.mark.parametrize("m", [*MODELS, ClassStatistics(True)], ids=repr)
def test_damage_behind_a_valid_checksum_is_refused_or_harmless(m, path):
    (m.update if isinstance(m, ClassStatistics) else m.fit)(X[:40], y[:40]).save(path)
    good, random, refused = path.read_bytes()[:-4], np.random.default_rng(0), 0
    for _ in range(300):
        body = bytearray(good)
        for place in random.integers(12, random.choice([250, len(good)]), size=2):
            body[place] = random.choice([0, 1, 2, 127, 255])
        path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
        try:
            loaded = fisherlda.load(path)
            (
                QDA().fit_statistics(loaded) if isinstance(loaded, ClassStatistics) else loaded
            ).predict(X)
        except (ValueError, np.linalg.LinAlgError):  # unrelated types in NumPy 1.24
            refused += 1
    assert 30 < refused < 300


def test_a_full_disk_leaves_the_old_file_whole(path):
    pytest.importorskip("resource")
    good = path.read_bytes()
    output = run_python(f"""
        import resource, numpy as np
        from fisherlda import ClassStatistics
        s = ClassStatistics().update(np.eye(99), np.arange(99) % 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            s.save({str(path)!r})
        except OSError as error:
            print(error)
    """)
    assert "too large" in output
    assert path.read_bytes() == good
    assert os.listdir(path.parent) == [path.name]


def test_loading_does_not_import_scikit_learn(path):
    code = f"import sys, fisherlda; fisherlda.load({str(path)!r}); print('sklearn' in sys.modules)"
    assert run_python(code).strip() == "False"


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_timestamps_as_labels(zone, path):
    days = pd.date_range("2020-01-01", periods=3, tz=zone) + pd.Timedelta(0 if zone else 1, "ns")
    LDA().fit(X, list(days[y])).save(path)
    assert list(map(pd.Timestamp, fisherlda.load(path).classes)) == list(days)


def with_section(good, tag, flags):
    body = good[40:-4] + struct.pack("<12sIII2d", tag, flags, 1, 2, np.nan, 1)
    head = (
        good[:16]
        + struct.pack("<Q", len(body) + 44)
        + good[24:32]
        + struct.pack("<I", good[32] + 1)
    )
    file = head + struct.pack("<I", zlib.crc32(head)) + body
    return file + struct.pack("<I", zlib.crc32(file))


def test_an_unknown_section_is_skipped_only_if_it_is_optional(path):
    good = path.read_bytes()
    path.write_bytes(with_section(good, b"future", 1))
    close(fisherlda.load(path).predict_proba(X), LDA().fit(X, y).predict_proba(X))
    assert re.match("newer.*'future'", refusal(path, with_section(good, b"future", 0)))
    assert refusal(path, with_section(good, b"bias", 1)).startswith("damaged")


def test_a_newer_pickle_is_refused():
    with pytest.raises(ValueError, match="newer release"):
        LDA().__setstate__({"_version": 99})


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's files")
def test_saving_respects_the_file_that_is_there(path):
    m, good, pipe = QDA().fit(X, y), path.read_bytes(), path.with_name("pipe")
    os.mkfifo(pipe)
    with pytest.raises(OSError, match="not a regular file"):
        m.save(pipe)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        m.save(path)
    assert (pipe.is_fifo(), path.read_bytes(), len(os.listdir(path.parent))) == (True, good, 2)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    m.save(path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (*owner, 0o640)
    assert path.read_bytes() != good


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks an open file")
def test_a_file_that_is_open_on_windows_stays_whole(path):
    m, good = QDA().fit(X, y), path.read_bytes()
    with path.open("rb"), pytest.raises(PermissionError):
        m.save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (good, [path.name])
    m.save(path)
    assert path.read_bytes() != good
