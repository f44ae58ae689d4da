"""What LDA and QDA share: fits made from statistics, at once or from a stream."""

from collections.abc import Set
from typing import Any, ClassVar, TypeVar

import numpy as np

from . import _parameters as check
from ._base import Discriminant, check_classes
from ._data import Tally, own_copy, read_data
from ._fits import Fit, own_copies, restore_solution
from ._input import Table, read_table
from ._labels import encode_labels
from ._native import core
from ._settings import Settings
from ._sklearn import NotFittedError
from ._statistics import ClassStatistics
from ._util import Array, lazy

_Self = TypeVar("_Self", bound="Streaming")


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
        check_classes(self.classes[self.tally.native.counts > 0], self.tally.native.rows)
        return self.solve()

    def solved(self) -> "GaussianFit":
        """For a fit that no more classes will join."""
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
        settings = Settings(**own_copies(state["settings"]))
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
        fit.solution  # noqa: B018
        return fit.distances(self._check_table(fit, read_table(X)))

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
        chunks = [data] if len(data.classes) else []
        if classes is not None:
            listed = encode_labels(list(classes) if isinstance(classes, Set) else classes)[0]
            if not len(listed):
                raise ValueError("classes is empty. List every label, or leave it out.")
            check.class_priors(settings.priors, np.ones(len(listed)))
            if declared is None:  # they come in as a chunk with no rows
                declared = listed
                chunks.append(data.take(np.arange(0))._replace(classes=listed))
            elif declared.tolist() != listed.tolist():
                raise ValueError(f"classes={listed} is not the same as the earlier {declared}.")
        for chunk in chunks:
            added = Tally.of(chunk, per_class, allow_single=True)
            tally = added if tally is None else tally.merged(added)
        if tally is None:
            return self
        if declared is not None and len(tally.classes) > len(declared):
            unknown = set(tally.classes.tolist()) - set(declared.tolist())
            raise ValueError(f"The labels {sorted(unknown)} are not among the declared classes.")
        self._check_tally(tally, settings)
        self._fit = self._fit_type(tally, settings, declared=declared)
        return self
