"""The C++ library against Python, and against Eigen by hand. scripts/test installs the library."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from pathlib import Path

import fisherlda
import numpy as np
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import Ratio, Time, check_close, duration, embeddings, shape_name, spread, table

PREFIX = Path(os.environ.get("FISHERLDA_PREFIX", sys.prefix))
HERE = Path(__file__).parent
SINGLE_ROWS, TURNS = 256, 5


@contextmanager
def cpp_timer(folder, X, y, m):
    """Gives a function from a job and a number of rows to its least time and its answer."""
    X.tofile(folder / "rows")
    y.astype(np.int32).tofile(folder / "labels")
    np.column_stack([m.coef_, m.intercept_]).astype(X.dtype).tofile(folder / "coefficients")
    m.save(folder / "model")
    libraries = next(PREFIX.glob("lib*/libfisherlda.*")).parent
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-O3", "-march=native", "-DNDEBUG"]
    command += [f"-DROW_TYPE={'float' if X.dtype == np.float32 else 'double'}"]
    command += [
        f"-I{PREFIX}/include",
        f"-I{HERE.parent}/cpp/third_party/eigen",
        HERE / "library.cpp",
    ]
    command += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lfisherlda", "-o", folder / "timer"]
    subprocess.run(command, check=True)
    sizes = map(str, (X.shape[1], len(m.classes_), len(X)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([folder / "timer", *sizes], cwd=folder, **pipes) as process:

        def run(job, rows=0):
            print(job, rows, file=process.stdin, flush=True)
            return tuple(map(float, process.stdout.readline().split()))

        yield run


def python_time(job):
    times, begun = [], time.perf_counter()
    while time.perf_counter() - begun < 0.15:
        times.append(timeit.timeit(job, number=1))
    return min(times), job()


def race(*timers):
    """The least times of jobs that take turns, and that must give one answer."""
    times, answers = np.array([[timer() for timer in timers] for _ in range(TURNS)]).T
    check_close(answers, np.full_like(answers, answers[0, 0]), 1e-6)
    return [Time.of(turns) for turns in times]


def python_jobs(folder, X, y, m):
    p, s, singles = m.predictor(), m.statistics_, list(X[:SINGLE_ROWS])
    yield "predict_one", 1, lambda: sum(list(map(p.predict_one, singles)))
    for n in (1, 32, len(X)):
        yield "predict", n, lambda rows=X[:n]: p.predict(rows)[-1]
        if n == 1:
            yield "predict_proba", n, lambda: p.predict_proba_one(singles[0])[0]
        else:
            yield "predict_proba", n, lambda rows=X[:n]: p.predict_proba(rows)[0, 0]
        yield "transform", n, lambda rows=X[:n]: p.transform(rows)[0, 0]
        yield "predict_top_k", n, lambda rows=X[:n]: p.predict_top_k(rows, 5)[1][0, 0]
    yield "fit", len(X), lambda: len(LDA().fit(X, y).classes_)
    yield "fit_statistics", 0, lambda: len(LDA().fit_statistics(s).classes_)
    yield "merge", 0, lambda: (s + s).counts[0]
    yield "save", 0, lambda: p.save(folder / "copy") or 0
    yield "load", 0, lambda: len(fisherlda.load(folder / "model").classes)


def measure(n, d, k, dtype, against_python, against_eigen):
    X, y = embeddings(n, d, k, dtype)
    m, shape = LDA().fit(X, y), shape_name(n, d, k, dtype).split(" x ")[1]
    with tempfile.TemporaryDirectory() as name, cpp_timer(Path(name), X, y, m) as cpp:
        for job, rows, call in python_jobs(Path(name), X, y, m):
            ours, theirs = race(lambda j=job, r=rows: cpp(j, r), lambda c=call: python_time(c))
            calls = SINGLE_ROWS if job == "predict_one" else 1
            times = duration(ours / calls), duration(theirs / calls)
            ratio = Ratio(ours / theirs, at_most=1.1)
            against_python.append(
                (
                    shape,
                    f"`{job}`",
                    f"{rows:,}" if rows else "",
                    *times,
                    ratio,
                    spread(ours, theirs),
                )
            )
        jobs = ("predict_one", "by_rows", "by_columns")
        ours, *by_hand = race(*(lambda job=job: cpp(job) for job in jobs))
        times = duration(ours / SINGLE_ROWS), duration(min(by_hand) / SINGLE_ROWS)
        against_eigen.append((shape, *times, Ratio(min(by_hand) / ours, 1), spread(ours, *by_hand)))


def report():
    against_python, against_eigen = [], []
    for shape in (
        (4000, 32, 8, np.float64),
        (4000, 32, 8, np.float32),
        (20_000, 768, 1000, np.float32),
    ):
        measure(*shape, against_python, against_eigen)
    columns = ("features, classes", "call", "rows", "C++", "Python", "C++ over Python", "spread")
    yield from table("The C++ library against Python", columns, against_python)
    columns = ("features, classes", "`predict_one`", "Eigen by hand", "times faster", "spread")
    yield from table("One row in C++", columns, against_eigen)
