"""The whole default LDA fit, beside its peers and the machine's limits."""

import numpy as np
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import (
    Ratio,
    best_times,
    check_close,
    duration,
    figure,
    gaussians,
    numpy_lda,
    shape_name,
    table,
)
from machine import limits, operations
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs

# Each shape, its targets against scikit-learn and against X.T @ X, and a neighbouring width.
TARGETS = [
    ((400, 32, 2), 12, 0, 33),
    ((2_000_000, 16, 4), 30, 2, 17),
    ((500_000, 64, 10), 15, 1.6, 65),
    ((60_000, 784, 10), 3.5, 1.1, 777),
    ((200_000, 512, 1000, np.float32), 10, 0.6, 500),
]


def measure(shape, against_sklearn=0, against_product=0):
    X, y = gaussians(*shape)
    weights, constants = numpy_lda(X.astype(np.float64), y)
    expected = softmax(X[:2000] @ weights + constants, axis=1)
    check_close(
        LDA().fit(X, y).predict_proba(X[:2000]), expected, 1e-8 if X.itemsize == 8 else 1e-3
    )

    columns, solvers = np.asfortranarray(X), ("svd", "lsqr", "eigen")
    jobs = {
        "ours": lambda: LDA().fit(X, y),
        "Fortran": lambda: LDA().fit(columns, y),
        "product": lambda: X.T @ X,
        "by hand": lambda: numpy_lda(X, y),
    }
    times = best_times(jobs | {s: lambda s=s: Theirs(s).fit(X, y) for s in solvers}, 1.5)
    ours = times["ours"]
    return (
        shape_name(*shape),
        duration(ours),
        Ratio(min(times[s] for s in solvers) / ours, against_sklearn),
        Ratio(times["svd"] / ours),
        Ratio(times["by hand"] / ours),
        Ratio(times["product"] / ours, against_product),
        Ratio(times["Fortran"] / ours, at_most=1.5),
        figure(operations(X) / ours / 1e9),
        figure(X.nbytes / ours / 1e9),
        f"{limits().least_time(X) / ours:.0%}",
    )


def rows():
    for shape, *targets, width in TARGETS:
        yield measure(shape, *targets)
        yield measure((shape[0], width, *shape[2:]))


def report():
    columns = (
        *("rows x features, classes", "fit", "vs scikit-learn's fastest", "vs its default"),
        *(
            "vs NumPy by hand",
            "vs `X.T @ X`",
            "Fortran / C time",
            "GFLOP/s",
            "GB/s",
            "of the limit",
        ),
    )
    return table("Fitting LDA", columns, rows())
