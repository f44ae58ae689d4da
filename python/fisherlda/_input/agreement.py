"""Compares predictions with a user's labels."""

from typing import Any

import numpy as np

from .._runtime.util import Array
from .class_sets import join_classes
from .labels import encode_labels
from .rows import read_weights


def are_equal(predicted: Array, y: Any) -> Array:
    """Labels that could not be a model's, or not this one's, are an error."""
    kind = predicted.dtype.kind
    if type(y) is np.ndarray and y.shape == predicted.shape and kind == y.dtype.kind in "iuSU":
        return np.asarray(predicted == y)
    classes, codes = encode_labels(y, len(predicted))
    join_classes(predicted[:1], classes)  # which refuses text beside numbers
    return np.asarray(predicted == classes[codes])


def share(is_right: Array, sample_weight: Any) -> float:
    if sample_weight is None:
        return int(np.count_nonzero(is_right)) / len(is_right)
    weights = read_weights(sample_weight, len(is_right))
    if not (total := weights.sum()):
        raise ValueError("Every sample_weight is zero, so there is nothing to score.")
    return float((weights * is_right).sum() / total)
