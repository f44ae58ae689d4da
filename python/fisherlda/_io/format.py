"""Writes and reads the file format of docs/model-format.md. The parser is fisherlda.h's."""

import datetime
import errno
import json
import os
import re
import stat
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from .._runtime.native import core
from .._runtime.util import Array, frozen

_MAGIC = b"\x89FLDA\r\n\x1a"
_HOLDS_BYTES = 2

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
    kind: core.Kind
    n_features: int
    classes: Array
    names: Array | None
    fields: dict[str, Any]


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


def _label_sections(classes: Array, names: Array | None) -> dict[str, bytes]:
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
    return {"metadata": json.dumps(metadata).encode("ascii"), "labels": raw}


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    body: list[Any] = []
    for tag, text in _label_sections(contents.classes, contents.names).items():
        if text:
            body += [
                struct.pack("<12sIII", tag.encode(), _HOLDS_BYTES, 1, len(text)),
                text + bytes(-len(text) % 8),
            ]
    for tag, value in contents.fields.items():
        array = np.atleast_2d(np.ascontiguousarray(value, dtype="<f8"))
        if array.size:
            body += [
                struct.pack("<12sIII", tag.encode(), 0, *array.shape),
                array.reshape(-1).view(np.uint8),
            ]
    size = 44 + sum(map(len, body))
    counts = (contents.n_features, len(contents.classes), len(body) // 2)
    header = struct.pack("<8sIIQIII", _MAGIC, core.FORMAT_VERSION, contents.kind, size, *counts)
    header += struct.pack("<I", zlib.crc32(header))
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
                _inherit(path, temporary)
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


def _inherit(path: str, temporary: str) -> None:
    """Gives the new file the old one's owner and mode, if that is a file that may be replaced."""
    old, new = os.stat(path), os.stat(temporary)
    if not stat.S_ISREG(old.st_mode):
        code = errno.EISDIR if stat.S_ISDIR(old.st_mode) else errno.EINVAL
        raise OSError(code, "It is not a regular file, so it is not replaced")
    if not old.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "The file is read-only")
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.chown(temporary, old.st_uid, old.st_gid)
    os.chmod(temporary, stat.S_IMODE(old.st_mode))


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The whole file, once its header has vouched for its size."""
    with open(path, "rb") as file:
        core.check_header(file.read(core.HEADER_SIZE), os.fstat(file.fileno()).st_size)
        file.seek(0)
        return file.read()


def decode(
    raw: bytes, parsed: tuple[int, int, int, int, dict[str, tuple[int, int, int]]]
) -> Contents:
    """Anything wrong with the contents may raise any error."""
    _, kind, n_features, n_classes, sections = parsed
    spans = (sections.pop(tag, (0, 0, 0)) for tag in ("metadata", "labels"))
    text, labels = (raw[start : start + rows * cols] for start, rows, cols in spans)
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

    fields = {
        tag: np.frombuffer(raw, "<f8", rows * cols, start).reshape(rows, cols)
        for tag, (start, rows, cols) in sections.items()
    }
    return Contents(core.Kind(kind), n_features, frozen(classes), names, fields)
