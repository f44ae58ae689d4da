"""Data and comparisons that the tests share."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from fisherlda._runtime.native import core
from scipy import sparse

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared" / "data"

# Before 1.9 its "svd" solvers divide by n - K, where "lsqr" has always divided by n.
needs_1_9 = pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9),
    reason="the conventions are those of scikit-learn 1.9",
)


def blobs(n=300, d=5, k=3, seed=0, separation=1.0):
    """Shuffled, overlapping Gaussian classes with correlated, well-conditioned columns."""
    random = np.random.default_rng(seed)
    y = np.concatenate([np.arange(min(n, 2 * k)) % k, random.integers(k, size=max(n - 2 * k, 0))])
    random.shuffle(y)
    X = random.normal(size=(n, d))
    X += 0.4 * np.roll(X, 1, axis=1)
    X += random.normal(size=(k, d))[y] * separation * 2 / np.sqrt(d)
    return X * random.uniform(0.5, 2, d) + random.normal(size=d), y


def words(n, d, k=4):
    random, y = np.random.default_rng(0), np.arange(n) % k
    columns = (random.zipf(1.2, (n, 30)) + (random.random((n, 30)) < 0.2) * 7 * y[:, None]) % d
    X = sparse.csr_array((np.ones(30 * n), (np.arange(n).repeat(30), columns.ravel())), (n, d))
    return X, y


def close(actual, expected, tol=1e-9):
    """Equal in shape, and each number to `tol` of itself or of a typical one, so that one huge
    entry does not excuse the others."""
    actual, expected = np.asarray(actual), np.asarray(expected, dtype=np.float64)
    assert actual.shape == expected.shape
    sizes = np.sort(
        np.abs(expected[np.isfinite(expected) & (np.abs(expected) < 1e300) & (expected != 0)])
    )
    typical = sizes[: len(sizes) - len(sizes) // 10].mean() if len(sizes) else 1
    typical = max(typical, 1e-3 * sizes.max(initial=0)) or 1
    np.testing.assert_allclose(actual, expected, rtol=tol, atol=tol * typical, equal_nan=False)


def close_in_norm(actual, expected, tol=1e-9):
    """For the residual of a factorisation, which is small only beside the whole matrix."""
    assert np.linalg.norm(actual - expected, 2) <= tol * np.linalg.norm(expected, 2)


def close_up_to_sign(actual, expected, tol=1e-9):
    close(actual * np.sign((actual * np.asarray(expected)).sum(axis=0)), expected, tol)


@contextmanager
def paths(on=0, off=0):
    """Forces fast paths of the core. At the end the list that it gives holds those that ran."""
    taken = []
    core.take_paths()
    core.force_paths(on, off)
    try:
        yield taken
    finally:
        core.force_paths()
        bits = core.take_paths()
        taken += [path for path in core.Path if path & bits]


def shared_path(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not distributed with the project; it is read from ../shared/data")
    return SHARED / name


def shared_table(name, label):
    frame = pd.read_csv(shared_path(f"{name}.csv"))
    return frame.drop(columns=label).to_numpy(), frame[label].to_numpy()


def vowel():
    return (*shared_table("vowel_train", "y"), *shared_table("vowel_test", "y"))


def r_results(name):
    """R's results, the training rows and labels, and the rows that the results are quoted at."""
    results = json.loads(shared_path("reference.json").read_text("utf-8"))[name]
    X, y = shared_table("iris", "Species") if name == "iris" else vowel()[:2]
    return results, X, y, (X if name == "iris" else vowel()[2])[np.array(results["rows"]) - 1]


def run(*command, cwd=None, timeout=600, **environment):
    """The output of a command that must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=cwd,
        env={**os.environ, **environment},
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def compile_c(*command, cwd):
    if os.name != "posix":
        pytest.skip("it calls a Unix compiler")
    run(*command, cwd=cwd)


def run_python(code, **options):
    return run(sys.executable, "-c", textwrap.dedent(code), **options)
