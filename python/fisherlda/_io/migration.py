"""Brings what earlier releases stored up to date.

Release 0.1.0's files are of format 1, and its pickles have no version. Those of 0.2.0 are of
version 2, and those of 0.3.0 of version 3. Each function takes any version.
"""

from typing import Any

import numpy as np

from .._runtime.native import core

PICKLE_VERSION = 3

State = dict[str, Any]


def _has_version(state: State) -> bool:
    if state.get("_version", 1) > PICKLE_VERSION:
        raise ValueError("This was pickled by a newer release: upgrade fisherlda.")
    return "_version" in state


def estimator(state: State) -> State:
    if not _has_version(state):
        state = _first_estimator(state)
    if state.get("_version", 1) < 3:
        state = _second_estimator(state)
    state = {name: value for name, value in state.items() if name != "_version"}
    if "covariance_estimator" in state and "shrinkage" in state:  # LDA and QDA
        state = {"missing": "raise", **state}
    if "settings" in state.get("_fit", ()):
        state["_fit"] = {"trained_classes": None} | state["_fit"]
    return state


def _first_estimator(state: State) -> State:
    state = {"calibrate": False, "costs": None, **state}
    if "reduced_rank" in state and state["shrinkage"] is None:  # LDA's None has come to mean more
        state["shrinkage"] = 0
    if "_fit" in state:
        state["_fit"] = _fit(state["_fit"], quadratic="pooling" in state)
    return state


def _second_estimator(state: State) -> State:
    """LDA now tunes at more sizes, and otherwise. A fit keeps the shrinkage that it had."""
    if "reduced_rank" in state or "shrinkages" in state:
        state = {"shrinkage_target": None, **state}
    fit = state.get("_fit", {})
    if "settings" not in fit or fit["settings"]["shrinkage"] not in (None, "tuned"):
        return state
    s, settings = core.Statistics(fit["statistics"]), fit["settings"]
    freedom, d = s.size * (1 + 1e-12) - s.present_classes, s.features
    if settings["shrinkage"] is None and freedom >= d + max(0, d - 10):
        settings = settings | {"shrinkage": 0.0}
        if freedom < 10 * (d - 2) and state.get("shrinkage", 0) is None:  # so does its stream
            state = state | {"shrinkage": 0}
    elif fit["model"]:
        amount = float(np.ravel(fit["model"]["fields"]["shrinkage"])[0])
        settings = settings | {"shrinkage": amount, "shrinkage_target": "diagonal"}
        model = fit["model"] | {"fields": fit["model"]["fields"] | {"diagonal": 1}}
        fit = fit | {"model": model}
    return state | {"_fit": fit | {"settings": settings}}


def predictor(state: State) -> State:
    return state if _has_version(state) else _model(state)


def class_statistics(state: State) -> State:
    if _has_version(state) or state["tally"] is None:
        return state
    return {**state, "tally": _statistics_with_names(state["tally"])}


def _statistics(old: State) -> State:
    """As the sections of a file of version 1, which the core brings up to date."""
    d, factored = old["means"].shape[1], old["factor"] is not None
    squares = [] if factored else [np.zeros((d, d)) if m is None else m for m in old["scatters"]]
    return {name: old[name] for name in ("counts", "means")} | {
        "parameters": [old["rows"], old["per_class"], factored],
        "factors": old["factor"] if factored else np.concatenate(squares),
        "owners": old["owners"] if factored else None,
    }


def _statistics_with_names(old: State) -> State:
    return {"fields": _statistics(old), "classes": old["classes"], "names": old["names"]}


def _model(old: State) -> State:
    kind = core.Kind.QUADRATIC if "factors" in old else core.Kind.LINEAR
    if "table" in old:
        kind = core.Kind.MAPPED
    fields = dict(old)
    if "common" in old and "positions" in old:  # the projection was kept about the mean
        fields["origin"] = old["axes"] @ old["centre"]
        fields["positions"] = old["positions"] + (fields["origin"] - old["origin"])[:, None]
    return {"kind": int(kind), "fields": fields}


def _covariance(old: State) -> State:
    """Ledoit and Wolf's amounts were not kept."""
    weights = old["weights"]
    scale = old["scale"] if weights is None else np.sqrt(old["scale"] * weights)[:, None]
    return {"scatter": scale * old["base"], "ridge": old["ridge"], "shrinkage": np.nan}


def _fit(old: State, quadratic: bool) -> State:
    solution = old["solution"] or {}
    reported = ("gamma", "smoothing", "shrinkages", "fold_scores", "cv_scores")
    new = {
        "model": _model(solution) if solution else None,
        "assigned": {},
        "reports": {name: solution[name] for name in reported if name in solution},
    }
    if "tally" not in old:
        return new | {name: old[name] for name in ("classes", "names", "n_features")}
    tally = _statistics_with_names(old["tally"])
    return new | {
        "classes": tally["classes"],
        "names": tally["names"],
        "n_features": old["tally"]["means"].shape[1],
        "statistics": tally["fields"],
        "settings": old["settings"] | {"quadratic": quadratic},
        "given": old["given"] and [_covariance(c) for c in old["given"]],
        "declared": old["declared"],
        "whole": True,
    }
