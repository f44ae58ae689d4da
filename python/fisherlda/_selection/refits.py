"""Real refits, for estimators that have no shortcut."""

from typing import Any

import numpy as np

from .._estimator.discriminant import Discriminant
from .._estimator.sklearn import clone, routes_metadata
from .._input.arrays import take_rows
from .._input.by_class import (
    costs_by_label,
    limit_components,
    priors_by_label,
    read_costs,
    read_priors,
)
from .._input.splits import uses_groups
from .._runtime.util import Array


def _last_step(m: Any) -> tuple[str, Any]:
    prefix = ""
    while hasattr(m, "steps"):
        name, m = m.steps[-1]
        prefix += f"{name}__"
    return prefix, m


def takes_groups(m: Any) -> bool:
    """Whether the estimator has a splitter of its own that needs them."""
    return uses_groups(getattr(_last_step(m)[1], "cv", None))


def clone_for(m: Any, classes: Array, present: Array) -> Any:
    """A clone whose priors, costs and components are cut down to the `present` classes."""
    m = clone(m)
    steps = [] if present.all() else [m, *m.get_params().values()]
    for step in steps:
        if not isinstance(step, Discriminant):
            continue
        parameters = vars(step)
        labels = np.where(present, classes.astype(object), None)  # type: ignore[call-overload]
        if "priors" in parameters:
            parameters["priors"] = priors_by_label(
                read_priors(parameters["priors"]), classes, labels
            )
        if "costs" in parameters:
            parameters["costs"] = costs_by_label(read_costs(parameters["costs"]), classes, labels)
        limit_components(parameters, int(present.sum()))
    return m


def refit(m: Any, X: Any, classes: Array, codes: Array, rows: Array, groups: Any = None) -> Any:
    """A clone, fitted to these rows."""
    m = clone_for(m, classes, np.bincount(codes[rows], minlength=len(classes)) > 0)
    routed = {}
    if groups is not None and takes_groups(m):
        routed[("" if routes_metadata() else _last_step(m)[0]) + "groups"] = np.asarray(groups)[
            rows
        ]
    m.fit(take_rows(X, rows), classes[codes[rows]], **routed)
    return m
