"""Each fast path is taken where it should be, and gives the answer of the plain one."""

import fisherlda
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import decoding
from fisherlda._runtime.native import core
from scipy import sparse
from sklearn.model_selection import LeaveOneOut
from support import blobs, close, paths, words

pytestmark = pytest.mark.numerical


def probabilities(X, y, **options):
    return LDA(**options).fit(X, y).predict_proba(X[:200])


def quadratic(*shape):
    X, y = blobs(*shape)
    return fisherlda.QuadraticDiscriminantAnalysis(reg_param=0.1).fit(X, y).decision_function(X)


def targets(columns):
    X, y = blobs()
    m = fisherlda.MultiTargetDiscriminantAnalysis(columns=columns)
    return np.hstack(m.fit(X, np.column_stack([y, y % 2])).predict_proba(X))


def converted(convert, *shape):
    X, y = blobs(*shape)
    return convert(X), y


def screened(n, d, k):
    X, y = blobs(max(n, 3 * d), d, k)
    m, rows = LDA(shrinkage=0.1).fit(X, y), X[:n].astype(np.float32)
    return np.column_stack([m.predict(rows), m.predict_proba(rows)])


def ranked(n, d, k):
    X, y = blobs(max(n, 3 * d, 3 * k), d, k)
    m, rows = LDA(shrinkage=0.1).fit(X, y), X[:n].astype(np.float32)
    return np.column_stack([m.predict(rows), *m.predict_top_k(rows, 3)])


def ratios():
    X, y = converted(np.float32, 600, 20, 100)
    return fisherlda.ProbabilisticLinearDiscriminantAnalysis().fit(X, y).score_matrix(X, X[:70])


def scored(n):
    X, y = blobs(300, 33, 4)
    return LDA().fit(X, y).predict_proba(X[:n])


def streamed(d):
    X, y = blobs(700, d)
    m = LDA().fit(X[:650], y[:650])
    return [m.partial_fit(X[[i]], y[[i]]).predict_proba(X[:2]) for i in range(650, 700)]


def with_gaps():
    X, y = blobs()
    return LDA(missing="marginalize").fit(X, y).predict_proba(np.where(X % 1 < 0.3, np.nan, X))


def one_by_one(*shape):
    X, y = blobs(*shape)
    p = LDA(shrinkage=0.1).fit(X, y).predictor()
    return [p.predict_one(x) for rows in (X[:99], X[:99].astype(np.float32)) for x in rows]


def decoded(n, d, permutations=0, shrinkage=0.2):
    X, y = blobs(n, 16 * d, 2)
    r = decoding.sliding(
        LDA(shrinkage=shrinkage), X.reshape(n, d, 16), y, permutations=permutations
    )
    return r.null_scores if permutations else r.scores


def as_bytes(X):
    return (10 * X).astype(np.int8)


# For each path: a job that takes it, one that takes it only if forced, and how far its answer may
# be from the plain one.
JOBS = {
    "sparse_statistics": (
        lambda: probabilities(*words(200, 3000), shrinkage=0.5),
        lambda: probabilities(*converted(sparse.csr_array), shrinkage=0.5),
        1e-7,
    ),
    "factored_statistics": (lambda: probabilities(*blobs(30, 80), shrinkage=0.9), None, 1e-9),
    "integer_products": (
        lambda: probabilities(*converted(as_bytes, 900, 70)),
        lambda: probabilities(*converted(as_bytes, 300, 70, 100), shrinkage=0.5),
        1e-9,
    ),
    "float32_products": (lambda: probabilities(*converted(np.float32, 6000, 160)), None, 1e-3),
    "short_rows": (lambda: probabilities(*blobs(500, 3)), None, 1e-9),
    "column_prefetch": (lambda: probabilities(*converted(np.asfortranarray, 9000, 40)), None, 0),
    "rows_by_class": (lambda: quadratic(900, 130, 32), lambda: quadratic(300, 5), 1e-9),
    "shared_scatter": (lambda: targets(None), lambda: targets([[0, 1], [2, 3, 4]]), 1e-9),
    "class_pass": (
        lambda: probabilities(*blobs(2000, 210, 200), shrinkage="auto"),
        lambda: probabilities(*blobs(), shrinkage="auto"),
        1e-9,
    ),
    "iteration": (
        lambda: probabilities(*words(2400, 3000), shrinkage=0.5),
        lambda: probabilities(*words(200, 3000), shrinkage=0.5),
        1e-6,
    ),
    "own_eigensolver": (
        lambda: LDA(shrinkage=0).fit_transform(*blobs(900, 140, 135))[:, :3],
        lambda: LDA().fit_transform(*blobs()),
        1e-8,
    ),
    "partial_eigensolver": (
        lambda: LDA(shrinkage=0, n_components=4).fit_transform(*blobs(900, 90, 80)),
        lambda: LDA(n_components=2).fit_transform(*blobs(300, 5, 6)),
        1e-8,
    ),
    "waiting_rows": (lambda: streamed(50), lambda: streamed(5), 1e-9),
    "rank_one_updates": (lambda: streamed(50), None, 1e-9),
    "own_rank": (
        lambda: probabilities(*blobs(900, 60, 40), n_components=3, reduced_rank=True),
        lambda: probabilities(*blobs(), n_components=1, reduced_rank=True),
        1e-9,
    ),
    "float32_screen": (lambda: screened(300, 128, 70), lambda: screened(20, 30, 5), 1e-3),
    "integer_screen": (lambda: ranked(300, 128, 130), lambda: ranked(20, 30, 9), 1e-3),
    "row_scoring": (lambda: scored(3), lambda: scored(300), 1e-9),
    "row_screen": (lambda: one_by_one(900, 256, 130), lambda: one_by_one(300, 70, 13), 0),
    "few_classes": (lambda: one_by_one(300, 33, 8), None, 0),
    "float32_ratios": (ratios, None, 1e-3),
    "conditioning": (with_gaps, None, 1e-9),
    "sparse_weights": (lambda: probabilities(*words(200, 3000), shrinkage=0.5), None, 1e-9),
    "merged_folds": (
        lambda: fisherlda.LinearDiscriminantAnalysisCV(cv=3).fit(*blobs()).cv_scores_,
        None,
        1e-9,
    ),
    "shared_shifts": (lambda: decoded(80, 6), lambda: decoded(60, 42), 1e-9),
    "shared_decomposition": (lambda: decoded(60, 6, permutations=20), None, 1e-9),
    "tuned_batches": (lambda: decoded(60, 20, 20, None), None, 1e-9),
    "leave_one_out": (
        lambda: fisherlda.cross_val_predict(
            LDA(), *blobs(90), cv=LeaveOneOut(), method="predict_proba"
        ),
        None,
        1e-9,
    ),
    # Leaving out one row and leaving out a tenth are two estimates of the same temperature.
    "calibration_formula": (lambda: probabilities(*blobs(2000, 20), calibrate=True), None, 0.02),
}


def same(ours, plain, tolerance):
    if tolerance >= 1e-3:
        np.testing.assert_allclose(ours, plain, rtol=0, atol=tolerance)
    else:
        close(ours, plain, tolerance)


@pytest.mark.parametrize("path", core.Path, ids=lambda path: path.name)
def test_a_path_is_taken_and_changes_no_answer(path):
    job, _, tolerance = JOBS[path.name]
    # ARM never chooses the integer screen, which is no faster there.
    is_forced = path.name == "integer_screen" and fisherlda.build_info()["isa"] == "neon"
    with paths(on=path if is_forced else 0) as by_default:
        ours = job()
    with paths(off=path) as without:
        plain = job()
    assert (path in by_default, path in without) == (True, False)
    same(ours, plain, tolerance)


@pytest.mark.parametrize("name", [name for name, jobs in JOBS.items() if jobs[1]])
def test_a_path_is_right_where_it_does_not_pay(name):
    path, (_, job, tolerance) = core.Path[name], JOBS[name]
    with paths() as by_default:
        plain = job()
    with paths(on=path) as forced:
        ours = job()
    assert (path in by_default, path in forced) == (False, True)
    same(ours, plain, tolerance)


@pytest.mark.parametrize("classes", range(2, 14))
@pytest.mark.parametrize("d", [1, 3, 8, 13])
def test_one_row_of_a_few_classes(classes, d):
    X, y = blobs(200, d, classes)
    m = LDA(priors=np.arange(classes) / np.arange(classes).sum()).fit(X, y)
    scores = X @ m.coef_.T + m.intercept_
    expected = scores.argmax(axis=1) if classes > 2 else scores[:, 0] > 0
    assert list(map(m.predictor().predict_one, X)) == expected.tolist()
    close(list(map(m.predictor().predict_proba_one, X)), m.predict_proba(X))
    for bad in (np.nan, np.inf):
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            m.predictor().predict_one(np.append(X[0, 1:], bad))
    m.coef_, m.intercept_ = np.zeros_like(m.coef_), np.zeros_like(m.intercept_)
    assert m.predictor().predict_one(X[0]) == 0  # a tie goes to the first
