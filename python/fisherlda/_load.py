"""Opens saved predictors and statistics."""

import os
from typing import Any

from ._io import format as _format
from ._io import migration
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
        raw = _format.read_bytes(path)
        parsed = core.parse_file(raw)
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {error}.") from None
    try:
        contents = _format.decode(raw, parsed)
        if contents.kind == core.Kind.STATISTICS:
            fields = migration.statistics_file(parsed[0], contents.fields, contents.n_features)
            return ClassStatistics._from_file(contents._replace(fields=fields))
        model = core.Model(contents.kind, contents.fields)
        predictor = Predictor(model, contents.classes, contents.names)._prepared()
        if predictor.n_features != contents.n_features:
            raise ValueError("the feature map does not match the model")
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: damaged file ({error}).") from error
    return predictor
