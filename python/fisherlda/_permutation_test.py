"""scikit-learn's permutation test, with the fits in the core."""

import warnings
from itertools import groupby
from typing import Any

import numpy as np

from ._estimator.sklearn import their_permutation_test
from ._input import parameters as check
from ._input.class_sets import class_members
from ._input.data import check_classes
from ._input.labels import encode_labels
from ._input.rows import not_two_dimensional
from ._input.splits import is_stratified, read_splits, training_rows, uses_groups
from ._input.trials import number_values, read_trials
from ._runtime.util import Array
from ._selection.scoring import native_scoring, refuse_metric
from .decoding._blocks import joint_numbers
from .decoding._job import Job, native_parts
from .decoding._recording import Recording
from .decoding._study import Study, check_folds


def _folds_as_bytes(drawn: tuple[Array, list[tuple[Array, Array]]]) -> list[bytes]:
    return [side.tobytes() for fold in drawn[1] for side in fold]


def _warn_if_nothing_moves(y: Any, groups: Any) -> None:
    if groups is None or np.shape(y)[1:] not in ((), (1,)):
        return
    y = np.ravel(y)
    group, labels = (number_values(*named, len(y)) for named in (("groups", groups), ("y", y)))
    if joint_numbers(group, labels).max() == group.max():
        warnings.warn(
            "Every group holds one class, and labels are shuffled only within groups, so no "
            "permutation changes anything and the p-value says nothing. "
            "fisherlda.decoding.sliding moves whole groups, and takes this X too.",
            stacklevel=3,
        )


def permutation_test_score(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
) -> tuple[float, Array, float]:
    """The cross-validated score, those under shuffled labels, (n_permutations,), and the p-value.

    The arguments, the random stream and the numbers are those of scikit-learn's function of this
    name, which makes new folds for each permutation. Models and scores that `decoding.sliding`
    runs in the core run there; for others, and for sparse rows, it calls scikit-learn's.

    Examples
    --------
    >>> from fisherlda import LinearDiscriminantAnalysis, permutation_test_score
    >>> X, y = [[i + 50.0 * (i % 2)] for i in range(30)], [0, 1] * 15
    >>> permutation_test_score(LinearDiscriminantAnalysis(), X, y, n_permutations=99)[::2]
    (1.0, 0.01)
    """
    refuse_metric(scoring)
    _warn_if_nothing_moves(y, (params or {}).get("groups", groups))
    if (
        params
        or hasattr(X, "tocsr")
        or not native_parts(estimator)
        or native_scoring(scoring) is None
    ):
        return their_permutation_test(
            estimator,
            X,
            y,
            groups=groups,
            cv=cv,
            n_permutations=n_permutations,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
            scoring=scoring,
            params=params,
        )
    count, rows = check.integer("n_permutations", n_permutations, 1), read_trials(X)
    if rows.ndim != 2:
        raise not_two_dimensional(rows.shape)
    n = len(rows)
    classes, codes = encode_labels(y, n)
    check_classes(classes, n)
    group = np.zeros(n, np.intp) if groups is None else number_values("groups", groups, n)
    blocks = class_members(group, group.max() + 1)
    random = np.random if random_state is None else random_state
    if isinstance(random, (int, np.integer)):
        random = np.random.RandomState(random)
    cv = cv if is_stratified(cv) or hasattr(cv, "split") else list(cv)

    def folds_for(labels: Array) -> list[tuple[Array, Array]]:
        splits = read_splits(cv, rows, classes, labels, groups if uses_groups(cv) else None)
        return [(training_rows(split, n), split[1]) for split in splits]

    def draw() -> tuple[Array, list[tuple[Array, Array]]]:
        labels = codes.copy()
        for members in blocks:
            labels[members] = codes[random.permutation(members)]
        return labels, folds_for(labels)

    def means(labels: list[Array], folds: list[tuple[Array, Array]]) -> Array:
        job = Job(Study(estimator, Recording(rows), classes, folds, scoring))
        with job.study.recording.naming_bad_values():
            scores = job.scores(np.array(labels), averaged=False)
        return np.array([np.mean(own) for own in scores])

    folds = folds_for(codes)
    check_folds(folds, classes, codes, scoring, pools=False)
    score, parts = float(means([codes], folds)[0]), []
    # Permutations that have the same folds are run together.
    for _, drawn in groupby((draw() for _ in range(count)), _folds_as_bytes):
        first, folds = next(drawn)
        parts.append(means([first, *(labels for labels, _ in drawn)], folds))  # noqa: B031
    null = np.concatenate(parts)
    return score, null, float((np.sum(null >= score) + 1) / (count + 1))
