"""The summary and the diagnostics, against R and SciPy."""

import csv
import io
import tracemalloc

import fisherlda
import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import diagnostics
from scipy import stats
from scipy.special import softmax
from sklearn import discriminant_analysis
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict
from support import blobs, close, r_results

pytestmark = pytest.mark.numerical

X, y = blobs()


@pytest.mark.parametrize("name", ["iris", "vowel"])
def test_r(name):
    r, rows, labels, _ = r_results(name)
    m = LDA()
    for part in np.array_split(np.arange(len(labels)), 7):
        m.partial_fit(rows[part], labels[part])
    s = m.summary()
    for ours, theirs in [
        ("counts", "class_counts"),
        *((key, key) for key in ("means", "eigenvalues", "canonical_correlations")),
    ]:
        close(getattr(s, ours), r[theirs])
    assert s.tests.keys() == r["manova"].keys()
    for test, expected in r["manova"].items():
        wanted = [expected[key] for key in ("statistic", "F", "df1", "df2", "p")]
        assert list(s.tests[test]) == pytest.approx(wanted, rel=1e-8, abs=1e-300)
    box = [r["box_m"][key] for key in ("chi2", "df", "p", "M")]
    assert list(diagnostics.box_m(rows, labels)) == pytest.approx(box, rel=1e-9, abs=1e-300)


def test_coefficients_structure_and_single_features():
    s, expected, raw = LDA().fit(X, y).summary(), oracle.lda(X, y), oracle.statistics(X, y)
    residuals = np.vstack(raw.residuals)
    close(s.coefficients, expected.axes)
    close(s.standardized_coefficients, oracle.lda(X / residuals.std(axis=0), y).axes)
    close(s.structure, np.corrcoef(residuals.T, (residuals @ expected.axes).T)[:5, 5:])
    anova = stats.f_oneway(*(X[y == k] for k in range(3)))
    close(s.feature_f, anova.statistic)
    close(s.feature_pvalues, anova.pvalue)
    wilks = np.linalg.det(raw.within) / np.linalg.det(raw.within + raw.between)
    close(s.wilks_lambdas, [wilks, 1 / (1 + expected.eigenvalues[1])])


def test_a_redundant_column_changes_no_test():
    wider = LDA().fit(np.column_stack([X, X.sum(axis=1), np.ones(300)]), y).summary()
    close(list(wider.tests.values()), list(LDA().fit(X, y).summary().tests.values()))


@pytest.mark.parametrize(
    ("m", "reason"),
    [
        (LDA(shrinkage=0).fit(*blobs(12, 30)), "too few rows"),
        (LDA().fit(X, y, np.full(300, 0.777)), "weights"),
    ],
)
def test_tests_that_do_not_hold_print_no_number(m, reason):
    s = m.summary()
    assert not s.tests
    assert reason in s.why_no_tests
    for text in (str(s), s._repr_html_()):
        assert reason in text
        assert "Pillai" not in text


def test_names_stay_text():
    frame = pd.DataFrame(X).add_prefix("<script>\n")
    s = LDA().fit(frame, np.array(["<b>", "a&b", "\x1b[0m"])[y]).summary()
    assert "<script>" not in s._repr_html_()
    assert "&lt;b&gt;" in s._repr_html_()
    assert "<script>\\n0" in str(s)
    assert "\x1b" not in str(s)


@pytest.mark.parametrize("d", [2, 22])
def test_mardia_follows_its_definition(d):
    rows, labels = blobs(1800, d)
    for label, result in diagnostics.mardia(np.exp(rows / 3), labels).items():
        own = np.exp(rows / 3)[labels == label]
        own, n = own - own.mean(axis=0), len(own)
        products = own @ np.linalg.inv(own.T @ own / n) @ own.T
        skewness, kurtosis = (products**3).mean(), (np.diag(products) ** 2).mean()
        close([result.skewness, result.kurtosis], [skewness, kurtosis])
        close(
            result.skewness_pvalue, stats.chi2.sf(n * skewness / 6, d * (d + 1) * (d + 2) / 6), 1e-7
        )
        close(result.kurtosis_statistic, (kurtosis - d * (d + 2)) * np.sqrt(n / (8 * d * (d + 2))))


@pytest.mark.parametrize("test", [diagnostics.box_m, diagnostics.mardia])
def test_singular_classes_are_refused(test):
    with pytest.raises(ValueError, match="singular"):
        test(np.column_stack([X, X[:, 0]]), y)
    with pytest.raises(ValueError, match="needs more than"):
        test(X[:9], y[:9])


def test_with_priors_every_table_is_about_the_same_axes():
    labels = np.repeat([0, 1, 2], [70, 20, 10])
    rows = blobs(100, 4)[0] + np.eye(4)[labels]
    s = LDA(priors=[0.1, 0.1, 0.8]).fit(rows, labels).summary()
    along = oracle.statistics(rows @ s.coefficients, labels)
    ratios = np.diag(along.between) / np.diag(along.within)
    close(s.eigenvalues, ratios)
    close(s.shares, ratios / ratios.sum())
    close(s.canonical_correlations, np.sqrt(ratios / (1 + ratios)))
    assert "by their counts" in str(s)


def test_the_tests_do_not_depend_on_the_model():
    expected = LDA().fit(X, y).summary()
    for m in (LDA(shrinkage=0.3), LDA(shrinkage="tuned"), QDA()):
        r = m.fit(X, y).summary()
        close(list(r.tests.values()), list(expected.tests.values()))
        close(r.f_to_remove, expected.f_to_remove)
        assert ("Raw coefficients" in str(r)) == isinstance(m, LDA)


@pytest.mark.parametrize(
    "m",
    [LDA(unbiased=True), LDA("eigen", priors=[0.2, 0.3, 0.5]), LDA(shrinkage=0.2, calibrate=True)],
    ids=str,
)
def test_a_reader_can_apply_the_coefficients(m):
    r = m.fit(X, y).summary()
    close(
        softmax(np.column_stack([X, np.ones(300)]) @ r.classification_functions.T, axis=1),
        m.predict_proba(X),
    )
    scores = X @ r.coefficients + r.constants
    close(r.centroids, [scores[y == k].mean(axis=0) for k in range(3)])
    if m.priors is None:
        close(scores, m.transform(X))


def test_each_feature_against_determinants():
    r, everything = LDA().fit(X, y).summary(), oracle.wilks(X, y)
    close(r.feature_wilks, [oracle.wilks(X[:, [j]], y) for j in range(5)])
    without = np.array([oracle.wilks(np.delete(X, j, axis=1), y) for j in range(5)])
    close(r.wilks_without, without)
    close(r.f_to_remove, (without / everything - 1) * (300 - 3 - 4) / 2)
    close(r.remove_pvalues, stats.f.sf(r.f_to_remove, 2, 293))


@pytest.mark.parametrize("name", ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"])
def test_the_rows_add_the_classification_tables(name):
    peer, r = (
        getattr(discriminant_analysis, name)(),
        getattr(fisherlda, name)().fit(X, y).summary(X, y, cv=4),
    )
    close(r.confusion, confusion_matrix(y, peer.fit(X, y).predict(X)))
    close(r.cv_confusion, confusion_matrix(y, cross_val_predict(peer, X, y, cv=4)))
    close(r.expected_cost, 1 - peer.score(X, y))
    assert r.box_m == diagnostics.box_m(X, y)
    frames = r.to_frames()
    assert all(title in str(r) for title in frames)
    close(frames["Classification by resubstitution"]["error"], 1 - np.diag(r.confusion) / r.counts)


def test_a_wide_summary_prints_its_leading_features():
    rows, labels = blobs(30, 3000)
    rows[:, 2345] += 20 * labels
    r = LDA().fit(rows, labels).summary(rows, labels)
    assert len(str(r).splitlines()) < 220
    assert "x2345" in str(r)
    assert len(r.to_frames()["Raw coefficients"]) == 3001


@pytest.mark.parametrize("model", [LDA, QDA])
def test_typicality_is_uniform_in_small_samples(model):
    random, labels = np.random.default_rng(0), np.repeat([0, 1], [5, 7])
    found = [
        model()
        .fit(random.normal(size=(12, 3)) + labels[:, None], labels)
        .typicality(random.normal(size=(1, 3)))[0, 0]
        for _ in range(2000)
    ]
    assert stats.kstest(found, "uniform").pvalue > 0.01
    with pytest.raises(ValueError, match="novelty"):
        model().fit(X[:7], y[:7]).typicality(X)
    close(model(shrinkage=0.1).fit(X, y).typicality(X), model().fit(X, y).typicality(X))


def test_cross_validation_is_left_out_where_it_would_be_of_another_model():
    few = np.r_[np.flatnonzero(y == 0)[:6], np.flatnonzero(y > 0)]
    for r, reason in (
        (LDA().fit(X, y, 1 + 9 * (y == 0)).summary(X, y), "weights"),
        (LDA(priors=[0.25] * 4).partial_fit(X, y, classes=range(4)).summary(X, y), "lack"),
        (QDA(shrinkage=0).fit(X[few], y[few]).summary(X[few], y[few]), "full rank"),
    ):
        assert r.cv_confusion is None
        assert reason in str(r)


def test_names_stay_text_in_a_spreadsheet():
    X, y = blobs(k=6, d=4)
    labels = np.array(["=1+1", "'=1+1", "error", "-1", "+cmd|x", "@SUM(A1)"])[y]
    frame = pd.DataFrame(X, columns=['=HYPERLINK("x")', "(constant)", "\t=2", "plain"])
    tables = LDA().fit(frame, labels).summary(frame, labels).to_frames()
    for table in tables.values():
        assert table.index.is_unique
        assert table.columns.is_unique
        header, *rows = csv.reader(io.StringIO(table.to_csv()))
        names = [*header, *(row[0] for row in rows)]
        assert {n for n in names if n.startswith(("=", "+", "-", "@", "\t"))} <= {"-1"}
    counts = tables["Classification by resubstitution"]
    assert counts.loc["error", "error"] == (LDA().fit(X, y).predict(X[y == 2]) == 2).sum()


@pytest.mark.native_only
def test_many_classes_take_no_square_table():
    X, y = blobs(40_000, 3, 10_000)
    m = LDA().fit(X, y)
    tracemalloc.start()
    r = m.summary(X, y, cv=None)
    text = repr(r)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert f"The error is {np.mean(m.predict(X) != y):.4g}" in text


def test_a_summary_pickled_by_0_2_0_keeps_its_tables():
    X, y = blobs()
    r = LDA().fit(X, y).summary(X, y)
    state = {name: value for name, value in vars(r).items() if not name.startswith("_")}
    old = object.__new__(type(r))
    old.__setstate__(state | {"confusion": r.confusion, "cv_confusion": r.cv_confusion})
    assert repr(old) == repr(r)
