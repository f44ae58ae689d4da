"""The installed C library, through ctypes.

scripts/test installs it in the virtual environment. FISHERLDA_PREFIX names any other place.
"""

import ctypes
import os
import sys
from ctypes import byref, c_double, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import numpy as np
import pytest

PREFIX = Path(os.environ.get("FISHERLDA_PREFIX", sys.prefix))
FOUND = [
    path
    for pattern in ("lib*/libfisherlda.so", "lib/libfisherlda.dylib", "bin/*fisherlda.dll")
    for path in PREFIX.glob(pattern)
]
needs_library = pytest.mark.skipif(
    not FOUND,
    reason="the C library is not installed here: run scripts/test, or set FISHERLDA_PREFIX",
)

INVALID, BAD_FILE, IO_ERROR, OUT_OF_MEMORY = 1, 2, 3, 4
OUTPUTS = (
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "mahalanobis",
    "novelty",
)


class Failure(Exception):
    """Its arguments are the status and the message."""


class Options(ctypes.Structure):
    _fields_ = (
        ("quadratic", c_int),
        ("shrinkage", c_int),
        ("shrinkage_amount", c_double),
        ("shrinkage_target", c_int),
        ("reg_param", c_double),
        ("fixes_pooling", c_int),
        ("pooling", c_double),
        ("unbiased", c_int),
        ("n_components", c_int64),
        ("reduced_rank", c_int),
        ("distances", c_int),
        ("priors", c_void_p),
        ("n_priors", c_int64),
        ("costs", c_void_p),
        ("n_costs", c_int64),
        ("marginalize", c_int),
    )


@cache
def library():
    loaded = ctypes.CDLL(str(FOUND[0]))
    for name in ("last_error", "version", "instruction_set"):
        getattr(loaded, f"fisherlda_{name}").restype = ctypes.c_char_p
    return loaded


def as_c(value):
    if isinstance(value, np.ndarray):
        return c_void_p(value.ctypes.data)
    if isinstance(value, Path):
        return os.fsencode(value)
    return {int: c_int64, float: c_double}.get(type(value), lambda same: same)(value)


def call(name, *arguments):
    if status := getattr(library(), f"fisherlda_{name}")(*map(as_c, arguments)):
        raise Failure(status, library().fisherlda_last_error().decode())


def suffix(X):
    assert X.flags.c_contiguous
    return {"float32": "f32", "float64": "f64"}[X.dtype.name]


class Handle:
    def __init__(self, maker, *arguments):
        self._as_parameter_ = c_void_p()
        call(maker, *arguments, byref(self._as_parameter_))

    def __del__(self):
        getattr(library(), f"fisherlda_{self.kind}_free")(self)

    @classmethod
    def load(cls, source):
        if isinstance(source, bytes):
            return cls(f"{cls.kind}_load_bytes", source, len(source))
        return cls(f"{cls.kind}_load", source)

    def save(self, path):
        call(f"{self.kind}_save", self, path)
        return path


class Statistics(Handle):
    kind = "statistics"

    @classmethod
    def empty(cls, features, classes, per_class=False):
        return cls("statistics_create", features, classes, int(per_class))

    def update(self, X, y, weights=None):
        call(f"statistics_update_{suffix(X)}", self, X, np.array(y, np.int32), len(X), weights)
        return self

    def fit(self, shrinkage=None, priors=(), costs=(), shrinkage_target=None, **others):
        """It takes the parameters of Python's estimators."""
        priors, costs = np.array(priors, float), np.array(costs, float)
        rule = {None: 0, "oas": 2, "tuned": 3}.get(shrinkage, 1)
        options = Options(
            shrinkage=rule,
            shrinkage_amount=shrinkage if rule == 1 else 0,
            shrinkage_target=[None, "identity", "diagonal"].index(shrinkage_target),
            fixes_pooling="pooling" in others,
            priors=priors.ctypes.data,
            n_priors=priors.size,
            costs=costs.ctypes.data,
            n_costs=costs.size,
            **others,
        )
        return Model("fit", self, byref(options))


class Model(Handle):
    kind = "model"

    def text(self, what, index):
        start, size = c_void_p(), c_size_t()
        call(f"model_{what}", self, index, byref(start), byref(size))
        return ctypes.string_at(start, size.value)

    def columns(self, method):
        count = c_int64()
        call("model_columns", self, OUTPUTS.index(method), byref(count))
        return count.value

    def predict(self, X):
        indices = np.full(len(X), -1, np.int32)
        call(f"model_predict_{suffix(X)}", self, X, len(X), indices)
        return indices

    def evaluate(self, method, X):
        out = np.full((len(X), self.columns(method)), np.nan, X.dtype)
        call(f"model_evaluate_{suffix(X)}", self, OUTPUTS.index(method), X, len(X), out)
        return out

    def top_k(self, X, k):
        indices, out = np.full((len(X), k), -1, np.int32), np.full((len(X), k), np.nan, X.dtype)
        call(f"model_top_k_{suffix(X)}", self, X, len(X), k, indices, out)
        return indices, out
