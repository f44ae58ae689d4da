"""The scores of an analysis, and their p-values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import parameters as check
from .._input.trials import Neighbours
from .._runtime.util import Array
from ._clusters import TIE, Cluster, find_clusters, find_pair_clusters, read_adjacency


@dataclass(frozen=True, repr=False, eq=False)
class DecodingResult:
    """What `sliding`, `generalizing`, `searchlight`, `pairwise` and `group` return."""

    scores: Array
    """(folds, tasks...); (folds, train time, test time); (folds, centres, tasks...); or
    (folds, K, K, tasks...). Pooled predictions make one fold. A group has subjects for folds."""
    null_scores: Array
    """The mean over folds under each permutation, (permutations, ...)."""
    scoring: str
    """The name of the score."""
    chance: float
    """The mean of `null_scores`; without those the score of the best constant guess, or NaN."""
    generalizes: bool
    """Whether the two axes of tasks are training and test times."""
    shuffled: str = "not recorded"
    """In words, what the permutations moved."""
    first_axis: str = "folds"
    """What the rows of `scores` are: "folds" or "subjects"."""
    neighbours: Neighbours | None = None
    """Of a searchlight, (starts, columns): centre i has ``columns[starts[i]:starts[i + 1]]``."""
    classes: Array | None = None
    """Of `pairwise`: the labels along the two axes of classes, (K,)."""
    chance_by_pair: Array | None = None
    """Of `pairwise`: each pair's own chance level, (K, K). `chance` is their mean."""
    n_classes: int | None = None
    """How many classes were decoded. None if that was not recorded, or if subjects differ in it."""
    scorer: str | None = None
    """The name and settings of a callable that was given as `scoring`; otherwise None."""

    @property
    def mean(self) -> Array:
        """The mean of `scores` over the folds or subjects, (tasks...)."""
        return np.asarray(self.scores.mean(axis=0))

    @property
    def pvalues(self) -> Array:
        """For each task alone: (1 + the permutations that score at least as high) / (1 + all)."""
        observed, count = self._observed(), len(self.null_scores)
        lower = sum(null < observed for null in self.null_scores)
        return np.asarray((1 + count - lower) / (1 + count))

    @property
    def corrected_pvalues(self) -> Array:
        """The same against each permutation's best task, which guards all the tasks at once."""
        observed, count = self._observed(), len(self.null_scores)
        null, has_score = self.null_scores.reshape(count, -1), ~np.isnan(observed).ravel()
        best = np.sort(null.max(axis=1, where=has_score, initial=-np.inf))
        lower = np.where(np.isnan(observed), 0, np.searchsorted(best, observed))
        return np.asarray((1 + count - lower) / (1 + count))

    def clusters(self, threshold: float = 0.05, adjacency: Any = None) -> list[Cluster]:
        """The runs or patches of tasks with high scores, each with a p-value, least first.

        The test guards all the tasks at once, and finds weak, broad effects that
        `corrected_pvalues` misses. It shows that there is an effect, and not where it starts.

        Parameters
        ----------
        threshold : float, default 0.05
            A task passes where its score is above the 1 - `threshold` quantile of its own scores
            under the permutations and the true labels.
        adjacency : a sparse square matrix or lists, as `decoding.neighbours` gives, optional
            Which places of the first axis touch, or of the first few flattened. Along other axes
            neighbours touch. By default a searchlight's centres touch those in their own spheres.
        """
        if not len(self.null_scores):
            raise ValueError("There are no clusters without permutations. Pass permutations=1000.")
        level = 1 - check.number("threshold", threshold, 0, 1)
        if self.classes is not None:
            if adjacency is not None:
                raise ValueError("Each pair of classes has its own clusters, so pass no adjacency.")
            return find_pair_clusters(self.mean, self.null_scores, level)
        adjacency = read_adjacency(adjacency, self.neighbours, self.scores.shape[1:])
        return find_clusters(self.mean, self.null_scores, level, adjacency)

    def _observed(self) -> Array:
        if not len(self.null_scores):
            raise AttributeError(
                "There are no p-values without permutations. Pass permutations=1000."
            )
        return np.asarray(self.mean - TIE)

    def __repr__(self) -> str:
        folds, *tasks = self.scores.shape
        size = (
            f"{folds} {self.first_axis}, tasks {tuple(tasks)}, {len(self.null_scores)} permutations"
        )
        size += f" of {self.shuffled}" if len(self.null_scores) else ""
        return f"<DecodingResult: {self.scoring}, {size}>"
