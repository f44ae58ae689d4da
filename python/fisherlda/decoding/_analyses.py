"""Cross-validated scores at every time or place, with permutations."""

from typing import Any

from .._input.splits import fold_count, is_stratified
from ._job import Job
from ._pairs import PairsJob
from ._result import DecodingResult
from ._run import run
from ._study import Options, check_folds, read_study


def sliding(
    m: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
    window: int = 1,
    average: int = 1,
    test: tuple[Any, Any] | None = None,
) -> DecodingResult:
    """Cross-validates a model at each task, such as a time. The scores are (n_folds, tasks...).

    Parameters
    ----------
    m : a classifier
        LDA and QDA, alone or after a ``StandardScaler``, run in the core. Any other is refitted.
    X, y : trials (n, features, tasks...) and labels (n,)
    cv : int, "loo", a splitter or a list of (train, test) trial numbers, default 5
        An integer makes scikit-learn's stratified folds.
    groups : array-like (n,), optional
        Runs or subjects. They go to the splitter, and permutations stay within them.
    scoring : str or scorer, default "accuracy"
        "accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc" and its forms for more classes,
        such as "roc_auc_ovr", run in the core. Where a test fold lacks a class, any score but
        accuracy and log loss is of all the folds' predictions together, as one fold.
    permutations : int or array (P, n), default 0
        How many to draw; the result's `shuffled` says what they moved. An array gives the row
        orders of the labels instead, and the folds then stay fixed.
    random_state : int or Generator, default 0
    blocks : array-like (n,) or False, optional
        Trials that share a value move together under a permutation, within their group. By default
        the blocks are the groups, where each has one label; else the runs of equal labels, where
        those are far longer than chance makes them and the classes have several; else single
        trials, which False asks for.
    window : int, default 1
        Each task stacks this many neighbouring times of the last axis, centred and cut short at
        the ends. An even number has one more before than after.
    average : int, default 1
        Makes pseudo-trials: in each fold's training trials, and apart from them in its test trials,
        a class's trials are averaged this many at a time, in order. Those left over are dropped.
    test : (X, y), optional
        Trains on all the trials and scores these others, as one fold. `cv` is then not used, and
        permutations shuffle the training labels.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import LinearDiscriminantAnalysis, decoding
    >>> X, y = np.random.default_rng(0).normal(size=(60, 4, 3)), np.arange(60) % 2
    >>> X[y == 1, :, 2] += 3
    >>> r = decoding.sliding(LinearDiscriminantAnalysis(), X, y, permutations=99)
    >>> (r.corrected_pvalues <= 0.01).tolist()
    [False, False, True]
    """
    options = Options(
        cv, groups, scoring, permutations, random_state, blocks, window, average, test
    )
    return _decode(m, X, y, options)


def generalizing(
    m: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
    window: int = 1,
    average: int = 1,
    test: tuple[Any, Any] | None = None,
) -> DecodingResult:
    """Tests each time's model at every time. The scores are (n_folds, n_times, n_test_times).

    `X` is (n, features, times), and that of `test` may have other times. Where a model's `window`
    reaches past the end of the test times, the nearest one stands in. The other arguments are those
    of `sliding`.
    """
    options = Options(
        cv, groups, scoring, permutations, random_state, blocks, window, average, test
    )
    return _decode(m, X, y, options, generalizes=True)


def searchlight(
    m: Any,
    X: Any,
    y: Any,
    neighbours: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
    window: int = 1,
    average: int = 1,
    test: tuple[Any, Any] | None = None,
) -> DecodingResult:
    """Cross-validates a model on each sphere. The scores are (n_folds, n_centres, tasks...).

    `neighbours` is a list of columns for each centre, as `decoding.neighbours` gives, or a sparse
    (centres, features) matrix. The other arguments are those of `sliding`.
    """
    if neighbours is None:
        raise ValueError("A searchlight needs neighbours; decoding.neighbours makes them.")
    options = Options(
        cv, groups, scoring, permutations, random_state, blocks, window, average, test
    )
    return _decode(m, X, y, options, neighbours)


def pairwise(
    m: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = "accuracy",
    permutations: Any = 0,
    random_state: Any = 0,
    blocks: Any = None,
    window: int = 1,
    average: int = 1,
    test: tuple[Any, Any] | None = None,
) -> DecodingResult:
    """Decodes each pair of classes from its own trials.

    The scores are (n_folds, n_classes, n_classes, tasks...). They are symmetric, with NaN on the
    diagonal, and in the order of the result's `classes`.

    The arguments are those of `sliding`. An integer `cv` gives each pair its own stratified folds.
    Any other splits all the trials once, and a pair keeps its part. Where a test fold lacks a
    class, the folds are scored together, as one. A permutation shuffles the labels of all classes.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import LinearDiscriminantAnalysis, decoding
    >>> X, y = np.random.default_rng(0).normal(size=(60, 4)), np.arange(60) % 3
    >>> X[y == 2] += 9
    >>> decoding.pairwise(LinearDiscriminantAnalysis(), X, y).mean[2].tolist()
    [1.0, 1.0, nan]
    """
    options = Options(
        cv, groups, scoring, permutations, random_state, blocks, window, average, test
    )
    study, codes = read_study(m, X, y, options)
    job = PairsJob(study, stratified=fold_count(cv) if is_stratified(cv) and test is None else 0)
    job.check(codes)
    return run(job, codes, options)


def _decode(
    m: Any, X: Any, y: Any, options: Options, neighbours: Any = None, generalizes: bool = False
) -> DecodingResult:
    study, codes = read_study(m, X, y, options, neighbours, generalizes)
    check_folds(study.folds, study.classes, codes, study.scoring)
    return run(Job(study), codes, options)
