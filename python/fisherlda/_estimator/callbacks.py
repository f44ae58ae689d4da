"""The steps of a Gaussian fit that call back into Python."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.util import Array


@dataclass
class EstimatorCallbacks:
    """Lets the core call a ``covariance_estimator``. See Callbacks in cpp/core/train/train.hpp."""

    estimator: Any

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=5)

    def covariance(self, rows: Array) -> Array:
        fitted = copy.deepcopy(self.estimator)
        fitted.fit(rows)
        if not hasattr(fitted, "covariance_"):
            raise ValueError(f"{type(fitted).__name__} does not have a covariance_ attribute")
        return np.reshape(fitted.covariance_, (rows.shape[1],) * 2)
