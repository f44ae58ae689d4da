"""Counts of true against predicted classes."""

from typing import Any

import numpy as np

from .._input.labels import encode_labels, positions_of
from .._util import Array


def class_numbers(y: Any, classes: Array, n: int) -> Array:
    labels, codes = encode_labels(y, n)
    places = positions_of(labels.tolist(), classes)
    if None in places:
        raise ValueError(
            f"y has the label {labels.tolist()[places.index(None)]!r}, which the model was "
            "not fitted with."
        )
    return np.asarray(np.array(places)[codes])


def confusion_counts(y: Any, predicted: Array, classes: Array) -> Array:
    """(K, K), [true, predicted]."""
    true, said = (class_numbers(labels, classes, len(predicted)) for labels in (y, predicted))
    return np.bincount(true * len(classes) + said, minlength=len(classes) ** 2).reshape(
        len(classes), -1
    )
