"""The tables of a classical discriminant analysis."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ._cross_validation import cross_val_predict
from ._estimator.gaussian_fit import GaussianFit
from ._input.labels import encode_labels
from ._input.splits import is_leave_one_out, is_listed
from ._manova import AxisTest, FTest, axis_tests, feature_tests, multivariate_tests
from ._report.confusion import Confusion
from ._report.tables import tables
from ._runtime.native import core
from ._runtime.util import Array
from ._selection.refits import takes_groups

if TYPE_CHECKING:
    from .diagnostics import BoxM

# About half a second of refits, in multiplications.
_MOST_REFIT_WORK, _QUICK_FOLDS = 5e8, 20


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What LDA's and QDA's ``summary()`` returns. It prints as text, or as HTML.

    LDA has n_axes = min(n_classes - 1, n_features), and QDA has no axes. What does not apply, or
    needs rows that were not given, is empty or None.
    """

    classes: Array
    """The sorted labels, of shape (n_classes,)."""
    feature_names: list[str]
    """A list of the name of each feature, or "x0", "x1" and so on if X had none."""
    counts: Array
    """The number of rows, or total weight, of each class, of shape (n_classes,)."""
    priors: Array
    """The prior probability of each class, of shape (n_classes,)."""
    means: Array
    """The class means, of shape (n_classes, n_features)."""
    eigenvalues: Array
    """Between- over within-class scatter on each axis, of shape (n_axes,). They are those of
    inv(Sw) Sb, or the model's own `eigenvalues_`, as `which_axes` says."""
    shares: Array
    """Each eigenvalue over their sum, of shape (n_axes,)."""
    canonical_correlations: Array
    """The correlation of each axis with the classes, of shape (n_axes,)."""
    axis_tests: list[AxisTest]
    """A list with the test of each axis and those after it. Each is a named tuple of ``statistic``
    (Wilks's lambda), ``chi2``, ``df`` and ``pvalue``. It is empty where the tests do not hold."""
    tests: dict[str, FTest]
    """The tests that the class means are equal, under "Wilks", "Pillai", "Hotelling-Lawley" and
    "Roy". Each is a named tuple of ``statistic``, ``F``, ``df1``, ``df2`` and ``pvalue``. The dict
    is empty where they do not hold."""
    why_no_tests: str
    """Why `tests` and `axis_tests` do not hold. Empty if they do."""
    coefficients: Array
    """The axes, (n_features, n_axes). They are the model's `scalings_` unless it has `priors`."""
    standardized_coefficients: Array
    """The coefficients of features scaled to unit within-class variance, (n_features, n_axes)."""
    structure: Array
    """The within-class correlation of each feature with each axis, (n_features, n_axes)."""
    feature_f: Array
    """Each feature's one-way F, (n_features,). NaN for a constant, or if the test does not hold."""
    feature_pvalues: Array
    """The p-value of each of `feature_f`, of shape (n_features,)."""
    which_axes: str = ""
    """A sentence that says whether the axes are the classical ones or the model's own."""
    constants: Array | None = None
    """The axes' constants, (n_axes,). A row's coordinates are ``x @ coefficients + constants``."""
    centroids: Array | None = None
    """The coordinates of the class means, of shape (n_classes, n_axes)."""
    classification_functions: Array | None = None
    """Fisher's linear function for each class, with the constant last, of shape
    (n_classes, n_features + 1). The class whose function is highest is the likeliest."""
    feature_wilks: Array | None = None
    """Wilks's lambda of each feature alone, of shape (n_features,)."""
    wilks_without: Array | None = None
    """For each feature, Wilks's lambda of all the others, of shape (n_features,)."""
    f_to_remove: Array | None = None
    """Each feature's partial F given all the others, (n_features,). NaN for a redundant one."""
    remove_pvalues: Array | None = None
    """The p-value of each of `f_to_remove`, of shape (n_features,)."""
    box_m: "BoxM | None" = None
    """Box's test that the covariances are equal, as `diagnostics.box_m` gives it for the rows."""
    why_no_box_m: str = ""
    """Why `box_m` is None although rows were given. Otherwise empty."""
    why_no_cv: str = ""
    """Why `cv_confusion` is None although it was asked for. Otherwise empty."""
    cv_note: str = ""
    """How the cross-validation differs from what was asked for, if it does."""
    regularisation: str = ""
    """A note of how the model is regularised, and how to get the textbook's. Empty if it is not."""
    expected_cost: float | None = None
    """Each class's mean cost in `confusion`, weighted by the priors. Without costs, the error."""
    cv_expected_cost: float | None = None
    """As `expected_cost`, for `cv_confusion`."""
    _confusion: Confusion | None = None
    _cv_confusion: Confusion | None = None

    @property
    def confusion(self) -> Array | None:
        """Counts of the given rows, (n_classes, n_classes), indexed by [true, predicted]."""
        return None if self._confusion is None else self._confusion.table()

    @property
    def cv_confusion(self) -> Array | None:
        """As `confusion`, for cross-validated predictions, of shape (n_classes, n_classes)."""
        return None if self._cv_confusion is None else self._cv_confusion.table()

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name in ("confusion", "cv_confusion"):  # release 0.2.0 kept the tables themselves
            if (table := state.pop(name, None)) is not None:
                state[f"_{name}"] = Confusion.of_table(table)
        vars(self).update(state)

    @property
    def wilks_lambdas(self) -> Array:
        """The statistic of each of `axis_tests`, of shape (n_axes,); empty if they do not hold."""
        return np.array([test.statistic for test in self.axis_tests])

    def to_frames(self) -> dict[str, Any]:
        """Each table, whole, as a pandas DataFrame, by title.

        A name that a spreadsheet would run as a formula, such as "=1+1", gains an apostrophe.
        """
        return {table.title: table.as_frame() for table in tables(self, whole=True)}

    def __repr__(self) -> str:
        return "\n\n".join(table.as_text() for table in tables(self))

    def _repr_html_(self) -> str:
        return "<div>" + "".join(table.as_html() for table in tables(self)) + "</div>"


def summarise(fit: GaussianFit) -> Summary:
    s, settings = fit.statistics, fit.settings
    regularised = fit.is_regularised
    c = core.canonical_analysis(s, fit.spec, fit.solution, regularised)
    n, q = float(s.counts.sum()), s.present_classes - 1
    error_df, p = n - q - 1, c.rank
    counted = not (s.relative or s.is_filled or (s.counts % 1).any())
    tests, by_axis, reason = {}, [], ""
    if s.is_filled:
        reason = "some cells were missing, and the statistics count their estimates as observed"
    elif not counted:
        reason = "the weights are not counts of rows (they are fractional, or have decayed)"
    elif p == 0:
        reason = "there are too few rows for the number of features"
    elif p < 0:
        reason = "some direction has no spread within the classes"
    else:
        tests = multivariate_tests(c.test_eigenvalues[: min(p, q)], p, q, error_df)
        by_axis = axis_tests(c.test_eigenvalues[: min(p, q)], p, q, error_df)
    f, pvalues = feature_tests(
        c.between, c.within, q, error_df if counted and error_df > 0 else np.nan
    )
    spreads = np.sqrt(c.within / (n * (1 - (q + 1) / s.size) if settings.unbiased else n))
    with np.errstate(invalid="ignore"):
        parts = {"feature_wilks": c.within / (c.within + c.between)}
    if not reason:
        partial = c.partial_wilks
        parts["wilks_without"] = tests["Wilks"].statistic / partial
        parts["f_to_remove"], parts["remove_pvalues"] = feature_tests(
            1 - partial, partial, q, error_df - p + 1
        )
    eigenvalues = correlations = np.empty(0)
    axes = structure = np.empty((0, s.features))
    if not settings.quadratic:
        eigenvalues, correlations = c.eigenvalues, c.correlations
        axes, structure = c.axes, c.structure
        parts |= {
            "constants": c.constants,
            "centroids": c.centroids.T,
            "classification_functions": c.functions + _assigned_change(fit),
        }
    return Summary(
        classes=fit.classes,
        feature_names=[f"x{j}" for j in range(s.features)]
        if fit.names is None
        else list(fit.names),
        counts=s.counts,
        priors=fit.spec.decision.priors_for(s),
        means=s.means,
        eigenvalues=eigenvalues,
        shares=eigenvalues / (eigenvalues.sum() or 1),
        canonical_correlations=correlations,
        axis_tests=by_axis,
        tests=tests,
        why_no_tests=reason,
        coefficients=axes.T,
        standardized_coefficients=axes.T * spreads[:, None],
        structure=structure.T,
        feature_f=f,
        feature_pvalues=pvalues,
        which_axes=_which_axes(c.classical, settings.priors is not None),
        regularisation=_regularisation(fit) if regularised else "",
        **parts,
    )


def _regularisation(fit: GaussianFit) -> str:
    settings, amounts = fit.settings, fit.shrinkage
    if settings.shrinkage is None and amounts.any():
        how = f"with so few rows its shrinkage was tuned, to {amounts.max():.3g}"
        remedy = "pass shrinkage=0"
    else:
        how, remedy = "as its parameters ask", "pass shrinkage=0 and no other regularisation"
    return (
        f"This model is regularised: {how}. For the textbook's model, {remedy}. The tests come "
        "from the unshrunk statistics."
    )


def _quick_folds(fit: GaussianFit, y: Any, cv: Any) -> list[tuple[Array, Array]] | None:
    """Folds to stand in for a leave-one-out that would tune for too long."""
    n, d = fit.statistics.rows, fit.n_features
    tunes = fit.settings.may_tune and fit.shrinkage.any()
    solves = len(fit.classes) if fit.settings.quadratic else 1
    if not (tunes and is_leave_one_out(cv)) or n * solves * min(n, d) ** 2 * d < _MOST_REFIT_WORK:
        return None
    order = np.argsort(encode_labels(y)[1], kind="stable")
    folds = np.argsort(order) % _QUICK_FOLDS  # each class's rows are dealt in turn
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]


def _assigned_change(fit: GaussianFit) -> Array:
    """What assigned coefficients add to the classification functions, (K, d + 1)."""
    change = np.zeros((len(fit.classes), fit.statistics.features + 1))
    if fit.assigned:
        own = np.column_stack(fit.trained_coefficients)
        given = np.column_stack(fit.predictor._model.coefficients())
        if given.shape != own.shape:
            raise ValueError("The assigned coef_ does not match the classes and features fitted.")
        with np.errstate(invalid="ignore"):  # a prior of zero has an infinite constant in both
            change[-len(own) :] = np.where(given == own, 0, given - own)
    return change


def _cross_validated(m: Any, X: Any, y: Any, cv: Any, given: Confusion) -> tuple[Array | None, str]:
    """The held-out predictions, or why the folds' models would not stand for the fitted one."""
    fit, unlike = m._gaussian(), "A fold's model cannot be fitted like this one."
    s, counts = fit.statistics, given.by_class()
    if fit.assigned:
        return None, f"{unlike} Its coefficients were assigned."
    if s.relative or (s.counts.sum() != s.rows and not np.array_equal(s.counts, counts)):
        return None, f"{unlike} Its rows had weights."
    if (fit.settings.priors is not None or fit.settings.costs is not None) and not counts.all():
        return None, f"{unlike} It has priors or costs for a class that these rows lack."
    twin = m._as_fitted()
    if takes_groups(twin) or is_listed(getattr(twin, "cv", None)):
        return None, f"{unlike} Its own folds were given by groups or by row numbers."
    try:
        return cross_val_predict(twin, X, y, cv=cv), ""
    except np.linalg.LinAlgError as error:
        return None, f"{unlike} {error}"


def with_rows(r: Summary, m: Any, X: Any, y: Any, cv: Any) -> Summary:
    from .diagnostics import box_m

    def tabulate(predicted: Array) -> tuple[Confusion, float]:
        cells = Confusion.of(y, predicted, r.classes)
        costs = m._gaussian().model.costs_of(cells.true.tolist(), cells.predicted.tolist())
        sizes = cells.by_class()
        mean_costs = cells.by_class(costs) / sizes.clip(1)
        return cells, float(r.priors @ mean_costs / (r.priors @ (sizes > 0)))

    cells, cost = tabulate(m.predict(X))
    r = replace(r, _confusion=cells, expected_cost=cost)
    if cv is not None:
        if folds := _quick_folds(m._gaussian(), y, cv):
            note = "Leaving one out would tune the model once for each row, so this is from "
            r = replace(r, cv_note=f"{note}{len(folds)} interleaved folds, each tuned afresh.")
        held_out, reason = _cross_validated(m, X, y, folds or cv, cells)
        r = replace(r, why_no_cv=reason)
        if held_out is not None:
            cells, cost = tabulate(held_out)
            r = replace(r, _cv_confusion=cells, cv_expected_cost=cost)
    try:
        return replace(r, box_m=box_m(X, y))
    except ValueError as error:
        return replace(r, why_no_box_m=str(error))


def _which_axes(classical: bool, has_priors: bool) -> str:
    if not classical:
        return "These axes are the model's own, with its regularisation and its priors."
    return "These axes weigh the classes by their counts" + (
        ", where scalings_ weighs them by the priors." if has_priors else "."
    )
