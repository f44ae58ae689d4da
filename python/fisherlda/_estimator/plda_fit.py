"""The fit of probabilistic LDA: statistics and settings, solved when first needed."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._predictor import Predictor
from .._runtime.native import core
from .._runtime.util import Array, lazy, warn_caller
from .gaussian_fit import StatisticsFit
from .sklearn import NotFittedError


class PldaSettings(NamedTuple):
    components: int  # 0 for all
    max_iter: int
    tol: float


class PldaSolution(NamedTuple):
    model: core.Model  # it only projects
    n_iter: int
    converged: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class PldaFit(StatisticsFit):
    settings: PldaSettings
    solved: PldaSolution | None = None  # if it came from training or from a pickle

    @lazy
    def solution(self) -> PldaSolution:
        if self.solved:
            return self.solved
        if obstacle := core.plda_obstacle(self.statistics):
            raise NotFittedError(f"The model has not seen enough so far. {obstacle}")
        solution = PldaSolution(*core.train_plda(self.statistics, *self.settings))
        if self.settings.tol and not solution.converged:
            warn_caller(
                f"The likelihood was still rising after max_iter={self.settings.max_iter} "
                "iterations. Raise max_iter, or tol."
            )
        return solution

    @property
    def solution_if_known(self) -> PldaSolution | None:
        return self.solved or vars(self).get("solution")

    @property
    def model(self) -> core.Model:
        return self.solution.model

    def changed(self, **parts: Any) -> "PldaFit":
        """The parts must not bear on the solution, which is kept."""
        return replace(self, **{"solved": self.solution_if_known, **parts})

    @lazy
    def predictor(self) -> Predictor:
        """Only its projection means anything."""
        return Predictor(self.model, self.classes[:1], self.names)

    @lazy
    def verifier(self) -> core.Verifier:
        return core.Verifier(self.model)

    @lazy
    def covariances(self) -> tuple[Array, Array]:
        """Within the classes, and between them."""
        return core.plda_covariances(self.named.native, self.model)
