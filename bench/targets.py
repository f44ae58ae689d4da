"""Many targets: side-channel templates against SCALib, and probes of embeddings."""

from contextlib import contextmanager

import fisherlda
import numpy as np
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import MultiTargetDiscriminantAnalysis as MultiTarget
from harness import COMPARISON, check_close, embeddings, race, table, traces, versus
from scalib.config import Config
from scalib.modeling import Lda, LdaAcc
from threadpoolctl import threadpool_limits

RANK = 8


def template():
    """SCALib never shrinks."""
    return LDA(shrinkage=0, n_components=RANK, reduced_rank=True)


@contextmanager
def on_threads(count):
    with threadpool_limits(count), Config(n_threads=count, show_progress=False).activate():
        yield f"{count} thread{'s' * (count > 1)}"


def their_fit(X, Y, columns):
    """As they take it, with its labels converted and its columns listed beforehand."""
    labels, listed = Y.astype(np.uint16), [own.tolist() for own in columns]

    def fit():
        sums = LdaAcc(nc=256, pois=listed)
        sums.fit_u(X, labels)
        return Lda(sums, p=RANK)

    return fit


def check_against(theirs, ours, estimators):
    """SCALib's classes are equally likely, and it divides the scatter by n - K."""
    for their, our, m in zip(theirs, ours, estimators, strict=True):
        n = m.statistics_.counts.sum()
        odds = (our / m.priors_) ** ((n - len(m.classes_)) / n)
        check_close(odds / odds.sum(axis=1, keepdims=True), their, 1e-6)


def thread_counts():
    return sorted({fisherlda.build_info()["threads"], 1}, reverse=True)


def one_target():
    for bits, spread in ((12, 300), (16, 7000)):
        X, Y = traces(10_000, 1000, 1, spread)
        m, fit = template().fit(X, Y[:, 0]), their_fit(X, Y, [np.arange(1000)])
        check_against(fit().predict_proba(X[:100]), [m.predict_proba(X[:100])], [m])
        for count in thread_counts():
            with on_threads(count) as threads:
                times = race(lambda m=m, X=X, y=Y[:, 0]: m.fit(X, y), {"SCALib": fit}, turns=3)
            yield versus(
                f"fit 10,000 x 1,000 of {bits} bits, {threads}", *times, 3 if count == 1 else 5
            )


def many_targets():
    random = np.random.default_rng(0)
    for targets in (16, 86):
        X, Y = traces(5000, 2000, targets)
        columns = [np.sort(random.choice(2000, 512, replace=False)) for _ in range(targets)]
        m, fit = MultiTarget(template(), columns).fit(X, Y), their_fit(X, Y, columns)
        theirs = fit()
        check_against(theirs.predict_proba(X[:100]), m.predict_proba(X[:100]), m.estimators_)
        for count in thread_counts():
            with on_threads(count) as threads:
                times = race(lambda m=m, X=X, Y=Y: m.fit(X, Y), {"SCALib": fit}, turns=3)
                yield versus(f"fit {targets} targets, {threads}", *times, 2)
                for rows in (X[:1], X[:1000]):
                    peer = {"SCALib": lambda p=theirs, rows=rows: p.predict_proba(rows)}
                    times = race(lambda m=m, rows=rows: m.predict_proba(rows), peer, turns=3)
                    yield versus(f"their probabilities for {len(rows):,}", *times, 2)


def probes():
    X, y = embeddings(50_000, 768, 400)
    random = np.random.default_rng(0)
    Y = np.column_stack([random.integers(k, size=400)[y] for k in range(2, 22)])

    def apart():
        return [LDA().fit(X, labels) for labels in Y.T]

    for ours, m in zip(MultiTarget().fit(X, Y).predict_proba(X[:500]), apart(), strict=True):
        check_close(ours, m.predict_proba(X[:500]), 1e-3)
    times = race(lambda: MultiTarget().fit(X, Y), {"our 20 fits": apart}, turns=3)
    yield versus("20 targets of 50,000 x 768 embeddings", *times, 6)


def report():
    rows = (row for part in (one_target, many_targets, probes) for row in part())
    yield from table("Many targets", COMPARISON, rows)
