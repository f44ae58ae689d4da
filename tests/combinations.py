"""Seeded random combinations of every option. A new option joins `draw`."""

from dataclasses import dataclass
from typing import Any

import fisherlda
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn.base import clone
from sklearn.covariance import ShrunkCovariance
from support import blobs

CONTAINERS = {
    "array": np.asarray,
    "fortran": np.asfortranarray,
    "lists": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": lambda X: pa.table({f"c{j}": column for j, column in enumerate(X.T)}),
}
LABELS = [np.arange(4), np.array([-7, 0, 3, 90]), np.array(["ant", "bee", "cat", "dog"])]


@dataclass
class Case:
    blank: Any
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    container: str
    dropped: list
    new: np.ndarray  # rows to predict, which float32 holds exactly

    def __repr__(self):
        weights = None if self.weights is None else self.weights.dtype
        return f"{self.blank} {self.X.shape} {self.container} {weights=} dropped={self.dropped}"

    @property
    def is_gaussian(self):
        return hasattr(self.blank, "drop_classes")

    @property
    def streams(self):
        m = self.blank
        return (
            hasattr(m, "partial_fit")
            and not (m.calibrate or m.shrinkage == "auto")
            and m.covariance_estimator is None
        )

    def fit(self, X=None, y=None, weights=None):
        """A clone, fitted to the case's own rows unless others are given."""
        if X is None:
            X, y, weights = self.X, self.y, self.weights
        return self.finish(clone(self.blank).fit(X, y, weights))

    def finish(self, m):
        return m.drop_classes(self.dropped) if self.dropped else m


def draw(seed):
    random = np.random.default_rng(seed)

    def pick(*values):
        return values[random.integers(len(values))]

    kind = pick(*["linear"] * 6, *["quadratic"] * 3, "search", "search", "kernel", "flexible")
    k, wide = pick(2, 3, 4), kind != "flexible" and pick(False, False, True)
    n, d = (pick(36, 48), pick(40, 70)) if wide else (pick(72, 100), pick(2, 4, 6))
    X, _ = blobs(n, d, k, seed, separation=0)
    codes = random.permutation(np.arange(n) % (k + 1) % k)
    X += pick(0, 100) + random.normal(size=(k, d))[codes] * 2 / np.sqrt(d)
    classes = pick(*LABELS)[:k]
    labels = classes.tolist()
    dropped = pick([], [pick(*labels)]) if k > 2 and kind not in ("kernel", "flexible") else []

    shares, matrix = random.dirichlet([8] * k), (1 - np.eye(k)) * random.uniform(1, 5, (k, k))
    pairs = {(labels[0], labels[1]): 4.0, (labels[-1], labels[0]): 0.3}
    options = {
        "priors": pick(
            None, "equal", dict(zip(labels, shares, strict=True)), None if dropped else shares
        ),
        "costs": pick(None, None, pairs, None if dropped else matrix),
        "calibrate": pick(False, False, True),
    }
    weights = pick(None, None, random.integers(4, size=n), random.uniform(0.1, 1, n) / n)
    if kind != "quadratic":
        options["n_components"] = pick(None, None, 1, 0.9)
    if kind in ("linear", "quadratic", "search"):
        options |= {
            "solver": pick("svd", "eigen", "svd" if kind == "quadratic" else "lsqr"),
            "store_covariance": pick(False, True),
            "reg_param": pick(0, 0, 0.1),
            "unbiased": pick(False, True),
        }
    if kind in ("linear", "quadratic"):
        options["shrinkage"] = pick(None, None, 0.2, "auto", "oas")
        if options["shrinkage"] is None and (weights is None or weights.dtype != float):
            options["covariance_estimator"] = pick(None, None, None, ShrunkCovariance())
    if kind == "linear":
        if options["shrinkage"] is not None:
            options["shrinkage"] = pick(*[options["shrinkage"]] * 3, 0, "tuned")
        if options["shrinkage"] not in ("auto", "oas"):
            options["shrinkage_target"] = pick(None, "identity", "diagonal")
        blank = fisherlda.LinearDiscriminantAnalysis(reduced_rank=pick(False, True), **options)
    elif kind == "quadratic":
        options["pooling"] = pick(None, 0, 0.4)
        if options.get("covariance_estimator") is None:
            options["shrinkage"] = pick(options["shrinkage"], options["shrinkage"], "tuned")
        if wide and options["shrinkage"] != "tuned":
            options["reg_param"] = 0.2
        blank = fisherlda.QuadraticDiscriminantAnalysis(**options)
    elif kind == "search":
        scoring = pick("neg_log_loss", "accuracy", "balanced_accuracy")
        blank = fisherlda.LinearDiscriminantAnalysisCV(
            shrinkages=pick([0.05, 0.3, 0.9], 4),
            shrinkage_target=pick(None, "diagonal"),
            cv=3,
            scoring=scoring,
            **options,
        )
    elif kind == "kernel":
        blank = fisherlda.KernelDiscriminantAnalysis(
            kernel=pick("rbf", "linear"), gamma=pick("tuned", "scale"), **options
        )
    else:
        blank = fisherlda.FlexibleDiscriminantAnalysis(
            basis=pick("spline", "polynomial"), degree=2, n_knots=4, **options
        )
    new = (X[:24] + random.normal(size=(24, d)) / 2).astype(np.float32).astype(np.float64)
    if kind in ("linear", "quadratic"):
        blank.missing = pick("raise", "marginalize")
    return Case(blank, X, classes[codes], weights, pick(*CONTAINERS), dropped, new)
