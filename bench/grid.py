"""Every prediction call at every batch size, against the best float32 rival for the same job."""

import tempfile
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import fisherlda
import machine
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda.export import to_onnx
from harness import (
    COMPARISON,
    Ratio,
    Time,
    best_times,
    check_close,
    duration,
    embeddings,
    race,
    table,
    versus,
)
from library import cpp_timer
from onnx import TensorProto, helper, numpy_helper
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs

SIZES, TOP = (1, 2, 8, 32, 256, 20_000), 5
# A timed job goes through different rows, this many at least, as some cost more than others.
ROWS_IN_A_JOB = 256


def targets():
    has_vnni = machine.has_vnni()
    return {
        "predict": 2 if has_vnni else 1.2,
        "predict_top_k": 1.5 if has_vnni else 1.1,
        "predict_proba": 1.2,
        "transform": 1,
    }


def session_of(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = fisherlda.build_info()["threads"]
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def run_on(session, X):
    return session.run(None, {"X": X})


def plain_graph(W, b, *steps):
    """X W + b, and then nodes as (operator, inputs, outputs, attributes)."""
    nodes = [helper.make_node("Gemm", ["X", "W", "b"], ["scores"])]
    nodes += [helper.make_node(op, given, made, **options) for op, given, made, options in steps]
    read = {name for node in nodes for name in node.input}
    outputs = [
        helper.make_tensor_value_info(
            name, TensorProto.INT64 if name == "labels" else TensorProto.FLOAT, None
        )
        for node in nodes
        for name in node.output
        if name not in read
    ]
    arrays = {"W": W, "b": b, "k": np.array([TOP])}
    constants = [numpy_helper.from_array(a, name) for name, a in arrays.items() if name in read]
    X = helper.make_tensor_value_info("X", TensorProto.FLOAT, ["n", len(W)])
    graph = helper.make_graph(nodes, "plain", [X], outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8)


ARGMAX = "ArgMax", ["scores"], ["labels"], {"axis": 1, "keepdims": 0}
SOFTMAX = "Softmax", ["scores"], ["probabilities"], {"axis": 1}
STEPS = {
    "predict": [ARGMAX],
    "predict_top_k": [SOFTMAX, ("TopK", ["probabilities", "k"], ["top", "labels"], {})],
    "predict_proba": [SOFTMAX],
    "transform": [],
}


def by_numpy(call, W, b, X):
    scores = X @ W
    scores += b
    if call in ("predict", "transform"):
        return scores.argmax(axis=1) if call == "predict" else scores
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    totals = scores.sum(axis=1, keepdims=True)
    if call == "predict_proba":
        return np.divide(scores, totals, out=scores)
    top = np.argpartition(scores, -TOP, axis=1)[:, -TOP:]
    odds = np.take_along_axis(scores, top, axis=1)
    order = np.argsort(-odds, axis=1)
    return np.take_along_axis(top, order, 1), np.take_along_axis(odds, order, 1) / totals


def by_torch(call, W, b):
    import torch

    torch.set_num_threads(fisherlda.build_info()["threads"])
    W, b = torch.from_numpy(W), torch.from_numpy(b)
    finish = {
        "predict": lambda scores: scores.argmax(1).numpy(),
        "predict_top_k": lambda scores: scores.softmax(1).topk(TOP)[::-1],
        "predict_proba": lambda scores: scores.softmax(1).numpy(),
        "transform": torch.Tensor.numpy,
    }[call]
    return lambda X: finish(torch.addmm(b, torch.from_numpy(X), W))


def rivals(call, m):
    """Each is a function of the rows. The weights are laid out both ways."""
    W, b = m.coef_.T, m.intercept_
    if call == "transform":
        W, b = m.scalings_, -m.xbar_ @ m.scalings_
    W, b = np.ascontiguousarray(W, np.float32), b.astype(np.float32)
    run = session_of(plain_graph(W, b, *STEPS[call])).run
    found = {"ONNX Runtime": lambda X: run(None, {"X": X})[:: -1 if call == "predict_top_k" else 1]}
    for name, weights in (("", W), (", by class", np.asfortranarray(W))):
        found["NumPy" + name] = partial(by_numpy, call, weights, b)
        with suppress(ImportError):
            found["torch" + name] = by_torch(call, weights, b)
    return found


def own_call(p, call):
    return partial(p.predict_top_k, k=TOP) if call == "predict_top_k" else getattr(p, call)


def check(call, ours, theirs, X):
    """Ours against our own float64, which the tests hold to SciPy; and then the rivals."""
    exact = ours(X.astype(float))
    for answer, least in ((ours(X), 1), *((rival(X), 0.99) for rival in theirs)):
        if call == "predict_top_k":
            assert np.mean(np.asarray(answer[0]) == exact[0]) >= least
            check_close(answer[1], exact[1], 1e-3)
        elif call == "predict":
            assert np.mean(np.ravel(answer) == exact) >= least
        else:
            check_close(np.reshape(answer, exact.shape), exact, 1e-3)


def call_times(calls, X, n, seconds=0.6, turns=5):
    """The time of each function on a batch of n rows."""
    batches = [X[i : i + n] for i in range(0, max(n, ROWS_IN_A_JOB), n)]

    def job(call):
        for batch in batches:
            call(batch)

    times = best_times({name: partial(job, call) for name, call in calls.items()}, seconds, turns)
    return {name: time / len(batches) for name, time in times.items()}


def fitted(d, k, n=SIZES[-1]):
    """A model, and rows that it has not seen."""
    X, y = embeddings(2 * n, d, k)
    return LDA().fit(X[n:], y[n:]), X[:n], y[:n]


def grid(calls=STEPS, sizes=SIZES):
    m, X, y = fitted(768, 1000)
    with tempfile.TemporaryDirectory() as name, cpp_timer(Path(name), X, y, m) as cpp:
        for call in calls:
            ours, theirs = own_call(m.predictor(), call), rivals(call, m)
            for n in sizes:
                check(call, ours, theirs.values(), X[: min(n, 2000)])
                times = call_times({None: ours, **theirs}, X, n)
                rival = min(theirs, key=times.get)
                native = Time.of([cpp(f"batches_of_{call}", n)[0] for _ in range(5)])
                own = times[None], native / max(1, ROWS_IN_A_JOB // n)
                ratios = (Ratio(times[rival] / time, targets()[call]) for time in own)
                yield f"`{call}`", f"{n:,}", *map(duration, (*own, times[rival])), rival, *ratios


def small_models():
    """Each row of the table is a name, a function of rows, and the rows."""
    for d, k in ((32, 8), (128, 50), (2048, 10)):
        m, X, _ = fitted(d, k)
        for call in (*STEPS, "novelty"):
            yield f"{d:,} x {k}, `{call}`", own_call(m.predictor(distances=True), call), X
    X, y = embeddings(SIZES[-1], 64, 10)
    for name in ("Quadratic", "Kernel"):
        m = getattr(fisherlda, f"{name}DiscriminantAnalysis")().fit(X[:5000], y[:5000])
        for call in ("predict", "predict_proba"):
            yield f"{name.lower()}, 64 x 10, `{call}`", own_call(m.predictor(), call), X


def row_costs():
    for name, call, X in small_models():
        costs = np.array([call_times({name: call}, X, n, 0.15, 1)[name] / n for n in SIZES])
        rise = (costs[1:] / np.minimum.accumulate(costs)[:-1]).max()
        yield name, *map(duration, costs), Ratio(rise, at_most=1.1)


def one_row_frames():
    X, y = embeddings(4000, 32, 8)
    for library in (pd, pl):
        frame = library.DataFrame({f"c{j}": column for j, column in enumerate(X.T)})
        ours, peer = LDA().fit(frame, y), Theirs().fit(frame, y)
        jobs = partial(ours.predict, frame[:1]), {"scikit-learn": partial(peer.predict, frame[:1])}
        yield versus(f"`predict`, a {library.__name__} frame of 1 x 32", *race(*jobs))


def own_rank():
    X, y = embeddings(SIZES[-1], 1000, 256)
    full, low = LDA().fit(X, y), LDA(n_components=8, reduced_rank=True).fit(X, y)
    for n in (1, 32, SIZES[-1]):
        times = call_times({m: m.predictor().predict for m in (low, full)}, X, n)
        job = f"`predict`, rank 8 of 1,000 x 256, a batch of {n:,}"
        yield versus(job, times[low], ("our full rank", times[full]))


def onnx_graphs():
    for d, k in ((768, 1000), (32, 8)):
        m, X, _ = fitted(d, k)
        plain = plain_graph(np.float32(m.coef_.T), np.float32(m.intercept_), ARGMAX, SOFTMAX)
        graphs = plain, to_onnx(m, "float32"), to_onnx(m)
        runs = {i: partial(run_on, session_of(graph)) for i, graph in enumerate(graphs)}
        check_close(runs[1](X)[1], m.predict_proba(X), 1e-3)
        for n in (1, 32, 2000):
            plain, single, double = call_times(runs, X, n).values()
            ratios = Ratio(single / plain, at_most=1.2), Ratio(double / plain)
            yield f"{d} x {k:,}", f"{n:,}", duration(plain), *ratios


def report():
    columns = ("call", "rows", "Python", "C++", "rival", "which", "Python's ratio", "C++'s")
    yield from table("Every call and batch size, 768 x 1,000, float32", columns, grid())
    columns = ("model and call", *(f"{n:,}" for n in SIZES), "worst rise")
    yield from table("The cost of a row, by the size of its batch", columns, row_costs())
    yield from table("Frames and reduced ranks", COMPARISON, chain(one_row_frames(), own_rank()))
    columns = ("features, classes", "rows", "a plain graph", "ours in float32", "in float64")
    yield from table("Our ONNX graphs' time over a plain one's", columns, onnx_graphs())
