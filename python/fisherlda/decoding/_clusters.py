"""The cluster test: its input, and the names of its results."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from .._input.trials import Neighbours, read_lists
from .._runtime.native import core
from .._runtime.util import Array

# Equal means of folds can differ by the order in which they were summed.
TIE = 1e-12


class Cluster(NamedTuple):
    """Tasks that pass a threshold and touch each other."""

    mask: Array
    """Which tasks are in it, as booleans of the shape of the result's `mean`, (tasks...)."""
    mass: float
    """The sum, over its tasks, of the score less that task's threshold."""
    pvalue: float
    """(1 + the permutations whose largest mass is at least this one) / (1 + all permutations)."""

    def __repr__(self) -> str:
        return f"<Cluster: {self.mask.sum()} tasks, mass {self.mass:.3g}, p = {self.pvalue:.3g}>"


def find_clusters(
    observed: Array, null: Array, level: float, adjacency: Neighbours | None
) -> list[Cluster]:
    """`adjacency` is for the first axis of `observed`, or for its first few axes flattened."""
    shape = observed.shape
    if adjacency is not None:
        observed = observed.reshape(_with_places_first(shape, len(adjacency[0]) - 1))
    masks, masses, pvalues = _cluster_test(observed, null, level, adjacency)
    return list(map(Cluster, masks.reshape(len(masks), *shape), masses, pvalues))


def find_pair_clusters(observed: Array, null: Array, level: float) -> list[Cluster]:
    """The clusters of a pairwise result. None spans two pairs, and each mask is symmetric."""
    first, second = np.triu_indices(len(observed), 1)
    apart = np.zeros(len(first) + 1, np.intp), np.empty(0, np.intp)
    of_pairs, masses, pvalues = _cluster_test(
        observed[first, second], null[:, first, second], level, apart
    )
    masks = np.zeros((len(masses), *observed.shape), bool)
    cluster, pair, *task = np.nonzero(of_pairs)
    masks[(cluster, first[pair], second[pair], *task)] = True
    masks[(cluster, second[pair], first[pair], *task)] = True
    return list(map(Cluster, masks, masses, pvalues))


def centres_are_features(neighbours: Neighbours) -> bool:
    """Whether centre i is feature i, so that the spheres also say which centres touch."""
    starts, columns = neighbours
    count = len(starts) - 1
    is_own = columns == np.arange(count).repeat(np.diff(starts))
    return bool(columns.max() < count == is_own.sum())


def read_adjacency(
    given: Any, spheres: Neighbours | None, shape: tuple[int, ...]
) -> Neighbours | None:
    """Which places touch, for scores of this shape: as given, or by a searchlight's spheres."""
    if given is not None:
        count = given.shape[0] if hasattr(given, "tocsr") else len(given)
        _with_places_first(shape, count)  # a wrong size is the first thing to report
        return read_lists("adjacency", given, count)
    if spheres is not None and not centres_are_features(spheres):
        raise ValueError(
            "The centres of this searchlight are not its features, so it is not known which touch. "
            "Pass adjacency, such as decoding.neighbours of the centres' mask."
        )
    return spheres


def _with_places_first(shape: tuple[int, ...], count: int) -> tuple[int, ...]:
    """The shape with its first few axes flattened into one of `count` places."""
    for axes in range(1, len(shape) + 1):
        if prod(shape[:axes]) == count:
            return (count, *shape[axes:])
    raise ValueError(f"adjacency is for {count} places, and the scores have shape {shape}.")


def _cluster_test(
    observed: Array, null: Array, level: float, adjacency: Neighbours | None
) -> tuple[Array, list[float], list[float]]:
    """The masks, masses and p-values of the clusters, largest mass first."""
    observed, null = (np.asarray(x, np.float64, order="C") for x in (observed, null))
    of_task, masses, largest = core.clusters(observed, null, level, TIE, adjacency)
    lower = np.searchsorted(np.sort(largest), masses - TIE * (1 + masses))
    order, passing = np.argsort(-masses, kind="stable"), np.flatnonzero(of_task >= 0)
    remedy = "Use a smaller threshold."
    core.require_memory(1 / 8, len(masses), observed.size, "The clusters' masks", remedy)
    masks = np.zeros((len(masses), observed.size), bool)
    masks[np.argsort(order)[of_task[passing]], passing] = True
    pvalues = (1 + len(null) - lower) / (1 + len(null))
    return (
        masks.reshape(len(masks), *observed.shape),
        masses[order].tolist(),
        pvalues[order].tolist(),
    )
