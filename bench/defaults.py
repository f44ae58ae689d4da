"""The default of each model against the best setting in hindsight, from few rows to many."""

import warnings

import numpy as np
from datasets import HELD_OUT, HELD_OUT_FOR_QDA, draw, sample, wider_sets
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import LinearDiscriminantAnalysisCV as LDACV
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from harness import Ratio, table
from quality import log_loss
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

FIXED = [
    {"shrinkage": amount, "shrinkage_target": target}
    for amount in (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
    for target in ("identity", "diagonal")
] + [{"shrinkage": 0}]
QUADRATIC = [
    {"pooling": pooling, "shrinkage": amount}
    for pooling in (0, 0.25, 0.5, 0.75, 1)
    for amount in (1e-4, 0.01, 0.1, 0.3, 0.6, 0.9)
]


def losses(m, X, y):
    """The model's log loss, and that at the best temperature in hindsight."""
    logs, priors = m.predict_log_proba(X), np.log(m.priors_)

    def at(exponent):
        return log_loss(log_softmax((logs - priors) * np.exp(exponent) + priors, axis=1), y)

    return at(0), min(minimize_scalar(at, bounds=(-15, 8), method="bounded").fun + 1e-9, at(0))


def accuracy(m, X, y, rows):
    train, test = rows
    try:
        return 100 * np.mean(m.fit(X[train], y[train]).predict(X[test]) == y[test])
    except np.linalg.LinAlgError:
        return 0


def in_mixed_units(X):
    return X * 10 ** np.random.default_rng(0).uniform(-2, 2, X.shape[1])


def linear_sizes(X, y):
    (rows, d), k, sizes = X.shape, y.max() + 1, []
    wanted = [int(ratio * d) + k for ratio in (0.2, 0.5, 1, 2, 3, 5, 9, 12, 20)]
    for n in sorted(wanted + [3 * k] + [8 * k, 2 * rows // 3] * (d > 300)):
        if 2.5 * k <= n <= 0.7 * rows and (not sizes or n > 1.2 * sizes[-1]):
            sizes.append(n)
    return sizes


def linear_case(X, y, n):
    """The gaps of the default, as it is and in mixed units; the CV model's; the loss ratio."""
    mixed, results, fixed, found = in_mixed_units(X), [], [], []
    for seed in range(4 if n * X.shape[1] > 50_000 else 12):
        rows, m = sample(y, n, seed), LDA()
        search = LDACV(cv=min(5, np.bincount(y[rows[0]]).max()))
        fixed.append([accuracy(LDA(**options), X, y, rows) for options in FIXED])
        results.append([accuracy(each, Z, y, rows) for Z in (mixed, X) for each in (search, m)])
        found.append(losses(m, X[rows[1]], y[rows[1]]))
    (mixed_search, in_mixed, search, own), fixed = np.mean(results, axis=0), np.mean(fixed, axis=0)
    unit_free = max(fixed[1::2].max(), fixed[-1])
    searches = own - search, in_mixed - mixed_search
    return fixed.max() - own, unit_free - in_mixed, *searches, np.divide(*np.mean(found, axis=0))


def quadratic_case(X, y, per_class):
    """Points under the best setting, on the columns as they are or standardised; the loss ratio."""
    own, others, found = [], [], []
    for seed in range(6):
        (train, test), m = draw(y, per_class, seed), QDA()
        rows, spread = (train, test[:600]), X[train].std(axis=0)
        own.append(accuracy(m, X, y, rows))
        found.append(losses(m, X[rows[1]], y[rows[1]]))
        both = X, X / np.where(spread > 0, spread, np.inf)
        others.append([accuracy(QDA(**options), Z, y, rows) for options in QUADRATIC for Z in both])
    return np.mean(others, axis=0).max() - np.mean(own), np.divide(*np.mean(found, axis=0))


def step_at_the_line(X, y):
    """Points lost from tuning to the textbook, with as few rows as the textbook gets by default."""
    n = max(X.shape[1], 10 * (X.shape[1] - 2)) + y.max() + 1
    if n > 0.8 * len(y):
        return None
    draws = [sample(y, n, seed) for seed in range(20)]
    tuned, textbook = (
        np.mean([accuracy(LDA(shrinkage=rule), X, y, rows) for rows in draws])
        for rule in ("tuned", 0)
    )
    return tuned - textbook


def points(value):
    return "" if value is None else f"{value:.1f}"


def linear(sets):
    cases, steps = {}, []
    for name, (X, y) in sets.items():
        sizes = linear_sizes(X, y)
        own = cases[name] = np.array([linear_case(X, y, n) for n in sizes])
        steps.append(step_at_the_line(X, y))
        yield (
            name + " *" * (name in HELD_OUT),
            f"{sizes[0]:,} to {sizes[-1]:,}",
            *map(
                points,
                (own[:, 0].mean(), own[:, 0].max(), own[:, 1].mean(), own[:, 2:4].max(), steps[-1]),
            ),
            Ratio(np.median(own[:, 4])),
        )
    for title, names in (("held out", set(HELD_OUT) & set(cases)), ("all", cases)):
        own = np.concatenate([cases[name] for name in names])
        step = np.mean(
            [s for name, s in zip(sets, steps, strict=True) if s is not None and name in names]
        )
        figures = (
            own[:, 0].mean(),
            own[:, 0].max(),
            own[:, 1].mean(),
            own[:, 2:4].max(),
            step,
            np.median(own[:, 4]),
        )
        yield (
            title,
            "",
            *(Ratio(f, at_most=t) for f, t in zip(figures, (1, 5, 1, 2, 0.7, 1.2), strict=True)),
        )


def quadratic(sets):
    cases = {}
    for name, (X, y) in sets.items():
        d, most = X.shape[1], 2 * np.bincount(y).max() // 3
        sizes = sorted({max(int(ratio * d), 3) for ratio in (0.5, 1.2, 2, 5) if ratio * d <= most})
        if sizes and d <= 64:
            own = cases[name] = np.array([quadratic_case(X, y, size) for size in sizes])
            figures = points(own[:, 0].mean()), points(own[:, 0].max()), Ratio(np.median(own[:, 1]))
            yield name + " *" * (name in HELD_OUT_FOR_QDA), f"{sizes[0]} to {sizes[-1]}", *figures
    gaps, ratios = np.concatenate(list(cases.values())).T
    yield (
        "all",
        "",
        Ratio(gaps.mean(), at_most=2),
        Ratio(gaps.max(), at_most=6),
        Ratio(np.median(ratios), at_most=1.3),
    )


def report():
    warnings.simplefilter("ignore", UserWarning)
    sets, gaps = wider_sets(), ("points under the best", "at worst")
    columns = (
        "data",
        "rows",
        *gaps,
        "in mixed units",
        "CV model under it, at worst",
        "step at the threshold",
        "log loss / best",
    )
    yield from table("Default LDA", columns, linear(sets))
    yield from table(
        "Default QDA", ("data", "rows to a class", *gaps, "log loss / best"), quadratic(sets)
    )
