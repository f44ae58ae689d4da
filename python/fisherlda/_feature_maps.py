"""Chooses the parameters of feature maps from the training data.

A map is four parameters (its kind, gamma, degree and coef0) and a table, as in model files.
"""

from typing import Any, NamedTuple

import numpy as np

from ._data import Data
from ._fits import Fit
from ._native import core
from ._util import Array, frozen

RBF_KERNEL, POLYNOMIAL_KERNEL, SPLINES, MONOMIALS = 1, 2, 3, 4

# Above this many rows, the inner knots of splines come from a fixed sample of them.
_MOST_SORTED = 1_000_000


class Map(NamedTuple):
    parameters: Array
    table: Array
    native: core.FeatureMap

    @staticmethod
    def of(kind: int, table: Array, degree: int, gamma: float = 0, coef0: float = 0) -> "Map":
        parameters = frozen(np.array([kind, gamma, degree, coef0], dtype=np.float64))
        return Map(parameters, frozen(table), core.FeatureMap(parameters, table))

    def fit(self, data: Data, solution: dict[str, Any]) -> Fit:
        solution = {**solution, "parameters": self.parameters, "table": self.table}
        return Fit(data.classes, data.table.names, data.table.rows.shape[1], solution)


@np.errstate(over="ignore", invalid="ignore")
def column_moments(data: Data) -> tuple[Array, Array]:
    """The weighted mean and variance of each column, merged block by block."""
    total, origin = 0.0, None
    mean = squares = np.zeros(data.table.rows.shape[1])
    for rows, block in data.table.blocks():
        origin = block[0] if origin is None else origin
        weights = np.ones(len(block)) if data.weights is None else data.weights[rows]
        count = weights.sum()
        centred = block - origin
        middle = np.einsum("i,ij->j", weights, centred) / count
        centred -= middle
        gap, share = middle - mean, count / (total + count)
        squares = squares + np.einsum("i,ij,ij->j", weights, centred, centred)
        squares += gap * gap * total * share
        mean, total = mean + gap * share, total + count
    if not np.isfinite(squares).all():
        raise ValueError("The values in X are too large: their squares overflow float64.")
    return mean + origin, squares / total


def monomials(data: Data, degree: int) -> Map:
    mean, variance = column_moments(data)
    spread = np.sqrt(variance)
    varies = spread > core.ROUNDING_SPREAD * np.abs(mean)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    return Map.of(MONOMIALS, np.stack([mean, scale]), degree)


def splines(data: Data, degree: int, n_knots: int) -> Map:
    """Knots at evenly spaced ranks of a column's distinct values, so ties cannot pile them up."""
    n, d = data.table.rows.shape
    many = n > _MOST_SORTED
    sampled = np.random.default_rng(0).integers(n, size=_MOST_SORTED) if many else slice(None)
    columns, size = [], 0
    for j in range(d):
        values = core.column_values(data.table.rows, j)
        ends = np.array([values.min(), values.max()])
        if not (np.abs(ends) < 1e150).all():
            column_moments(data)  # says what is wrong, and where
        values = np.sort(np.append(values[sampled], ends))
        values = values[np.diff(values, prepend=-np.inf) > 4 * np.spacing(np.abs(values))]
        count = min(n_knots, len(values))
        columns.append(values[np.linspace(0, len(values) - 1, count).round().astype(np.intp)])
        size += count + degree - 2 if count > 2 else count - 1
        if size > core.LARGEST_BASIS:  # the other columns are taken to be like these
            core.require_basis_size(size * d / (j + 1))
    knots = np.empty((d, max(map(len, columns))))
    for row, column in zip(knots, columns, strict=True):
        row[: len(column)], row[len(column) :] = column, column[-1]
    return Map.of(SPLINES, knots, degree)
