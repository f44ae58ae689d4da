"""Describes a user's scorer in text, so that `group` can tell two scorers apart.

A result cannot keep the scorer itself: a lambda does not pickle, and two calls of ``make_scorer``
with the same arguments give objects that are not equal.
"""

import inspect
import zlib
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

# A longer list or dict is taken for data, and not for a setting.
_MOST_ITEMS = 32


def describe(value: Any, depth: int = 5) -> str:
    """Its name and its plain settings. The text is the same in every process.

    Of data that a scorer holds, such as an array of one subject's weights, only the type is given.
    """
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, (int, float, str)):
        return repr(value)
    name: str = getattr(value, "__qualname__", type(value).__qualname__)
    if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
        code = value.__code__
        body = code.co_code + describe((code.co_names, code.co_consts), 3).encode()
        name += f"#{zlib.crc32(body):08x}"
    settings = _settings_of(value) if depth else {}
    listed = ", ".join(f"{key}={describe(each, depth - 1)}" for key, each in settings.items())
    return f"{name}({listed})" if listed else name


def _settings_of(value: Any) -> dict[Any, Any]:
    """What may differ between two objects that have the same name."""
    if isinstance(value, (tuple, list)) and len(value) <= _MOST_ITEMS:
        return dict(enumerate(value))
    if isinstance(value, dict) and len(value) <= _MOST_ITEMS:
        return {key: value[key] for key in sorted(k for k in value if isinstance(k, str))}
    if isinstance(value, partial):
        return {"func": value.func, **_settings_of(value.args), **_settings_of(value.keywords)}
    if isinstance(value, FunctionType):
        is_local = "<" in value.__qualname__  # a lambda, or a function made by another
        return _captured_by(value) if is_local else {}
    if inspect.ismethod(value):
        return _settings_of(getattr(value.__self__, "__dict__", None))
    if callable(value) and not isinstance(value, type):
        return _settings_of(getattr(value, "__dict__", None))
    return {}


def _captured_by(function: FunctionType) -> dict[Any, Any]:
    """Its default arguments, and the variables that it takes from the function around it."""
    captured = _settings_of(function.__defaults__) | _settings_of(function.__kwdefaults__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            captured[name] = cell.cell_contents
    return captured
