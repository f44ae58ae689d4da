"""The summary and the diagnostics, against R and SciPy."""

import numpy as np
import oracle
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import diagnostics
from scipy import stats
from support import blobs, close, r_results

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
        (LDA(shrinkage=0.1).fit(X, y), "shrinkage"),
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


@pytest.mark.parametrize("d", [2, 12])
def test_mardia_follows_its_definition(d):
    rows, labels = blobs(300, d)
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
