"""Decoding of EEG, MEG and fMRI: a small model at every time or place, in every fold.

`X` is (trials, features, tasks...), as MNE holds it, and is read in place if it is float32 or
float64.
"""

from ._analyses import generalizing, searchlight, sliding
from ._crossnobis import crossnobis
from ._estimators import GeneralizingEstimator, SlidingEstimator
from ._result import DecodingResult

__all__ = [
    "DecodingResult",
    "GeneralizingEstimator",
    "SlidingEstimator",
    "crossnobis",
    "generalizing",
    "searchlight",
    "sliding",
]
