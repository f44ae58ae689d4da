"""Probabilistic LDA: its fit against EM in NumPy, its ratios, and its errors beside cosine's."""

import time
from itertools import combinations

import numpy as np
from datasets import SHARED
from fisherlda import ProbabilisticLinearDiscriminantAnalysis as PLDA
from harness import (
    COMPARISON,
    Ratio,
    Time,
    best_times,
    check_close,
    duration,
    race,
    shape_name,
    spread,
    table,
    versus,
)
from scipy import linalg, sparse
from sklearn.metrics import roc_curve

KALDI_ITERATIONS = 10


def speakers(n, d, k, dtype, seed=0):
    """Unit-length rows, correlated and off centre, of classes whose sizes are log-normal.

    Between the classes the variances fall from 10 times that within them to a hundredth.
    """
    random = np.random.default_rng(seed)
    shares = random.lognormal(size=k)
    y = random.permutation(np.r_[np.arange(k), random.choice(k, n - k, p=shares / shares.sum())])
    basis = np.random.default_rng(d)
    mixing = np.arange(1, d + 1)[:, None] ** -0.5 * np.linalg.qr(basis.normal(size=(d, d)))[0]
    centres = random.normal(size=(k, d)) * basis.permutation(np.geomspace(10, 0.01, d)) ** 0.5
    X = (centres[y] + random.normal(size=(n, d))) @ mixing + basis.normal(size=d) / np.sqrt(d)
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(dtype), y


def moments(X, y):
    X, sizes = np.asarray(X, np.float64), np.bincount(y)
    member = sparse.csc_array((np.ones(len(y)), y, np.arange(len(y) + 1)))
    means = member @ X / sizes[:, None]
    return sizes, means, X.T @ X - means.T * sizes @ means


def numpy_em(X, y, iterations, by_size):
    """With an inverse for each class, or as Kaldi does it, for each size of class."""
    sizes, means, scatter = moments(X, y)
    mean, W, B = means.mean(axis=0), scatter / len(y), np.cov(means.T)
    groups = [np.flatnonzero(sizes == n) for n in np.unique(sizes)]
    for _ in range(iterations):
        inverse_w, inverse_b = np.linalg.inv(W), np.linalg.inv(B)
        pulls, centres = sizes[:, None] * (means - mean) @ inverse_w, np.empty_like(means)
        doubts, weighted_doubts = np.zeros_like(W), np.zeros_like(W)
        for group in groups if by_size else np.arange(len(sizes))[:, None]:
            doubt = np.linalg.inv(inverse_b + sizes[group[0]] * inverse_w)
            centres[group] = mean + pulls[group] @ doubt
            doubts += len(group) * doubt
            weighted_doubts += sizes[group].sum() * doubt
        mean, gaps = centres.mean(axis=0), means - centres
        B = doubts / len(sizes) + np.cov(centres.T, bias=True)
        W = (scatter + gaps.T * sizes @ gaps + weighted_doubts) / len(y)
    return mean, W, B


def log_likelihood(X, y, mean, W, B):
    """For each row, less a constant."""
    sizes, means, scatter = moments(X, y)
    psi, axes = linalg.eigh(B, W)
    variances = psi + 1 / sizes[:, None]
    between = np.log(variances) + ((means - mean) @ axes) ** 2 / variances
    return -(np.linalg.slogdet(W)[1] + (np.vdot(scatter @ axes, axes) + between.sum()) / len(y)) / 2


def fits():
    for shape, target in (((200_000, 256, 5000), 20), ((6000, 48, 700), 2)):
        X, y = speakers(*shape, np.float32)
        m = PLDA()
        ours = best_times({"fit": lambda m=m, X=X, y=y: m.fit(X, y)})["fit"]
        height = log_likelihood(X, y, m.mean_, m.within_covariance_, m.between_covariance_)
        for name, by_size, least in (("class", False, target), ("size of class", True, 2)):
            start = time.perf_counter()
            theirs = numpy_em(X, y, KALDI_ITERATIONS, by_size)
            seconds = Time(time.perf_counter() - start)
            assert 0 <= height - log_likelihood(X, y, *theirs) < 0.1
            peer = f"NumPy, an inverse for each {name}", seconds
            yield versus(f"fit {shape_name(*shape, np.float32)}", ours, peer, least)


def numpy_matrix(m, X, enrolled, dtype):
    """With one row enrolled for each class."""
    psi, mean, axes = (v.astype(dtype) for v in (m.eigenvalues_, m.mean_, m.scalings_))
    x, e = (X - mean) @ axes, (enrolled - mean) @ axes
    squares = -(psi**2) / (2 * (1 + psi) * (1 + 2 * psi))
    ratios = x @ (e * (psi / (1 + 2 * psi))).T
    ratios += (x**2 @ squares + (np.log1p(psi) - np.log1p(2 * psi) / 2).sum())[:, None]
    ratios += e**2 @ squares
    return ratios


def matrices():
    for n, count, d in ((10_000, 5000, 256), (2000, 2000, 128), (20_000, 100, 192), (1, 1000, 256)):
        m = PLDA().fit(*speakers(100 * d, d, 10 * d, np.float64))
        for dtype in (np.float64, np.float32):
            X, enrolled = (speakers(size, d, size, dtype, size)[0] for size in (n, count))
            counts = np.random.default_rng(0).integers(1, 50, count)
            exact = numpy_matrix(m, X[:500], enrolled, np.float64)
            check_close(
                m.score_matrix(X, enrolled)[:500], exact, 2e-3 if dtype == np.float32 else 1e-8
            )
            times = best_times(
                {
                    "ours": lambda m=m, X=X, e=enrolled: m.score_matrix(X, e),
                    "counts": lambda m=m, X=X, e=enrolled, c=counts: m.score_matrix(X, e, c),
                    "product": lambda X=X, e=enrolled: X @ e.T,
                    "numpy": lambda m=m, X=X, e=enrolled: numpy_matrix(m, X, e, X.dtype),
                }
            )
            yield (
                f"{n:,} x {count:,}, {d}, {np.dtype(dtype)}",
                duration(times["ours"]),
                Ratio(times["ours"] / times["product"], at_most=1.3),
                Ratio(times["counts"] / times["product"], at_most=1.3),
                Ratio(times["numpy"] / times["ours"]),
                spread(*times.values()),
            )


def pairs():
    m = PLDA().fit(*speakers(25_600, 256, 2560, np.float64))
    psi, mean, axes = m.eigenvalues_, m.mean_, m.scalings_
    squares, cross = -(psi**2) / (2 * (1 + psi) * (1 + 2 * psi)), psi / (1 + 2 * psi)
    constant = (np.log1p(psi) - np.log1p(2 * psi) / 2).sum()
    for n in (1, 100_000):
        A, B = np.split(speakers(2 * n, 256, 2, np.float64, 1)[0], 2)

        def by_hand(A=A, B=B):
            a, b = (A - mean) @ axes, (B - mean) @ axes
            return constant + (a * b) @ cross + (a * a + b * b) @ squares

        check_close(m.score_pairs(A, B), by_hand())
        times = race(lambda A=A, B=B: m.score_pairs(A, B), {"NumPy by hand": by_hand})
        yield versus(f"`score_pairs`, {n:,} x 256", *times)


def equal_error_rate(scores, is_same):
    false_alarms, hits, _ = roc_curve(is_same, scores, drop_intermediate=False)
    return 100 * np.interp(1, false_alarms + hits, false_alarms)


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def error_rates(X, y, is_seen, enrolled_rows):
    """Of PLDA, cosine and centred cosine, on the classes that are not seen.

    Half of each one's rows are enrolled in sets of so many, and the others are scored against them.
    """
    m, centre = PLDA().fit(X[is_seen], y[is_seen]), X[is_seen].mean(axis=0)
    random, enrolled, owners, tests = np.random.default_rng(0), [], [], []
    for k in np.unique(y[~is_seen]):
        rows = random.permutation(np.flatnonzero(y == k))
        sets = len(rows) // 2 // enrolled_rows
        enrolled += list(X[rows[: sets * enrolled_rows]].reshape(sets, enrolled_rows, -1).mean(1))
        owners += [k] * sets
        tests += list(rows[sets * enrolled_rows :])
    new, enrolled, is_same = X[tests], np.array(enrolled), np.equal.outer(y[tests], owners)
    return [
        equal_error_rate(scores.ravel(), is_same.ravel())
        for scores in (
            m.score_matrix(new, enrolled, enrolled_rows),
            unit(new) @ unit(enrolled).T,
            unit(new - centre) @ unit(enrolled - centre).T,
        )
    ]


def errors():
    X, y = speakers(22_000, 64, 2200, np.float64)
    sets = {"generated speakers, 2,000 seen and 200 held out": (X, y, [y < 2000])}
    if SHARED.exists():
        arrays = np.load(SHARED / "quotes.npz")
        X, y = arrays["X"].astype(float), np.unique(arrays["y"], return_inverse=True)[1]
        held_out = np.random.default_rng(0).permutation(list(combinations(range(11), 3)))[:30]
        sets["quotes, 8 topics seen and 3 held out"] = X, y, [~np.isin(y, h) for h in held_out]
    for name, (X, y, splits) in sets.items():
        for count in (1, 5):
            usable = np.bincount(y)[y] >= 2 * count
            rates = [error_rates(*(v[usable | s] for v in (X, y, s)), count) for s in splits]
            yield name, count, *(f"{rate:.1f}" for rate in np.mean(rates, axis=0))


def report():
    yield from table("Probabilistic LDA", COMPARISON, (*fits(), *pairs()))
    columns = "time", "over one product", "with 49 different counts", "vs NumPy by hand", "spread"
    yield from table("`score_matrix`", ("rows x enrolled, features", *columns), matrices())
    columns = "data", "rows enrolled", "PLDA", "cosine", "centred cosine"
    yield from table("Equal error rates, in percent", columns, errors())
