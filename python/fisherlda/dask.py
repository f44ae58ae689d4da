"""LDA, QDA and probabilistic LDA on Dask arrays and DataFrames. It needs the ``dask`` extra.

Each block of rows is reduced to class statistics where it lies, and those merge in a tree.
"""

import re
import sys
from contextlib import nullcontext
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ._input.rows import read_inputs
from ._predictor import Output, Predictor
from ._runtime.util import Array, needs_extra
from ._statistics import ClassStatistics

with needs_extra("dask"):
    import dask
    import dask.array as da
    from dask.diagnostics import ProgressBar

if TYPE_CHECKING:
    from ._estimator.streaming import StreamingMixin
    from ._plda import ProbabilisticLinearDiscriminantAnalysis

__all__ = ["fit", "predict", "predict_proba", "statistics", "transform"]

_Model = TypeVar("_Model", bound="StreamingMixin | ProbabilisticLinearDiscriminantAnalysis")
_FAN_IN = 4

# Tasks that put rows in the order in which they happen to arrive.
_UNORDERED = re.compile(r"diskshuffle|shuffle.p2p|p2p.?shuffle|hash.?join")


def fit(
    m: _Model, X: Any, y: Any, sample_weight: Any = None, *, progress: bool | None = None
) -> _Model:
    """Fits LDA, QDA or probabilistic LDA to Dask collections, and returns the estimator.

    X is (n, d), and y and `sample_weight` are (n,). The arguments are those of `statistics`.
    """
    if not hasattr(m, "fit_statistics"):
        raise TypeError(f"Dask fits need LDA, QDA or probabilistic LDA; got {type(m).__name__}.")
    per_class = m._needs_class_scatters()
    m.fit_statistics(statistics(X, y, sample_weight, per_class=per_class, progress=progress))
    return m


def statistics(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    per_class: bool = False,
    progress: bool | None = None,
) -> ClassStatistics:
    """Computes the `ClassStatistics` of a Dask array or DataFrame on the current scheduler.

    Parameters
    ----------
    X : Dask array or DataFrame, (n, d)
    y, sample_weight : Dask or in-memory arrays or series, (n,)
        Matched with X by position, however they are chunked.
    per_class : bool, default False
    progress : bool, optional
        Whether to show Dask's progress bar. By default it shows on a terminal.
    """
    _require_collection(X)
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    show = bool(sys.stdout and sys.stdout.isatty()) if progress is None else progress
    collections = [X, y] if sample_weight is None else [X, y, sample_weight]
    columns = [_row_blocks(c) for c in collections]
    _require_one_order(columns)
    sizes = [_known_sizes(c) for c in collections]

    # Counting rows can cost a whole pass, so blocks that may well be aligned are tried as they are.
    if None in sizes and len({len(blocks) for blocks in columns}) == 1:
        result = _compute(_reduce(columns, per_class), show)
        if result is not None:
            return result
    uncounted = [
        known or [dask.delayed(len)(b) for b in blocks]
        for known, blocks in zip(sizes, columns, strict=True)
    ]
    counted = dask.compute(*uncounted)
    if len(totals := {sum(lengths) for lengths in counted}) > 1:
        raise ValueError(
            f"X, y and sample_weight have inconsistent numbers of rows: {sorted(totals)}."
        )
    cut = [
        _recut(b, lengths, counted[0]) for b, lengths in zip(columns[1:], counted[1:], strict=True)
    ]
    result = _compute(_reduce([columns[0], *cut], per_class), show)
    if result is None:
        raise ValueError("The blocks do not have the numbers of rows that their chunks state.")
    return result


def predict(m: Any, X: Any) -> Any:
    """The labels, as a lazy Dask array (n_samples,). `m` is a fitted estimator or a `Predictor`."""
    return _map_rows(m, X, Output.LABELS)


def predict_proba(m: Any, X: Any) -> Any:
    """The probabilities, as a lazy Dask array (n_samples, n_classes)."""
    return _map_rows(m, X, Output.PROBABILITIES)


def transform(m: Any, X: Any) -> Any:
    """The projection, as a lazy Dask array (n_samples, n_components)."""
    return _map_rows(m, X, Output.PROJECTION)


def _require_collection(X: Any) -> None:
    is_series = hasattr(X, "to_frame")
    if not dask.is_dask_collection(X) or not (is_series or getattr(X, "ndim", None) == 2):
        raise TypeError(
            "X must be a 2-D Dask array or DataFrame, or a Series of embeddings; got "
            f"{type(X).__name__}."
        )


def _whole_rows(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _row_blocks(collection: Any) -> list[Any]:
    """Unoptimised, so that X and y from one source share the tasks that read it."""
    if isinstance(collection, da.Array):
        return list(_whole_rows(collection).to_delayed(optimize_graph=False).ravel())
    if dask.is_dask_collection(collection):
        return list(collection.to_delayed(optimize_graph=False))
    return [collection]


def _require_one_order(columns: list[list[Any]]) -> None:
    """A shuffle that is run once for X and again for y gives them different orders."""
    shuffles = set()
    for blocks in columns:
        lazy = [block.__dask_graph__() for block in blocks if dask.is_dask_collection(block)]
        graphs = {id(graph): graph for graph in lazy}
        names = {
            key[0] if isinstance(key, tuple) else key for graph in graphs.values() for key in graph
        }
        shuffles.add(frozenset(name for name in names if _UNORDERED.search(str(name))))
    if len(shuffles) > 1:
        raise ValueError(
            "X, y and sample_weight do not come from one run of the same shuffle, sort or "
            "merge, so their rows would not match. Pass the Dask frames themselves, as in "
            "fit(m, frame[columns], frame.label) and without .values, or persist the frame first."
        )


def _known_sizes(collection: Any) -> list[int] | None:
    if not dask.is_dask_collection(collection):
        if not hasattr(collection, "__len__"):
            raise ValueError(f"y and sample_weight need one value to a row; got {collection!r}.")
        return [len(collection)]
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return list(collection.chunks[0])
    return None


def _slice(block: Any, start: int, stop: int) -> Any:
    return getattr(block, "iloc", block)[start:stop]


def _join(*pieces: Any) -> Any:
    return np.concatenate(pieces) if pieces else np.empty(0)


def _recut(blocks: list[Any], sizes: list[int], wanted: list[int]) -> list[Any]:
    """The same rows, in blocks of the wanted sizes."""
    if sizes == wanted:
        return blocks
    edges, cuts, result = np.cumsum([0, *sizes]), np.cumsum([0, *wanted]), []
    for start, stop in pairwise(cuts):
        pieces = []
        for i in range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop)):
            cut = dask.delayed(_slice) if dask.is_dask_collection(blocks[i]) else _slice
            if sizes[i]:
                pieces.append(cut(blocks[i], int(max(start - edges[i], 0)), int(stop - edges[i])))
        result.append(pieces[0] if len(pieces) == 1 else dask.delayed(_join)(*pieces))
    return result


def _block_statistics(number: int, per_class: bool, X: Any, *rest: Any) -> ClassStatistics | None:
    """None if the blocks turn out not to be aligned."""
    if any(len(column) != X.shape[0] for column in rest):
        return None
    try:
        return ClassStatistics(per_class).update(X, *rest)
    except ValueError as error:
        raise type(error)(f"In block {number}, counting rows from its start: {error}") from error


def _merge(*parts: ClassStatistics | None) -> ClassStatistics | None:
    present = [part for part in parts if part is not None]
    return sum(present[1:], present[0]) if len(present) == len(parts) else None


def _reduce(columns: list[list[Any]], per_class: bool) -> Any:
    level = [
        dask.delayed(_block_statistics)(number, per_class, *blocks)
        for number, blocks in enumerate(zip(*columns, strict=True))
    ]
    while len(level) > 1:
        level = [
            dask.delayed(_merge)(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)
        ]
    return level[0]


def _compute(task: Any, show: bool) -> ClassStatistics | None:
    client = getattr(dask.base.get_scheduler(collections=[task]), "__self__", None)
    on_cluster = hasattr(client, "scheduler_info")
    if show and on_cluster:
        from distributed import progress

        task = task.persist()
        progress(task)
    with ProgressBar() if show and not on_cluster else nullcontext():
        result: ClassStatistics | None = task.compute()
    return result


def _apply(block: Any, predictor: Predictor, output: Output) -> Array:
    inputs = read_inputs(block, allow_empty=True)
    if inputs.is_blank:
        inputs = read_inputs(np.empty((0, predictor.n_features)), allow_empty=True)
    predictor._check(inputs)
    return predictor._output(inputs, output)


def _predictor_of(m: Any, output: Output) -> Predictor:
    if isinstance(m, Predictor):
        return m
    if hasattr(m, "score_pairs") and output is not Output.PROJECTION:
        raise TypeError(f"{type(m).__name__} is not a classifier. It only transforms Dask's rows.")
    predictor: Predictor = m._fitted().predictor if hasattr(m, "score_pairs") else m.predictor()
    return predictor


def _map_rows(m: Any, X: Any, output: Output) -> Any:
    _require_collection(X)
    predictor = _predictor_of(m, output)
    is_array = isinstance(X, da.Array)
    # Trying no rows finds the result's type and width, and refuses the wrong columns at once.
    empty = _apply(np.empty((0, X.shape[1]), X.dtype) if is_array else X._meta, predictor, output)
    shared = dask.delayed(predictor, traverse=False)
    if is_array:
        rows = _whole_rows(X)
        shape = (
            {"drop_axis": 1}
            if output is Output.LABELS
            else {"chunks": (rows.chunks[0], empty.shape[1:])}
        )
        return rows.map_blocks(_apply, shared, output, meta=empty, dtype=empty.dtype, **shape)
    return X.map_partitions(_apply, predictor, output, meta=empty, enforce_metadata=False)
