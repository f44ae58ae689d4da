"""Probabilistic LDA: whether rows share a class that the model may never have seen."""

from typing import Any, TypeVar

import numpy as np

from ._estimator.base import Estimator
from ._estimator.named_statistics import NamedStatistics
from ._estimator.plda_fit import PldaFit, PldaSettings
from ._estimator.projection import ProjectionMixin
from ._estimator.sklearn import NotFittedError
from ._input import parameters as check
from ._input.arrays import to_numbers
from ._input.data import Data, read_data
from ._input.rows import Inputs, read_new_rows
from ._predictor import Output
from ._runtime.native import core
from ._runtime.util import Array, replace_with
from ._statistics import ClassStatistics, named_statistics

_Self = TypeVar("_Self", bound="ProbabilisticLinearDiscriminantAnalysis")


class ProbabilisticLinearDiscriminantAnalysis(ProjectionMixin, Estimator):
    """Scores whether embeddings share a class, such as a speaker, that training need not have seen.

    This is the two-covariance model. A class's centre is drawn from N(``mean_``,
    ``between_covariance_``), and its rows from N(centre, ``within_covariance_``). The three are
    fitted by maximum likelihood. Classes may have any number of rows, one included.

    Parameters
    ----------
    n_components : int, optional
        The number of axes on which classes differ, from 1 to ``min(K - 1, d)``. Variance between
        the classes along any other axis counts as variance within them. By default every axis is
        kept: ``K - 1``, or the number of columns that are not redundant if that is less.
    max_iter : int, default 100
        The most iterations.
    tol : float, default 1e-6
        Fitting stops when an iteration gains less than this in log-likelihood per row.

    Examples
    --------
    >>> import numpy as np
    >>> from fisherlda import ProbabilisticLinearDiscriminantAnalysis
    >>> random = np.random.default_rng(0)
    >>> y = np.arange(400) % 100
    >>> X = 3 * random.normal(size=(100, 2))[y] + random.normal(size=(400, 2))
    >>> model = ProbabilisticLinearDiscriminantAnalysis().fit(X, y)
    >>> (model.score_pairs([[3, 3], [3, 3]], [[4, 3], [-4, 3]]) > 0).tolist()
    [True, False]
    """

    def __init__(
        self, n_components: int | None = None, max_iter: int = 100, tol: float = 1e-6
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol

    def _settings(self) -> PldaSettings:
        return PldaSettings(
            0 if self.n_components is None else check.integer("n_components", self.n_components, 1),
            check.integer("max_iter", self.max_iter, 1),
            check.number("tol", self.tol),
        )

    def _needs_class_scatters(self) -> bool:
        """Throws if the parameters are bad, so that Dask need not read the rows to find that."""
        self._settings()
        return False

    def _plda(self) -> PldaFit:
        if not isinstance(fit := self._fit, PldaFit):
            raise self._not_fitted()
        return fit

    def _fit_data(self, data: Data) -> PldaFit:
        settings = self._settings()
        _require_components(settings, len(data.classes), data.inputs.rows.shape[1])
        return _solved(NamedStatistics.of(data, per_class=False), settings)

    def fit_statistics(self: _Self, stats: ClassStatistics) -> _Self:
        """Fits the model to `ClassStatistics`, as `fit` would to their rows, and returns it."""
        settings, named = self._settings(), named_statistics(stats)
        _require_components(settings, named.native.present_classes, named.native.features)
        self._fit = _solved(named, settings)
        return self

    def partial_fit(
        self: _Self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> _Self:
        """Adds rows (n, d) and labels (n,) to those seen so far, and returns the model.

        A class's rows may come in any number of chunks. The model is solved when it is next used.
        `classes` is accepted as LDA's `partial_fit` accepts it, and is ignored.
        """
        settings, data = self._settings(), read_data(X, y, sample_weight, allow_empty=True)
        if data.inputs.is_blank:
            return self
        # More classes may come, but no more columns.
        _require_components(settings, np.inf, data.inputs.rows.shape[1])

        def extended(fit: object) -> object:
            earlier = fit if isinstance(fit, PldaFit) else None
            if earlier:
                self._check_inputs(earlier, data.inputs)
            if not len(data.classes):
                return fit
            chunk = NamedStatistics.of(data, per_class=False)
            return _unsolved(earlier.named.merged(chunk) if earlier else chunk, settings)

        replace_with(self, "_fit", extended)
        return self

    def score_pairs(self, A: Any, B: Any) -> Array:
        """The log-likelihood ratio that ``A[i]`` and ``B[i]`` share a class, (n_samples,).

        A and B are both (n, d). A ratio is positive where one class is likelier than two. Add the
        prior log-odds of a match to get its posterior log-odds. The ratios are float32 if both A
        and B are.
        """
        fit, (a, b) = self._plda(), self._read(A=A, B=B)
        if (n := a.rows.shape[0]) != (m := b.rows.shape[0]):
            raise ValueError(
                f"A has {n} rows and B has {m}, but each pair needs one of each. Use "
                "score_matrix to compare every row with every other."
            )
        try:
            return fit.verifier.score_pairs(a.rows, b.rows, a.single and b.single)
        except ValueError as error:
            raise _with_its_side(error, fit, A=a, B=b) from None

    def score_matrix(self, X: Any, enrolled: Any, counts: Any = None) -> Array:
        """The log-likelihood ratio that ``X[i]`` is of the class of ``enrolled[j]``, (n, m).

        The ratios are float32 if both X and `enrolled` are.

        Parameters
        ----------
        X : rows (n, d)
        enrolled : rows (m, d)
            Each is the mean of some rows of one class.
        counts : array-like (m,) or a number, optional
            How many rows each of those is the mean of. The default is 1.
        """
        fit, (x, means) = self._plda(), self._read(X=X, enrolled=enrolled)
        sizes = _read_counts(counts, means.rows.shape[0])
        try:
            return fit.verifier.score_matrix(x.rows, means.rows, sizes, x.single and means.single)
        except ValueError as error:
            raise _with_its_side(error, fit, X=x, enrolled=means) from None

    def _read(self, **sides: Any) -> list[Inputs]:
        fit, inputs = self._plda(), []
        for name, rows in sides.items():
            try:
                inputs.append(self._check_inputs(fit, read_new_rows(rows)))
            except ValueError as error:
                raise _naming(name, error) from None
        return inputs

    @property
    def mean_(self) -> Array:
        """The mean of the classes' centres, (n_features,)."""
        return self._plda().model.report.mean

    @property
    def within_covariance_(self) -> Array:
        """The covariance of a class's rows about its centre, (n_features, n_features)."""
        return self._plda().covariances[0]

    @property
    def between_covariance_(self) -> Array:
        """The covariance of the classes' centres, (n_features, n_features)."""
        return self._plda().covariances[1]

    @property
    def scalings_(self) -> Array:
        """The axes, (n_features, n_components).

        ``transform(X)`` is ``(X - mean_) @ scalings_``. On these axes the within-class covariance
        is the identity, and the between-class covariance is ``diag(eigenvalues_)``.
        """
        axes = self._plda().model.axes
        return axes.axes[: axes.kept].T

    @property
    def eigenvalues_(self) -> Array:
        """The between-class variance on each axis, descending, (n_components,)."""
        axes = self._plda().model.axes
        return axes.eigenvalues[: axes.kept]

    @property
    def shrinkage_(self) -> float:
        """How far the pooled covariance was shrunk before the fit, from 0 to 1.

        It is 0 unless n - K is less than twice the number of columns that are not redundant.
        """
        return float(np.asarray(self._plda().model.report.shrinkage)[0])

    @property
    def n_iter_(self) -> int:
        """The number of iterations that the fit took."""
        return self._plda().solution.n_iter

    @property
    def converged_(self) -> bool:
        """Whether the last iteration gained less than `tol`."""
        return self._plda().solution.converged

    @property
    def statistics_(self) -> ClassStatistics:
        """The `ClassStatistics` of all the rows so far. Changing them does not change the model."""
        return ClassStatistics._of(self._plda().named)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _require_components(settings: PldaSettings, classes: float, features: int) -> None:
    if classes > 1 and settings.components > (most := min(classes - 1, features)):
        raise ValueError(
            f"n_components cannot be larger than min(n_features, n_classes - 1), which is {most}; "
            f"got {settings.components}."
        )


def _unsolved(named: NamedStatistics, settings: PldaSettings) -> PldaFit:
    s, classes, names = named
    return PldaFit(
        classes=classes, names=names, n_features=s.features, statistics=s, settings=settings
    )


def _solved(named: NamedStatistics, settings: PldaSettings) -> PldaFit:
    if obstacle := core.plda_obstacle(named.native):
        raise ValueError(obstacle)
    fit = _unsolved(named, settings)
    return fit.changed(solved=fit.solution)


def _read_counts(counts: Any, m: int) -> Array:
    sizes = np.asarray(to_numbers(1 if counts is None else counts, "counts"), np.float64)
    if sizes.shape not in ((), (m,)):
        raise ValueError(f"counts has shape {sizes.shape}, but enrolled has {m} rows.")
    if not (valid := (sizes > 0) & (sizes < np.inf)).all():
        raise ValueError(f"counts must be positive and finite; got {sizes[~valid].flat[0]}.")
    return np.full(m, sizes)


def _naming(name: str, error: ValueError) -> ValueError:
    """The readers of rows call them all X."""
    return error if name == "X" else type(error)(f"In {name}: {error}")


def _with_its_side(error: ValueError, fit: PldaFit, **sides: Inputs) -> ValueError:
    """The core's refusal of a cell, with the name of the argument that holds the cell."""
    if isinstance(error, (core.TooLargeError, NotFittedError)):
        return error
    for name, side in sides.items():
        try:
            fit.predictor._output(side, Output.PROJECTION)
        except ValueError as own:
            return _naming(name, own)
    return error
