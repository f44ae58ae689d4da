"""Opens saved predictors and statistics."""

import os
from typing import Any

from ._estimator.named_statistics import NamedStatistics
from ._io.names import decode_names
from ._predictor import Predictor
from ._runtime.native import core
from ._statistics import ClassStatistics


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a file that a ``save`` method wrote, as a `Predictor` or as `ClassStatistics`.

    It runs no code from the file, and does not import scikit-learn.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, foreign or from a newer release. The message says which.
    """
    try:
        native, metadata, labels = core.load(path)
    except core.TooLargeError:
        raise
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {str(error).rstrip('.')}.") from None
    try:
        classes, names = decode_names(metadata, labels, native.classes, native.features)
        if isinstance(native, core.Model):
            return Predictor(native, classes, names)._prepared()
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: damaged file ({error}).") from error
    if not len(classes):
        return ClassStatistics(native.per_class)
    return ClassStatistics._of(NamedStatistics(native, classes, names))
