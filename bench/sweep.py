"""Fits across widths, class counts and forms of input, to find cliffs."""

import numpy as np
import pandas as pd
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import (
    Ratio,
    best_times,
    check_close,
    duration,
    gaussians,
    numpy_lda,
    shape_name,
    table,
)
from machine import limits
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs

WIDTHS = (2, 3, 4, 8, 13, 16, 32, 50, 64, 128, 200, 256, 320, 350, 512, 1024, 2048)
CLASSES = (2, 10, 50, 200, 1000, 5000)
CORNERS = ((50_000, 2, 5000), (50_000, 256, 1000), (20_000, 1024, 500))


def measure(X, y):
    """Our time; how many times faster it is than each peer; and its share of the limit."""
    rows, m = np.asarray(X), LDA(shrinkage=0)  # the default would tune the widest shapes
    weights, constants = numpy_lda(X, y)
    expected = softmax(rows[:500] @ weights + constants, axis=1)
    check_close(m.fit(X, y).predict_proba(X[:500]), expected)
    jobs = {"ours": lambda: m.fit(X, y), "by hand": lambda: numpy_lda(X, y)}
    jobs |= {s: lambda s=s: Theirs(s).fit(X, y) for s in ("svd", "lsqr", "eigen")}
    ours, by_hand, *sklearn = best_times(jobs, 0.3, turns=3).values()
    return ours, min(sklearn) / ours, by_hand / ours, limits().least_time(rows) / ours


def forms():
    X, y = gaussians(500_000, 32, 10)
    order, words = np.argsort(y), np.array([f"class number {k}" for k in range(10)])
    yield "500,000 x 32, 10", X, y
    yield "with sorted labels", X[order], y[order]
    yield "with text labels", X, words[y]
    yield "with text labels as objects", X, words.astype(object)[y]
    frame = pd.DataFrame(X).add_prefix("x")
    yield "as a DataFrame", frame, pd.Series(y)
    yield "as a DataFrame with text labels", frame, pd.Series(words[y])


def draw(path, by_width, by_classes):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    titles = ("features (10 classes)", "classes (200,000 x 64)")
    for ax, xs, results, title in zip(
        panels, (WIDTHS, CLASSES), (by_width, by_classes), titles, strict=True
    ):
        ax.loglog(
            xs,
            [r[1] for r in results],
            "o-",
            color="#0072B2",
            label="scikit-learn's fastest solver",
        )
        ax.loglog(xs, [r[2] for r in results], "s-", color="#E69F00", label="NumPy by hand")
        ax.axhline(1, color="black", linewidth=0.8)
        ax.set_xlabel(title)
        ax.grid(alpha=0.3)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            axis.set_minor_formatter(NullFormatter())
    panels[0].set_ylabel("times faster than the peer")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def report(plot=None):
    results = []

    def rows():
        shapes = [(min(4_000_000, max(32_000_000 // d, 20_000)), d, 10) for d in WIDTHS]
        shapes += [*((200_000, 64, k) for k in CLASSES), *CORNERS]
        made = ((shape_name(*shape), *gaussians(*shape)) for shape in shapes)
        for group in (made, forms()):
            for name, X, y in group:
                results.append(measure(X, y))
                ours, sklearn, by_hand, share = results[-1]
                yield name, duration(ours), Ratio(sklearn), Ratio(by_hand), f"{share:.0%}"

    columns = ("rows x features, classes", "fit", "vs scikit-learn's fastest", "vs NumPy by hand")
    yield from table("Sweep", (*columns, "of the limit"), rows())
    if plot:
        draw(plot, results[: len(WIDTHS)], results[len(WIDTHS) :][: len(CLASSES)])
