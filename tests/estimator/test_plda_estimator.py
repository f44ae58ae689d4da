"""Probabilistic LDA as an estimator: every way to fit and keep one, and its refusals."""

import copy
import pickle

import dask.array as da
import fisherlda
import fisherlda.dask as fd
import numpy as np
import pandas as pd
import plda
import pytest
import sklearn
from combinations import CONTAINERS
from fisherlda import ClassStatistics, NotFittedError, TooLargeError
from fisherlda import ProbabilisticLinearDiscriminantAnalysis as PLDA
from plda import parameters, population
from scipy import linalg
from sklearn.base import clone, is_classifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import close, words

X, y = population(np.arange(30) % 5 + 1, 4)


def same(ours, theirs, rows, tol=1e-7):
    for a, b in zip(parameters(ours), parameters(theirs), strict=True):
        close(a, b, tol)
    close(ours.transform(rows), theirs.transform(rows), tol)
    close(ours.score_pairs(rows, rows[::-1]), theirs.score_pairs(rows, rows[::-1]), tol)


def streamed(m, X, y, weights):
    for rows in np.array_split(np.arange(len(y)), [1, 1, 2, 9, 30]):
        m.partial_fit(X[rows], y[rows], None, None if weights is None else weights[rows])
    return m


def merged(m, X, y, weights):
    parts = [
        ClassStatistics(True).update(X[i::3], y[i::3], None if weights is None else weights[i::3])
        for i in range(3)
    ]
    return m.fit_statistics(sum(parts))


ROUTES = [
    streamed,
    merged,
    lambda m, X, y, weights: fd.fit(m, da.from_array(X, (17, 2)), y, weights),
    lambda m, *rows: pickle.loads(pickle.dumps(streamed(m, *rows))),
    lambda m, *rows: pickle.loads(pickle.dumps(m.fit(*rows))),
    lambda m, *rows: copy.deepcopy(m.fit(*rows)),
]


@pytest.mark.parametrize("seed", range(40))
def test_combinations_of_options_shapes_weights_and_containers(seed):
    random = np.random.default_rng(seed)

    def pick(*values):
        return values[random.integers(len(values))]

    X, y = population(np.arange(pick(4, 25)) % 4 * pick(2, 5) + 1, pick(2, 6, 90), seed, 0.01)
    y = pick(y, y * 3 - 7, np.char.add("c", y.astype(str)))
    blank = PLDA(pick(None, 1, 2), pick(200, 500), pick(1e-6, 1e-9))
    weights = pick(None, random.integers(1, 4, len(y)), random.uniform(0.1, 1, len(y)))
    m = clone(blank).fit(X, y, weights)
    for route in ROUTES:
        same(route(clone(blank), X, y, weights), m, X)
    if weights is not None and weights.dtype == float:
        same(clone(blank).fit(X, y, weights / 1e6), m, X)
    elif weights is not None:
        same(clone(blank).fit(X.repeat(weights, axis=0), y.repeat(weights)), m, X)
    close(m.score_pairs(X[:1], X[1:2]) + 1, [plda.ratio(X[0], X[1:2], *parameters(m)) + 1], 1e-7)

    held = pick(*CONTAINERS.values())(X)
    other = clone(blank).fit(held, y, weights)
    close(other.score_matrix(held, held, 3), m.score_matrix(X, X, 3), 1e-6)
    close(other.score_pairs(held, held), m.score_pairs(X, X), 1e-6)


@estimator_checks.parametrize_with_checks([PLDA()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_it_is_a_transformer():
    estimator_checks.check_dataframe_column_names_consistency("PLDA", PLDA())
    frame = pd.DataFrame(X, columns=list("abcd"))
    projected = PLDA(2).set_output(transform="pandas").fit_transform(frame, y)
    assert projected.columns[1] == "probabilisticlineardiscriminantanalysis1"
    close(projected, PLDA(2).fit(X, y).transform(X))
    nearest = fisherlda.LinearDiscriminantAnalysis(priors="equal", shrinkage=0).fit(X, y)
    pipeline = make_pipeline(PLDA(), NearestCentroid()).fit(X, y)
    assert np.mean(pipeline.predict(X) == nearest.predict(X)) > 0.9
    assert not is_classifier(PLDA())
    assert not any(hasattr(PLDA(), name) for name in ("predict", "score", "save", "predictor"))


def test_routed_weights_are_never_dropped_silently():
    with sklearn.config_context(enable_metadata_routing=True):
        last = fisherlda.LinearDiscriminantAnalysis()
        with pytest.raises(ValueError, match="sample_weight"):
            make_pipeline(PLDA(), last).fit(X, y, sample_weight=y % 2 + 1)


def test_a_fit_goes_on_learning_after_a_pickle():
    m = pickle.loads(pickle.dumps(PLDA().fit(X[:60], y[:60])))
    same(m.partial_fit(X[60:], y[60:]), PLDA().fit(X, y), X)
    close(m.statistics_.within_scatter, plda.moments(X, y)[2])


def test_a_pickle_of_a_large_sparse_fit_scores_without_its_scatter():
    rows, labels = words(600, 20_000, 6)
    m = PLDA().fit(rows, labels)
    stored = pickle.dumps(m)
    assert len(stored) < 4e6
    assert np.array_equal(pickle.loads(stored).score_pairs(rows, rows), m.score_pairs(rows, rows))
    with pytest.raises(ValueError, match="without its scatter"):
        pickle.loads(stored).partial_fit(rows, labels)


def test_dask_transforms_but_does_not_classify():
    m, lazy = PLDA().fit(X, y), da.from_array(X, 20)
    close(fd.transform(m, lazy).compute(), m.transform(X))
    with pytest.raises(TypeError, match="not a classifier"):
        fd.predict(m, lazy)


@pytest.mark.parametrize("classes", [30, 3])
def test_kaldi_s_formula_gives_the_same_ratios(classes):
    X, y = population([6] * classes, 4)
    m = PLDA().fit(X, y)
    psi, vectors = linalg.eigh(m.between_covariance_, m.within_covariance_)
    for transform, between in ((m.scalings_.T, m.eigenvalues_), (vectors.T, psi)):
        x, e = (transform @ (row - m.mean_) for row in X[:2])
        mean, variance = 3 * between / (3 * between + 1) * e, 1 + between / (3 * between + 1)
        given = np.log(variance) + (x - mean) ** 2 / variance
        alone = np.log(1 + between) + x**2 / (1 + between)
        close(m.score_matrix(X[:1], X[1:2], [3]), [[(alone - given).sum() / 2]])


def test_a_stream_answers_once_it_has_seen_enough():
    m = PLDA(3).partial_fit(X[:0], y[:0])
    for rows, labels in ((X[:1], [0]), (X[1:3], [1, 2])):
        m = pickle.loads(pickle.dumps(m.partial_fit(rows, labels)))
        with pytest.raises(NotFittedError, match="not seen enough"):
            m.score_pairs(X, X)
    assert m.partial_fit(X[3:9], [0, 1, 2] * 2).transform(X).shape == (len(X), 2)


def test_it_warns_if_it_stops_early():
    with pytest.warns(UserWarning, match="max_iter=1 ") as warned:
        m = PLDA(max_iter=1).fit(X, y)
    assert warned[0].filename == __file__
    assert (m.n_iter_, m.converged_) == (1, False)


def with_value(value):
    changed = X.copy()
    changed[70, 2] = value
    return changed


REFUSALS = {
    "only one class": lambda m: m.fit(X, y * 0),
    "Every class has only one row": lambda m: m.fit(X, np.arange(len(X))),
    "n_components cannot be larger .* is 4; got 5": lambda m: PLDA(5).fit(X, y),
    "n_components cannot be larger .* is 1; got 2": lambda m: PLDA(2).fit(X, y % 2),
    "'max_iter' parameter": lambda m: PLDA(max_iter=0).fit(X, y),
    "'tol' parameter": lambda m: PLDA(tol=-1).partial_fit(X, y),
    "NaN": lambda m: m.partial_fit(with_value(np.nan), y),
    "X has 3 features": lambda m: m.partial_fit(X[:, :3], y),
    "In B: .*NaN.* 70": lambda m: m.score_pairs(X, with_value(np.nan)),
    "In enrolled: .*inf.* 70": lambda m: m.score_matrix(X, with_value(np.inf)),
    "In enrolled: X has 3 features": lambda m: m.score_matrix(X, X[:, :3]),
    "In A: X must be 2-D": lambda m: m.score_pairs(X[0], X[0]),
    "too large": lambda m: m.score_pairs(X, with_value(1e200)),
    "would overflow": lambda m: m.score_matrix(np.float32(X), np.float32(with_value(1e25))),
    "nearly all the weight": lambda m: m.fit(X, y, np.where(y == 4, 1e5, 0.5)),
    "counts holds text: .*'3'. Encode": lambda m: m.score_matrix(X, X, "3"),
    "A has 90 rows and B has 1": lambda m: m.score_pairs(X, X[:1]),
    "counts has shape": lambda m: m.score_matrix(X, X, [1, 2]),
    "counts must be positive and finite; got 0": lambda m: m.score_matrix(X, X[:2], [1, 0]),
    "counts must be positive and finite; got nan": lambda m: m.score_matrix(X, X, np.nan),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause_and_leaves_the_model(message):
    m = PLDA().fit(X, y)
    with pytest.raises(ValueError, match=message):
        REFUSALS[message](m)
    same(m, PLDA().fit(X, y), X, 0)


def test_a_matrix_that_cannot_fit_is_refused():
    many = np.broadcast_to(X[0], (3_000_000, 4))
    with pytest.raises(TooLargeError, match="in batches"):
        PLDA().fit(X, y).score_matrix(many, many)


@pytest.mark.parametrize(
    "use",
    [
        lambda m: fisherlda.export.to_c(m, "model"),
        lambda m: fisherlda.export.to_onnx(m),
        lambda m: fisherlda.MultiTargetDiscriminantAnalysis(m).fit(X, np.c_[y, y]),
    ],
)
def test_what_takes_only_classifiers_refuses_it_by_name(use):
    with pytest.raises((TypeError, ValueError), match="ProbabilisticLinear"):
        use(PLDA().fit(X, y))
