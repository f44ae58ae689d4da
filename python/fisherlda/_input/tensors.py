"""Reads the tensors of torch, JAX and others through DLPack, without a copy."""

from typing import Any

from .._runtime.native import core
from .._runtime.util import Array

_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and memory that CUDA or ROCm has pinned there


def view_of(tensor: Any) -> tuple[Array, bool]:
    """A view of its memory, and whether that holds the bits of bfloat16."""
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise TypeError(
            f"This {type(tensor).__name__} is on a GPU or another device. Move it to the CPU "
            "first, with .cpu(), .get() or the like."
        )
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
    if hasattr(tensor, "resolve_neg"):  # torch may keep a minus sign aside, which DLPack would lose
        tensor = tensor.resolve_neg()
    try:  # only the versioned capsule can hold read-only memory
        capsule = tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # the protocol's way of saying that a producer has no versions
        capsule = tensor.__dlpack__()
    array, is_bfloat16 = core.from_dlpack(capsule)
    array.flags.writeable = False
    return array, is_bfloat16
