"""A summary's numbers, laid out as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._runtime.util import Array
from .printout import MOST_ROWS, Printout

_APPROXIMATIONS = (
    "Wilks's F is Rao's approximation. Pillai's and Hotelling-Lawley's are Pillai's, as in R "
    "and SPSS. Roy's is an upper bound, so its p is a lower bound."
)


def _distinct_title(title: str, names: list[Any]) -> str:
    """Our own title for a row or column, changed if the user has one of that name."""
    return title if title not in names else _distinct_title(f"{title} *", names)


def tables(r: Any, whole: bool = False) -> Iterator[Printout]:
    """The tables of a `Summary`. Unless `whole`, rows that would not print may be left out."""
    axes = [f"LD{i + 1}" for i in range(len(r.eigenvalues))]
    classes, stack = r.classes.tolist(), np.column_stack
    absent = r.why_no_tests and f"The tests do not hold: {r.why_no_tests}."
    importance = np.nan_to_num(r.feature_f, nan=-1)

    def by_feature(title: str, columns: list[Any], rows: Array, note: str = "") -> Printout:
        """A last row beyond the features is the constant."""
        extra = len(rows) - len(importance)
        return Printout(
            title,
            columns,
            r.feature_names + [_distinct_title("(constant)", r.feature_names)] * extra,
            rows,
            note,
            importance=np.append(importance, [np.inf] * extra),
        )

    yield Printout(
        "Classes", ["count", "prior"], classes, stack([r.counts, r.priors]), r.regularisation
    )
    yield by_feature("Class means", classes, r.means.T)
    if axes:
        yield Printout(
            "Discriminant axes",
            ["eigenvalue", "share", "canonical correlation"],
            axes,
            stack([r.eigenvalues, r.shares, r.canonical_correlations]),
            r.which_axes,
        )
    yield Printout(
        "Tests that the class means are equal",
        ["statistic", "F", "df1", "df2", "p"],
        list(r.tests),
        list(r.tests.values()),
        absent or _APPROXIMATIONS,
    )
    if axes:
        names = [f"LD{i + 1}" for i in range(len(r.axis_tests))]
        yield Printout(
            "Tests of each axis and those after it",
            ["Wilks's lambda", "chi-square", "df", "p"],
            names,
            r.axis_tests,
            absent or "The chi-square is Bartlett's approximation.",
        )
        raw = r.coefficients if r.constants is None else np.vstack([r.coefficients, r.constants])
        yield by_feature("Raw coefficients", axes, raw, r.which_axes)
        yield by_feature("Standardised coefficients", axes, r.standardized_coefficients)
        yield by_feature("Structure matrix", axes, r.structure)
    if r.centroids is not None:
        yield Printout("Class centroids", axes, classes, r.centroids)
        yield by_feature(
            "Classification functions",
            classes,
            r.classification_functions.T,
            "The class with the highest value is the likeliest. The constants include the "
            "log priors.",
        )
    alone = {"Wilks's lambda": r.feature_wilks, "F": r.feature_f, "p": r.feature_pvalues}
    alone = {name: values for name, values in alone.items() if values is not None}
    yield by_feature("Each feature alone", list(alone), stack(list(alone.values())), "F is exact.")
    if r.f_to_remove is not None:
        yield by_feature(
            "Each feature beside the others",
            ["Wilks's lambda without it", "F to remove", "p"],
            stack([r.wilks_without, r.f_to_remove, r.remove_pvalues]),
            "F is exact.",
        )
    if r._confusion is None:
        return
    box = [] if r.box_m is None else [(r.box_m.M, *r.box_m[:3])]
    yield Printout(
        "Test that the covariances are equal",
        ["M", "chi-square", "df", "p"],
        ["Box's M"] * len(box),
        box,
        r.why_no_box_m or "The chi-square is Box's approximation.",
    )
    for how, cells, cost in (
        ("resubstitution", r._confusion, r.expected_cost),
        ("cross-validation", r._cv_confusion, r.cv_expected_cost),
    ):
        if cells is not None:
            sizes, wrong = cells.by_class(), cells.by_class(cells.true != cells.predicted)
            note = (
                f"Rows are true classes. The error is {wrong.sum() / sizes.sum():.4g}, "
                f"and the expected cost under the priors {cost:.4g}."
            )
            note += f" {r.cv_note}" if r.cv_note and cells is r._cv_confusion else ""
            counts = cells.table(None if whole else MOST_ROWS)
            with np.errstate(invalid="ignore"):
                errors = (wrong / sizes)[: len(counts)]
            yield Printout(
                f"Classification by {how}",
                [*classes, _distinct_title("error", classes)],
                classes,
                stack([counts, errors]),
                note,
            )
    if r.why_no_cv:
        yield Printout("Classification by cross-validation", [], [], [], r.why_no_cv)
