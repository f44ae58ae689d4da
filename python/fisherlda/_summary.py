"""The tables of a classical discriminant analysis, from a model's statistics alone."""

from dataclasses import dataclass

import numpy as np

from ._fits import linear_options
from ._linear import LinearFit
from ._manova import AxisTest, FTest, axis_tests, feature_tests, multivariate_tests
from ._native import core
from ._tables import Printout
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
    """Of inv(Sw) Sb, (a,). Where the tests do not hold, the model's own `eigenvalues_`."""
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
    """The model's `scalings_`, (d, a)."""
    standardized_coefficients: Array
    """The same for features of unit within-class variance, (d, a)."""
    structure: Array
    """The within-class correlation of each feature with each axis, (d, a)."""
    feature_f: Array
    """Each feature's one-way F, (d,). NaN for a constant, and where the test does not hold."""
    feature_pvalues: Array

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
            Printout("Raw coefficients", axes, features, self.coefficients),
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


def summarise(fit: LinearFit) -> Summary:
    axes, s = fit.solution["axes"], fit.tally.native
    n, q = float(s.counts.sum()), s.present_classes - 1
    error_df, counted = n - q - 1, bool((s.counts == np.round(s.counts)).all())
    plain = core.pooled_covariance(s, s.shares, core.Regularisation(), None)
    within = n * plain.variances()
    offsets = s.means - s.means[s.counts.argmax()]
    offsets = np.sqrt(s.counts)[:, None] * (offsets - s.shares @ offsets)

    factor = s.parts()["factor"]  # wide statistics must not be made square
    crossed = s.within_scatter() @ axes.T if factor is None else factor.T @ (factor @ axes.T)
    along = np.maximum((axes.T * crossed).sum(axis=0), 0)
    apart = ((offsets @ axes.T) ** 2).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        structure = crossed / np.sqrt(np.outer(within, along))
        correlations = np.nan_to_num(np.sqrt(apart / (apart + along)))

    eigenvalues, tests, by_axis = fit.solution["eigenvalues"], {}, []
    if not (reason := _why_no_tests(fit, counted, error_df, int((within > 0).sum()))):
        classical = core.solve_linear(
            s, plain, s.shares, linear_options(None, len(axes), fit.settings.tol)
        )
        eigenvalues, p = classical["eigenvalues"], classical["rank"]
        correlations = np.sqrt(eigenvalues / (1 + eigenvalues))
        tests = multivariate_tests(eigenvalues[: min(p, q)], p, q, error_df)
        by_axis = axis_tests(eigenvalues[: min(p, q)], p, q, error_df)
    testable = counted and error_df > 0
    f, pvalues = feature_tests(
        (offsets**2).sum(axis=0), within, q, error_df if testable else np.nan
    )

    spreads = np.sqrt(within / (error_df if fit.settings.unbiased else n))
    return Summary(
        classes=fit.classes,
        feature_names=[f"x{j}" for j in range(s.features)]
        if fit.names is None
        else list(fit.names),
        counts=s.counts,
        priors=fit.priors,
        means=s.means,
        eigenvalues=eigenvalues,
        shares=eigenvalues / (eigenvalues.sum() or 1),
        canonical_correlations=correlations,
        axis_tests=by_axis,
        tests=tests,
        why_no_tests=reason,
        coefficients=axes.T,
        standardized_coefficients=axes.T * spreads[:, None],
        structure=structure,
        feature_f=f,
        feature_pvalues=pvalues,
    )


def _why_no_tests(fit: LinearFit, counted: bool, error_df: float, varying: int) -> str:
    settings = fit.settings
    if settings.shrinkage != 0 or settings.reg_param > 0 or settings.estimated:
        return "the covariance is regularised (shrinkage, reg_param or a covariance_estimator)"
    if not counted:
        return "the weights are not counts of rows (they are fractional, or have decayed)"
    if error_df < max(varying, 1):
        return "there are too few rows for the number of features"
    if fit.whitener.has_flat_separation or fit.whitener.rank == 0:
        return "some direction has no spread within the classes"
    return ""
