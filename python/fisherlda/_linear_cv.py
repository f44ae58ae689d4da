"""LDA with its shrinkage chosen by cross-validation."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from . import _parameters as check
from ._base import check_classes
from ._data import Data, Tally, read_data
from ._input import to_numbers
from ._linear import (
    SOLVERS,
    Linear,
    LinearDiscriminantAnalysis,
    LinearFit,
    fit_linear,
    pools_by_priors,
)
from ._native import core
from ._settings import Settings, read_settings
from ._sklearn import get_scorer
from ._splits import Split, is_stratified, read_splits, training_statistics
from ._util import Array, frozen

_NATIVE_SCORINGS = ("neg_log_loss", "accuracy", "balanced_accuracy")


class LinearDiscriminantAnalysisCV(Linear):
    """LDA whose shrinkage is chosen by cross-validation, at one decomposition to a fold.

    Parameters
    ----------
    shrinkages : int or array-like, default 20
        The candidates, in [0, 1]. An integer makes that many, from 0 to 1 and closest together at
        the ends; the first is 1e-5 if a fold has too few rows for an unshrunk covariance.
    cv : int, "loo", a splitter or a list of (train, test) row numbers, default 5
        An integer makes scikit-learn's stratified folds.
    scoring : str or callable, default "neg_log_loss"
        "neg_log_loss", "accuracy" and "balanced_accuracy" take the shortcut. Any other
        scikit-learn scorer costs a solve for each candidate and fold.
    solver, priors, n_components, store_covariance, tol, reg_param, unbiased
        As for `LinearDiscriminantAnalysis`.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import LinearDiscriminantAnalysisCV
    >>> y = np.arange(60) % 2
    >>> X = np.random.default_rng(0).normal(size=(60, 50)) + 0.4 * y[:, None]
    >>> LinearDiscriminantAnalysisCV(shrinkages=[0.0, 0.9]).fit(X, y).shrinkage_
    0.9
    """

    def __init__(
        self,
        *,
        shrinkages: Any = 20,
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        solver: str = "svd",
        priors: Any = None,
        n_components: float | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        reg_param: float = 0.0,
        unbiased: bool = False,
    ) -> None:
        self.shrinkages = shrinkages
        self.cv = cv
        self.scoring = scoring
        self.solver = solver
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.reg_param = reg_param
        self.unbiased = unbiased

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "LinearDiscriminantAnalysisCV":
        """Scores every candidate, refits to all the rows with the best, and returns the model.

        Weights count in both fitting and scoring. `groups` go to the splitter.
        """
        self._fit = self._search(read_data(X, y, sample_weight), X, groups)
        return self

    def _fit_data(self, data: Data) -> LinearFit:
        return self._search(data, np.empty((len(data.codes), 0)), None)

    def _search(self, data: Data, X: Any, groups: Any) -> LinearFit:
        n_components = check.components(self.n_components)
        settings = read_settings(self, SOLVERS, None, None, n_components=n_components)
        if is_stratified(self.cv):
            data = data.weighty()
        n, d = data.table.rows.shape
        check_classes(data.classes, n)
        splits = read_splits(self.cv, X, data, groups)
        fewest = min(n - len(test) if train is None else len(train) for train, test in splits)
        path = _read_path(self.shrinkages, wide=fewest - len(data.classes) < d)
        folds = _folds(data, splits, settings)
        scoring = "accuracy" if self.scoring is None else self.scoring
        if scoring in _NATIVE_SCORINGS:
            rows = list(_path_scores(folds, path, settings, scoring, data))
        else:
            scorer = get_scorer(scoring)
            rows = [_scorer_scores(train, test, path, settings, scorer) for train, test in folds]
        if not rows:
            raise ValueError("No split has test rows of positive weight.")
        scores = np.array(rows).T
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError(f"scoring={scoring!r} gave NaN for every shrinkage.")
        fit = fit_linear(data, settings._replace(shrinkage=float(path[np.nanargmax(means)])))
        fit.solution.update(shrinkages=path, fold_scores=frozen(scores), cv_scores=frozen(means))
        return fit

    @property
    def shrinkage_(self) -> float:
        """The candidate with the best mean score; the first, if several tie."""
        return float(self._fitted().settings.shrinkage)

    @property
    def shrinkages_(self) -> Array:
        """The candidates, (n_shrinkages,)."""
        return self._solved("shrinkages")

    @property
    def cv_scores_(self) -> Array:
        """Each candidate's mean score over the folds, (n_shrinkages,). Higher is better."""
        return self._solved("cv_scores")

    @property
    def fold_scores_(self) -> Array:
        """Each candidate's score on each fold, (n_shrinkages, n_folds)."""
        return self._solved("fold_scores")


def _read_path(shrinkages: Any, wide: bool) -> Array:
    if isinstance(shrinkages, (int, np.integer)):
        count = check.integer("shrinkages", shrinkages, 2, 10_000)
        odds = np.geomspace(1e-4, 1e2, count)[1:-1]
        # Unshrunk, wide data gets timid probabilities, which win on log loss with poor labels.
        return frozen(np.concatenate([[1e-5 if wide else 0], odds / (1 + odds), [1]]))
    path = np.array(to_numbers(shrinkages, "shrinkages"), dtype=np.float64)
    if path.ndim != 1 or not len(path) or not ((path >= 0) & (path <= 1)).all():
        raise check.invalid("shrinkages", "an integer or a list of numbers in [0, 1]", shrinkages)
    return frozen(path)


def _folds(data: Data, splits: list[Split], settings: Settings) -> Iterator[tuple[LinearFit, Data]]:
    """Each split's unsolved, unshrunk fit and its test rows."""
    trains = training_statistics(data, splits, pools_by_priors(settings))
    for native, (_, rows) in zip(trains, splits, strict=True):
        test = data.take(rows)
        if native.present_classes < 2:
            raise ValueError("A training fold has only one class. Use more rows or other folds.")
        if len(rows) and (test.weights is None or test.weights.any()):
            yield LinearFit(Tally(native, data.classes, None), settings), test


def _path_scores(
    folds: Iterator[tuple[LinearFit, Data]],
    path: Array,
    settings: Settings,
    scoring: str,
    data: Data,
) -> Iterator[Array]:
    n, d = data.table.rows.shape
    eps = np.finfo(np.float32 if data.table.single else np.float64).eps
    unridged = core.Regularisation(unbiased=settings.unbiased)
    # Small folds run side by side; large ones one at a time, to bound the memory.
    while batch := list(islice(folds, max(1, min(16, (1 << 22) // (d * min(n, d)))))):
        jobs = []
        for fit, test in batch:
            train = fit.tally.native
            shares = fit.priors if pools_by_priors(settings) else train.shares
            covariance = core.pooled_covariance(train, shares, unridged, None)
            jobs.append((train, covariance, fit.priors, test.sample()))
        outcomes = core.shrinkage_path(jobs, path, settings.reg_param, settings.tol)
        for (_, test), (log_likelihoods, hits) in zip(batch, outcomes, strict=True):
            weights = np.ones(len(hits)) if test.weights is None else test.weights
            if scoring == "balanced_accuracy":
                weights = weights / np.maximum(test.counts(), 1e-300)[test.codes]
            # scikit-learn's log loss keeps probabilities away from 0 and 1 in the same way.
            likelihood = scoring == "neg_log_loss"
            values = log_likelihoods.clip(np.log(eps), np.log1p(-eps)) if likelihood else hits
            yield np.einsum("i,ij->j", weights, values) / weights.sum()


def _scorer_scores(
    train: LinearFit, test: Data, path: Array, settings: Settings, scorer: Any
) -> Array:
    X, y = np.array(core.dense_copy(test.table.rows)), test.classes[test.codes]
    weights = {} if test.weights is None else {"sample_weight": test.weights}
    model, scores = LinearDiscriminantAnalysis(), []
    for shrinkage in path.tolist():
        model._fit = LinearFit(train.tally, settings._replace(shrinkage=shrinkage))
        scores.append(scorer(model, X, y, **weights))
    return np.array(scores, dtype=np.float64)
