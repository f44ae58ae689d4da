"""The parameters that LDA and QDA share."""

from typing import Any, NamedTuple

from . import _parameters as check
from ._native import core
from ._util import Array


class Settings(NamedTuple):
    """An estimator's parameters, checked, as they were when it was fitted."""

    solver: str
    shrinkage: float | str
    priors: Array | None
    store_covariance: bool
    tol: float
    reg_param: float
    unbiased: bool
    estimated: bool  # by a covariance_estimator
    pooling: float = 0.0
    n_components: float | None = None
    reduced_rank: bool = False

    @property
    def needs_rows(self) -> bool:
        return self.estimated or self.shrinkage == "auto"

    def regularisation(self) -> core.Regularisation:
        named = isinstance(self.shrinkage, str)
        estimate, intensity = (str(self.shrinkage), 0.0) if named else ("", float(self.shrinkage))
        return core.Regularisation(self.unbiased, self.pooling, estimate, intensity, self.reg_param)


def read_settings(
    model: Any, solvers: tuple[str, ...], shrinkage: Any, estimator: Any, **more: Any
) -> Settings:
    if shrinkage is None:
        shrinkage = 0.0
    elif not (isinstance(shrinkage, str) and shrinkage in ("auto", "oas")):
        shrinkage = check.number("shrinkage", shrinkage, 0, 1, "None, 'auto', 'oas' or ")
    if estimator is not None:
        if not hasattr(estimator, "fit"):
            raise check.invalid("covariance_estimator", "None or have a fit method", estimator)
        if shrinkage != 0:
            raise ValueError(
                "covariance_estimator and shrinkage parameters are not None. "
                "Only one of the two can be set."
            )
    return Settings(
        check.option("solver", model.solver, solvers),
        shrinkage,
        check.priors(model.priors),
        check.flag("store_covariance", model.store_covariance),
        check.number("tol", model.tol),
        check.number("reg_param", model.reg_param, 0, 1),
        check.flag("unbiased", model.unbiased),
        estimator is not None,
        **more,
    )
