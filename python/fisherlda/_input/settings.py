"""An estimator's parameters, checked, and the core's `Spec` of them."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array
from . import parameters as check
from .by_class import class_costs, class_priors, read_costs, read_priors

_NAMED = {
    "auto": core.Shrinkage.LEDOIT_WOLF,
    "oas": core.Shrinkage.OAS,
    "tuned": core.Shrinkage.TUNED,
    None: core.Shrinkage.AUTOMATIC,
}


class Settings(NamedTuple):
    quadratic: bool = False
    solver: str = "svd"
    shrinkage: Any = 0.0
    store_covariance: bool = False
    tol: float = 1e-4
    reg_param: float = 0.0
    unbiased: bool = False
    estimated: bool = False  # by a covariance_estimator
    pooling: float = 0.0
    n_components: float | None = None
    reduced_rank: bool = False
    calibrate: bool = False
    priors: Any = None
    costs: Any = None

    @property
    def covariance_needs_rows(self) -> bool:
        return bool(self.estimated or self.shrinkage == "auto")

    @property
    def needs_rows(self) -> bool:
        return self.covariance_needs_rows or self.calibrate

    @property
    def pools_by_priors(self) -> bool:
        return self.priors is not None and self.solver != "svd" and not self.quadratic

    @property
    def reports_by_priors(self) -> bool:
        """scikit-learn's "svd" stores a covariance pooled by the priors, but does not use it."""
        return (
            self.priors is not None
            and self.solver == "svd"
            and self.store_covariance
            and not self.quadratic
        )

    @property
    def per_class(self) -> bool:
        return self.quadratic or self.pools_by_priors or self.reports_by_priors

    @property
    def by_position(self) -> list[Any]:
        """Those of the priors and costs that name no labels."""
        return [v for v in (self.priors, self.costs) if isinstance(v, (np.ndarray, tuple))]

    def reporting(self) -> "Settings":
        """Those of the covariance to report."""
        return self._replace(solver="lsqr") if self.reports_by_priors else self

    def with_classes(self, model: Any) -> "Settings":
        """With the model's parameters that go by class."""
        if model.priors is None and model.costs is None:
            return self
        return self._replace(priors=read_priors(model.priors), costs=read_costs(model.costs))

    def spec(self, classes: Array, open_ended: bool = False, axes: int = 0) -> core.Spec:
        if self.priors is None and self.costs is None:
            return _plain_spec(self, axes)
        return _spec(
            self,
            axes,
            class_priors(self.priors, classes, open_ended),
            class_costs(self.costs, classes, open_ended),
        )


def _spec(
    s: Settings, axes: int, priors: Array | None = None, costs: core.Costs | None = None
) -> core.Spec:
    named = _NAMED.get(s.shrinkage)
    return core.Spec(
        quadratic=s.quadratic,
        unbiased=s.unbiased,
        pooling=s.pooling,
        shrinkage=named or core.Shrinkage.FIXED,
        intensity=0.0 if named else float(s.shrinkage),
        ridge=s.reg_param,
        tol=s.tol,
        priors=priors,
        costs=costs,
        calibrate=s.calibrate,
        pool_by_priors=s.pools_by_priors,
        reduced_rank=s.reduced_rank,
        axes=axes,
        components=s.n_components if isinstance(s.n_components, int) else 0,
        share=s.n_components if isinstance(s.n_components, float) else 0.0,
        uncentred=s.solver != "svd",
    )


# A small fit would otherwise spend much of its time on checks that it has made before.
_plain_spec = lru_cache(256)(_spec)


def read_settings(
    m: Any,
    *,
    shrinkage: Any,
    quadratic: bool = False,
    estimator: Any = None,
    pooling: Any = 0.0,
    n_components: Any = None,
    reduced_rank: Any = False,
) -> Settings:
    if estimator is not None and not hasattr(estimator, "fit"):
        raise check.invalid("covariance_estimator", "None or have a fit method", estimator)
    values = (  # in the order of Settings
        quadratic,
        m.solver,
        shrinkage,
        m.store_covariance,
        m.tol,
        m.reg_param,
        m.unbiased,
        estimator is not None,
        pooling,
        n_components,
        reduced_rank,
        m.calibrate,
    )
    try:
        settings = _checked(*values)
    except TypeError:  # a value cannot be hashed
        settings = _checked.__wrapped__(*values)
    return settings.with_classes(m)


@lru_cache(256, typed=True)
def _checked(*values: Any) -> Settings:
    s = Settings(*values)
    shrinkage = s.shrinkage
    names = ("auto", "oas") if s.quadratic else ("auto", "oas", "tuned")
    solvers = ("svd", "eigen") if s.quadratic else ("svd", "eigen", "lsqr")
    reg_param = check.number("reg_param", s.reg_param, 0, 1)
    if shrinkage is None:
        shrinkage = 0.0 if s.quadratic or s.estimated or reg_param else None
    elif not (isinstance(shrinkage, str) and shrinkage in names):
        shrinkage = check.number(
            "shrinkage", shrinkage, 0, 1, f"None, {', '.join(map(repr, names))} or "
        )
    if s.estimated and shrinkage != 0:
        raise ValueError(
            "covariance_estimator and shrinkage parameters are not None. Only one of the two "
            "can be set."
        )
    return s._replace(
        solver=check.option("solver", s.solver, solvers),
        shrinkage=shrinkage,
        store_covariance=check.flag("store_covariance", s.store_covariance),
        tol=check.number("tol", s.tol),
        reg_param=reg_param,
        calibrate=check.flag("calibrate", s.calibrate),
        unbiased=check.flag("unbiased", s.unbiased),
        pooling=check.number("pooling", s.pooling, 0, 1),
        n_components=check.components(s.n_components),
        reduced_rank=check.flag("reduced_rank", s.reduced_rank),
    )
