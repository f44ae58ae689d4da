"""The scores of an analysis, and their p-values."""

from dataclasses import dataclass

import numpy as np

from .._runtime.util import Array

# Equal means of folds can differ by the order in which they were summed.
_TIE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class DecodingResult:
    """What `sliding`, `generalizing` and `searchlight` return."""

    scores: Array
    """(folds, tasks...); (folds, train time, test time); or (folds, centres, tasks...). Pooled
    predictions make one fold."""
    null_scores: Array
    """The mean over folds under each permutation, (permutations, ...)."""
    scoring: str
    """The name of the score."""
    chance: float
    """The score of a guess: the mean of `null_scores`, or by theory, or else NaN."""
    generalizes: bool
    """Whether the two axes of tasks are training and test times."""
    shuffled: str = "not recorded"
    """In words, what the permutations moved."""

    @property
    def mean(self) -> Array:
        """The mean of `scores` over the folds."""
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
        best = np.sort(self.null_scores.reshape(count, -1).max(axis=1))
        lower = np.where(np.isnan(observed), 0, np.searchsorted(best, observed))
        return np.asarray((1 + count - lower) / (1 + count))

    def _observed(self) -> Array:
        if not len(self.null_scores):
            raise AttributeError(
                "There are no p-values without permutations. Pass permutations=1000."
            )
        return np.asarray(self.mean - _TIE)

    def __repr__(self) -> str:
        folds, *tasks = self.scores.shape
        size = f"{folds} folds, tasks {tuple(tasks)}, {len(self.null_scores)} permutations"
        size += f" of {self.shuffled}" if len(self.null_scores) else ""
        return f"<DecodingResult: {self.scoring}, {size}>"
