"""Checks of parameters. Each error quotes the bad value."""

import math
from typing import Any

import numpy as np

_INTEGERS = (int, np.integer)
_NUMBERS = (float, int, np.floating, np.integer)


def invalid(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}; got {value!r}.")


def number(name: str, value: Any, low: float = 0, high: float = math.inf, other: str = "") -> float:
    """A finite number in [low, high]. `other` words the alternatives that the caller accepts."""
    if isinstance(value, _NUMBERS) and low <= value <= high and math.isfinite(value):
        return float(value)
    limits = f" in [{low:g}, {high:g}]" if math.isfinite(high) else f" of at least {low:g}"
    raise invalid(name, f"{other}a number{limits if math.isfinite(low) else ''}", value)


def integer(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if isinstance(value, _INTEGERS) and not isinstance(value, bool) and low <= value <= high:
        return int(value)
    raise invalid(name, f"an integer from {low} to {high}", value)


def flag(name: str, value: Any) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise invalid(name, "True or False", value)


def option(name: str, value: Any, options: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in options:
        return value
    raise invalid(name, f"one of {', '.join(map(repr, options))}", value)


def is_named(value: Any, name: str) -> bool:
    return isinstance(value, str) and value == name


def decay_factor(name: str, value: Any) -> float:
    if isinstance(value, _NUMBERS) and 0 < value <= 1:
        return float(value)
    raise invalid(name, "a number in (0, 1]", value)


def components(value: Any) -> int | float | None:
    if value is None:
        return None
    if isinstance(value, _INTEGERS) and not isinstance(value, bool) and 1 <= value < 2**63:
        return int(value)
    if isinstance(value, _NUMBERS) and 0 < value < 1:
        return float(value)
    raise invalid("n_components", "None, a positive integer or a share in (0, 1)", value)
