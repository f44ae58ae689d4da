"""The labels and folds of each permutation.

Folds are seldom independent of the labels: a stratified splitter balances them for the true ones
alone. In an unbalanced fold the training and test shares lean opposite ways, which pulls a score
down, so null scores on the same folds would be too low. A permutation therefore moves a trial's
label and its place in the folds together, which is the same as moving its data. Where it only
exchanges trials that have the same place, the folds stay as they are, and fits can share work.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._input import parameters as check
from .._input.class_sets import class_members
from .._input.splits import is_partition
from .._runtime.native import core
from .._runtime.util import Array, warn_caller
from ._blocks import Blocks, find_blocks, joint_numbers

Folds = list[tuple[Array, Array]]

# Shuffles stay within the folds if that still changes this share of the labels that a free shuffle
# would, and leaves this many labellings to draw from.
_LEAST_CHANGE, _FEWEST_LABELLINGS = 0.8, 1e4
# Below this share, the groups leave a test next to no power.
_FEW_CHANGES = 0.25
# A class keeps about this many of its blocks in all, so that no training fold is left without it.
_FEWEST_BLOCKS = 4


class Shuffles(NamedTuple):
    labels: Array  # class numbers, (P, n)
    sources: Array | None  # whose place in the folds each trial takes, (P, n); None if its own
    description: str


def read_shuffles(
    permutations: Any, codes: Array, folds: Folds, groups: Any, blocks: Any, random_state: Any
) -> Shuffles:
    n = len(codes)
    if np.ndim(permutations):
        if blocks is not None:
            raise ValueError("Row orders already say what moves, so pass them without blocks.")
        return _from_row_orders(np.asarray(permutations), codes, folds)
    if not (count := check.integer("permutations", permutations, 0)):
        return Shuffles(np.empty((0, n), codes.dtype), None, "nothing")
    core.require_memory(4, count, n, "The permuted labels", "Use fewer permutations.")
    found = find_blocks(blocks, codes, groups)
    members = class_members(found.of_trial, len(found.groups))
    cells, moves_folds, description = _exchangeable(found, members, codes, folds)
    sources = _sources(found.of_trial, codes, cells, count, generator(random_state))
    labels = np.ascontiguousarray(codes[sources])
    if moves_folds and _cuts_blocks(_fold_places(folds, n), found.of_trial):
        sources = np.array([_spread_evenly(own, codes) for own in sources])
    return Shuffles(labels, sources if moves_folds else None, description)


def generator(random_state: Any) -> np.random.Generator:
    is_old = isinstance(random_state, np.random.RandomState)
    return np.random.default_rng(random_state.randint(2**31) if is_old else random_state)


def moved_folds(folds: Folds, sources: Array) -> Folds:
    """The folds once each trial has taken the place of its source."""
    trials = np.arange(len(sources))

    def moved(side: Array) -> Array:
        return trials.repeat(np.bincount(side, minlength=len(trials))[sources])

    # A block that takes the place of a longer one fills only some of its places.
    return [fold for fold in ((moved(a), moved(b)) for a, b in folds) if all(map(len, fold))]


def _from_row_orders(orders: Array, codes: Array, folds: Folds) -> Shuffles:
    n = len(codes)
    if (
        orders.shape[1:] != (n,)
        or orders.dtype.kind not in "iu"
        or (np.sort(orders) != np.arange(n)).any()
    ):
        raise ValueError(
            f"Each row of permutations must put the numbers 0 to {n - 1} in some order."
        )
    labels = np.ascontiguousarray(codes[orders])
    counts = np.array([np.bincount(codes[test], minlength=codes.max() + 1) for _, test in folds])
    is_stratified = len(folds) > 1 and counts.all() and np.ptp(counts, axis=0).max() <= 1
    if is_stratified and any((np.sort(labels[:, t]) != np.sort(codes[t])).any() for _, t in folds):
        warn_caller(
            "These row orders unbalance folds that are balanced for the true labels, which makes "
            "p-values too small. Keep trials within their test folds, or pass a number."
        )
    return Shuffles(labels, None, "the labels, by the given row orders, with the folds fixed")


def _exchangeable(
    blocks: Blocks, members: list[Array], codes: Array, folds: Folds
) -> tuple[Array, bool, str]:
    """Decides which blocks may change places: those in the same cell.

    Returns each block's cell, whether the folds move with the labels, and a description.
    """
    firsts = np.array([rows[0] for rows in members])
    cells, labels = blocks.groups, codes[firsts]
    if (labels[blocks.of_trial] != codes).any():
        # A sequence of several labels fits only a block of the same length.
        cells = joint_numbers(cells, np.bincount(blocks.of_trial))
        known: dict[bytes, int] = {}
        labels = np.array([known.setdefault(codes[rows].tobytes(), len(known)) for rows in members])
    changed = _mixing(cells, labels)[0]
    if not changed:
        raise ValueError(
            f"Shuffling {blocks.description} changes no label. Blocks with several labels change "
            "places only with others of their length. Pass other blocks, or leave them out."
        )
    if changed < _FEW_CHANGES * _mixing(np.zeros_like(cells), labels)[0]:
        warn_caller(
            f"Shuffling {blocks.description} changes few labels, so p-values cannot be small. "
            "Check the labels of groups that should hold one class, or pass other groups or "
            "blocks."
        )
    if _leaves_one_out(folds, blocks.of_trial):
        return cells, False, blocks.description
    places = _fold_places(folds, len(codes))
    if not _cuts_blocks(places, blocks.of_trial):
        within = joint_numbers(cells, places[firsts])
        if within.max() == cells.max():
            return cells, False, blocks.description
        still, log_left = _mixing(within, labels)
        if still >= _LEAST_CHANGE * changed and log_left >= math.log(_FEWEST_LABELLINGS):
            joint = " and" if blocks.groups.any() else " within each"
            return within, False, f"{blocks.description}{joint} fold"
    return cells, True, f"{blocks.description}, together with their places in the folds"


def _mixing(cells: Array, labels: Array) -> tuple[float, float]:
    """How well shuffles within cells mix the labels.

    Returns the expected number of labels that change, and the log of the number of labellings.
    """
    alike = joint_numbers(cells, labels)
    sizes, counts = np.bincount(cells), np.bincount(alike)
    logs = [sum(math.lgamma(size + 1) for size in each.tolist()) for each in (sizes, counts)]
    return float((1 - counts[alike] / sizes[cells]).sum()), logs[0] - logs[1]


def _leaves_one_out(folds: Folds, of_trial: Array) -> bool:
    """Whether each trial, or each block, is a fold. Any shuffle then leaves the same folds."""
    n = len(of_trial)
    return (
        (len(folds) == n or all(np.ptp(of_trial[test]) == 0 for _, test in folds))
        and len(folds) in (n, of_trial.max() + 1)
        and is_partition([test for _, test in folds], n)
        and all(is_partition(list(fold), n) for fold in folds)
    )


def _fold_places(folds: Folds, n: int) -> Array:
    """Equal numbers for trials that are on the same side of every fold."""
    places = np.zeros(n, np.intp)
    for fold in folds:
        for side in fold:
            places = joint_numbers(places, np.bincount(side, minlength=n))
    return places


def _cuts_blocks(places: Array, of_trial: Array) -> bool:
    """Whether the trials of some block have different places in the folds."""
    return bool(joint_numbers(of_trial, places).max() > of_trial.max())


def _spread_evenly(sources: Array, codes: Array) -> Array:
    """Blocks of unequal length take some places twice and others never, which would unbalance the
    folds. So each class's trials are spread over its places, in the order of their sources."""
    labels = codes[sources]
    order = np.lexsort((sources, labels))
    places, true, now = np.argsort(codes, kind="stable"), np.bincount(codes), np.bincount(labels)
    k = labels[order]
    points = (np.arange(len(k)) - (now.cumsum() - now)[k] + 0.5) / now[k]
    spread = np.empty_like(sources)
    spread[order] = places[(true.cumsum() - true)[k] + (points * true[k]).astype(np.intp)]
    return spread


def _sources(
    of_trial: Array, codes: Array, cells: Array, count: int, random: np.random.Generator
) -> Array:
    """For each permutation and trial, the trial at the same point of the block that it replaces."""
    by_block, sizes = np.argsort(of_trial, kind="stable"), np.bincount(of_trial)
    starts, orders = sizes.cumsum() - sizes, np.tile(np.arange(len(cells)), (count, 1))
    for some in class_members(cells, cells.max() + 1):
        orders[:, some] = random.permuted(orders[:, some], axis=1)
        if np.ptp(sizes[some]):
            labels, least = codes[by_block[starts[some]]], _FEWEST_BLOCKS // (cells.max() + 1)
            orders[:, some] = _deal_to_classes(orders[:, some], some, sizes, labels, least)
    replaced = orders[:, of_trial]
    if len(sizes) == len(of_trial):
        return np.asarray(by_block[replaced])
    points = (np.argsort(by_block) - starts[of_trial] + 0.5) / sizes[of_trial]
    return np.asarray(by_block[starts[replaced] + (points * sizes[replaced]).astype(np.intp)])


def _deal_to_classes(
    shuffled: Array, blocks: Array, sizes: Array, labels: Array, least: int
) -> Array:
    """For each row of `shuffled`, the block that each of `blocks` replaces, if lengths differ.

    Exchanging their labels would change the classes' shares of the trials, and with them the score
    of a guess. So the shuffled blocks are dealt to each class in turn until it has its share,
    and `least` blocks if it had so many.
    """
    by_class, labels = (
        blocks[np.argsort(labels, kind="stable")],
        np.unique(labels, return_inverse=True)[1],
    )
    true, shares = np.bincount(labels), np.bincount(labels, sizes[blocks]).cumsum()
    fewest = np.minimum(true, least)
    middles = sizes[shuffled].cumsum(axis=1) - sizes[shuffled] / 2
    replaced, place = np.empty_like(shuffled), np.arange(len(blocks))
    begin = np.zeros((len(shuffled), 1), np.intp)
    for k, first in enumerate(true.cumsum() - true):
        end = (middles < shares[k]).sum(axis=1, keepdims=True)
        end = end.clip(begin + fewest[k], len(blocks) - fewest[k + 1 :].sum())
        ranks = ((place - begin + 0.5) / (end - begin).clip(1) * true[k]).astype(np.intp)
        own = (place >= begin) & (place < end)
        replaced[own], begin = by_class[first + ranks[own]], end
    return np.take_along_axis(replaced, np.argsort(shuffled, axis=1), axis=1)
