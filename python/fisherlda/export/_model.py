"""What every exporter needs of a model."""

from typing import Any

from .._native import core
from .._predictor import Predictor


def exportable(m: Any, target: str) -> Predictor:
    if not isinstance(m, Predictor) and not hasattr(m, "predictor"):
        raise TypeError(f"m must be a fisherlda estimator or Predictor; got {type(m).__name__}.")
    predictor: Predictor = m if isinstance(m, Predictor) else m.predictor()
    if predictor._model.kind == core.Kind.MAPPED:
        raise ValueError(
            f"Kernel and flexible models cannot be exported to {target}; only LDA and QDA can. "
            "Use save() and fisherlda.load."
        )
    return predictor


def as_bytes(label: Any) -> bytes:
    return label if isinstance(label, bytes) else str(label).encode("utf-8", "backslashreplace")
