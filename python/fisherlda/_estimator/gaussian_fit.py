"""The fit of LDA or QDA: statistics and settings, solved when a result is first asked for."""

from typing import Any

import numpy as np

from .._input import parameters as check
from .._input.data import Data, check_classes
from .._input.rows import Inputs
from .._input.settings import Settings
from .._predictor import Output, Predictor
from .._runtime.native import core
from .._runtime.util import Array, frozen, lazy, own_copies, own_copy
from .calibration import tempered_by_refits
from .covariance_estimator import estimated_covariances
from .fit import Fit
from .named_statistics import NamedStatistics
from .sklearn import NotFittedError

# A sparse scatter could only be stored densely, or the rows could be read from it. An estimator's
# pickle goes without, unless that takes few numbers, or not many times those of the rows and means.
# With store_covariance=True it has been asked for, and goes in up to a larger size.
_FEW_NUMBERS, _IN_PROPORTION, _MOST_ASKED_FOR = 1 << 18, 8, 1 << 25


class _NoScatterError(ValueError, AttributeError):
    """Also an AttributeError, so that whatever lists the fitted attributes passes these over."""


def singular(error: core.SingularClass, classes: Array, d: int) -> Exception:
    k, count = error.args
    if k < 0:
        return np.linalg.LinAlgError(
            "The covariance matrix of every class is not full rank: a column, or a combination "
            "of columns, is constant within each class. Drop it, set reg_param, or use LDA."
        )
    label = classes.tolist()[k]
    cause = (
        f"y has only 1 sample in class {label!r}"
        if count == 1
        else (
            f"Its {count:g} samples have no spread in some direction in which the {d} features have"
        )
    )
    return np.linalg.LinAlgError(
        f"The covariance matrix of class {label!r} is not full rank. {cause}. Set or raise "
        "reg_param or pooling, or shrinkage if the class has any spread."
    )


class GaussianFit(Fit):
    statistics: core.Statistics
    settings: Settings
    # Covariances that took the rows to work out. LDA's may be followed by the one to report.
    given: list[core.Covariance] | None = None
    declared: Array | None = None  # the only classes that partial_fit may meet
    whole = True  # the statistics have their scatter
    # What `settings` call the classes, if `classes` have been assigned since.
    trained_classes: Array | None = None
    parameters: dict[str, Any] = {}  # the estimator's, when it made this fit  # noqa: RUF012
    is_fitted = True

    @staticmethod
    def of(named: NamedStatistics, settings: Settings, **parts: Any) -> "GaussianFit":
        native, classes, names = named
        return GaussianFit(
            statistics=native,
            settings=settings,
            classes=classes,
            names=names,
            n_features=native.features,
            **parts,
        )

    @property
    def named(self) -> NamedStatistics:
        if not self.whole:
            raise _NoScatterError(
                "This model was pickled without its scatter, as one is after a fit to large "
                "sparse rows, or inside a SlidingEstimator. It predicts and transforms; for more, "
                "fit it again, with store_covariance=True if it is to be pickled."
            )
        if len(self.classes) != len(self.statistics.counts):
            raise ValueError("classes_ does not have a label for each class of the statistics.")
        return NamedStatistics(self.statistics, self.classes, self.names)

    @lazy
    def spec(self) -> core.Spec:
        return self.settings.spec(self.named_classes, open_ended=True)

    @property
    def named_classes(self) -> Array:
        """The labels by which the priors and costs know the classes."""
        return self.classes if self.trained_classes is None else self.trained_classes

    def relabelled(self, classes: Array) -> "GaussianFit":
        declared = None if self.declared is None else classes
        return self.changed(classes=classes, declared=declared, trained_classes=self.named_classes)

    @lazy
    def solution(self) -> core.Model:
        """The model, with the covariances that a stored one lacks."""
        s = self.named.native
        if s.present_classes < 2:
            raise NotFittedError("The model has seen only one class so far, and needs two.")
        check_classes(self.classes[s.counts > 0], s.rows)
        try:
            model = core.fit(s, self.spec, self.given)
        except core.SingularClass as error:
            raise singular(error, self.classes, s.features) from None
        return model.tempered(self.model.report.temperature) if "model" in vars(self) else model

    @lazy
    def model(self) -> core.Model:
        return self.solution

    def solved(self) -> "GaussianFit":
        self.model  # noqa: B018
        return self

    def tempered(self, temperature: float) -> "GaussianFit":
        model = self.solution.tempered(temperature)
        return self.changed(model=model, solution=model)

    @lazy
    def null_space(self) -> core.NullSpace:
        return self.solution.null_space(self.statistics, self.settings.tol)

    @lazy
    def measurer(self) -> Predictor:
        """A predictor that has distances."""
        model = self.deciding_model().with_metric(
            self.solution, self.statistics, self.settings.tol, self.null_space
        )
        return Predictor(model, self.classes, self.names)

    def measure(self, inputs: Inputs, output: Output) -> Array:
        """The distances, or the least of them."""
        if self.settings.quadratic or not self.statistics.sparse_order:
            return self.measurer._output(inputs, output)
        distances = self.solution.solved_distances(self.statistics, self.null_space, inputs.rows)
        distances = distances.min(axis=1) if output is Output.NOVELTY else distances
        return distances.astype(inputs.dtype, copy=False)

    @lazy
    def background(self) -> "GaussianFit":
        """One Gaussian for all the rows. It has no null space, which would cancel the classes'."""
        model, s = core.background(self.statistics, self.spec, self.solution)
        return GaussianFit.of(
            NamedStatistics(s, self.classes[:1], self.names),
            Settings(tol=self.settings.tol),
            model=model,
            solution=model,
            null_space=core.NullSpace(),
        )

    @property
    def is_regularised(self) -> bool:
        s = self.settings
        return bool(s.estimated or s.reg_param or s.pooling or self.solution.report.shrinkage.any())

    def without(self, labels: Any) -> "GaussianFit":
        settings = self.settings
        named, kept = self.named.without(labels)
        if named is None:
            raise ValueError("That would drop every class.")
        if settings.by_position:
            raise ValueError(
                "Priors and costs that go by position cannot follow the classes. Give them "
                "by label, or use priors='equal'."
            )
        given, declared = self.given, self.declared
        if settings.quadratic:
            given = given and [given[k] for k in np.flatnonzero(kept)]
        elif not named.native.per_class and self.statistics.present_classes > 1:
            given = given or self.solution.covariances  # the covariance stays as it is
        fit = GaussianFit.of(
            named,
            settings,
            given=given,
            reports=self.reports,
            parameters=self.parameters,
            trained_classes=None if self.trained_classes is None else self.trained_classes[kept],
            declared=None if declared is None else named.classes,
        )
        if min(self.statistics.present_classes, named.native.present_classes) < 2:
            return fit
        if self.assigned:
            fit.assigned = self._coefficients_of(kept)
        # Only tuning finds a temperature from the statistics, so any other must be handed on.
        tunes = settings.shrinkage in (None, "tuned") and not (given or settings.calibrate)
        temperature = self.model.report.temperature if given or "model" in vars(self) else 1
        return fit if tunes or (temperature == 1 and not given) else fit.tempered(temperature)

    def _coefficients_of(self, kept: Array) -> dict[str, Array]:
        """Those that decide among the kept classes as the assigned ones do."""
        self.predictor  # noqa: B018  # refuses an assignment that does not fit
        parts = {name: self.coefficient(name)[kept] for name in ("coef_", "intercept_")}
        return {name: frozen(np.diff(v, axis=0) if len(v) == 2 else v) for name, v in parts.items()}

    @lazy
    def covariances(self) -> list[Array]:
        """Those that ``covariance_`` reports."""
        found, d = self.given, self.named.native.features
        if found is None:
            spec = self.settings.reporting().spec(self.named_classes, open_ended=True)
            found = core.estimate_covariances(self.statistics, spec, None)
        core.require_memory(
            len(found) + 3, d, d, "A square matrix for each covariance", "Use fewer features."
        )
        return [
            covariance.dense() for covariance in (found if self.settings.quadratic else found[-1:])
        ]

    @lazy
    def principal_axes(self) -> list[tuple[Array, Array]]:
        return [core.eigenpairs(covariance) for covariance in self.covariances]

    def state(self) -> dict[str, Any]:
        s = self.statistics
        least = _MOST_ASKED_FOR if self.settings.store_covariance else _FEW_NUMBERS
        most = max(least, _IN_PROPORTION * (s.sparse_cells + s.means.size))
        whole = self.whole and (s.sparse_order * s.features <= most or s.present_classes < 2)
        return Fit.state(self if whole else self.solved()) | {
            "statistics": s.fields(whole),
            "whole": whole,
            "settings": self.settings._asdict(),
            "given": [covariance.fields() for covariance in (whole and self.given) or ()] or None,
            "declared": self.declared,
            "trained_classes": self.trained_classes,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "GaussianFit":
        return (
            super()
            .restore(state)
            .changed(
                statistics=core.Statistics(state["statistics"]),
                settings=Settings(**own_copies(state["settings"])),
                given=state["given"] and [core.Covariance(fields) for fields in state["given"]],
                declared=own_copy(state["declared"]),
                whole=state["whole"],
                trained_classes=own_copy(state["trained_classes"]),
            )
        )


def check_components(settings: Settings, classes: Array, width: int) -> None:
    if settings.n_components is not None:
        check.components_within(settings.n_components, min(len(classes) - 1, width))


def fit_rows(data: Data, settings: Settings, estimator: Any = None) -> GaussianFit:
    check_classes(data.classes, len(data.codes))
    check_components(settings, data.classes, data.inputs.rows.shape[1])
    if estimator is None:
        fit, needs_refits = _fit_natively(data, settings)
    else:
        fit, needs_refits = _fit_by_estimator(data, settings, estimator), True
    if not (settings.calibrate and needs_refits):
        return fit
    plain = settings._replace(calibrate=False)
    model = tempered_by_refits(fit.model, data, lambda rows: fit_rows(rows, plain, estimator).model)
    return fit.changed(model=model, solution=model)


def _fit_natively(data: Data, settings: Settings) -> tuple[GaussianFit, bool]:
    """The fit, and whether only refits can calibrate it."""
    classes, spec, sample = data.classes, settings.spec(data.classes), data.sample()
    try:
        s, model, needs_refits = core.train(sample, spec, settings.reports_by_priors)
    except core.SingularClass as error:
        raise singular(error, classes, data.inputs.rows.shape[1]) from None
    fit = GaussianFit.of(
        NamedStatistics(s, classes, data.inputs.names),
        settings,
        spec=spec,
        model=model,
        solution=model,
    )
    lacks_class_scatters = settings.priors is not None and settings.per_class and not s.per_class
    if settings.shrinkage == "auto" or lacks_class_scatters:
        fit.given = model.covariances
        if settings.reports_by_priors:
            fit.given += core.estimate_covariances(s, settings.reporting().spec(classes), sample)
    return fit, needs_refits


def _fit_by_estimator(data: Data, settings: Settings, estimator: Any) -> GaussianFit:
    settings.spec(data.classes)  # priors and costs are checked before the slow part
    named = NamedStatistics.of(data, settings.per_class)
    given = estimated_covariances(estimator, data, named.native, settings)
    return GaussianFit.of(named, settings, given=given).solved()
