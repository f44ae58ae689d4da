"""Prediction: batches, and single rows from Python and from C."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import fisherlda
import numpy as np
import onnxruntime
import skl2onnx
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from harness import COMPARISON, call_time, duration, gaussians, race, table, versus
from sklearn import discriminant_analysis as theirs


def batch(job, m, X, name, peer, target, labels=None):
    assert np.mean(m.predict(X) == (peer() if labels is None else labels)) > 0.9999
    return versus(job, *race(lambda: m.predict(X), {name: peer}, 3), target)


def comparisons():
    X, y = gaussians(4000, 32, 8)
    m, peer = LDA().fit(X, y), theirs.LinearDiscriminantAnalysis().fit(X, y)
    names = {"p": m.predictor(), "m": m, "peer": peer, "x": X[0], "X": X[:1]}
    names.update(W=m.coef_, b=m.intercept_)
    assert [m.predictor().predict_one(x) for x in X] == peer.predict(X).tolist()
    by_hand = "NumPy by hand", call_time("(W.dot(x) + b).argmax()", **names)
    yield versus("`predict_one`, 32, 8", call_time("p.predict_one(x)", **names), by_hand, 12)
    one_row = "scikit-learn", call_time("peer.predict(X)", **names)
    yield versus("`predict`, 1 x 32, 8", call_time("m.predict(X)", **names), one_row, 50)

    rows, labels = X[:3000], y[:3000]
    assert m.score(rows, labels) == peer.score(rows, labels)
    alone = {"our `predict`": lambda m=m: m.predict(rows)}
    yield versus("`score`, 3,000 x 32, 8", *race(lambda m=m: m.score(rows, labels), alone), 0.5)

    X, y = gaussians(500_000, 64, 10)
    quadratic = theirs.QuadraticDiscriminantAnalysis(solver="eigen").fit(X, y)
    yield batch(
        "QDA `predict`, 500,000 x 64, 10",
        QDA().fit(X, y),
        X,
        "scikit-learn",
        lambda: quadratic.predict(X),
        10,
    )
    m, peer = LDA().fit(X, y), theirs.LinearDiscriminantAnalysis("lsqr").fit(X, y)
    yield batch("`predict`, 500,000 x 64, 10", m, X, "scikit-learn", lambda: peer.predict(X), 5)

    single, options = X.astype(np.float32), onnxruntime.SessionOptions()
    options.intra_op_num_threads = fisherlda.build_info()["threads"]
    graph = skl2onnx.to_onnx(peer, single[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    yield batch(
        "the same in float32",
        m,
        single,
        "ONNX Runtime",
        lambda: session.run(["label"], {"X": single})[0],
        2.5,
    )

    X, y = gaussians(200_000, 512, 1000, np.float32)
    m = LDA().fit(X, y)
    W, b = np.ascontiguousarray(m.coef_.T, np.float32), m.intercept_.astype(np.float32)
    labels = (X @ W + b).argmax(axis=1)
    yield batch(
        "`predict`, 200,000 x 512, 1,000, float32", m, X, "bare `X @ W`", lambda: X @ W, 1, labels
    )


def percentiles(call, rows):
    clock, times = time.perf_counter_ns, []
    for x in rows:
        start = clock()
        call(x)
        times.append(clock() - start)
    return np.percentile(times, [50, 99.9])


def latencies():
    X, y = gaussians(1000, 32, 8)
    m, out = LDA().fit(X, y), np.empty(8)
    p, rows = m.predictor(), list(X) * 500
    yield "Python, the clock and an empty call", *percentiles(id, rows)
    yield "Python, `predict_one`", *percentiles(p.predict_one, rows)
    yield "Python, `predict_proba_one`", *percentiles(lambda x: p.predict_proba_one(x, out), rows)
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), Path(__file__).with_name("latency.c")
        m.save(folder / "model.flda")
        X.tofile(folder / "rows")
        (folder / "model.h").write_text(fisherlda.export.to_c(m, "model"))
        include = ["-I", fisherlda.get_include(), "-I", folder]
        subprocess.run(
            [os.environ.get("CC", "cc"), "-O2", *include, source, "-lm", "-o", folder / "latency"],
            check=True,
        )
        lines = subprocess.check_output([folder / "latency"], cwd=folder, text=True).splitlines()
    calls = ("the clock alone", "`fisherlda_predict`", "`to_c`")
    for call, line, labels in zip(
        calls, lines, (0, m.predict(X).sum(), m.predict(X).sum()), strict=True
    ):
        median, tail, total = map(int, line.split())
        assert total == labels
        yield f"C, {call}", median, tail


def report():
    yield from table("Prediction", COMPARISON, comparisons())
    rows = ((name, *(duration(t / 1e9) for t in times)) for name, *times in latencies())
    yield from table(
        "One row, 32 features, 8 classes", ("call", "median", "99.9th percentile"), rows
    )
