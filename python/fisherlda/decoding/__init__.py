"""Decoding of EEG, MEG and fMRI: a small model at every time or place, in every fold.

`X` is (trials, features, tasks...), as MNE holds it, and is read in place if it is float32 or
float64.
"""

from ._analyses import generalizing, pairwise, searchlight, sliding
from ._clusters import Cluster
from ._crossnobis import crossnobis
from ._estimators import GeneralizingEstimator, SlidingEstimator
from ._group import group
from ._neighbours import neighbours
from ._result import DecodingResult

__all__ = [
    "Cluster",
    "DecodingResult",
    "GeneralizingEstimator",
    "SlidingEstimator",
    "crossnobis",
    "generalizing",
    "group",
    "neighbours",
    "pairwise",
    "searchlight",
    "sliding",
]
