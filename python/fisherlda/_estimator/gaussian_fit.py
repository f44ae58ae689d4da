"""The fit of LDA or QDA: statistics and settings, solved when a result is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._input.data import class_error
from .._input.rows import Inputs
from .._input.settings import Settings
from .._predictor import Output, Predictor
from .._runtime.native import core
from .._runtime.util import Array, LazyModule, lazy
from .fit import Fit
from .sklearn import NotFittedError

if TYPE_CHECKING:
    from . import named_statistics
else:
    named_statistics = LazyModule("._estimator.named_statistics")


class _NoScatterError(ValueError, AttributeError):
    """Also an AttributeError, so that whatever lists the fitted attributes passes these over."""


class SearchScores(NamedTuple):
    shrinkages: Array
    fold_scores: Array
    cv_scores: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class StatisticsFit(Fit):
    """A fit that keeps the statistics of its rows, and so can go on learning."""

    statistics: core.Statistics
    has_scatter: bool = True  # a pickle may have left it out

    @property
    def named(self) -> "named_statistics.NamedStatistics":
        if not self.has_scatter:
            raise _NoScatterError(
                "This model was pickled without its scatter, as one is after a fit to large "
                "sparse rows, or inside a SlidingEstimator. It predicts and transforms; for more, "
                "fit it again. LDA and QDA pickle the scatter if store_covariance=True."
            )
        if len(self.classes) != len(self.statistics.counts):
            raise ValueError("classes_ does not have a label for each class of the statistics.")
        return named_statistics.NamedStatistics(self.statistics, self.classes, self.names)


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianFit(StatisticsFit):
    settings: Settings
    # The estimator's parameters when it made this fit, whatever has been set since.
    parameters: Mapping[str, object] | None = None
    # The model, if it came from training or from a pickle.
    solved: core.Model | None = None
    # Covariances that took the rows to work out: the model's, and LDA's to report if that differs.
    row_covariances: tuple[core.Covariance, ...] = ()
    reported_covariance: core.Covariance | None = None
    declared: Array | None = None  # the only classes that partial_fit may meet
    # What `settings` call the classes, if `classes` have been assigned since.
    trained_classes: Array | None = None
    search: SearchScores | None = None
    patterns: Array | None = None  # kept by a pickle that has no scatter to work them out from

    @classmethod
    def of(
        cls, named: tuple[core.Statistics, Array, Array | None], settings: Settings, **parts: Any
    ) -> "GaussianFit":
        """Makes a fit without ``__init__``, which would add a tenth to the time of a small one."""
        statistics, classes, names = named
        fit = object.__new__(cls)
        vars(fit).update(
            parts,
            classes=classes,
            names=names,
            n_features=statistics.features,
            statistics=statistics,
            settings=settings,
        )
        return fit

    @lazy
    def spec(self) -> core.Spec:
        return self.settings.spec(self.named_classes, open_ended=True)

    @property
    def named_classes(self) -> Array:
        """The labels by which the priors and costs know the classes."""
        return self.classes if self.trained_classes is None else self.trained_classes

    @property
    def model_if_solved(self) -> core.Model | None:
        return self.solved or vars(self).get("solution")

    @property
    def model(self) -> core.Model:
        return self.solved or self.solution

    @lazy
    def solution(self) -> core.Solution:
        """The model with its covariances. One from a pickle lacks them, and is solved again."""
        if isinstance(self.solved, core.Solution):
            return self.solved
        s = self.named.native
        if s.present_classes < 2:
            raise NotFittedError("The model has seen only one class so far, and needs two.")
        try:
            solution = core.train_on_statistics(s, self.spec, self.row_covariances)
        except core.ClassError as error:
            raise class_error(error, self.classes) from None
        if not self.solved:
            return solution
        return solution.tempered(self.solved.report.temperature, self.solved.report.offsets)

    def changed(self, **parts: Any) -> "GaussianFit":
        """A copy with these fields replaced. It keeps the solution, so they must not affect it."""
        return replace(self, **{"solved": self.model_if_solved, **parts})

    def relabelled(self, classes: Array) -> "GaussianFit":
        declared = None if self.declared is None else classes
        return self.changed(classes=classes, declared=declared, trained_classes=self.named_classes)

    def tempered(self, temperature: float, offsets: Array | None = None) -> "GaussianFit":
        return self.changed(solved=self.solution.tempered(temperature, offsets))

    def deciding_model(self) -> core.Model:
        """The model that predicts. To score missing cells, one from a pickle is solved again."""
        if self.settings.marginalizes and self.has_scatter and not self.assigned:
            return self.solution
        return super().deciding_model()

    @lazy
    def null_space(self) -> core.NullSpace:
        return self.solution.null_space(self.statistics, self.settings.tol)

    @lazy
    def distance_predictor(self) -> Predictor:
        model = self.deciding_model().with_metric(
            self.solution, self.statistics, self.settings.tol, self.null_space
        )
        return Predictor(model, self.classes, self.names)

    def distances(self, inputs: Inputs, output: Output) -> Array:
        """The squared distance to each class mean, or for `Output.NOVELTY` to the nearest."""
        is_dense = self.settings.quadratic or not self.statistics.sparse_order
        if is_dense or (self.settings.marginalizes and core.lacks_cells(inputs.rows)):
            return self.distance_predictor._output(inputs, output)
        distances = self.solution.solved_distances(self.statistics, self.null_space, inputs.rows)
        distances = distances.min(axis=1) if output is Output.NOVELTY else distances
        return distances.astype(inputs.dtype, copy=False)

    @lazy
    def background(self) -> "GaussianFit":
        """One Gaussian for all the rows."""
        solution, s = core.background(self.statistics, self.spec, self.solution)
        named = s, self.classes[:1], self.names
        return _Background.of(named, Settings(tol=self.settings.tol), solved=solution)

    @property
    def is_regularised(self) -> bool:
        s = self.settings
        return bool(s.estimated or s.reg_param or s.pooling or np.any(self.shrinkage))

    @property
    def shrinkage(self) -> Array:
        """The amounts in use. A pickle of release 0.1.0 lacks them, and is solved again."""
        stored = self.model.report.shrinkage
        return np.asarray(self.solution.report.shrinkage if stored is None else stored)

    @lazy
    def covariances(self) -> list[Array]:
        """The dense matrices that ``covariance_`` reports."""
        s, reported = self.named.native, self.reported_covariance
        found = (
            [reported]
            if reported
            else self.row_covariances or core.reported_covariances(s, self.spec)
        )
        what = "A square matrix for each covariance"
        core.require_memory(len(found) + 3, s.features, s.features, what, "Use fewer features.")
        return [covariance.dense() for covariance in found]

    @lazy
    def principal_axes(self) -> list[tuple[Array, Array]]:
        return [core.eigenpairs(covariance) for covariance in self.covariances]


class _Background(GaussianFit):
    @lazy
    def null_space(self) -> core.NullSpace:
        """An empty one: a penalty for the null space here would cancel that of the classes."""
        return core.NullSpace()
