"""Labels and column names, as the files of docs/model-format.md store them."""

import datetime
import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from .._runtime.util import Array, frozen

# The types that an object array of labels may hold: how to write each as text, and to read it.
_OBJECT_LABELS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "str": (str, str, str),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "bool": (bool, str, {"True": True, "False": False}.__getitem__),
    "int": (int, str, int),
    "float": (float, repr, float),
    "Decimal": (Decimal, str, Decimal),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
}


def _object_label(label: Any) -> list[str]:
    value = label.item() if isinstance(label, np.generic) else label
    if hasattr(value, "nanosecond") and not value.nanosecond:  # a pandas Timestamp
        value = value.to_pydatetime()
    for name, (kind, to_text, _) in _OBJECT_LABELS.items():
        if type(value) is kind:
            return [name, to_text(value)]
    raise _unsaveable(type(label).__name__)


def _unsaveable(kind: object) -> TypeError:
    return TypeError(
        f"Labels of type {kind} cannot be saved. Use numbers, strings, bytes or dates, or pickle "
        "the model."
    )


def encode_names(classes: Array, names: Array | None) -> tuple[bytes, bytes]:
    """The sections ``metadata`` and ``labels``."""
    if classes.dtype == object and all(
        hasattr(v, "asm8") and not getattr(v, "tz", None) for v in classes
    ):
        classes = np.array([label.asm8 for label in classes])  # pandas's, which have nanoseconds
    stored = classes.dtype.newbyteorder("<")
    metadata = {"dtype": stored.str, "feature_names": None if names is None else names.tolist()}
    raw = b""
    if stored.kind == "O":
        metadata["labels"] = [_object_label(label) for label in classes]
    elif stored.kind == "V" or (stored.kind == "f" and stored.itemsize > 8):
        raise _unsaveable(stored)
    else:
        raw = classes.astype(stored).tobytes()
    return json.dumps(metadata).encode("ascii"), raw


def decode_names(
    text: bytes, labels: bytes, n_classes: int, n_features: int
) -> tuple[Array, Array | None]:
    """The classes and the column names. Damaged sections may raise any error."""
    metadata = json.loads(text)
    if metadata["dtype"] == "|O":
        values = [_OBJECT_LABELS[name][2](value) for name, value in metadata["labels"]]
        classes = np.array(values, dtype=object)
    elif re.fullmatch(r"[<|][biufUSmM][1-9]\d*(\[\w+\])?", metadata["dtype"]):
        stored = np.frombuffer(labels, metadata["dtype"])
        if stored.dtype.kind == "U" and np.frombuffer(labels, "<u4").max(initial=0) > 0x10FFFF:
            raise ValueError("a label is not text")
        classes = stored.astype(stored.dtype.newbyteorder("="))
    else:
        raise ValueError("the labels' type is unknown")
    names = metadata["feature_names"]
    if names is not None:
        if type(names) is not list or len(names) != n_features or set(map(type, names)) != {str}:
            raise ValueError("the feature names do not match the model")
        names = frozen(np.array(names, dtype=object))
    if len(classes) != n_classes:
        raise ValueError("the labels do not match the model")
    return frozen(classes), names
