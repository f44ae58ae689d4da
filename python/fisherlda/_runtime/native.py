"""Loads the extension module for this processor."""

import os
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .. import _probe
from .threadpools import register_with_threadpoolctl

__all__ = ["TooLargeError", "__version__", "build_info", "core", "get_include"]
__version__ = "0.3.0"

if TYPE_CHECKING:
    from .. import _core as core
else:
    core = import_module(f".._fisherlda_{_probe.isa}", __package__)
with suppress(ImportError):
    register_with_threadpoolctl(core, __version__)

TooLargeError = core.TooLargeError
TooLargeError.__doc__ = "A job is past a limit or cannot fit. It is a MemoryError and a ValueError."


def build_info() -> dict[str, Any]:
    """The ``"version"``, the instruction set (``"isa"``), ``"threads"`` and ``"eigen"`` in use."""
    return {
        "version": __version__,
        "isa": _probe.isa,
        "threads": core.thread_count(),
        "eigen": core.eigen_version,
    }


def get_include() -> str:
    """The folder that holds ``fisherlda.h``."""
    return os.path.join(os.path.dirname(_probe.__file__), "include")
