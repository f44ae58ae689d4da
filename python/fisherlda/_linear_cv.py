"""LDA with its shrinkage chosen by cross-validation."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from ._estimator.gaussian_fit import GaussianFit, fit_rows
from ._estimator.named_statistics import NamedStatistics
from ._input import parameters as check
from ._input.arrays import to_numbers
from ._input.data import Data, check_classes, read_data
from ._input.settings import Settings, read_settings
from ._input.splits import (
    Split,
    is_leave_one_out,
    is_stratified,
    read_splits,
    uses_groups,
)
from ._linear import Linear, LinearDiscriminantAnalysis
from ._runtime.native import core
from ._runtime.util import Array, frozen
from ._selection.folds import training_statistics
from ._selection.scoring import CannotPool, PooledPredictions, Scorer, is_mean_over_rows, scorer_of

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
        scikit-learn scorer costs a solve for each candidate and fold. Where a test fold lacks a
        class, any score but accuracy and log loss is of all the folds together, as one fold.
    solver, priors, n_components, store_covariance, tol, reg_param, unbiased, costs
        As for `LinearDiscriminantAnalysis`.
    calibrate : bool, default True
        Fit a temperature to each candidate's held-out scores, judge its log loss at that
        temperature, and give it to the final model. Exact copies of a row then share a fold.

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
        calibrate: bool = True,
        costs: Any = None,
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
        self.calibrate = calibrate
        self.costs = costs

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "LinearDiscriminantAnalysisCV":
        """Scores every candidate, refits to all the rows with the best, and returns the model.

        Weights count in both fitting and scoring. `groups` go to the splitter.
        """
        self._fit = self._search(read_data(X, y, sample_weight), X, groups)
        return self

    def _fit_data(self, data: Data) -> GaussianFit:
        return self._search(data, np.empty((len(data.codes), 0)), None)

    def get_metadata_routing(self) -> Any:
        """As a group splitter does, it asks for `groups` unless it is told otherwise."""
        request = super().get_metadata_routing()
        if uses_groups(self.cv) and request.fit.requests.get("groups") is None:
            request.fit.add_request(param="groups", alias=True)
        return request

    def _search(self, data: Data, X: Any, groups: Any) -> GaussianFit:
        settings = read_settings(self, shrinkage=0.0, n_components=self.n_components)
        cv, given = self.cv, data
        if is_stratified(cv):
            data, cv = data.nonzero_weight(), check.integer("cv", 5 if cv is None else cv, 2)
        if settings.calibrate and is_leave_one_out(cv):
            data = data.distinct()
        elif settings.calibrate and is_stratified(cv) and cv <= np.bincount(data.codes).max():
            # Copies share a fold, so there may be too few distinct rows for so many.
            distinct = data.distinct()
            if (most := int(np.bincount(distinct.codes).max())) > 1:
                data, cv = distinct, min(cv, most)
        n, d = data.inputs.rows.shape
        check_classes(data.classes, n)
        splits = read_splits(cv, X, data.classes, data.codes, groups)
        fewest = min(n - len(test) if train is None else len(train) for train, test in splits)
        path = _read_path(self.shrinkages, wide=fewest - len(data.classes) < d)
        scoring = "accuracy" if self.scoring is None else self.scoring
        native, temperatures = scoring in _NATIVE_SCORINGS, np.ones(len(path))
        scorer = None if native else scorer_of(scoring)
        pooled = not is_mean_over_rows(scoring) and any(
            len(test) and not data.take(test).counts().all() for _, test in splits
        )
        if native or settings.calibrate:
            scores, temperatures = _path_scores(
                data, splits, path, settings, scoring if native else "neg_log_loss", pooled
            )
        if scorer is not None:
            candidates = list(zip(path.tolist(), temperatures.tolist(), strict=True))
            scores = _scorer_scores(data, splits, candidates, settings, scorer, pooled)
        if not scores.size:
            raise ValueError("No split has test rows of positive weight.")
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError(f"scoring={scoring!r} gave NaN for every shrinkage.")
        best = np.nanargmax(means)
        fit = fit_rows(given, settings._replace(shrinkage=float(path[best]), calibrate=False))
        reports = {"shrinkages": path, "fold_scores": frozen(scores), "cv_scores": frozen(means)}
        return self._noted(fit.tempered(temperatures[best]).changed(reports=reports))

    @property
    def shrinkages_(self) -> Array:
        """The candidates, (n_shrinkages,). `shrinkage_` is the first with the best mean score."""
        return np.asarray(self._gaussian().reports["shrinkages"])

    @property
    def cv_scores_(self) -> Array:
        """Each candidate's mean score over the folds, (n_shrinkages,). Higher is better."""
        return np.asarray(self._gaussian().reports["cv_scores"])

    @property
    def fold_scores_(self) -> Array:
        """Each candidate's score on each fold, (n_shrinkages, n_folds)."""
        return np.asarray(self._gaussian().reports["fold_scores"])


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


def _folds(
    data: Data, splits: list[Split], settings: Settings
) -> Iterator[tuple[core.Statistics, Data]]:
    """Each split's training statistics and test rows."""
    for train, (_, rows) in zip(
        training_statistics(data, splits, settings.pools_by_priors), splits, strict=True
    ):
        test = data.take(rows).nonzero_weight()
        if train.present_classes < 2:
            raise ValueError("A training fold has only one class. Use more rows or other folds.")
        if len(test.codes):
            yield train, test


def _path_scores(
    data: Data, splits: list[Split], path: Array, settings: Settings, scoring: str, pooled: bool
) -> tuple[Array, Array]:
    """The scores of each shrinkage on each fold, and its temperature."""
    (n, d), folds = data.inputs.rows.shape, _folds(data, splits, settings)
    tested = max(sum(len(test) for _, test in splits), 1)
    shares = None
    if pooled and scoring == "balanced_accuracy":
        totals = _tested(data, splits).counts()
        shares = 1 / np.where(totals > 0, totals * np.count_nonzero(totals), np.inf)
    search = core.ShrinkagePath(
        settings.spec(data.classes), path, core.Scoring[scoring], tested, data.inputs.single, shares
    )
    # Small folds run side by side; large ones one at a time, to bound the memory.
    while some := list(islice(folds, max(1, min(16, (1 << 22) // (d * min(n, d)))))):
        search.add([(train, test.sample()) for train, test in some])
    counts = data.counts()
    scores, temperatures = search.result(counts / counts.sum())
    is_in_parts = shares is not None and scores.size > 0
    return scores.sum(axis=1, keepdims=True) if is_in_parts else scores, temperatures


def _scorer_scores(
    data: Data,
    splits: list[Split],
    candidates: list[tuple[float, float]],
    settings: Settings,
    scorer: Scorer,
    pooled: bool,
) -> Array:
    """The score of each shrinkage and temperature on each fold, or on all of them pooled."""

    def models(train: core.Statistics) -> Iterator[LinearDiscriminantAnalysis]:
        for shrinkage, temperature in candidates:
            model, named = LinearDiscriminantAnalysis(), NamedStatistics(train, data.classes, None)
            fit = GaussianFit.of(named, settings._replace(shrinkage=shrinkage))
            model._fit = fit.tempered(temperature)
            yield model

    def arguments(test: Data) -> tuple[Array, Array, dict[str, Array]]:
        weights = {} if test.weights is None else {"sample_weight": test.weights}
        return np.array(core.dense_copy(test.inputs.rows)), test.classes[test.codes], weights

    if pooled and len((tested := _tested(data, splits).nonzero_weight()).codes):
        pools = [PooledPredictions() for _ in candidates]
        for train, test in _folds(data, splits, settings):
            X = core.dense_copy(test.inputs.rows)
            for pool, model in zip(pools, models(train), strict=True):
                pool.add(model, X)
        X, y, weights = arguments(tested)
        with suppress(CannotPool):
            return np.array([[float(pool.scored_by(scorer, X, y, **weights))] for pool in pools])
    scores = []
    for train, test in _folds(data, splits, settings):
        X, y, weights = arguments(test)
        scores.append([float(scorer(model, X, y, **weights)) for model in models(train)])
    return np.array(scores).T


def _tested(data: Data, splits: list[Split]) -> Data:
    return data.take(np.concatenate([test for _, test in splits]))
