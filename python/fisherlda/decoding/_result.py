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
    """What `sliding`, `generalizing`, `searchlight`, `pairwise` and `group` return.

    In the shapes below, "tasks..." stands for the axes of one fold's scores. For `sliding` they are
    the axes of X after the trials and the features. `searchlight` puts the centres before those,
    and `pairwise` two axes of classes. For `generalizing` they are the training and the test times.
    """

    scores: Array
    """The score of each task in each fold, of shape (n_folds, tasks...). Folds that were scored
    together make one. A group has a row for each subject instead."""
    null_scores: Array
    """The mean over the folds under each permutation, of shape (n_permutations, tasks...)."""
    scoring: str
    """The name of the score, or "score" for a callable, which `scorer` then describes."""
    chance: float
    """The mean of `null_scores`; without those the score of the best constant guess, or NaN."""
    generalizes: bool
    """Whether the two axes of tasks are training and test times."""
    shuffled: str = "not recorded"
    """In words, what the permutations moved."""
    first_axis: str = "folds"
    """What the rows of `scores` are: "folds" or "subjects"."""
    neighbours: Neighbours | None = None
    """A searchlight's spheres, and otherwise None. They are a pair, ``starts`` (n_centres + 1,) and
    ``columns`` (n_listed,), where centre i has ``columns[starts[i]:starts[i + 1]]``."""
    classes: Array | None = None
    """For `pairwise`, the labels along its two axes of classes, (n_classes,). Otherwise None."""
    chance_by_pair: Array | None = None
    """For `pairwise`, each pair's own chance level, (n_classes, n_classes), of which `chance` is
    the mean. Otherwise None."""
    n_classes: int | None = None
    """How many classes were decoded. None if that was not recorded, or if subjects differ in it."""

    @property
    def mean(self) -> Array:
        """The mean of `scores` over the folds or subjects, of shape (tasks...)."""
        return np.asarray(self.scores.mean(axis=0))

    @property
    def pvalues(self) -> Array:
        """The p-value of each task alone, of shape (tasks...). It needs permutations.

        It is (1 + the permutations that score at least as high) / (1 + all permutations).
        """
        observed, count = self._observed(), len(self.null_scores)
        lower = sum(null < observed for null in self.null_scores)
        return np.asarray((1 + count - lower) / (1 + count))

    @property
    def corrected_pvalues(self) -> Array:
        """The p-values corrected for testing every task, of shape (tasks...).

        Each score is compared with each permutation's best score in any task, which bounds the
        chance of even one false alarm. It needs permutations.
        """
        observed, count = self._observed(), len(self.null_scores)
        null, has_score = self.null_scores.reshape(count, -1), ~np.isnan(observed).ravel()
        best = np.sort(null.max(axis=1, where=has_score, initial=-np.inf))
        lower = np.where(np.isnan(observed), 0, np.searchsorted(best, observed))
        return np.asarray((1 + count - lower) / (1 + count))

    def clusters(self, threshold: float = 0.05, adjacency: Any = None) -> list[Cluster]:
        """The runs or patches of tasks with high scores, as a list of `Cluster`, least p first.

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
