"""A change of import gives scikit-learn's numbers, and its tools accept the estimators."""

import inspect
import warnings

import fisherlda
import numpy as np
import pandas as pd
import pytest
import sklearn
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from sklearn import discriminant_analysis as theirs
from sklearn.base import ClassifierMixin, clone
from sklearn.covariance import OAS
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from support import blobs, close, close_up_to_sign, needs_1_9

SHRUNK = [{}, {"shrinkage": 0.3}, {"shrinkage": "auto"}, {"covariance_estimator": OAS()}]


def uneven(k):
    return np.arange(1, k + 1) / (k * (k + 1) / 2)


def assert_same_predictions(ours, reference, X):
    for method in ("predict_proba", "decision_function"):
        close(getattr(ours, method)(X), getattr(reference, method)(X), 1e-8)
    assert np.array_equal(ours.predict(X), reference.predict(X))
    for name in ("classes_", "priors_", "means_", "covariance_", "n_features_in_"):
        close(getattr(ours, name), getattr(reference, name), 1e-8)


@needs_1_9
@pytest.mark.parametrize(("n", "d", "k"), [(200, 6, 2), (400, 7, 4), (3300, 330, 10)])
@pytest.mark.parametrize("given_priors", [False, True])
@pytest.mark.parametrize(
    "options",
    [{"solver": "svd"}] + [{"solver": s, **more} for s in ("lsqr", "eigen") for more in SHRUNK],
    ids=str,
)
def test_lda_numbers(n, d, k, given_priors, options):
    X, y = blobs(n, d, k)
    options = {**options, "priors": uneven(k) if given_priors else None, "store_covariance": True}
    ours, reference = (
        LDA(**options).fit(X, y),
        theirs.LinearDiscriminantAnalysis(**options).fit(X, y),
    )
    assert_same_predictions(ours, reference, X)
    close(ours.coef_, reference.coef_, 1e-8)
    close(ours.intercept_, reference.intercept_, 1e-8)
    if options["solver"] == "svd":
        close(ours.xbar_, reference.xbar_, 1e-8)
    # scikit-learn's "eigen" takes Sb as a difference, which is Sb only without priors or shrinkage.
    if options["solver"] == "svd" or (
        options["solver"] == "eigen" and len(options) == 3 and not given_priors
    ):
        close_up_to_sign(ours.transform(X), reference.transform(X), 1e-8)
        close(ours.explained_variance_ratio_, reference.explained_variance_ratio_, 1e-8)


@needs_1_9
@pytest.mark.parametrize(
    "options", [{}, *({"solver": "lsqr", **more} for more in SHRUNK[1:])], ids=str
)
def test_wide_lda_numbers(options):
    X, y = blobs(60, 150, 4)
    ours = LDA(store_covariance=True, **options or {"shrinkage": 0}).fit(X[:40], y[:40])
    reference = theirs.LinearDiscriminantAnalysis(store_covariance=True, **options).fit(
        X[:40], y[:40]
    )
    assert_same_predictions(ours, reference, X)


@needs_1_9
@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("given_priors", [False, True])
@pytest.mark.parametrize(
    "options", [{}, {"reg_param": 0.2}] + [{"solver": "eigen", **more} for more in SHRUNK], ids=str
)
def test_qda_numbers(k, given_priors, options):
    X, y = blobs(400, 7, k)
    options = {**options, "priors": uneven(k) if given_priors else None, "store_covariance": True}
    ours = QDA(**options).fit(X, y)
    reference = theirs.QuadraticDiscriminantAnalysis(**options).fit(X, y)
    assert_same_predictions(ours, reference, X)
    close(ours.scalings_, reference.scalings_, 1e-8)
    for rotation, expected in zip(ours.rotations_, reference.rotations_, strict=True):
        close_up_to_sign(rotation, expected, 1e-8)


@needs_1_9
@pytest.mark.parametrize("model", [LDA, QDA])
def test_parameters_have_the_same_order_and_defaults(model):
    def described(cls):
        return [(p.name, p.kind, p.default) for p in inspect.signature(cls).parameters.values()]

    expected = described(getattr(theirs, model.__name__))
    assert described(model)[: len(expected)] == expected


ESTIMATORS = [
    LDA(),
    LDA(solver="eigen", shrinkage="oas"),
    QDA(),
    QDA(reg_param=0.1),
    LDA(missing="marginalize"),
    QDA(missing="marginalize"),
    fisherlda.KernelDiscriminantAnalysis(),
    fisherlda.FlexibleDiscriminantAnalysis(),
    fisherlda.LinearDiscriminantAnalysisCV(),
]


@pytest.mark.parametrize("m", ESTIMATORS, ids=repr)
def test_check_estimator(m):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        results = estimator_checks.check_estimator(m, on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert isinstance(m, ClassifierMixin)
    estimator_checks.check_dataframe_column_names_consistency(type(m).__name__, clone(m))


def test_grid_search_in_worker_processes():
    X, y = blobs(120, 30)
    scores = []
    for model in (LDA, theirs.LinearDiscriminantAnalysis):
        pipeline = make_pipeline(StandardScaler(), model(solver="lsqr"))
        grid = {"lineardiscriminantanalysis__shrinkage": [0.01, 0.5, "auto"]}
        search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=2).fit(X, y)
        scores.append(search.cv_results_["mean_test_score"])
    close(*scores, 1e-8)


def test_set_output():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcde"), index=np.arange(300) + 7)
    projected = LDA().set_output(transform="pandas").fit_transform(frame, y)
    assert projected.columns.tolist() == [f"lineardiscriminantanalysis{i}" for i in range(2)]
    assert projected.index.equals(frame.index)


def test_metadata_routing():
    X, y = blobs()
    weights = np.random.default_rng(0).uniform(size=300)
    with sklearn.config_context(enable_metadata_routing=True):
        m = LDA().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        split = [(np.arange(200), np.arange(200, 300))]
        result = cross_validate(
            m, X, y, cv=split, params={"sample_weight": weights}, return_estimator=True
        )
    close(result["estimator"][0].priors_, np.bincount(y[:200], weights[:200]) / weights[:200].sum())


def test_routed_weights_pass_a_projection_by():
    X, y = blobs()
    weights, results = np.random.default_rng(0).uniform(size=300), []
    with sklearn.config_context(enable_metadata_routing=True):
        for model in (LDA, theirs.LinearDiscriminantAnalysis):
            last = GaussianNB().set_fit_request(sample_weight=True)
            results.append(
                make_pipeline(model(), last).fit(X, y, sample_weight=weights).predict_proba(X)
            )
    close(*results, 1e-7)
