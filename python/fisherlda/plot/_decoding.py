"""The picture that suits a decoding result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._input import parameters as check
from ..decoding import Cluster, DecodingResult
from ..decoding._clusters import centres_are_features
from . import _courses, _maps
from ._scores import Marks


def decoding(
    r: DecodingResult | Mapping[Any, DecodingResult],
    times: Any = None,
    *,
    alpha: float = 0.05,
    clusters: bool | Sequence[Cluster] = True,
    mask: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Time courses, the time-by-time image or a searchlight's map, with what is significant.

    A course has a band of one standard error over its folds or subjects. That of `pairwise` is the
    mean of the pairs.

    Parameters
    ----------
    r : a result of `fisherlda.decoding`, or a dict of time courses by name
    times : array-like, optional
        Such as ``epochs.times``. By default the samples are counted. For an image it may be a
        pair, for its rows and its columns, such as the training and the test times.
    alpha : float, default 0.05
        Clusters, and tasks by their corrected p-values, are marked where p is at most this.
    clusters : bool or a list from ``r.clusters(...)``, default True
        True finds them with the default threshold, if there were permutations.
    mask : an array or a NIfTI image, optional
        Whose voxels are a searchlight's centres. The map is then drawn slice by slice.
    ax : Axes, optional
        A course that is added to others there gets a colour of its own.
    """
    named = dict(r) if isinstance(r, Mapping) else {None: r}
    if not named or not all(isinstance(own, DecodingResult) for own in named.values()):
        raise ValueError("r must be a result of fisherlda.decoding, or a dict of them.")
    clusters = [clusters] if isinstance(clusters, Cluster) else clusters or False
    named = {name: _mean_of_pairs(own) for name, own in named.items()}
    first, alpha = next(iter(named.values())), check.number("alpha", alpha, 0, 1)
    are_courses = all(own.scores.ndim == 2 and own.neighbours is None for own in named.values())
    if len(named) > 1 and not (are_courses and isinstance(clusters, bool)):
        raise ValueError("Only time courses share a panel, and each finds its own clusters.")
    if len({own.scoring for own in named.values()}) > 1:
        raise ValueError("Results that share a panel must have the same score.")
    if first.scores.ndim not in (2, 3) or (mask is not None and first.scores.ndim != 2):
        raise ValueError(
            f"Scores for tasks of shape {first.scores.shape[1:]} cannot be drawn. They need one or "
            "two axes, or one with a mask. For a matrix of pairs, use plot.distances."
        )
    marks = {name: _marks(own, alpha, clusters) for name, own in named.items()}
    if are_courses and mask is None:
        return _courses.draw(named, marks, times, ax)
    own = next(iter(marks.values()))
    if mask is not None:
        return _maps.slices(first, own, mask, ax)
    if first.scores.ndim == 3:
        return _maps.image(first, own, times, ax)
    return _maps.centres(first, own, ax)


def _mean_of_pairs(r: DecodingResult) -> DecodingResult:
    if r.classes is None:
        return r
    first, second = np.triu_indices(len(r.classes), 1)
    scores, null = (each[:, first, second].mean(axis=1) for each in (r.scores, r.null_scores))
    return replace(r, scores=scores, null_scores=null, classes=None)


def _marks(r: DecodingResult, alpha: float, clusters: bool | Sequence[Cluster]) -> Marks:
    nothing = np.zeros(r.scores.shape[1:], bool)
    found = [] if isinstance(clusters, bool) else clusters
    can_find = len(r.null_scores) and (not r.neighbours or centres_are_features(r.neighbours))
    if clusters is True and can_find:
        found = r.clusters()
    if any(cluster.mask.shape != nothing.shape for cluster in found):
        raise ValueError(
            f"The clusters are not of what is drawn, whose shape is {nothing.shape}. Pairs are "
            "drawn as their mean."
        )
    in_clusters = np.any([nothing, *(c.mask for c in found if c.pvalue <= alpha)], axis=0)
    return Marks(
        in_clusters, r.corrected_pvalues <= alpha if len(r.null_scores) else nothing, alpha
    )
