"""Removes classes from a fit of LDA or QDA."""

from typing import Any

import numpy as np

from .._runtime.util import Array, frozen
from .fit import Assigned
from .gaussian_fit import GaussianFit


def fit_without(fit: GaussianFit, labels: Any) -> GaussianFit:
    settings = fit.settings
    named, kept = fit.named.without(labels)
    if named is None:
        raise ValueError("That would drop every class.")
    if settings.by_position:
        raise ValueError(
            "Priors and costs that go by position cannot follow the classes. Give them "
            "by label, or use priors='equal'."
        )
    fixed = fit.row_covariances
    if settings.quadratic:
        fixed = fixed and tuple(fixed[k] for k in np.flatnonzero(kept))
    elif not named.native.per_class and fit.statistics.present_classes > 1:
        fixed = fixed or tuple(fit.solution.covariances)  # the covariance stays as it is
    is_solvable = min(fit.statistics.present_classes, named.native.present_classes) > 1
    new = GaussianFit.of(
        named,
        settings,
        assigned=_coefficients_of(fit, kept) if fit.assigned and is_solvable else Assigned(),
        parameters=fit.parameters,
        row_covariances=fixed,
        reported_covariance=fit.reported_covariance,
        declared=None if fit.declared is None else named.classes,
        trained_classes=None if fit.trained_classes is None else fit.trained_classes[kept],
        search=fit.search,
    )
    # Only tuning finds a temperature from the statistics, so any other must be handed on.
    tunes = settings.may_tune and not (fixed or settings.calibrate)
    if tunes or not is_solvable:
        return new
    if not fixed and not fit.model_if_solved:
        return new
    temperature, offsets = fit.model.report.temperature, fit.model.report.offsets
    if not fixed and temperature == 1:
        return new
    return new.tempered(temperature, None if offsets is None else offsets[kept])


def _coefficients_of(fit: GaussianFit, kept: Array) -> Assigned:
    """Coefficients that decide among the kept classes as the assigned ones do."""
    fit.predictor  # noqa: B018  # refuses an assignment that does not fit
    parts = (each[kept] for each in fit.coefficients)
    return Assigned(*(frozen(np.diff(v, axis=0) if len(v) == 2 else v) for v in parts))
