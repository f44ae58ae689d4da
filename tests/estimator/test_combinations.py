"""Under random combinations of options, shortcuts equal refits and routes equal the estimator."""

import copy
import pickle

import fisherlda
import numpy as np
import onnxruntime
import oracle
import pytest
from combinations import CONTAINERS, draw
from fisherlda import decoding
from fisherlda.export import to_c, to_onnx
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.metrics import confusion_matrix, get_scorer
from support import ROOT, close, compile_c, run

pytestmark = pytest.mark.numerical

CASES = {seed: draw(seed) for seed in range(160)}
TOL = 1e-6


def cases(wanted=lambda case: True, every=1):
    chosen = [pytest.param(case, id=str(seed)) for seed, case in CASES.items() if wanted(case)]
    return pytest.mark.parametrize("case", chosen[::every])


def assert_same(actual, expected, method):
    if method == "predict":
        assert np.array_equal(actual, expected)
    else:
        close(actual, expected, TOL)


def assert_same_model(actual, expected, X, given=None):
    given = X if given is None else given
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(expected, method):
            assert_same(getattr(actual, method)(given), getattr(expected, method)(X), method)


def log_likelihood(m, X, y):
    """scikit-learn's "neg_log_loss" loses a small probability's digits by taking 1 - p."""
    own = m.predict_proba(X)[np.arange(len(y)), np.searchsorted(m.classes_, y)]
    return np.log(own.clip(np.finfo(float).eps, 1)).mean()


def has_plain_formula(case):
    options = case.blank.get_params()
    is_textbook = len(case.X) > 10 * case.X.shape[1] and options.get("pooling", 0) is not None
    return (
        case.streams
        and not (case.dropped or options.get("reduced_rank"))
        and options["shrinkage"] in (0.2, *[None] * is_textbook)
        and options.get("shrinkage_target") != "diagonal"
        and (options["solver"] == "svd" or options["priors"] is None)
        and not (options["unbiased"] and case.weights is not None and case.weights.dtype == float)
    )


@cases(has_plain_formula)
def test_the_estimator_equals_the_oracle(case):
    m = case.fit()
    options = {name: getattr(m, name) for name in ("shrinkage", "reg_param", "unbiased")}
    if hasattr(m, "pooling"):
        options["pooling"] = m.pooling or 0
    expected = (oracle.qda if hasattr(m, "pooling") else oracle.lda)(
        case.X, case.y, case.weights, None if m.priors is None else m.priors_, **options
    )
    close(m.predict_proba(case.new), expected.proba(case.new), TOL)


@cases()
def test_a_container_changes_nothing(case):
    wrap = CONTAINERS[case.container]
    m = case.fit(wrap(case.X), case.y.tolist(), case.weights)
    assert_same_model(m, case.fit(), case.new, wrap(case.new))


def has_frequencies(case):
    """A search that does not calibrate may put the copies of a row in different folds."""
    keeps_copies_together = case.blank.calibrate or not hasattr(case.blank, "cv")
    return case.weights is not None and case.weights.dtype != float and keeps_copies_together


@cases(has_frequencies)
def test_whole_weights_equal_repeated_rows(case):
    repeated = case.fit(case.X.repeat(case.weights, axis=0), case.y.repeat(case.weights))
    assert_same_model(case.fit(), repeated, case.new)


@cases(lambda case: case.weights is not None and case.weights.dtype == float)
def test_only_the_ratios_of_fractional_weights_count(case):
    light, heavy = case.fit(), case.fit(case.X, case.y, 1e5 * case.weights)
    assert_same_model(light, heavy, case.new)
    if not case.is_gaussian:
        return
    close(light.mahalanobis(case.new), heavy.mahalanobis(case.new), TOL)
    frames = [m.summary().to_frames() for m in (light, heavy)]
    for title in frames[0].keys() - {"Classes"}:
        np.testing.assert_allclose(*(each[title] for each in frames), TOL, TOL, err_msg=title)


@cases(lambda case: case.streams)
def test_a_stream_equals_one_fit(case):
    m, s = clone(case.blank), fisherlda.ClassStatistics(per_class=True)
    for rows in np.array_split(np.arange(len(case.y)), 5):
        weights = None if case.weights is None else case.weights[rows]
        m.partial_fit(case.X[rows], case.y[rows], np.unique(case.y), weights)
        s += fisherlda.ClassStatistics(per_class=True).update(case.X[rows], case.y[rows], weights)
    assert_same_model(case.finish(pickle.loads(pickle.dumps(m))), case.fit(), case.new)
    whole = clone(case.blank).fit(case.X, case.y, case.weights)
    assert_same_model(clone(case.blank).fit_statistics(s), whole, case.new)


@cases(lambda case: case.dropped)
def test_dropping_a_class(case):
    before, after = clone(case.blank).fit(case.X, case.y, case.weights), case.fit()
    if not hasattr(before, "partial_fit") or before.calibrate:
        assert after.temperature_ == before.temperature_
    kept = ~np.isin(case.y, case.dropped)
    if case.streams and after.statistics_.per_class:
        weights = None if case.weights is None else case.weights[kept]
        rest = clone(case.blank).partial_fit(case.X[kept], case.y[kept], sample_weight=weights)
        assert_same_model(after, rest, case.new)
    elif not after.statistics_.per_class and not getattr(before, "reduced_rank", False):
        logs = before.predict_log_proba(case.new)[:, ~np.isin(before.classes_, case.dropped)]
        close(np.diff(after.predict_log_proba(case.new)), np.diff(logs), TOL)


@cases()
def test_copies_files_and_predictors_equal_the_estimator(case, tmp_path):
    m, X = case.fit(), case.new
    m.save(tmp_path / "model", distances=case.is_gaussian)
    loaded = fisherlda.load(tmp_path / "model")
    restored = [pickle.loads(pickle.dumps(each)) for each in (m, m.predictor(case.is_gaussian))]
    for other in (loaded, copy.deepcopy(m), *restored):
        assert_same_model(other, m, X)
        if case.is_gaussian:
            close(other.mahalanobis(X), m.mahalanobis(X), TOL)
    assert list(map(loaded.predict_one, X)) == m.predict(X).tolist()
    close(list(map(loaded.predict_proba_one, X)), m.predict_proba(X), TOL)
    close([loaded.predict_top_k_one(x, 2)[1] for x in X], m.predict_top_k(X, 2)[1], TOL)
    if hasattr(m, "transform"):
        close(list(map(loaded.transform_one, X)), m.transform(X), TOL)
    close(m.predict_top_k(X, 1)[1][:, 0], m.predict_proba(X).max(axis=1), TOL)
    if case.is_gaussian:
        close(list(map(loaded.novelty_one, X)), m.mahalanobis(X).min(axis=1), TOL)
        close(restored[0].summary().eigenvalues, m.summary().eigenvalues, TOL)


@cases(lambda case: getattr(case.blank, "missing", "") == "marginalize")
def test_a_dead_column_is_marginalised_as_by_the_predictor_of_the_rest(case):
    m, dead = case.fit(), case.new.copy()
    dead[:, 0] = np.nan
    rest = m.predictor(features=range(1, dead.shape[1]))
    for other in (m, pickle.loads(pickle.dumps(m)), pickle.loads(pickle.dumps(m.predictor()))):
        for method in ("predict", "predict_proba"):
            assert_same(getattr(other, method)(dead), getattr(rest, method)(dead[:, 1:]), method)


@cases(lambda case: getattr(case.blank, "missing", "") == "marginalize", every=2)
def test_a_fit_to_missing_cells_survives_a_pickle(case):
    gaps = np.where(np.arange(case.X.size).reshape(case.X.shape) % 17, case.X, np.nan)
    if case.blank.covariance_estimator is not None:
        with pytest.raises(ValueError, match="covariance_estimator"):
            case.fit(gaps, case.y, case.weights)
        return
    m = case.fit(gaps, case.y, case.weights)
    assert_same_model(pickle.loads(pickle.dumps(m)), m, gaps)


@cases()
def test_onnx_equals_the_estimator(case):
    m = case.fit()
    session = onnxruntime.InferenceSession(to_onnx(m).SerializeToString())
    labels, probabilities = session.run(None, {"X": case.new.astype(np.float32)})
    assert labels.tolist() == m.predict(case.new).tolist()
    close(probabilities, m.predict_proba(case.new), 1e-5)
    session = onnxruntime.InferenceSession(to_onnx(m, "float32").SerializeToString())
    narrow = session.run(None, {"X": case.new.astype(np.float32)})[1]
    np.testing.assert_allclose(narrow, probabilities, atol=1e-3)


@cases(every=3)
def test_c_equals_the_estimator(case, tmp_path):
    m, X = case.fit(), case.new
    m.save(tmp_path / "model", distances=case.is_gaussian)
    (tmp_path / "model.h").write_text(to_c(m, "m", distances=case.is_gaussian), "utf-8")
    X.tofile(tmp_path / "rows")
    flags = ["-I.", "-I", fisherlda.get_include(), *["-DDISTANCES"] * case.is_gaussian]
    compile_c("cc", *flags, ROOT / "tests/export/predict.c", "-lm", cwd=tmp_path)
    table = np.loadtxt(run(tmp_path / "a.out", "model", "rows", cwd=tmp_path).splitlines()[1:])
    k = len(m.classes_)
    assert (m.classes_[table[:, :2].astype(int)] == m.predict(X)[:, None]).all()
    close(table[:, 2 : 2 + 2 * k], np.tile(m.predict_proba(X), 2), 1e-5)
    if case.is_gaussian:
        close(table[:, 2 + 2 * k : 4 + 2 * k], np.tile(m.novelty(X)[:, None], 2), 1e-5)


@cases()
def test_folds_equal_refits(case):
    X = CONTAINERS[case.container](case.X)
    for method in ("predict", "predict_proba", "decision_function"):
        actual = fisherlda.cross_val_predict(case.blank, X, case.y, cv=3, method=method)
        expected = np.empty_like(actual)
        for train, test in selection.StratifiedKFold(3).split(case.X, case.y):
            refit = clone(case.blank).fit(case.X[train], case.y[train])
            expected[test] = getattr(refit, method)(case.X[test])
        assert_same(actual, expected, method)


@cases(lambda case: case.streams)
def test_leaving_one_out_equals_refits(case):
    X, y = case.X, case.y
    refits = [clone(case.blank).fit(np.delete(X, i, axis=0), np.delete(y, i)) for i in range(12)]
    for method in ("predict", "predict_proba", "decision_function"):
        actual = fisherlda.cross_val_predict(case.blank, X, y, cv="loo", method=method)[:12]
        expected = [getattr(refit, method)(X[[i]])[0] for i, refit in enumerate(refits)]
        assert_same(actual, expected, method)


@cases(lambda case: hasattr(case.blank, "partial_fit"))
def test_decoding_equals_refits(case):
    random = np.random.default_rng(len(case.X))
    X, y = np.dstack([case.X, case.X + random.normal(size=case.X.shape)]), case.y
    auc = "roc_auc" if len(set(y)) == 2 else "roc_auc_ovr"
    scoring = random.choice(["accuracy", "balanced_accuracy", "neg_log_loss", auc]).item()
    folds = list(selection.StratifiedKFold(3).split(X, y))
    orders = np.tile(np.arange(len(y)), (16, 1))
    for _, test in folds:
        orders[:, test] = random.permuted(orders[:, test], axis=1)

    scorer = log_likelihood if scoring == "neg_log_loss" else get_scorer(scoring)

    def refits(labels):
        """(folds, training time, test time)"""
        return np.array(
            [
                [
                    [scorer(m, X[test, :, u], labels[test]) for u in range(2)]
                    for m in (clone(case.blank).fit(X[train, :, t], labels[train]) for t in (0, 1))
                ]
                for train, test in folds
            ]
        )

    expected = refits(y)
    close(decoding.generalizing(case.blank, X, y, cv=3, scoring=scoring).scores, expected, TOL)
    r = decoding.sliding(case.blank, X, y, cv=3, scoring=scoring, permutations=orders)
    close(r.scores, expected.diagonal(axis1=1, axis2=2), TOL)
    close(r.null_scores[5], refits(y[orders[5]]).mean(axis=0).diagonal(), TOL)


@cases(lambda case: hasattr(case.blank, "partial_fit"), every=2)
def test_decoding_s_options_equal_refits(case):
    """A scorer of our own is refitted from Python."""
    random, y = np.random.default_rng(len(case.X)), case.y
    X, new = case.X[..., None] + 0.3 * random.normal(size=(2, *case.X.shape, 4))
    options = {"cv": 2, "window": random.integers(1, 3), "average": random.integers(1, 3)}
    options["test"] = (new, y) if random.random() < 0.5 else None
    for analysis in (decoding.sliding, decoding.pairwise):
        native, refitted = (
            analysis(case.blank, X, y, scoring=scoring, **options).scores
            for scoring in ("neg_log_loss", log_likelihood)
        )
        np.testing.assert_allclose(native, refitted, TOL, TOL)


@cases(lambda case: hasattr(case.blank, "shrinkages") and not case.blank.calibrate)
def test_the_path_equals_refits(case):
    options = case.blank.get_params()
    _, cv, scoring = (options.pop(name) for name in ("shrinkages", "cv", "scoring"))
    m = clone(case.blank).fit(case.X, case.y)
    options["shrinkage_target"] = m.shrinkage_target_
    expected = [
        selection.cross_val_score(
            fisherlda.LinearDiscriminantAnalysis(shrinkage=amount, **options),
            case.X,
            case.y,
            cv=cv,
            scoring=log_likelihood if scoring == "neg_log_loss" else scoring,
        )
        for amount in m.shrinkages_
    ]
    close(m.fold_scores_, expected, TOL)


@cases(lambda case: case.is_gaussian)
def test_the_summary_describes_the_fitted_model(case):
    m, kept = case.fit(case.X, case.y), ~np.isin(case.y, case.dropped)
    X, y, blank = case.X[kept], case.y[kept], clone(case.blank)
    r = m.set_params(reg_param=0.9, priors=None, costs=None).summary(X, y, cv=3)
    assert np.array_equal(r.confusion, confusion_matrix(y, m.predict(X)))
    if isinstance(blank.priors, dict):
        blank.priors = dict(zip(m.classes_.tolist(), m.priors_, strict=True))
    if isinstance(blank.costs, dict):
        blank.costs = {pair: c for pair, c in blank.costs.items() if not {*pair} & {*case.dropped}}
    held_out = np.empty_like(y)
    for train, test in selection.StratifiedKFold(3).split(X, y):
        held_out[test] = clone(blank).fit(X[train], y[train]).predict(X[test])
    assert np.array_equal(r.cv_confusion, confusion_matrix(y, held_out))
    if r.classification_functions is not None:
        scores = np.column_stack([X, np.ones(len(X))]) @ r.classification_functions.T
        close(np.diff(scores), np.diff(m.predict_log_proba(X)), TOL)
