"""Fast, trustworthy discriminant analysis on a C++/Eigen core.

>>> from fisherlda import LinearDiscriminantAnalysis
>>> model = LinearDiscriminantAnalysis().fit([[0.0], [1.0], [4.0], [5.0]], ["a", "a", "b", "b"])
>>> model.predict([[4.5]]).tolist()
['b']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._predictor import Predictor
from ._runtime.native import TooLargeError, __version__, build_info, get_include

if TYPE_CHECKING:
    from . import dask as dask
    from . import decoding as decoding
    from . import diagnostics as diagnostics
    from . import export as export
    from . import plot as plot
    from ._cross_validation import cross_val_predict
    from ._estimator.sklearn import NotFittedError
    from ._flexible import FlexibleDiscriminantAnalysis
    from ._kernel import KernelDiscriminantAnalysis
    from ._linear import LinearDiscriminantAnalysis
    from ._linear_cv import LinearDiscriminantAnalysisCV
    from ._load import load
    from ._multi_target import MultiTargetDiscriminantAnalysis
    from ._permutation_test import permutation_test_score
    from ._plda import ProbabilisticLinearDiscriminantAnalysis
    from ._quadratic import QuadraticDiscriminantAnalysis
    from ._statistics import ClassStatistics
    from ._stepwise import StepwiseSelector
    from ._summary import Summary

__all__ = [
    "ClassStatistics",
    "FlexibleDiscriminantAnalysis",
    "KernelDiscriminantAnalysis",
    "LinearDiscriminantAnalysis",
    "LinearDiscriminantAnalysisCV",
    "MultiTargetDiscriminantAnalysis",
    "NotFittedError",
    "Predictor",
    "ProbabilisticLinearDiscriminantAnalysis",
    "QuadraticDiscriminantAnalysis",
    "StepwiseSelector",
    "Summary",
    "TooLargeError",
    "__version__",
    "build_info",
    "cross_val_predict",
    "get_include",
    "load",
    "permutation_test_score",
]

# These load on first use. Most import scikit-learn where it is installed, which takes a second.
_LAZY = {
    "ClassStatistics": "._statistics",
    "FlexibleDiscriminantAnalysis": "._flexible",
    "KernelDiscriminantAnalysis": "._kernel",
    "LinearDiscriminantAnalysis": "._linear",
    "LinearDiscriminantAnalysisCV": "._linear_cv",
    "MultiTargetDiscriminantAnalysis": "._multi_target",
    "NotFittedError": "._estimator.sklearn",
    "ProbabilisticLinearDiscriminantAnalysis": "._plda",
    "QuadraticDiscriminantAnalysis": "._quadratic",
    "StepwiseSelector": "._stepwise",
    "load": "._load",
    "permutation_test_score": "._permutation_test",
    "Summary": "._summary",
    "cross_val_predict": "._cross_validation",
}
_SUBMODULES = ("dask", "decoding", "diagnostics", "export", "plot")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_LAZY[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
