"""Dask collections give the in-memory result, on threads and on worker processes."""

import os
from contextlib import nullcontext

import dask.array as da
import dask.dataframe as dd
import fisherlda.dask as fd
import numpy as np
import oracle
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from support import blobs, close

X, y = blobs(600)
X, y = X[np.argsort(y)], np.sort(y)  # so that most chunks have one class
WEIGHTS = np.random.default_rng(0).uniform(0, 2, 600)
FRAME = pd.DataFrame(X, columns=list("abcde"))
both = pytest.mark.parametrize(("model", "reference"), [(LDA, oracle.lda), (QDA, oracle.qda)])


def unknown(values, size):
    return da.from_array(values, chunks=size)[da.ones(600, dtype=bool, chunks=size)]


LAYOUTS = {
    "uneven and empty": lambda: (
        da.from_array(X, ((0, 1, 250, 0, 349), 5)),
        da.from_array(y, ((0, 1, 250, 0, 349),)),
    ),
    "split columns": lambda: (da.from_array(X, (70, 2)), da.from_array(y, 70)),
    "chunked differently": lambda: (da.from_array(X, (70, 5)), da.from_array(y, 111)),
    "labels in memory": lambda: (da.from_array(X, (70, 5)), y.tolist()),
    "unknown sizes": lambda: (unknown(X, 70), unknown(y, 70)),
    "unknown and different": lambda: (unknown(X, 300), unknown(y, 400)),
    "frames": lambda: (
        dd.from_pandas(FRAME, npartitions=7),
        dd.from_pandas(pd.Series(y), npartitions=3),
    ),
}


@both
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(model, reference, layout):
    rows, labels = LAYOUTS[layout]()
    close(fd.fit(model(), rows, labels).predict_proba(X), reference(X, y).proba(X))
    m, expected = (
        fd.fit(model(), rows, labels, da.from_array(WEIGHTS, 99)),
        reference(X, y, WEIGHTS),
    )
    close(fd.predict_proba(m, rows).compute(), expected.proba(X))
    assert np.array_equal(fd.predict(m, rows).compute(), expected.proba(X).argmax(axis=1))
    if model is LDA:
        close(fd.transform(m, rows).compute(), expected.transform(X))


def test_prediction_is_lazy():
    rows = da.from_array(X, (100, 5)).map_blocks(lambda block: 1 / 0, meta=X[:0])
    lazy = fd.predict_proba(LDA().fit(X, y), rows)
    assert lazy.shape == (600, 3)
    with pytest.raises(ZeroDivisionError):
        lazy.compute()


def test_mistakes_are_named():
    rows = da.from_array(X, (100, 5))
    with pytest.raises(ValueError, match="inconsistent numbers of rows"):
        fd.fit(LDA(), rows, y[1:])
    with pytest.raises(ValueError, match="oas"):
        fd.fit(LDA(shrinkage="auto"), rows, y)
    with pytest.raises(ValueError, match=r"block 0.*NaN"):
        fd.fit(LDA(), da.from_array(X * np.nan), y)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_on_a_terminal(terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    fd.statistics(da.from_array(X, (100, 5)), y)
    assert ("100% Completed" in capsys.readouterr().out) == terminal


def test_a_cluster_that_loses_a_worker(tmp_path, capsys):
    mark, parent = tmp_path / "killed", os.getpid()

    def die_once(block, block_id=None):
        if block_id[0] == 7 and os.getpid() != parent and not mark.exists():
            mark.touch()
            os._exit(1)
        return block

    rows = da.from_array(X, (40, 5)).map_blocks(die_once, meta=X[:0])
    frame = dd.from_pandas(FRAME.assign(label=np.array(["a", "b", "c"])[y]), npartitions=5)
    options = {
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path),
    }
    with LocalCluster(n_workers=2, host="127.0.0.1", **options) as cluster, Client(cluster):
        m = fd.fit(QDA(), rows, y, WEIGHTS)
        assert mark.exists()
        close(fd.predict_proba(m, rows).compute(), oracle.qda(X, y, WEIGHTS).proba(X))
        m = fd.fit(LDA(), frame[list("abcde")], frame.label, progress=True)
        assert "100% Completed" in capsys.readouterr().out
        close(fd.transform(m, frame[list("abcde")]).compute(), oracle.lda(X, y).transform(X))
        assert fd.predict(m, frame[list("abcde")]).compute().tolist() == m.predict(FRAME).tolist()


SHUFFLES = {
    "shuffle": lambda frame: frame.shuffle("key"),
    "sort": lambda frame: frame.sort_values("key"),
    "merge": lambda frame: frame.merge(
        dd.from_pandas(pd.DataFrame({"key": range(9)}), npartitions=6), broadcast=False
    ),
}


@pytest.mark.parametrize("cluster", [False, True])
def test_shuffled_rows_keep_their_labels_or_are_refused(cluster):
    frame = dd.from_pandas(FRAME.assign(label=y, key=np.arange(600) % 9), npartitions=6)
    options = {"processes": False, "n_workers": 2, "dashboard_address": None}
    with Client(**options) if cluster else nullcontext():
        for shuffle in SHUFFLES.values():
            s = shuffle(frame)
            close(fd.fit(LDA(), s[list("abcde")], s.label).means_, oracle.statistics(X, y).means)
            for labels in (s.label.values, s.label, y):
                with pytest.raises(ValueError, match="Pass the Dask frames"):
                    fd.fit(LDA(), s[list("abcde")].values, labels)
