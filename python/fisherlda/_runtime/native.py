"""Chooses and loads the extension module for this processor."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .. import _probe
from . import resources

__all__ = ["TooLargeError", "__version__", "build_info", "core", "get_include"]
__version__ = "0.2.0"

_X86_VARIANTS = ("baseline", "avx2", "avx512")


def _choose_isa() -> str:
    ceiling = os.environ.get("FISHERLDA_ISA") or "avx512"
    if ceiling not in (*_X86_VARIANTS, "neon"):
        raise ImportError(f"FISHERLDA_ISA must be baseline, avx2 or avx512; got {ceiling!r}.")
    built = _probe.built.split()
    level = min(_probe.level, _X86_VARIANTS.index(ceiling) if ceiling != "neon" else 0)
    usable = [isa for isa in ("neon", *_X86_VARIANTS[: level + 1]) if isa in built]
    if not usable:
        raise ImportError(
            f"This build of fisherlda has only {_probe.built}, and the processor and "
            f"FISHERLDA_ISA allow at most {_X86_VARIANTS[level]}."
        )
    return usable[-1]


_ISA = _choose_isa()
if TYPE_CHECKING:
    from .. import _core as core
else:
    core = import_module(f".._fisherlda_{_ISA}", __package__)
resources.configure(core, __version__)

TooLargeError = core.TooLargeError


def build_info() -> dict[str, Any]:
    """The ``"version"``, the instruction set (``"isa"``), ``"threads"`` and ``"eigen"`` in use."""
    return {
        "version": __version__,
        "isa": _ISA,
        "threads": core.thread_count(),
        "eigen": core.eigen_version,
    }


def get_include() -> str:
    """The folder that holds ``fisherlda.h``."""
    return os.path.join(os.path.dirname(_probe.__file__), "include")
