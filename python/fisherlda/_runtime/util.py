"""Small tools that the whole package shares."""

import copy
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Generic, TypeAlias, TypeVar, overload

import numpy as np

from .native import core

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_T = TypeVar("_T")


class lazy(Generic[_T]):
    """`functools.cached_property` without the lock that it shares among all instances until 3.12.

    Threads that race compute the same value.
    """

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute

    @overload
    def __get__(self, instance: None, owner: type) -> "lazy[_T]": ...
    @overload
    def __get__(self, instance: object, owner: type) -> _T: ...
    def __get__(self, instance: object, owner: type) -> "_T | lazy[_T]":
        if instance is None:
            return self
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class LazyModule:
    """A module of ours that loads on first use. An import inside a function costs microseconds."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(import_module(self._name, "fisherlda"), name)
        return value


class CopiesWhole:
    """Copies take every attribute as it is, and not the smaller state that a pickle keeps."""

    def __copy__(self: _T) -> _T:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self: _T, memo: dict[int, Any]) -> _T:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into one that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs fisherlda's {extra!r} extra ({error}). "
            f'In the source folder, run: pip install ".[{extra}]"'
        ) from error


def own_copy(value: Any) -> Any:
    """A stored array as a plain, read-only one; joblib may have handed over a memory map."""
    return frozen(np.array(value)) if isinstance(value, np.ndarray) else value


def own_copies(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: own_copy(value) for name, value in stored.items()}


def replace_with(owner: object, name: str, change: Callable[[Any], Any]) -> None:
    """Sets an attribute to change(itself), afresh if another thread has set it meanwhile."""
    while True:
        before = vars(owner).get(name)
        after = change(before)
        if after is before or core.replace_if(vars(owner), name, before, after):
            return


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the line that called into this package, however deep the call has gone."""
    level = 2
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("fisherlda."):
        level += 1
    warnings.warn(message, category, stacklevel=level)


def scipy_stats() -> Any:
    """On demand, so that `from fisherlda import *` needs only NumPy."""
    with needs_extra("stats"):
        from scipy import stats
    return stats
