"""An estimator's fit as plain arrays, which name no class of ours and no instruction set."""

from typing import Any

from .._estimator.fit import Assigned, Fit, MappedFit, Unfitted
from .._estimator.gaussian_fit import GaussianFit, SearchScores
from .._estimator.plda_fit import PldaFit, PldaSettings, PldaSolution
from .._input.settings import Settings
from .._predictor import model_state, restore_model
from .._runtime.native import core
from .._runtime.util import own_copies, own_copy

# A sparse scatter could only be stored densely, or the rows could be read from it. An estimator's
# pickle goes without, unless that takes few numbers, or not many times those of the rows and means.
# With store_covariance=True it has been asked for, and goes in up to a larger size.
_FEW_NUMBERS, _IN_PROPORTION, _MOST_ASKED_FOR = 1 << 18, 8, 1 << 25


def _present(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def fit_state(fit: Fit | Unfitted) -> dict[str, Any]:
    state = {
        "classes": fit.classes,
        "names": fit.names,
        "n_features": fit.n_features,
        "assigned": _present(coef_=fit.assigned.coef, intercept_=fit.assigned.intercept),
        "reports": {},
        "model": None,
    }
    if isinstance(fit, MappedFit):
        state["reports"] = _present(gamma=fit.gamma, smoothing=fit.smoothing)
        state["model"] = model_state(fit.solved, with_report=True)
    if isinstance(fit, PldaFit):
        return state | _plda_state(fit)
    return state | _gaussian_state(fit) if isinstance(fit, GaussianFit) else state


def _keeps_scatter(s: core.Statistics, least: int) -> bool:
    most = max(least, _IN_PROPORTION * (s.sparse_cells + s.means.size))
    return s.sparse_order * s.features <= most


def _plda_state(fit: PldaFit) -> dict[str, Any]:
    s = fit.statistics
    whole = fit.has_scatter and (_keeps_scatter(s, _FEW_NUMBERS) or bool(core.plda_obstacle(s)))
    solution = fit.solution_if_known if whole else fit.solution
    return {
        "model": solution and model_state(solution.model, with_report=True),
        "reports": {"n_iter": solution.n_iter, "converged": solution.converged} if solution else {},
        "statistics": s.fields(whole),
        "whole": whole,
        "plda": fit.settings._asdict(),
    }


def _gaussian_state(fit: GaussianFit) -> dict[str, Any]:
    s = fit.statistics
    least = _MOST_ASKED_FOR if fit.settings.store_covariance else _FEW_NUMBERS
    whole = fit.has_scatter and (_keeps_scatter(s, least) or s.present_classes < 2)
    model = fit.model_if_solved if whole else fit.model
    covariances = [c for c in (*fit.row_covariances, fit.reported_covariance) if c and whole]
    return {
        "model": model and model_state(model, with_report=True),
        "reports": _present(patterns=fit.patterns) | (fit.search._asdict() if fit.search else {}),
        "statistics": s.fields(whole),
        "whole": whole,
        "settings": fit.settings._asdict(),
        "given": [covariance.fields() for covariance in covariances] or None,
        "declared": fit.declared,
        "trained_classes": fit.trained_classes,
    }


def restore_fit(state: dict[str, Any]) -> Fit | Unfitted:
    assigned, reports = own_copies(state["assigned"]), own_copies(state["reports"])
    parts = {name: own_copy(state[name]) for name in ("classes", "names", "n_features")}
    parts["assigned"] = Assigned(assigned.get("coef_"), assigned.get("intercept_"))
    model = state["model"] and restore_model(state["model"])
    if "plda" in state:
        return PldaFit(
            **parts,
            statistics=core.Statistics(state["statistics"]),
            has_scatter=state["whole"],
            settings=PldaSettings(**state["plda"]),
            solved=PldaSolution(model, **reports) if model else None,
        )
    if "settings" not in state:
        return MappedFit(**parts, solved=model, **reports) if model else Unfitted().changed(**parts)
    settings, patterns = Settings(**own_copies(state["settings"])), reports.pop("patterns", None)
    covariances = [core.Covariance(fields) for fields in state["given"] or ()]
    reported = covariances.pop() if len(covariances) == 2 and not settings.quadratic else None
    return GaussianFit(
        **parts,
        statistics=core.Statistics(state["statistics"]),
        settings=settings,
        solved=model,
        row_covariances=tuple(covariances),
        reported_covariance=reported,
        declared=own_copy(state["declared"]),
        has_scatter=state["whole"],
        trained_classes=own_copy(state["trained_classes"]),
        search=SearchScores(**reports) if reports else None,
        patterns=patterns,
    )
