"""The tables of a classical discriminant analysis, from a model's statistics alone."""

from dataclasses import dataclass

import numpy as np

from ._gaussian_fit import GaussianFit
from ._manova import AxisTest, FTest, axis_tests, feature_tests, multivariate_tests
from ._native import core
from ._report.printout import Printout
from ._util import Array


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What ``LinearDiscriminantAnalysis.summary()`` returns. It prints as text, or as HTML.

    There are K classes, d features and a = min(K - 1, d) axes.
    """

    classes: Array
    """The labels, (K,)."""
    feature_names: list[str]
    counts: Array
    """The rows, or total weight, of each class, (K,)."""
    priors: Array
    means: Array
    """The class means, (K, d)."""
    eigenvalues: Array
    """Of inv(Sw) Sb, (a,); or the model's own `eigenvalues_`, as `which_axes` says."""
    shares: Array
    """Each eigenvalue over their sum, (a,)."""
    canonical_correlations: Array
    """The correlation of each axis with the classes, (a,)."""
    axis_tests: list[AxisTest]
    """Wilks's lambda for each axis and those after it. Empty where the tests do not hold."""
    tests: dict[str, FTest]
    """"Wilks", "Pillai", "Hotelling-Lawley" and "Roy". Empty where they do not hold."""
    why_no_tests: str
    """The reason, where they do not hold."""
    coefficients: Array
    """The axes, (d, a). They are the model's `scalings_` unless it has `priors`."""
    standardized_coefficients: Array
    """The same for features of unit within-class variance, (d, a)."""
    structure: Array
    """The within-class correlation of each feature with each axis, (d, a)."""
    feature_f: Array
    """Each feature's one-way F, (d,). NaN for a constant, and where the test does not hold."""
    feature_pvalues: Array
    which_axes: str = ""
    """Which axes the tables are about."""

    @property
    def wilks_lambdas(self) -> Array:
        """The statistic of each of `axis_tests`."""
        return np.array([test.statistic for test in self.axis_tests])

    def _tables(self) -> list[Printout]:
        axes = [f"LD{i + 1}" for i in range(len(self.eigenvalues))]
        classes, features, stack = list(self.classes), self.feature_names, np.column_stack
        absent = self.why_no_tests and f"The tests do not hold: {self.why_no_tests}."
        bound = "Roy's F is an upper bound, so its p is a lower bound."
        return [
            Printout("Classes", ["count", "prior"], classes, stack([self.counts, self.priors])),
            Printout("Class means", classes, features, self.means.T),
            Printout(
                "Discriminant axes",
                ["eigenvalue", "share", "canonical correlation"],
                axes,
                stack([self.eigenvalues, self.shares, self.canonical_correlations]),
                self.which_axes,
            ),
            Printout(
                "Tests that the class means are equal",
                ["statistic", "F", "df1", "df2", "p"],
                list(self.tests),
                list(self.tests.values()),
                absent or bound,
            ),
            Printout(
                "Tests of each axis and those after it",
                ["Wilks's lambda", "chi-square", "df", "p"],
                axes[: len(self.axis_tests)],
                self.axis_tests,
                absent,
            ),
            Printout("Raw coefficients", axes, features, self.coefficients, self.which_axes),
            Printout("Standardised coefficients", axes, features, self.standardized_coefficients),
            Printout("Structure matrix", axes, features, self.structure),
            Printout(
                "Each feature alone",
                ["F", "p"],
                features,
                stack([self.feature_f, self.feature_pvalues]),
            ),
        ]

    def __repr__(self) -> str:
        return "\n\n".join(table.as_text() for table in self._tables())

    def _repr_html_(self) -> str:
        return "<div>" + "".join(table.as_html() for table in self._tables()) + "</div>"


def summarise(fit: GaussianFit) -> Summary:
    s, settings = fit.statistics, fit.settings
    regularised = fit.is_regularised
    c = core.canonical_analysis(s, fit.spec, fit.fresh, regularised)
    n, q = float(s.counts.sum()), s.present_classes - 1
    error_df, counted, p = n - q - 1, not s.relative and not (s.counts % 1).any(), c["rank"]
    tests, by_axis, reason = {}, [], ""
    if regularised:
        reason = "the covariance is regularised (shrinkage, reg_param or a covariance_estimator)"
    elif not counted:
        reason = "the weights are not counts of rows (they are fractional, or have decayed)"
    elif p == 0:
        reason = "there are too few rows for the number of features"
    elif p < 0:
        reason = "some direction has no spread within the classes"
    else:
        tests = multivariate_tests(c["test_eigenvalues"][: min(p, q)], p, q, error_df)
        by_axis = axis_tests(c["test_eigenvalues"][: min(p, q)], p, q, error_df)
    f, pvalues = feature_tests(
        c["between"], c["within"], q, error_df if counted and error_df > 0 else np.nan
    )
    spreads = np.sqrt(c["within"] / (error_df if settings.unbiased else n))
    return Summary(
        classes=fit.classes,
        feature_names=[f"x{j}" for j in range(s.features)]
        if fit.names is None
        else list(fit.names),
        counts=s.counts,
        priors=fit.spec.priors_for(s),
        means=s.means,
        eigenvalues=c["eigenvalues"],
        shares=c["eigenvalues"] / (c["eigenvalues"].sum() or 1),
        canonical_correlations=c["correlations"],
        axis_tests=by_axis,
        tests=tests,
        why_no_tests=reason,
        coefficients=c["axes"].T,
        standardized_coefficients=c["axes"].T * spreads[:, None],
        structure=c["structure"].T,
        feature_f=f,
        feature_pvalues=pvalues,
        which_axes=_which_axes(c["classical"], settings.priors is not None),
    )


def _which_axes(classical: bool, has_priors: bool) -> str:
    if not classical:
        return "These axes are the model's own, with its regularisation and its priors."
    return "These axes weigh the classes by their counts" + (
        ", where scalings_ weighs them by the priors." if has_priors else "."
    )
