"""Models as C source and as ONNX graphs.

Importing this module also registers the estimators with skl2onnx, where that is installed.
"""

from contextlib import suppress

from ._c import to_c
from ._onnx import to_onnx

__all__ = ["to_c", "to_onnx"]

with suppress(ImportError):  # skl2onnx is absent, or does not import with this scikit-learn
    from . import _skl2onnx as _skl2onnx
