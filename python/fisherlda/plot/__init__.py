"""Pictures of data and models. They need the ``plot`` extra.

Each function draws on the axes that it is given or makes its own, returns them, and never calls
``show``. Scatter plots show a fixed sample of a few thousand rows; means, ellipses and histograms
use them all.
"""

from .._runtime.util import needs_extra

with needs_extra("plot"):
    import matplotlib as _matplotlib  # noqa: F401

from ._decoding import decoding
from ._distributions import feature_histograms, qq
from ._maps import distances
from ._performance import calibration, confusion
from ._projection import explained_variance, projection
from ._regions import decision_regions, direction

__all__ = [
    "calibration",
    "confusion",
    "decision_regions",
    "decoding",
    "direction",
    "distances",
    "explained_variance",
    "feature_histograms",
    "projection",
    "qq",
]
