"""A model as ONNX nodes. The arithmetic is on centred rows, in double or in float32."""

import warnings
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import parameters as check
from .._runtime.native import __version__, core
from .._runtime.util import Array, needs_extra
from ._float32 import float32_error
from ._listing import Listing, as_bytes, cost_pairs, monomial_columns, read_listing
from ._steps import Affine

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 15, 8
_GUARD = "X_contains_NaN_or_infinity"
# In float32, rows go uncentred where that is unlikely to move a result by more than this.
_UNCENTRED_ERROR = 2e-5
_MOST_FLOAT32_ERROR = 1e-3
# The score of an impossible class in float32, where the guard needs every score to be finite.
_IMPOSSIBLE = -1e30


class Nodes:
    """Collects nodes and constants. `unique` makes a fresh name from a hint."""

    def __init__(self, unique: Callable[[str], str], single: bool = False) -> None:
        with needs_extra("onnx"):
            import onnx
        self._onnx, self._unique, self._single = onnx, unique, single
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(
        self, op: str, *inputs: str | Array, output: str | None = None, **attributes: Any
    ) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = output or self._unique(op.lower())
        self.nodes.append(self._onnx.helper.make_node(op, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        if self._single and array.dtype.kind == "f":
            if (np.abs(array[np.isfinite(array)]) > np.finfo(np.float32).max).any():
                raise ValueError('This model has numbers beyond float32. Use dtype="float64".')
            array = array.astype(np.float32)
        self.constants.append(self._onnx.numpy_helper.from_array(array, self._unique("constant")))
        return self.constants[-1].name

    def doubles(self, x: str) -> str:
        return self.add("Cast", x, to=self._onnx.TensorProto.DOUBLE)

    def row_sums(self, rows: str, width: int) -> str:
        return self.add("MatMul", rows, np.ones((width, 1)))

    def zeros_if_finite(self, totals: str) -> str:
        """ONNX has no way to raise an error, but an index out of range fails the run. The node is
        named for the message."""
        finite = self.add("Less", self.add("Abs", totals), np.array(np.inf))
        index = self.add("Cast", self.add("Not", finite), to=self._onnx.TensorProto.INT64)
        return self.add("Gather", np.zeros(1), index, name=self._unique(_GUARD))


class Graph(Nodes):
    """The nodes of a model."""

    def __init__(
        self, listing: Listing, unique: Callable[[str], str], single: bool = False
    ) -> None:
        super().__init__(unique, single)
        self._listing, self._program = listing, listing.program
        self.labels = onnx_labels(listing.classes)

    def _subtract(self, rows: str, point: Array, weights: Array | None = None) -> tuple[str, Array]:
        """Subtracts a point from the rows, as far as that is exact and worth doing.

        Returns the node, and the constant that the caller must still add to make it rows - point.
        In float32 the point is rounded, or is left out if the `weights` that follow lose little by
        that.
        """
        taken = point.astype(np.float32).astype(np.float64) if self._single else point
        if self._single and weights is not None:
            largest = np.linalg.norm(weights * point, axis=1).max()
            if largest * np.sqrt(len(point)) * np.finfo(np.float32).eps / 3 < _UNCENTRED_ERROR:
                taken = np.zeros_like(point)
        return self.add("Sub", rows, taken) if taken.any() else rows, taken - point

    def _values_of(
        self, x: str, steps: list[Affine], functions: core.Functions, guarded: bool = True
    ) -> tuple[str, str]:
        """The functions of x, and the centred features. With `guarded`, x must be finite."""
        rows = x if self._single else self.doubles(x)
        totals = self.row_sums(rows, self._listing.n_features) if guarded else ""
        for offset, scale, shift, rotation in steps:
            weights = None if rotation is None else scale[:, None] * rotation
            rows, rest = self._subtract(rows, offset, weights)
            if weights is None:
                rows = self.add("Add", self.add("Mul", rows, scale), shift + scale * rest)
            else:
                rows = self._affine(rows, weights, shift + weights @ rest)
        basis = self._listing.basis
        u, rest = self._subtract(self._features(rows), functions.centre, functions.weights)
        if isinstance(basis, core.MonomialBasis) or (
            isinstance(basis, core.KernelBasis) and not basis.is_rbf
        ):  # whose powers may overflow
            totals = self.add("Add", totals, self.row_sums(u, len(rest)))
        values = self._values(u, rest, functions)
        return self.add("Add", values, self.zeros_if_finite(totals)) if guarded else values, u

    def _features(self, z: str) -> str:
        basis = self._listing.basis
        if isinstance(basis, core.KernelBasis):
            points, gamma = basis.landmarks, basis.gamma
            if basis.is_rbf:
                squares = self.add("Mul", z, z)
                own = self.add("MatMul", squares, np.full((points.shape[1], 1), gamma))
                crossed = self._affine(z, 2 * gamma * points, -gamma * (points**2).sum(axis=1))
                return self.add("Exp", self.add("Sub", crossed, own))
            factors = [self._affine(z, gamma * points, np.array([basis.coef0]))] * basis.degree
        elif isinstance(basis, core.MonomialBasis):
            factors = [
                self._or_one(self.add("Gather", z, columns, axis=1), columns >= 0)
                for columns in monomial_columns(basis).T
            ]
        elif isinstance(basis, core.RampBasis):
            t = self.add("Gather", z, np.array(basis.columns, np.int64), axis=1)
            t = self.add("Mul", self.add("Sub", t, np.array(basis.starts)), np.array(basis.slopes))
            t = self.add("Min", self.add("Max", t, np.zeros(1)), np.array(basis.limits))
            powers = np.array(basis.powers)
            factors = [t, *(self._or_one(t, powers > i) for i in range(powers.max()))]
        else:
            return z
        return reduce(lambda a, b: self.add("Mul", a, b), factors)

    def _or_one(self, values: str, kept: Array) -> str:
        return self.add("Add", self.add("Mul", values, 1.0 * kept), 1.0 - kept)

    def _affine(self, u: str, weights: Array, constants: Array) -> str:
        if self._single:
            return self.add("Gemm", u, weights.T, constants)
        return self.add("Add", self.add("MatMul", u, weights.T), constants)

    def _values(self, u: str, rest: Array, functions: core.Functions) -> str:
        """Of u + rest. Scores and projections have weights, or else a form for each function."""
        constants = functions.constants
        possible = constants > -np.inf
        if self._single:
            constants = np.where(possible, constants, _IMPOSSIBLE)
        if (weights := functions.weights) is not None:
            weights = weights * possible[:, None]
            return self._affine(u, weights, constants + weights @ rest)
        forms = functions.forms
        assert forms is not None
        means, signs = forms.means - rest, forms.signs
        z = self._affine(u, forms.factors, forms.constants + forms.factors @ rest)
        squares = self.add("Reshape", self.add("Mul", z, z), np.array([-1, len(signs)], np.int64))
        halves = self.add("MatMul", squares, -signs[:, None] / 2)
        sums = self.add("Reshape", halves, np.array([-1, len(means)], np.int64))
        if (precisions := forms.precisions) is not None:
            solved = precisions * means
            sums = self.add("Add", sums, self._affine(u, solved, -(solved * means).sum(axis=1) / 2))
            diagonal = self.add("MatMul", self.add("Mul", u, u), precisions.T / 2)
            sums = self.add("Sub", sums, diagonal)
        return self.add("Add", sums, constants)

    def _gains(self, probabilities: str, costs: Array) -> str:
        """Answers that have about as many pairs are worked out together, padded to one number."""
        true, predicted, excess = cost_pairs(costs)
        counts = np.bincount(predicted, minlength=len(self.labels))
        starts, levels = counts.cumsum() - counts, np.frexp(counts)[1]
        parts, order = [], np.argsort(levels, kind="stable")
        for level in np.unique(levels):
            answers = np.flatnonzero(levels == level).astype(np.int64)
            gains = self.add("Gather", probabilities, answers, axis=1)
            if most := counts[answers].max():
                used = np.arange(most) < counts[answers, None]
                pairs = (starts[answers, None] + np.arange(most)) * used
                terms = self.add("Gather", probabilities, true[pairs], axis=1)
                losses = self.add(
                    "MatMul", self.add("Mul", terms, excess[pairs] * used), np.ones(most)
                )
                gains = self.add("Sub", gains, losses)
            parts.append(gains)
        places = np.argsort(order).astype(np.int64)
        return self.add("Gather", self.add("Concat", *parts, axis=1), places, axis=1)

    def classify(
        self, x: str, label: str, probabilities: str, element_type: int, decisions: bool = False
    ) -> None:
        """With `decisions` those stand in for the probabilities; for two classes, as (-z, z)."""
        listing, costs = self._listing, self._program.costs
        # Without a map, scores show a row that is not finite, and are quicker to look at.
        by_scores = self._single and listing.basis is None
        scores, u = self._values_of(x, listing.scoring_steps, self._program.scores, not by_scores)
        merits = scores
        if costs.matrix is not None:
            merits = self.add("MatMul", self.add("Softmax", scores, axis=1), -costs.matrix)
        elif costs.pairs is not None:
            merits = self._gains(self.add("Softmax", scores, axis=1), costs.pairs)
        best = self.add("ArgMax", merits, axis=1, keepdims=0)
        named = {}
        if by_scores:
            finite = self.add("Less", self.add("ReduceL1", scores, keepdims=0), np.array(np.inf))
            best = self.add("Where", finite, best, np.array(len(self.labels), np.int64))
            named["name"] = self._unique(_GUARD)
        self.add("Gather", self.labels, best, output=label, axis=0, **named)
        if self._single:
            self.add("Softmax", scores, output=probabilities, axis=1)
            return
        if not decisions:
            scores = self.add("Softmax", scores, axis=1)
        elif len(self.labels) == 2:
            scores = self.add("MatMul", scores, np.array([[1.0, -1.0], [-1.0, 1.0]]))
        elif (common := self._program.scores.common) is not None:
            scores = self.add("Add", scores, self._affine(u, common[0], np.array(common[1:])))
        self.add("Cast", scores, output=probabilities, to=element_type)

    def project(self, x: str, output: str, element_type: int) -> None:
        if self._program.projection is None:
            raise ValueError("This model has no axes, so it cannot transform.")
        projection, _ = self._values_of(x, self._listing.steps, self._program.projection)
        self.add("Cast", projection, output=output, to=element_type)


def onnx_labels(classes: Array) -> Array:
    """int64 where that loses nothing, and otherwise text: the two that ONNX classifiers use."""
    values = classes.tolist()
    numeric = classes.dtype.kind in "biufO" and all(
        isinstance(v, (int, float, np.number)) for v in values
    )
    if numeric and all(-(2**63) <= v < 2**63 for v in values):
        return np.array([int(v) for v in values], dtype=np.int64)
    return np.array([as_bytes(label) for label in classes], dtype=object)


def to_onnx(m: Any, dtype: Any = "float64") -> "onnx.ModelProto":
    """A model as an ONNX graph. It needs the ``onnx`` extra.

    The input is ``X``, float32 (n, d). The outputs are ``label``, (n,), which is int64 for numeric
    labels and text for others, and ``probabilities``, float32 (n, K). A row that is not
    finite fails the run.

    Parameters
    ----------
    m : a fitted estimator, a `Predictor`, or a pipeline
        A pipeline may start with scikit-learn's affine scalers, PCA and feature selectors.
    dtype : {"float64", "float32"}, default "float64"
        The arithmetic inside. float32 is several times faster, and near ties may then fall the
        other way. A model whose probabilities it could move by 1e-3 stays in float64, with a
        warning.
    """
    name = np.dtype(dtype).name if isinstance(dtype, (np.dtype, type)) else dtype
    single = check.option("dtype", name, ("float64", "float32")) == "float32"
    listing = read_listing(m)
    if single and not (error := float32_error(m, listing)) < _MOST_FLOAT32_ERROR:
        message = f"float32 could move this model's probabilities by {min(error, 1):.1g}"
        warnings.warn(f"{message}, so its graph works in float64.", stacklevel=2)
        single = False
    graph: Graph = Graph(
        listing, lambda hint: f"{hint}_{len(graph.nodes)}_{len(graph.constants)}", single
    )
    from onnx import TensorProto, helper

    graph.classify("X", "label", "probabilities", TensorProto.FLOAT)
    describe = helper.make_tensor_value_info
    inputs = [describe("X", TensorProto.FLOAT, ["n", listing.n_features])]
    outputs = [
        describe("label", helper.np_dtype_to_tensor_dtype(graph.labels.dtype), ["n"]),
        describe("probabilities", TensorProto.FLOAT, ["n", len(graph.labels)]),
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "fisherlda", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="fisherlda",
        producer_version=__version__,
    )
