"""Which trials a permutation keeps together."""

from typing import Any, NamedTuple

import numpy as np

from .._input.trials import number_values
from .._util import Array

# Runs of equal labels are blocks where chance would make this many times as many, and the gap is
# this many standard deviations.
_LEAST_RATIO, _LEAST_SURPRISE = 1.4, 2.5
# A gap of fewer standard deviations than this is put down to chance.
_PLAUSIBLE = 2.0
# With fewer runs to a class, the trials have most likely been sorted by class.
_FEWEST_RUNS = 3


class Blocks(NamedTuple):
    of_trial: Array  # each trial's block, numbered from 0
    groups: Array  # each block's group; blocks change places only within one
    words: str


def find_blocks(blocks: Any, codes: Array, groups: Any) -> Blocks:
    """The blocks that were asked for or, for None, those that the labels and groups show."""
    n = len(codes)
    group = np.zeros(n, np.intp) if groups is None else number_values("groups", groups, n)
    n_groups = group.max() + 1
    if blocks is False or blocks is np.False_:
        of_trial, how = np.arange(n), ""
    elif blocks is not None:
        of_trial, how = joint_numbers(group, number_values("blocks", blocks, n)), "as given"
    elif joint_numbers(group, codes).max() + 1 == n_groups:
        of_trial, how = group, ""
    else:
        of_trial, how = _runs(codes, group), "found as runs of equal labels"
    count = of_trial.max() + 1
    if count == n_groups > 1:
        return Blocks(of_trial, np.zeros(count, np.intp), "whole groups")
    words = "single trials" if count == n else f"{count} whole blocks ({how})"
    own = group[np.unique(of_trial, return_index=True)[1]]
    return Blocks(of_trial, own, words + (" within each group" if n_groups > 1 else ""))


def joint_numbers(a: Array, b: Array) -> Array:
    """Numbers the distinct pairs of two non-negative integers from 0, in their order."""
    return np.unique(a.astype(np.int64) * (int(b.max()) + 1) + b, return_inverse=True)[1]


def _runs(codes: Array, group: Array) -> Array:
    """Each trial's run of equal labels within its group if the design has blocks, else its own."""
    n, order = len(codes), np.argsort(group, kind="stable")
    codes, group = codes[order], group[order]
    starts = _run_starts(codes, group)
    surplus, ratio = _lack_of_changes(codes, group)
    if (
        np.bincount(codes[starts]).min() < _FEWEST_RUNS
        or surplus < _LEAST_SURPRISE
        or ratio < _LEAST_RATIO
    ):
        return np.arange(n)
    # Neighbouring blocks that have the same label make one long run. So runs are cut to the length
    # of a short one, if the labels of the pieces then change as often as chance would have it.
    run = np.cumsum(starts) - 1
    sizes, labels = np.bincount(run), codes[starts]
    short = min(np.quantile(sizes[labels == k], 0.25, method="lower") for k in np.unique(labels))
    pieces = np.maximum((sizes / short + 0.25).astype(np.intp), 1)
    cut = _lack_of_changes(labels.repeat(pieces), group[starts].repeat(pieces))[0] < _PLAUSIBLE
    if cut:
        along = np.arange(n) - np.flatnonzero(starts)[run]
        run = (pieces.cumsum() - pieces)[run] + along * pieces[run] // sizes[run]
    return np.asarray(run[np.argsort(order)])


def _run_starts(codes: Array, group: Array) -> Array:
    return np.asarray((np.diff(codes, prepend=-1) != 0) | (np.diff(group, prepend=-1) != 0))


def _lack_of_changes(codes: Array, group: Array) -> tuple[float, float]:
    """How much more often the label would change in a random order within each group: in standard
    deviations, and as a ratio."""
    cells = joint_numbers(group, codes)
    sizes, alike = np.bincount(group)[group], np.bincount(cells)[cells]
    n_groups = group.max() + 1
    expected = float((1 - alike / sizes).sum())
    changes = _run_starts(codes, group).sum() - n_groups
    spread = np.sqrt(max(expected * (1 - expected / max(len(codes) - n_groups, 1)), 1))
    return (expected - changes) / spread, expected / max(changes, 1)
