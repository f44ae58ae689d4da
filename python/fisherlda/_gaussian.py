"""What LDA and QDA share: settings, fits made from statistics, and streaming."""

import copy
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from . import _parameters as check
from ._base import Discriminant, check_classes
from ._data import Data, Tally, own_copy, read_data
from ._fits import Fit, restore_solution
from ._input import Table, read_table
from ._labels import class_members, encode_labels, join_classes
from ._native import core
from ._sklearn import NotFittedError
from ._statistics import ClassStatistics
from ._util import Array, lazy

_Self = TypeVar("_Self", bound="Streaming")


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


def estimated_statistics(estimator: Any, data: Data, tally: Tally, shares: Array | None) -> Any:
    """Statistics whose scatters come from a covariance estimator, fitted to each class.

    With `shares` the classes' covariances are pooled by them; without, each is kept.
    """
    weights, native = data.weights, tally.native
    if weights is not None and (weights != np.floor(weights)).any():
        raise ValueError("A covariance_estimator takes only whole numbers as sample_weight.")
    counts, d = native.counts, native.features
    copies = len(counts) if shares is None else 1
    core.require_memory(4 * copies, d, d, "A covariance_estimator's result", "Use shrinkage.")
    scatters: list[Any] = [] if shares is None else [0.0]
    for k, rows in enumerate(class_members(data.codes, len(counts))):
        if weights is not None:
            rows = np.repeat(rows, weights[rows].astype(np.intp))
        fitted = copy.deepcopy(estimator)
        fitted.fit(np.array(core.dense_copy(data.table.take(rows).rows)))
        if not hasattr(fitted, "covariance_"):
            raise ValueError(f"{type(fitted).__name__} does not have a covariance_ attribute")
        covariance = np.reshape(fitted.covariance_, (d, d))
        if shares is None:
            scatters.append(counts[k] * covariance)
        else:
            scatters[0] += counts.sum() * shares[k] * covariance
    return core.Statistics(counts, native.means, native.rows, shares is None, scatters, None, [])


class GaussianFit(Fit):
    """Statistics and settings. The solve waits until a result is asked for.

    `given` are covariances that took the rows to work out, and so cannot be made again.
    """

    def __init__(
        self,
        tally: Tally,
        settings: Settings,
        given: list[core.Covariance] | None = None,
        declared: Array | None = None,
    ) -> None:
        self.tally, self.settings, self.given = tally, settings, given
        self.classes, self.names, self.n_features = (
            tally.classes,
            tally.names,
            tally.native.features,
        )
        self.declared = declared  # the only classes that partial_fit may meet

    def solve(self) -> dict[str, Any]:
        raise NotImplementedError

    def distances(self, table: Table) -> Array:
        raise NotImplementedError

    @lazy
    def solution(self) -> dict[str, Any]:
        if self.tally.native.present_classes < 2:
            raise NotFittedError("The model has seen only one class so far, and needs two.")
        return self.solve()

    def solved(self) -> "GaussianFit":
        self.solution  # noqa: B018
        return self

    @lazy
    def priors(self) -> Array:
        return check.class_priors(self.settings.priors, self.tally.native.shares)

    def state(self) -> dict[str, Any]:
        return {
            "tally": self.tally.state(),
            "settings": self.settings._asdict(),
            "given": None if self.given is None else [c.parts() for c in self.given],
            "declared": self.declared,
            "solution": vars(self).get("solution"),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "GaussianFit":
        given = state["given"] and [core.Covariance(**parts) for parts in state["given"]]
        settings = Settings(**restore_solution(state["settings"]))
        fit = cls(Tally.restore(state["tally"]), settings, given, own_copy(state["declared"]))
        if state["solution"] is not None:
            vars(fit)["solution"] = restore_solution(state["solution"])
        return fit


class Gaussian(Discriminant):
    """The methods and attributes of models that are made from class statistics."""

    _fit_type: ClassVar[type[GaussianFit]]

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _needs_per_class(self, settings: Settings) -> bool:
        raise NotImplementedError

    def mahalanobis(self, X: Any) -> Array:
        """The squared Mahalanobis distance from each row to each class mean, (n, K)."""
        fit: GaussianFit = self._fitted()
        return fit.solved().distances(self._check_table(fit, read_table(X)))

    @property
    def statistics_(self) -> ClassStatistics:
        """The statistics of all the rows so far. Changing them does not change the model."""
        return ClassStatistics._of(self._fitted().tally)

    @property
    def means_(self) -> Array:
        """The class means, (K, d)."""
        fit: GaussianFit = self._fitted()
        return fit.tally.native.means

    @property
    def priors_(self) -> Array:
        """The priors in use, (K,)."""
        fit: GaussianFit = self._fitted()
        return fit.priors


class Streaming(Gaussian):
    """The methods that fit without holding all the rows at once."""

    def _statistics_settings(self) -> Settings:
        settings = self._settings()
        if settings.needs_rows:
            what = "A covariance_estimator" if settings.estimated else "shrinkage='auto'"
            raise ValueError(
                f"{what} needs all the rows at once. Use shrinkage='oas', which needs only the "
                "statistics, or call fit."
            )
        return settings

    def _check_tally(self, tally: Tally, settings: Settings) -> None:
        if self._needs_per_class(settings) and not tally.native.per_class:
            raise ValueError(
                f"{self!r} needs the scatter of each class, which these statistics do not keep. "
                "Gather them with ClassStatistics(per_class=True), or with partial_fit from the "
                "first row."
            )
        if settings.priors is not None and len(settings.priors) < len(tally.classes):
            check.class_priors(settings.priors, tally.native.shares)

    def fit_statistics(self: _Self, stats: ClassStatistics) -> _Self:
        """Fits the model to `ClassStatistics`, as `fit` would to their rows, and returns it."""
        if not isinstance(stats, ClassStatistics):
            raise TypeError(f"stats must be ClassStatistics; got {type(stats).__name__}.")
        settings, tally = self._statistics_settings(), stats._tally
        if tally is None:
            raise ValueError("The statistics hold no rows.")
        check_classes(tally.classes, tally.native.rows)
        self._check_tally(tally, settings)
        self._fit = self._fit_type(tally, settings).solved()
        return self

    def partial_fit(
        self: _Self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        decay: float = 1.0,
    ) -> _Self:
        """Adds rows to those seen so far, and returns the model. It solves when next asked.

        Parameters
        ----------
        X, y : rows (n, d) and labels (n,)
            Any number of rows, of any classes.
        classes : array-like, optional
            All the labels that there will be. They then have columns in `predict_proba` from the
            start, with probability zero until a row is seen, and any other label is an error.
        sample_weight : array-like (n,), optional
        decay : float in (0, 1]
            First multiplies the weight of all the earlier rows, so that the model forgets.
        """
        settings, decay = self._statistics_settings(), check.decay_factor("decay", decay)
        data = read_data(X, y, sample_weight, allow_empty=True)
        before: GaussianFit | None = vars(self).get("_fit")
        if before is None:
            tally, declared, per_class = None, None, self._needs_per_class(settings)
        else:
            self._check_table(before, data.table)
            tally, declared = before.tally.decayed(decay), before.declared
            per_class = tally.native.per_class
        if len(data.classes):
            chunk = Tally.of(data, per_class, allow_single=True)
            tally = chunk if tally is None else tally.merged(chunk)
        if tally is None:
            return self
        if classes is not None:
            listed = encode_labels(classes)[0]
            declared = listed if declared is None else join_classes(declared, listed)[0]
            tally = tally.with_classes(listed)
        if declared is not None and len(tally.classes) > len(declared):
            unknown = set(tally.classes.tolist()) - set(declared.tolist())
            raise ValueError(f"The labels {sorted(unknown)} are not among the declared classes.")
        self._check_tally(tally, settings)
        self._fit = self._fit_type(tally, settings, declared=declared)
        return self
