"""Writes and reads the file format of docs/model-format.md. The parser is fisherlda.h's."""

import datetime
import json
import os
import re
import shutil
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from ._native import core
from ._util import Array, frozen

LINEAR, QUADRATIC, MAPPED, STATISTICS = 1, 2, 3, 4

_MAGIC = b"\x89FLDA\r\n\x1a"
_NUMERIC_SECTIONS = (
    *("centre", "bias", "weights", "common", "axes", "origin", "means", "factors"),
    *("precisions", "parameters", "table", "counts", "owners"),
)
_VECTORS = ("centre", "bias", "common", "origin", "parameters", "counts", "owners")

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


class Contents(NamedTuple):
    kind: int
    n_features: int
    classes: Array
    names: Array | None
    arrays: dict[str, Array]


def _object_label(label: Any) -> list[str]:
    value = label.item() if isinstance(label, np.generic) else label
    for name, (kind, to_text, _) in _OBJECT_LABELS.items():
        if type(value) is kind:
            return [name, to_text(value)]
    raise _unsaveable(type(label).__name__)


def _unsaveable(kind: object) -> TypeError:
    return TypeError(
        f"Labels of type {kind} cannot be saved. Use numbers, strings, bytes or dates, or pickle "
        "the model."
    )


def _label_sections(classes: Array, names: Array | None) -> list[bytes]:
    stored = classes.dtype.newbyteorder("<")
    metadata = {"dtype": stored.str, "feature_names": None if names is None else names.tolist()}
    raw = b""
    if stored.kind == "O":
        metadata["labels"] = [_object_label(label) for label in classes]
    elif stored.kind == "V" or (stored.kind == "f" and stored.itemsize > 8):
        raise _unsaveable(stored)
    else:
        raw = classes.astype(stored).tobytes()
    return [json.dumps(metadata).encode("ascii"), raw]


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    shapes: list[int] = []
    body: list[Any] = []
    for text in _label_sections(contents.classes, contents.names):
        shapes += [1, len(text)] if text else [0, 0]
        body.append(text + bytes(-len(text) % 8))
    for name in _NUMERIC_SECTIONS:
        array = np.atleast_2d(np.ascontiguousarray(contents.arrays.get(name, ()), dtype="<f8"))
        shapes += array.shape if array.size else (0, 0)
        body.append(array.reshape(-1).view(np.uint8))
    size = core.HEADER_SIZE + sum(map(len, body)) + 4
    counts = (contents.n_features, len(contents.classes))
    header = struct.pack(
        "<8sIIQ32I", _MAGIC, core.FORMAT_VERSION, contents.kind, size, *counts, *shapes
    )
    checksum = 0
    for chunk in (header, *body):
        checksum = zlib.crc32(chunk, checksum)
    _replace(os.path.realpath(path), [header, *body, struct.pack("<I", checksum)])


def _replace(path: str, chunks: list[Any]) -> None:
    """Writes beside the file and renames, so that a failure leaves the old one whole."""
    temporary = os.path.join(os.path.dirname(path), f".fisherlda-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, temporary)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror or str(error), path) from error
        raise


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The whole file, once its header has vouched for its size."""
    with open(path, "rb") as file:
        core.check_header(file.read(core.HEADER_SIZE), os.fstat(file.fileno()).st_size)
        file.seek(0)
        return file.read()


def decode(raw: bytes, parsed: tuple[int, int, int, list[tuple[int, int, int]]]) -> Contents:
    """Anything wrong with the contents may raise any error."""
    kind, n_features, n_classes, sections = parsed
    text, labels = (raw[start : start + rows * cols] for start, rows, cols in sections[:2])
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

    arrays = {}
    for name, (start, rows, cols) in zip(_NUMERIC_SECTIONS, sections[2:], strict=True):
        if rows:
            values_ = np.frombuffer(raw, "<f8", rows * cols, start)
            arrays[name] = values_ if name in _VECTORS else values_.reshape(rows, cols)
    return Contents(kind, n_features, frozen(classes), names, arrays)
