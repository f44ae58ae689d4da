"""The test of an effect across subjects."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._input import parameters as check
from .._runtime.native import core
from .._selection.scoring import is_roc_auc
from ._result import DecodingResult
from ._shuffles import generator

# The means of draws from P permutations have (P - 1) / (P + 1) of the variance that they should.
_FEWEST_PERMUTATIONS = 50


def group(
    results: Iterable[DecodingResult] | Mapping[Any, DecodingResult],
    permutations: int = 1000,
    random_state: Any = 0,
) -> DecodingResult:
    """Joins the results of one analysis of each subject. The scores are (n_subjects, tasks...).

    Each of the group's null scores is the mean of one permutation from each subject, drawn at
    random; about 100 for each subject are enough. If the results have no permutations, it flips the
    signs of the subjects' scores about chance, and no p-value can be much below 2 ** -subjects.

    Parameters
    ----------
    results : a list or dict of `DecodingResult`
        With the same tasks and score, and unless that is ROC AUC the same number of classes. They
        may have different trials and folds.
    permutations : int, default 1000
        How many null scores to draw.
    random_state : int or Generator, default 0
    """
    subjects = _read_subjects(results)
    count, first = check.integer("permutations", permutations, 0), subjects[0]
    scores, chances = np.array([r.mean for r in subjects]), [r.chance for r in subjects]
    null, description = np.empty((0, *scores.shape[1:])), "nothing"
    if count:
        pools, description = _null_pools(subjects)
        remedy = "Use fewer permutations or tasks."
        core.require_memory(1, count, scores[0].size + len(pools), "The scores", remedy)
        sizes = [len(pool) for pool in pools]
        picks = generator(random_state).integers(sizes, size=(count, len(pools)))
        null = core.means_of_picks(pools, scores[0].size, picks).reshape(count, *scores.shape[1:])
    by_pair = [r.chance_by_pair for r in subjects if r.chance_by_pair is not None]
    return replace(
        first,
        scores=scores,
        null_scores=null,
        chance=float(np.mean(chances)),
        shuffled=description,
        first_axis="subjects",
        chance_by_pair=np.mean(by_pair, axis=0) if by_pair else None,
        n_classes=first.n_classes if len({r.n_classes for r in subjects}) == 1 else None,
    )


def _read_subjects(results: Any) -> list[DecodingResult]:
    given = results.values() if isinstance(results, Mapping) else results
    subjects: list[Any] = list(given) if np.iterable(given) else []
    if not np.iterable(given) or not all(isinstance(r, DecodingResult) for r in subjects):
        raise TypeError("results must be a list or dict of results, one for each subject.")
    if not subjects:
        raise ValueError("results is empty.")

    def traits(r: Any) -> dict[str, Any]:
        return {
            "the score": r.scoring,
            "tasks of shape": r.scores.shape[1:],
            "generalizes =": r.generalizes,
            "a searchlight =": r.neighbours is not None,
            "the classes": None if r.classes is None else r.classes.tolist(),
        }

    first = traits(subjects[0])
    for s, r in enumerate(subjects):
        for trait, value in traits(r).items():
            if value != first[trait]:
                raise ValueError(
                    f"Result {s} has {trait} {value!r}, and result 0 {first[trait]!r}. A group "
                    "needs the same analysis of each subject."
                )
        if r.neighbours and not all(map(np.array_equal, r.neighbours, subjects[0].neighbours)):
            raise ValueError(
                f"Result {s} has other spheres than result 0. Bring the subjects into one space, "
                "with one mask."
            )
    _check_class_counts(subjects)
    return subjects


def _check_class_counts(subjects: list[DecodingResult]) -> None:
    """A result that was pickled without its number of classes matches any."""
    known = [(s, r.n_classes) for s, r in enumerate(subjects) if r.n_classes is not None]
    for s, count in known:
        if count != known[0][1] and not is_roc_auc(subjects[0].scoring):
            raise ValueError(
                f"Result {s} has {count} classes, and result {known[0][0]} has {known[0][1]}, so "
                "their chance levels differ. Decode the same classes in each subject, or use "
                "scoring='roc_auc_ovr', whose chance level is always 0.5."
            )


def _null_pools(subjects: list[DecodingResult]) -> tuple[list[Any], str]:
    """For each subject, the maps that a null score draws from; and a description of them."""
    counts = [len(r.null_scores) for r in subjects]
    if not any(counts):
        if any(np.isnan(r.chance) for r in subjects):
            raise ValueError(
                f"The chance level of {subjects[0].scoring!r} is not known. Run each subject with "
                "permutations."
            )
        flips = [np.array([r.mean, 2 * _chance_by_task(r) - r.mean]) for r in subjects]
        return flips, "the signs of the subjects' scores about chance"
    if not all(counts):
        raise ValueError(
            f"Result {counts.index(0)} has no permutations, and others have. Run all the subjects "
            "with them, or all without."
        )
    if min(counts) < _FEWEST_PERMUTATIONS:
        warnings.warn(
            f"A subject has only {min(counts)} permutations, which makes the group's p-values too "
            "small. Run each with 100 or more.",
            stacklevel=3,
        )
    pools = [np.asarray(r.null_scores, np.float64, order="C") for r in subjects]
    return pools, "each subject's labels, one permutation drawn for each"


def _chance_by_task(r: DecodingResult) -> Any:
    if r.chance_by_pair is None:
        return r.chance
    return np.expand_dims(r.chance_by_pair, tuple(range(2, r.scores.ndim - 1)))
