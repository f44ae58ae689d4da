"""LDA and QDA from a stream, or from statistics."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._input import parameters as check
from .._input.data import check_classes, read_data
from .._input.settings import Settings
from .._runtime.util import Array, LazyModule
from .gaussian_fit import GaussianFit

if TYPE_CHECKING:
    from .._statistics import ClassStatistics
    from . import chunks
    from .gaussian import GaussianMixin as _Gaussian
else:
    _Gaussian = object
    chunks = LazyModule("._estimator.chunks")

_Self = TypeVar("_Self", bound="StreamingMixin")


class StreamingMixin(_Gaussian):
    """The methods that fit without holding all the rows at once."""

    def _statistics_settings(self) -> Settings:
        settings = self._settings()
        if settings.calibrate:
            raise ValueError(
                "calibrate=True needs all the rows at once. Call fit, or use "
                "shrinkage='tuned', which makes probabilities honest from the statistics alone."
            )
        if settings.needs.rows:
            what = "A covariance_estimator" if settings.estimated else "shrinkage='auto'"
            raise ValueError(
                f"{what} needs all the rows at once. Use shrinkage='oas', which needs only the "
                "statistics, or call fit."
            )
        return settings

    def _needs_class_scatters(self) -> bool:
        return self._statistics_settings().needs.class_scatters

    def _check_statistics(self, classes: Array, per_class: bool, settings: Settings) -> None:
        if settings.needs.class_scatters and not per_class:
            raise ValueError(
                f"{self!r} needs the scatter of each class, which these statistics do not keep. "
                "Gather them with ClassStatistics(per_class=True), or with partial_fit from the "
                "first row."
            )
        # Priors and costs by position may be waiting for more classes.
        if not any(np.ndim(v) and len(v) > len(classes) for v in settings.by_position):
            settings.spec(classes, open_ended=True)

    def fit_statistics(self: _Self, stats: "ClassStatistics") -> _Self:
        """Fits the model to `ClassStatistics`, as `fit` would to their rows, and returns it."""
        from .._statistics import named_statistics as named_from

        settings, named = self._statistics_settings(), named_from(stats)
        check_classes(named.classes, named.native.rows)
        self._check_statistics(named.classes, named.native.per_class, settings)
        settings.spec(named.classes).require_components(len(named.classes), named.native.features)
        fit = GaussianFit.of(named, settings, parameters=self._parameters())
        self._fit = fit.changed(solved=fit.solution)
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
            The weight of each row, as for `fit`.
        decay : float in (0, 1]
            First multiplies the weight of all the earlier rows, so that the model forgets. The
            weights are then relative.
        """
        settings, decay = self._statistics_settings(), check.decay_factor("decay", decay)
        data = read_data(X, y, sample_weight, allow_empty=True)
        if not data.inputs.is_blank:
            chunks.add_chunk(self, data, classes, decay, settings, {})
        return self
