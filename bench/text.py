"""Text as users prepare it, in TF-IDF, against the classifiers that they run on it by default."""

from functools import cache

import numpy as np
from datasets import SHARED, docstrings
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import COMPARISON, Ratio, best_times, duration, race, table, versus, word_counts
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import LinearSVC

NEW_ROWS = 2000


def held_out(counts, y, new_rows=NEW_ROWS):
    """TF-IDF and labels of the training rows, and of the last rows."""
    weigh = TfidfTransformer().fit(counts[:-new_rows]).transform
    return (weigh(counts[:-new_rows]), y[:-new_rows]), (weigh(counts[-new_rows:]), y[-new_rows:])


@cache
def generated(n, d):
    return held_out(*word_counts(n + NEW_ROWS, d, 20))


@cache
def real(n, d):
    """The d commonest words and pairs of words."""
    texts, y = docstrings(n + NEW_ROWS)
    words = CountVectorizer(ngram_range=(1, 2), max_features=d).fit(texts[:n])
    return held_out(words.transform(texts), y)


def corpora():
    if SHARED.exists():
        y = np.load(SHARED / "quotes.npz")["y"]
        order = np.random.default_rng(0).permutation(len(y))
        counts = sparse.load_npz(SHARED / "quotes_words.npz").tocsr()
        yield "quotes", *held_out(counts[order], y[order], 300)
    for n, d in ((2000, 20_000), (8000, 50_000), (30_000, 100_000)):
        yield "docstrings", *real(n, d)
    for n, d in ((2000, 20_000), (2000, 100_000), (5000, 50_000), (50_000, 20_000)):
        yield "generated", *generated(n, d)
    yield "generated", *generated(50_000, 100_000)


def fits():
    for name, (X, y), new in corpora():
        models = (LDA(shrinkage=0.5), RidgeClassifier(), LDA(), LinearSVC())
        jobs = {m: lambda m=m, X=X, y=y: m.fit(X, y).predict(X[:1]) for m in models}
        fixed, ridge, default, svc = best_times(jobs, turns=3).values()
        yield (
            f"{name}, {X.shape[0]:,} x {X.shape[1]:,}, {len(set(y))}",
            duration(fixed),
            Ratio(ridge / fixed, 2),
            duration(default),
            Ratio(svc / default, 1),
            ", ".join(f"{m.score(*new):.2f}" for m in models),
        )


def predictions():
    X, y = generated(50_000, 100_000)[0]
    m = LDA(shrinkage=0.5).fit(X, y)
    W = np.ascontiguousarray(m.coef_.T)
    assert np.array_equal(m.predict(X), (X @ W + m.intercept_).argmax(axis=1))
    times = race(lambda: m.predict(X), {"SciPy's `S @ W`": lambda: X @ W})
    yield versus("`predict`, 50,000 x 100,000, 20", *times, 1)


def report():
    columns = (
        *("rows x words, classes", "`shrinkage=0.5`", "vs `RidgeClassifier`"),
        *("default", "vs `LinearSVC`", "accuracy of those four"),
    )
    yield from table("Fitting TF-IDF", columns, fits())
    yield from table("Predicting it", COMPARISON, predictions())
