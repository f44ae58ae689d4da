"""LDA with its shrinkage chosen by cross-validation."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._estimator.discriminant import Discriminant
from ._estimator.gaussian import GaussianMixin
from ._estimator.gaussian_fit import GaussianFit, SearchScores
from ._estimator.linear import LinearMixin
from ._estimator.named_statistics import NamedStatistics
from ._estimator.projection import ProjectionMixin
from ._estimator.training import gaussian_fit, train
from ._input import parameters as check
from ._input.arrays import to_numbers
from ._input.data import Data, check_classes, read_data
from ._input.settings import Settings, read_settings
from ._input.splits import (
    Split,
    check_groups,
    fold_count,
    is_leave_one_out,
    is_stratified,
    read_splits,
    uses_groups,
)
from ._linear import LinearDiscriminantAnalysis
from ._runtime.native import core
from ._runtime.util import Array
from ._selection.scoring import (
    CannotPool,
    PooledPredictions,
    Scorer,
    is_roc_auc,
    native_scoring,
    scorer_of,
)

# Takes a fold's training statistics, and its test rows with their class numbers and weights.
_FoldVisitor = Callable[[core.Statistics, Array, Array, Array | None], None]


class LinearDiscriminantAnalysisCV(LinearMixin, GaussianMixin, ProjectionMixin, Discriminant):
    """LDA whose shrinkage is chosen by cross-validation, at one decomposition to a fold.

    Parameters
    ----------
    shrinkages : int or array-like, default 20
        The candidates, in [0, 1]. An integer makes that many, from 0 to 1 and closest together at
        the ends; the first is 1e-5 if a fold has too few rows for an unshrunk covariance. Where
        default LDA tunes and there are under about 400 rows, they lie about its amount instead.
    shrinkage_target : {"identity", "diagonal"}, optional
        By default the identity; but for an integer `shrinkages`, with so few rows that default LDA
        tunes, the target that it chooses.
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
        shrinkage_target: str | None = None,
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
        self.shrinkage_target = shrinkage_target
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

        X is (n_samples, n_features), and the others are (n_samples,). Weights count in both fitting
        and scoring. `groups` go to the splitter.
        """
        self._fit = self._search(read_data(X, y, sample_weight), X, groups)
        return self

    def _fit_data(self, data: Data) -> GaussianFit:
        return self._search(data, np.empty((len(data.codes), 0)), None)

    def get_metadata_routing(self) -> Any:
        """scikit-learn's metadata request. With a group splitter, `fit` asks for `groups`."""
        request = super().get_metadata_routing()
        if uses_groups(self.cv) and request.fit.requests.get("groups") is None:
            request.fit.add_request(param="groups", alias=True)
        return request

    def _search(self, data: Data, X: Any, groups: Any) -> GaussianFit:
        check_classes(data.classes, len(data.codes))
        settings = read_settings(
            self, shrinkage=0.0, n_components=self.n_components, target=self.shrinkage_target
        )
        # The path has no ROC AUC of its own.
        scoring = None if is_roc_auc(self.scoring) else native_scoring(self.scoring)
        kind = core.SearchSpec(
            linear=settings.linear(),
            shrinkages=_read_shrinkages(self.shrinkages),
            folds=_read_folds(self.cv, data, X, groups),
            rows=len(data.codes),
            scoring=scoring,
            single=data.inputs.single,
        )
        spec = core.Spec(kind, settings.covariance(), settings.decision(data.classes))
        scorer = scorer_of(self.scoring) if scoring is None else None
        trained = train(data, spec, _SearchCallbacks(scorer, data.classes, settings))
        search = self._known(trained.search)
        chosen = settings._replace(
            shrinkage=float(search.shrinkages[search.best]),
            shrinkage_target=trained.solution.report.target.name,
            calibrate=False,
        )
        return gaussian_fit(trained, data, chosen, self._parameters())

    def _scores(self) -> SearchScores:
        return self._known(self._gaussian().search)

    @property
    def shrinkages_(self) -> Array:
        """The candidates, (n_shrinkages,). `shrinkage_` is the first with the best mean score."""
        return self._scores().shrinkages

    @property
    def cv_scores_(self) -> Array:
        """Each candidate's mean score over the folds, (n_shrinkages,). Higher is better."""
        return self._scores().cv_scores

    @property
    def fold_scores_(self) -> Array:
        """Each candidate's score on each fold, (n_shrinkages, n_folds)."""
        return self._scores().fold_scores


def _read_shrinkages(shrinkages: Any) -> int | Array:
    if isinstance(shrinkages, (int, np.integer)):
        return check.integer("shrinkages", shrinkages, 2, 10_000)
    path = np.array(to_numbers(shrinkages, "shrinkages"), dtype=np.float64)
    if path.ndim != 1 or not len(path) or not ((path >= 0) & (path <= 1)).all():
        raise check.invalid("shrinkages", "an integer or a list of numbers in [0, 1]", shrinkages)
    return path


def _read_folds(cv: Any, data: Data, X: Any, groups: Any) -> int | list[Split] | None:
    """`cv` for the core: a number of stratified folds, splits, or None for leave-one-out."""
    check_groups(cv, groups)
    if is_stratified(cv):
        return fold_count(cv)
    return None if is_leave_one_out(cv) else read_splits(cv, X, data.classes, data.codes, groups)


@dataclass
class _SearchCallbacks:
    """Lets the core call a user's scorer. See Callbacks in cpp/core/train/train.hpp."""

    scorer: Scorer | None
    classes: Array
    settings: Settings

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=5)

    def score(
        self,
        shrinkages: Array,
        temperatures: Array,
        target: core.Target,
        pooled: bool,
        for_each_fold: Callable[[_FoldVisitor], None],
    ) -> Array:
        """The score of each candidate on each fold, or on all of them pooled."""
        scorer = self.scorer
        assert scorer is not None
        pools = [PooledPredictions() for _ in shrinkages]
        tested: list[tuple[Array, Array, Array | None]] = []
        scores: list[list[float]] = []

        def models(train: core.Statistics) -> Iterator[LinearDiscriminantAnalysis]:
            named = NamedStatistics(train, self.classes, None)
            for shrinkage, temperature in zip(shrinkages.tolist(), temperatures, strict=True):
                model = LinearDiscriminantAnalysis()
                fit = GaussianFit.of(
                    named, self.settings._replace(shrinkage=shrinkage, shrinkage_target=target.name)
                )
                model._fit = fit.tempered(temperature)
                yield model

        def pool_fold(train: core.Statistics, X: Array, codes: Array, w: Array | None) -> None:
            tested.append((X, codes, w))
            for pool, model in zip(pools, models(train), strict=True):
                pool.add(model, X)

        def score_fold(train: core.Statistics, X: Array, codes: Array, w: Array | None) -> None:
            y, weights = self.classes[codes], {} if w is None else {"sample_weight": w}
            scores.append([float(scorer(model, X, y, **weights)) for model in models(train)])

        if pooled:
            for_each_fold(pool_fold)
        if tested:
            rows, codes, w = zip(*tested, strict=True)
            X, y = np.concatenate(rows), self.classes[np.concatenate(codes)]
            weights = {} if w[0] is None else {"sample_weight": np.concatenate(w)}
            with suppress(CannotPool):
                return np.array([[float(p.scored_by(scorer, X, y, **weights))] for p in pools])
        for_each_fold(score_fold)
        return np.array(scores).T
