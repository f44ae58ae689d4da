"""An estimator's parameters, checked, and the core's `Spec` of them."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, LazyModule
from . import parameters as check

if TYPE_CHECKING:
    from . import by_class
else:
    by_class = LazyModule("._input.by_class")

_NAMED: dict[float | str | None, core.Shrinkage] = {
    "auto": core.Shrinkage.LEDOIT_WOLF,
    "oas": core.Shrinkage.OAS,
    "tuned": core.Shrinkage.TUNED,
    None: core.Shrinkage.AUTOMATIC,
}


class Settings(NamedTuple):
    """Priors and costs may go by label, so a `Spec` can be made only once the classes are known."""

    quadratic: bool = False
    solver: str = "svd"
    shrinkage: float | str | None = 0.0
    store_covariance: bool = False
    tol: float = 1e-4
    reg_param: float = 0.0
    unbiased: bool = False
    estimated: bool = False  # by a covariance_estimator
    pooling: float | None = 0.0
    n_components: float | None = None
    reduced_rank: bool = False
    calibrate: bool = False
    shrinkage_target: str | None = None
    missing: str = "raise"
    priors: "by_class.Priors" = None
    costs: "by_class.Costs" = None

    @property
    def needs(self) -> core.Needs:
        """What a fit must be given, which can be known before the classes are."""
        if self.priors is None and self.costs is None:
            return _plain_spec(self).needs
        priors = None if self.priors is None else "equal"
        return _plain_spec(self._replace(priors=priors, costs=None)).needs

    @property
    def marginalizes(self) -> bool:
        return self.missing == "marginalize"

    @property
    def may_tune(self) -> bool:
        return self.shrinkage in (None, "tuned")

    @property
    def by_position(self) -> list[Array | tuple[float, ...]]:
        """The priors and the costs, of those that are given by position and not by label."""
        return [v for v in (self.priors, self.costs) if isinstance(v, (np.ndarray, tuple))]

    def with_classes(self, model: Any) -> "Settings":
        """A copy with the estimator's priors and costs, checked."""
        if model.priors is None and model.costs is None:
            return self
        return self._replace(
            priors=by_class.read_priors(model.priors), costs=by_class.read_costs(model.costs)
        )

    def spec(self, classes: Array, open_ended: bool = False) -> core.Spec:
        """With `open_ended` the priors and costs may name labels that are not among the classes."""
        if self.priors is None and self.costs is None:
            return _plain_spec(self)
        return core.Spec(self.kind(), self.covariance(), self.decision(classes, open_ended))

    def kind(self) -> core.LinearSpec | core.QuadraticSpec:
        return core.QuadraticSpec(pooling=self.pooling) if self.quadratic else self.linear()

    def linear(self) -> core.LinearSpec:
        """scikit-learn's "svd" stores a covariance pooled by the priors, but does not use it."""
        has_priors, is_svd = self.priors is not None, self.solver == "svd"
        return core.LinearSpec(
            axes=self.axes(),
            reduced_rank=self.reduced_rank,
            pool_by_priors=has_priors and not is_svd,
            report_by_priors=has_priors and is_svd and self.store_covariance,
        )

    def axes(self) -> core.AxisSpec:
        wanted = self.n_components
        return core.AxisSpec(
            components=wanted if isinstance(wanted, int) else 0,
            share=wanted if isinstance(wanted, float) else 0.0,
            uncentred=self.solver != "svd",
        )

    def covariance(self) -> core.CovarianceRule:
        amount = self.shrinkage
        is_named = amount is None or isinstance(amount, str)
        return core.CovarianceRule(
            unbiased=self.unbiased,
            shrinkage=_NAMED[amount] if is_named else core.Shrinkage.FIXED,
            intensity=0.0 if is_named else float(amount or 0),
            ridge=self.reg_param,
            tol=self.tol,
            estimated=self.estimated,
            target=core.Target[self.shrinkage_target] if self.shrinkage_target else None,
        )

    def decision(self, classes: Array, open_ended: bool = False) -> core.Decision:
        return core.Decision(
            priors=by_class.class_priors(self.priors, classes, open_ended),
            costs=by_class.class_costs(self.costs, classes, open_ended),
            calibrate=self.calibrate,
            marginalize=self.marginalizes,
        )


def _spec_without_classes(s: Settings) -> core.Spec:
    """With no priors and no costs in its decision."""
    return core.Spec(
        s.kind(),
        s.covariance(),
        core.Decision(priors=None, costs=None, calibrate=s.calibrate, marginalize=s.marginalizes),
    )


# A small fit would otherwise spend much of its time on what it has worked out before.
_plain_spec: Callable[[Any], core.Spec] = lru_cache(256)(_spec_without_classes)


def read_settings(
    m: Any,
    *,
    shrinkage: Any,
    quadratic: bool = False,
    estimator: Any = None,
    pooling: Any = 0.0,
    n_components: Any = None,
    reduced_rank: Any = False,
    target: Any = None,
    missing: Any = "raise",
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
        target,
        missing,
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
    names = ("auto", "oas", "tuned")
    solvers = ("svd", "eigen") if s.quadratic else ("svd", "eigen", "lsqr")
    reg_param = check.number("reg_param", s.reg_param, 0, 1)
    if shrinkage is not None and not (isinstance(shrinkage, str) and shrinkage in names):
        shrinkage = check.number(
            "shrinkage", shrinkage, 0, 1, f"None, {', '.join(map(repr, names))} or "
        )
    if s.estimated and shrinkage not in (None, 0):
        raise ValueError(
            "covariance_estimator and shrinkage parameters are not None. Only one of the two "
            "can be set."
        )
    if s.shrinkage_target is not None:
        check.option("shrinkage_target", s.shrinkage_target, ("identity", "diagonal"))
        if s.shrinkage_target == "identity" and shrinkage in ("auto", "oas"):
            raise ValueError(
                f"shrinkage={shrinkage!r} shrinks towards the diagonal. Unset shrinkage_target."
            )
    return s._replace(
        solver=check.option("solver", s.solver, solvers),
        shrinkage=shrinkage,
        store_covariance=check.flag("store_covariance", s.store_covariance),
        tol=check.number("tol", s.tol),
        reg_param=reg_param,
        calibrate=check.flag("calibrate", s.calibrate),
        unbiased=check.flag("unbiased", s.unbiased),
        pooling=None if s.pooling is None else check.number("pooling", s.pooling, 0, 1, "None or "),
        n_components=check.components(s.n_components),
        missing=check.option("missing", s.missing, ("raise", "marginalize")),
        reduced_rank=check.flag("reduced_rank", s.reduced_rank),
    )
