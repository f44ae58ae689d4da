"""The fit of LDA or QDA: statistics and settings, solved when a result is first asked for."""

from typing import Any

import numpy as np

from ._covariance_estimator import estimated_covariances
from ._fits import Fit
from ._input import parameters as check
from ._input.data import Data, check_classes
from ._input.settings import Settings
from ._native import core
from ._predictor import Predictor
from ._sklearn import NotFittedError
from ._tally import Tally
from ._util import Array, lazy, own_copies, own_copy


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
    is_fitted = True

    @staticmethod
    def of(tally: Tally, settings: Settings, **parts: Any) -> "GaussianFit":
        native, classes, names = tally
        return GaussianFit(
            statistics=native,
            settings=settings,
            classes=classes,
            names=names,
            n_features=native.features,
            **parts,
        )

    @property
    def tally(self) -> Tally:
        if len(self.classes) != len(self.statistics.counts):
            raise ValueError("classes_ does not have a label for each class of the statistics.")
        return Tally(self.statistics, self.classes, self.names)

    @lazy
    def spec(self) -> core.Spec:
        return self.settings.spec(self.classes, open_ended=True)

    @lazy
    def fresh(self) -> core.Model:
        """The model, with the covariances that a stored one lacks."""
        s = self.statistics
        if s.present_classes < 2:
            raise NotFittedError("The model has seen only one class so far, and needs two.")
        check_classes(self.classes[s.counts > 0], s.rows)
        try:
            return core.fit(s, self.spec, self.given)
        except core.SingularClass as error:
            raise singular(error, self.classes, s.features) from None

    @lazy
    def model(self) -> core.Model:
        return self.fresh

    def solved(self) -> "GaussianFit":
        self.model  # noqa: B018
        return self

    @lazy
    def measurer(self) -> Predictor:
        """A predictor that has distances."""
        return Predictor(
            self.model.with_distances(self.fresh, self.statistics), self.classes, self.names
        )

    @lazy
    def covariances(self) -> list[Array]:
        """Those that ``covariance_`` reports."""
        found, d = self.given, self.statistics.features
        if found is None:
            spec = self.settings.reporting().spec(self.classes, open_ended=True)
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
        return super().state() | {
            "statistics": self.statistics.fields(),
            "settings": self.settings._asdict(),
            "given": [covariance.fields() for covariance in self.given or ()] or None,
            "declared": self.declared,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "GaussianFit":
        return (
            super()
            .restore(state)
            .changed(
                statistics=core.Statistics(state["statistics"]),
                settings=Settings(**own_copies(state["settings"])),
                given=state["given"] and [core.Covariance(**fields) for fields in state["given"]],
                declared=own_copy(state["declared"]),
            )
        )


def check_components(settings: Settings, classes: Array, width: int) -> None:
    if settings.n_components is not None:
        check.components_within(settings.n_components, min(len(classes) - 1, width))


def fit_rows(data: Data, settings: Settings, estimator: Any = None) -> GaussianFit:
    inputs, classes = data.inputs, data.classes
    check_classes(classes, len(data.codes))
    check_components(settings, classes, d := inputs.rows.shape[1])
    spec, sample = settings.spec(classes), data.sample()
    reports = settings.reports_by_priors
    if estimator is not None:
        s = core.accumulate(sample, settings.per_class, False)
        given = estimated_covariances(estimator, data, s, settings)
        return GaussianFit.of(Tally(s, classes, inputs.names), settings, given=given).solved()
    try:
        s, model, _ = core.train(sample, spec, reports)
    except core.SingularClass as error:
        raise singular(error, classes, d) from None
    fit = GaussianFit(
        statistics=s,
        settings=settings,
        classes=classes,
        names=inputs.names,
        n_features=d,
        spec=spec,
        model=model,
        fresh=model,
    )
    if settings.needs_rows or (
        settings.priors is not None and settings.per_class and not s.per_class
    ):
        fit.given = model.covariances
        if reports:
            fit.given += core.estimate_covariances(s, settings.reporting().spec(classes), sample)
    return fit
