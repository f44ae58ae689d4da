"""What LDA and QDA share: a fit that is made from class statistics."""

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._input import parameters as check
from .._input.data import Data
from .._input.rows import read_new_rows
from .._input.settings import Settings
from .._predictor import Output
from .._runtime.util import Array, replace_with
from .gaussian_fit import GaussianFit
from .training import gaussian_fit, train

if TYPE_CHECKING:
    from .._statistics import ClassStatistics
    from .discriminant import Discriminant as _Discriminant
else:
    _Discriminant = object

_Self = TypeVar("_Self", bound="GaussianMixin")


class GaussianMixin(_Discriminant):
    """The methods and attributes of models that are made from class statistics."""

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _gaussian(self) -> GaussianFit:
        if not isinstance(fit := self._fitted(), GaussianFit):
            raise self._not_fitted()
        return fit

    def _fit_data(self, data: Data) -> GaussianFit:
        settings, parameters = self._settings(), self._parameters()
        own = None
        if settings.estimated or settings.marginalizes:
            from .callbacks import EstimatorCallbacks

            own = EstimatorCallbacks(parameters["covariance_estimator"])
        trained = train(data, settings.spec(data.classes), own)
        return gaussian_fit(trained, data, settings, parameters)

    def _parameters(self) -> dict[str, object]:
        """A copy of the estimator's parameters as they are now, for a fit to keep."""
        parameters = vars(self).copy()
        parameters.pop("_fit", None)
        if (estimator := parameters.get("covariance_estimator")) is not None:
            parameters["covariance_estimator"] = copy.deepcopy(estimator)
        return parameters

    def _as_fitted(self: _Self) -> _Self:
        """An unfitted copy with the parameters of the last fit, cut down to its present classes."""
        from .._input.by_class import costs_by_label, limit_components, priors_by_label

        fit, twin = self._gaussian(), copy.copy(self)
        parameters = vars(twin)
        parameters.update(fit.parameters or {})
        del parameters["_fit"]
        parameters["priors"] = priors_by_label(fit.settings.priors, fit.named_classes, fit.classes)
        parameters["costs"] = costs_by_label(fit.settings.costs, fit.named_classes, fit.classes)
        limit_components(parameters, len(fit.classes))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if isinstance(fit := self._fit, GaussianFit):
            # A function may have been replaced just so that the estimator can be pickled.
            changed = {
                name: old
                for name, old in (fit.parameters or {}).items()
                if old is not vars(self).get(name)
                and not (callable(old) or isinstance(old, Iterator))
            }
            names = self.get_params(deep=False) if changed else ()  # which is slow
            state["_fit"]["parameters"] = {name: changed[name] for name in changed if name in names}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        changed = state.get("_fit", {}).get("parameters", {})
        super().__setstate__(state)
        if isinstance(fit := self._fit, GaussianFit):
            self._fit = fit.changed(parameters=self._parameters() | changed)

    def mahalanobis(self, X: Any) -> Array:
        """The squared Mahalanobis distance to each class mean, of shape (n_samples, n_classes)."""
        fit = self._gaussian()
        return fit.distances(self._check_inputs(fit, read_new_rows(X)), Output.DISTANCES)

    def novelty(self, X: Any, relative: bool = False) -> Array:
        """The squared Mahalanobis distance to the nearest class mean, of shape (n_samples,).

        `relative` subtracts the distance under one Gaussian for all the training rows, regularised
        alike (Ren and others, 2021). That finds strangers better in high-dimensional embeddings.
        """
        fit = self._gaussian()
        inputs = self._check_inputs(fit, read_new_rows(X))
        if not check.flag("relative", relative):
            return fit.distances(inputs, Output.NOVELTY)
        own, overall = (
            each.distances(inputs._replace(single=False), Output.NOVELTY)
            for each in (fit, fit.background)
        )
        return np.asarray(own - overall, dtype=inputs.dtype)

    def typicality(self, X: Any) -> Array:
        """The chance that a new member of each class lies farther out, (n_samples, n_classes).

        It is exact for Gaussian classes of any size. It comes from the unshrunk statistics, so it
        needs more rows than features, and the ``stats`` extra.
        """
        from .._report.typicality import typicality

        fit = self._gaussian()
        return typicality(fit, self._check_inputs(fit, read_new_rows(X)))

    def summary(self, X: Any = None, y: Any = None, cv: Any = "loo") -> Any:
        """The tables of a classical analysis, as a `Summary`. It needs the ``stats`` extra.

        The rows add Box's M and the classification tables. `cv` is as for `cross_val_predict`, and
        None leaves that table out.
        """
        from .._summary import summarise, with_rows

        if (X is None) != (y is None):
            raise ValueError("Pass both X and y, or neither.")
        summary = summarise(self._gaussian())
        return summary if X is None else with_rows(summary, self, X, y, cv)

    def drop_classes(self: _Self, labels: Any) -> _Self:
        """Removes the classes with these labels, and returns the model.

        Where each class's scatter is kept, as QDA's is, that equals a fit without their rows.
        Otherwise their means and weights go, and the pooled covariance stays as it was. A
        temperature that held-out rows chose stays, and so do assigned coefficients.
        """
        from .dropping import fit_without

        labels = list(labels) if isinstance(labels, Iterator) else labels
        replace_with(self, "_fit", lambda _: fit_without(self._gaussian(), labels))
        return self

    @property
    def shrinkage_(self) -> float | Array:
        """The amount of shrinkage in use: a number, or (n_classes,) if each class has its own."""
        amounts = self._gaussian().shrinkage
        return float(amounts[0]) if len(amounts) == 1 else amounts

    @property
    def statistics_(self) -> "ClassStatistics":
        """The `ClassStatistics` of all the rows so far. Changing them does not change the model."""
        from .._statistics import ClassStatistics

        return ClassStatistics._of(self._gaussian().named)

    @property
    def means_(self) -> Array:
        """The class means, of shape (n_classes, n_features)."""
        return self._gaussian().statistics.means

    @property
    def priors_(self) -> Array:
        """The prior probability of each class, of shape (n_classes,)."""
        fit = self._gaussian()
        return fit.spec.decision.priors_for(fit.statistics)
