"""The shortcuts equal real refits, as scikit-learn's tools make them."""

import fisherlda
import numpy as np
import pandas as pd
import pytest
import sklearn
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import LinearDiscriminantAnalysisCV as LDACV
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import cross_val_predict
from sklearn import model_selection as tools
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, close

pytestmark = pytest.mark.numerical

PRIORS = [0.2, 0.3, 0.5]
REGULARISED = [
    LDA(shrinkage=0.3),
    LDA("eigen", 0.2, PRIORS, reg_param=0.1),
    LDA("lsqr", "auto"),
    LDA(shrinkage="oas"),
    QDA(reg_param=0.2, pooling=0.3),
    QDA(shrinkage=0.4, unbiased=True, priors=PRIORS),
]
PLAIN = [
    LDA(),
    LDA("lsqr"),
    LDA(priors=PRIORS, unbiased=True),
    LDA(n_components=1, reduced_rank=True),
]


def assert_equals_refits(m, X, y, cv, methods=("predict_proba", "decision_function"), **more):
    refits = tools.LeaveOneOut() if cv == "loo" else cv
    for method in ("predict", *methods):
        expected = tools.cross_val_predict(m, X, y, cv=refits, method=method, **more)
        close(cross_val_predict(m, X, y, cv=cv, method=method, **more), expected, 1e-8)


@pytest.mark.parametrize("cv", ["loo", 4, tools.KFold(20, shuffle=True, random_state=0)], ids=str)
@pytest.mark.parametrize(
    ("m", "shape"),
    [(m, (60, 4)) for m in [*PLAIN, *REGULARISED, QDA(), QDA(pooling=0.5)]]
    + [(m, (24, 40)) for m in [LDA(), *REGULARISED]],
    ids=str,
)
def test_equal_to_refits(m, shape, cv):
    assert_equals_refits(m, *blobs(*shape), cv)


@pytest.mark.parametrize("m", [LDA(), QDA(), fisherlda.KernelDiscriminantAnalysis()], ids=repr)
def test_groups_and_custom_splits(m):
    X, y = blobs(120, 3, 2)
    assert_equals_refits(m, X, y, tools.GroupKFold(3), groups=np.arange(120) % 7)
    purged = [(np.arange(70, 120), np.arange(60)), (np.arange(50), np.arange(60, 120))]
    assert_equals_refits(m, X, y, purged, ["predict_log_proba"])


def test_rows_that_decide_the_rank():
    X, y = blobs(40, 3)
    rare = np.column_stack([X, np.arange(40) == 7, np.full(40, 0.1), X[:, 0] - X[:, 1]])
    rare[11, 2] = 1e7
    assert_equals_refits(LDA(), rare, y, "loo", ["predict_proba"])


@pytest.mark.filterwarnings("ignore:The least populated", "ignore:Number of classes")
@pytest.mark.parametrize("cv", ["loo", 3])
def test_a_fold_that_lacks_a_class(cv):
    X, y = blobs(45, 3)
    y[5] = -1
    assert_equals_refits(LDA(), X, y, cv, ["predict_proba", "predict_log_proba"])


def test_bad_splits_are_refused():
    X, y = blobs()
    with pytest.raises(ValueError, match="partitions"):
        cross_val_predict(LDA(), X, y, cv=tools.ShuffleSplit())
    with pytest.raises(ValueError, match="groups"):
        cross_val_predict(LDA(), X, y, cv=3, groups=y)


@pytest.mark.parametrize("shape", [(200, 12), (40, 90)], ids=["tall", "wide"])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "balanced_accuracy", "f1_macro"])
@pytest.mark.parametrize(
    "options", [{}, {"solver": "lsqr", "priors": PRIORS, "reg_param": 0.01}], ids=str
)
@pytest.mark.parametrize("target", [None, "diagonal"])
def test_the_path_equals_a_grid_search(shape, scoring, options, target):
    X, y = blobs(*shape)
    m = LDACV(
        shrinkages=7, shrinkage_target=target, scoring=scoring, calibrate=False, **options
    ).fit(X, y)
    fixed = LDA(shrinkage_target=m.shrinkage_target_, **options)
    grid = tools.GridSearchCV(fixed, {"shrinkage": m.shrinkages_}, scoring=scoring).fit(X, y)
    close(m.cv_scores_, grid.cv_results_["mean_test_score"], 1e-8)
    assert m.shrinkage_ == grid.best_params_["shrinkage"]
    close(m.predict_proba(X), grid.predict_proba(X))


def test_the_default_search_beats_chance_on_wide_data():
    random, y = np.random.default_rng(1), np.arange(580) % 4
    X = random.normal(size=(580, 3000)) + random.normal(size=(580, 10)) @ random.normal(
        size=(10, 3000)
    )
    X[:, :200] += 0.5 * random.normal(size=(4, 200))[y]
    assert LDACV().fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.45


@pytest.mark.parametrize("m", [LDA("lsqr"), LDA("eigen", priors=PRIORS)], ids=repr)
def test_leave_one_out_far_from_zero(m):
    X, y = blobs(60, 4)
    expected = tools.cross_val_predict(m, X, y, cv=tools.LeaveOneOut(), method="predict_proba")
    close(cross_val_predict(m, X + 1e7, y, cv="loo", method="predict_proba"), expected, 1e-6)


def test_rows_of_weight_zero_do_not_move_the_folds():
    X, y = blobs()
    kept = np.arange(300) % 7 > 1
    close(
        LDACV().fit(X, y, sample_weight=kept).cv_scores_, LDACV().fit(X[kept], y[kept]).cv_scores_
    )


@pytest.mark.parametrize("fill", [1e3, 1e6, 1e20])
@pytest.mark.parametrize(
    ("m", "shape"), [(LDA(), (60, 4)), (LDA(shrinkage=0.2), (24, 40))], ids=str
)
def test_leave_one_out_beside_a_distant_class(m, shape, fill):
    X, y = blobs(*shape)
    X[y == 0, 1] = fill
    assert_equals_refits(m, X, y, "loo")


def test_a_pipeline_is_refitted():
    X, y = blobs()
    assert_equals_refits(make_pipeline(StandardScaler(), LDA(shrinkage=0.5)), pd.DataFrame(X), y, 4)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("piped", [False, True])
def test_groups_reach_the_splitter_inside_the_search(routing, piped):
    (X, y), groups, outer = blobs(), np.arange(300) % 9, tools.GroupKFold(3)
    m, expected = LDACV(cv=tools.GroupKFold(3)), np.empty((300, 3))
    for train, test in outer.split(X, y, groups):
        expected[test] = m.fit(X[train], y[train], groups=groups[train]).predict_proba(X[test])
    m, options = make_pipeline(m) if piped else m, {"cv": outer, "method": "predict_proba"}
    with sklearn.config_context(enable_metadata_routing=routing):
        close(cross_val_predict(m, X, y, groups=groups, **options), expected)
        if routing:
            close(tools.cross_val_predict(m, X, y, params={"groups": groups}, **options), expected)
