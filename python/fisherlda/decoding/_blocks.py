"""Which trials a permutation keeps together."""

from typing import Any, NamedTuple

import numpy as np

from .._input.trials import number_values
from .._runtime.util import Array

# Runs of equal labels are blocks where chance would make this many times as many, and the gap is
# this many standard deviations.
_LEAST_RATIO, _LEAST_SURPRISE = 1.4, 2.5
# A typical class must have several runs, or two among many. Otherwise the trials have most likely
# been sorted by class.
_SEVERAL, _MANY = 3, 8


class Blocks(NamedTuple):
    of_trial: Array  # each trial's block, numbered from 0
    groups: Array  # each block's group; blocks change places only within one
    description: str  # of what moves, for the result's `shuffled`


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
    description = "single trials" if count == n else f"{count} whole blocks ({how})"
    description += " within each group" if n_groups > 1 else ""
    first_trials = np.unique(of_trial, return_index=True)[1]
    return Blocks(of_trial, group[first_trials], description)


def joint_numbers(a: Array, b: Array) -> Array:
    """Numbers the distinct pairs of two non-negative integers from 0, in their order."""
    return np.unique(a.astype(np.int64) * (int(b.max()) + 1) + b, return_inverse=True)[1]


def _runs(codes: Array, group: Array) -> Array:
    """Each trial's block: its run of equal labels if the design has such runs, else itself."""
    n, order = len(codes), np.argsort(group, kind="stable")
    codes, group = codes[order], group[order]
    starts = _run_starts(codes, group)
    typical = np.median(np.bincount(codes[starts]))
    has_several = typical >= _SEVERAL or (typical >= 2 and starts.sum() >= _MANY)
    if not has_several or not _is_clumped(codes, group):
        return np.arange(n)
    return np.asarray((np.cumsum(starts) - 1)[np.argsort(order)])


def _run_starts(codes: Array, group: Array) -> Array:
    return np.asarray((np.diff(codes, prepend=-1) != 0) | (np.diff(group, prepend=-1) != 0))


def _is_clumped(codes: Array, group: Array) -> bool:
    """Whether the label changes far less often than in a random order within each group."""
    cells = joint_numbers(group, codes)
    sizes, alike = np.bincount(group)[group], np.bincount(cells)[cells]
    n_groups = group.max() + 1
    expected = float((1 - alike / sizes).sum())
    changes = _run_starts(codes, group).sum() - n_groups
    spread = np.sqrt(max(expected * (1 - expected / max(len(codes) - n_groups, 1)), 1))
    return bool(
        _LEAST_RATIO * changes <= expected and expected - changes >= _LEAST_SURPRISE * spread
    )
