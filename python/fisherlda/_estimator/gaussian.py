"""What LDA and QDA share: fits made from statistics, at once or from a stream."""

import copy
from collections.abc import Iterator, Set
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from .._input import parameters as check
from .._input.by_class import costs_by_label, limit_components, priors_by_label
from .._input.data import check_classes, read_data
from .._input.labels import encode_labels
from .._input.rows import read_inputs
from .._input.settings import Settings
from .._predictor import Output
from .._runtime.util import Array, replace_with
from .._statistics import ClassStatistics, named_statistics
from .base import Discriminant
from .gaussian_fit import GaussianFit, check_components
from .named_statistics import NamedStatistics

_Self = TypeVar("_Self", bound="Streaming")
_Dropping = TypeVar("_Dropping", bound="Gaussian")


class Gaussian(Discriminant):
    """The methods and attributes of models that are made from class statistics."""

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _gaussian(self) -> GaussianFit:
        if not isinstance(fit := self._fitted(), GaussianFit):
            raise self._not_fitted()
        return fit

    def _noted(self, fit: GaussianFit) -> GaussianFit:
        """The new fit, which now knows the parameters that made it, whatever is set later."""
        fit.parameters = parameters = vars(self).copy()
        parameters.pop("_fit", None)
        if fit.settings.estimated:
            parameters["covariance_estimator"] = copy.deepcopy(vars(self)["covariance_estimator"])
        return fit

    def _as_fitted(self: _Dropping) -> _Dropping:
        """An estimator that fits as this one did, to the classes that it has now."""
        fit, twin = self._gaussian(), copy.copy(self)
        parameters = vars(twin)
        parameters.update(fit.parameters)
        del parameters["_fit"]
        parameters["priors"] = priors_by_label(fit.settings.priors, fit.named_classes, fit.classes)
        parameters["costs"] = costs_by_label(fit.settings.costs, fit.named_classes, fit.classes)
        limit_components(parameters, len(fit.classes))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if isinstance(fit := vars(self).get("_fit"), GaussianFit):
            # A function may have been replaced just so that the estimator can be pickled.
            state["_fit"]["parameters"] = {
                name: old
                for name, value in self.get_params(deep=False).items()
                if (old := fit.parameters.get(name, value)) is not value
                and not (callable(old) or isinstance(old, Iterator))
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        changed = state.get("_fit", {}).get("parameters", {})
        super().__setstate__(state)
        if isinstance(fit := vars(self).get("_fit"), GaussianFit):
            self._noted(fit).parameters |= changed

    def mahalanobis(self, X: Any) -> Array:
        """The squared Mahalanobis distance from each row to each class mean, (n, K)."""
        fit = self._gaussian()
        return fit.measure(self._check_inputs(fit, read_inputs(X)), Output.DISTANCES)

    def novelty(self, X: Any, relative: bool = False) -> Array:
        """The squared Mahalanobis distance from each row to the nearest class mean, (n,).

        With `relative`, less that under one Gaussian for all the training rows, regularised alike
        (Ren and others, 2021). That finds strangers better in embeddings of many dimensions.
        """
        fit = self._gaussian()
        inputs = self._check_inputs(fit, read_inputs(X))
        if not check.flag("relative", relative):
            return fit.measure(inputs, Output.NOVELTY)
        own, overall = (
            each.measure(inputs._replace(single=False), Output.NOVELTY)
            for each in (fit, fit.background)
        )
        return np.asarray(own - overall, dtype=inputs.dtype)

    def typicality(self, X: Any) -> Array:
        """The chance that a new member of each class lies farther out than the row, (n, K).

        It is exact for Gaussian classes of any size, and needs an unregularised model and the
        ``stats`` extra.
        """
        from .._report.typicality import typicality

        fit = self._gaussian()
        return typicality(fit, self._check_inputs(fit, read_inputs(X)))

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

    def drop_classes(self: _Dropping, labels: Any) -> _Dropping:
        """Removes the classes with these labels, and returns the model.

        Where each class's scatter is kept, as QDA's is, that equals a fit without their rows.
        Otherwise their means and weights go, and the pooled covariance stays as it was. A
        temperature that held-out rows chose stays, and so do assigned coefficients.
        """
        labels = list(labels) if isinstance(labels, Iterator) else labels
        replace_with(self, "_fit", lambda _: self._gaussian().without(labels))
        return self

    @property
    def shrinkage_(self) -> Any:
        """The amount of shrinkage in use: a number, or (K,) where each class has its own."""
        fit = self._gaussian()
        amounts = fit.model.report.shrinkage
        amounts = fit.solution.report.shrinkage if amounts is None else amounts
        return float(amounts[0]) if len(amounts) == 1 else amounts

    @property
    def statistics_(self) -> ClassStatistics:
        """The statistics of all the rows so far. Changing them does not change the model."""
        return ClassStatistics._of(self._gaussian().named)

    @property
    def means_(self) -> Array:
        """The class means, (K, d)."""
        return self._gaussian().statistics.means

    @property
    def priors_(self) -> Array:
        """The priors in use, (K,)."""
        fit = self._gaussian()
        return fit.spec.priors_for(fit.statistics)


class Streaming(Gaussian):
    """The methods that fit without holding all the rows at once."""

    def _statistics_settings(self) -> Settings:
        settings = self._settings()
        if settings.calibrate:
            raise ValueError(
                "calibrate=True needs all the rows at once. Call fit, or for LDA use "
                "shrinkage='tuned', which makes probabilities honest from the statistics alone."
            )
        if settings.needs_rows:
            what = "A covariance_estimator" if settings.estimated else "shrinkage='auto'"
            raise ValueError(
                f"{what} needs all the rows at once. Use shrinkage='oas', which needs only the "
                "statistics, or call fit."
            )
        return settings

    def _check_statistics(self, named: NamedStatistics, settings: Settings) -> None:
        if settings.per_class and not named.native.per_class:
            raise ValueError(
                f"{self!r} needs the scatter of each class, which these statistics do not keep. "
                "Gather them with ClassStatistics(per_class=True), or with partial_fit from the "
                "first row."
            )
        # Priors and costs by position may be waiting for more classes.
        if not any(np.ndim(v) and len(v) > len(named.classes) for v in settings.by_position):
            settings.spec(named.classes, open_ended=True)

    def fit_statistics(self: _Self, stats: ClassStatistics) -> _Self:
        """Fits the model to `ClassStatistics`, as `fit` would to their rows, and returns it."""
        settings, named = self._statistics_settings(), named_statistics(stats)
        check_classes(named.classes, named.native.rows)
        self._check_statistics(named, settings)
        check_components(settings, named.classes, named.native.features)
        fit = GaussianFit.of(named, settings, spec=settings.spec(named.classes))
        self._fit = self._noted(fit.solved())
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

        As after `fit`, the coefficients are then those of the statistics, whatever was assigned.

        Parameters
        ----------
        X, y : rows (n, d) and labels (n,)
            Any number of rows, of any classes.
        classes : array-like, optional
            All the labels that there will be. They then have columns in `predict_proba` from the
            start, with probability zero until a row is seen, and any other label is an error.
        sample_weight : array-like (n,), optional
        decay : float in (0, 1]
            First multiplies the weight of all the earlier rows, so that the model forgets. The
            weights are then relative.
        """
        settings, decay = self._statistics_settings(), check.decay_factor("decay", decay)
        data = read_data(X, y, sample_weight, allow_empty=True)
        if data.inputs.is_blank:
            return self
        listed = None
        if classes is not None:
            listed = encode_labels(list(classes) if isinstance(classes, Set) else classes)[0]
            if not len(listed):
                raise ValueError("classes is empty. List every label, or leave it out.")
            settings.spec(listed)

        chunks: dict[bool, NamedStatistics] = {}  # kept, in case another thread adds rows meanwhile

        def extended(fit: Any) -> Any:
            parts, declared, per_class = [], None, settings.per_class
            if isinstance(fit, GaussianFit):
                self._check_inputs(fit, data.inputs)
                parts.append(fit.named.decayed(decay))
                declared, per_class = fit.declared, fit.statistics.per_class
            if len(data.classes):
                if per_class not in chunks:
                    chunks[per_class] = NamedStatistics.of(data, per_class, allow_single=True)
                parts.append(chunks[per_class])
            if listed is not None and declared is None:  # they come in as a chunk with no rows
                declared = listed
                parts.append(
                    NamedStatistics.of(data.take(np.arange(0))._replace(classes=listed), per_class)
                )
            if listed is not None and declared is not None and declared.tolist() != listed.tolist():
                raise ValueError(f"classes={listed} is not the same as the earlier {declared}.")
            if not parts:
                return fit
            named = reduce(NamedStatistics.merged, parts)
            if declared is not None and len(named.classes) > len(declared):
                unknown = set(named.classes.tolist()) - set(declared.tolist())
                raise ValueError(
                    f"The labels {sorted(unknown)} are not among the declared classes."
                )
            self._check_statistics(named, settings)
            return self._noted(GaussianFit.of(named, settings, declared=declared))

        replace_with(self, "_fit", extended)
        return self
