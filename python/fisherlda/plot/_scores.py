"""What the pictures of decoding have in common: the names of scores, times and marks."""

from typing import Any, NamedTuple

import numpy as np

from .._runtime.util import Array

GUIDE: dict[str, Any] = {"color": "0.25", "linewidth": 0.7, "zorder": 1.5}

_NAMES = {
    "neg_log_loss": "log-likelihood",
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "ROC AUC, one against the rest",
    "roc_auc_ovo": "ROC AUC, one against one",
    "roc_auc_ovr_weighted": "weighted ROC AUC, one against the rest",
    "roc_auc_ovo_weighted": "weighted ROC AUC, one against one",
}


class Marks(NamedTuple):
    """The tasks that are significant, in a cluster and alone."""

    in_clusters: Array
    alone: Array
    alpha: float

    @property
    def names(self) -> tuple[str, str]:
        return f"cluster p ≤ {self.alpha:g}", f"corrected p ≤ {self.alpha:g}"


def score_name(scoring: str) -> str:
    return _NAMES.get(scoring, scoring.replace("_", " "))


def is_share(scoring: str) -> bool:
    """Whether the score lies between 0 and 1."""
    return scoring.endswith("accuracy") or scoring.startswith("roc_auc")


def read_times(times: Any, count: int) -> Array:
    values = np.arange(count) if times is None else np.asarray(times, dtype=float)
    if values.shape != (count,):
        raise ValueError(f"times must have {count} values; got shape {values.shape}.")
    return values


def has_onset(times: Array) -> bool:
    return bool(times.min() < 0 < times.max())


def edges_of(places: Array) -> Array:
    """Halfway between each two, and as far beyond the ends."""
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    middles = places[:-1] + halves[: len(places) - 1]
    return np.concatenate([[places[0] - halves[0]], middles, [places[-1] + halves[-1]]])
