"""Kernel discriminant analysis."""

from typing import Any

import numpy as np

from ._estimator.discriminant import Discriminant
from ._estimator.fit import MappedFit
from ._estimator.mapped import mapped_fit, mapped_settings
from ._estimator.projection import ProjectionMixin
from ._input import parameters as check
from ._input.data import Data
from ._runtime.native import core
from ._runtime.util import Array

_SHAPES = {
    "rbf": core.KernelShape.RBF,
    "poly": core.KernelShape.POLYNOMIAL,
    "polynomial": core.KernelShape.POLYNOMIAL,
    "linear": core.KernelShape.LINEAR,
}
_GAMMAS = {"tuned": core.Gamma.TUNED, "scale": core.Gamma.BY_VARIANCE, "auto": core.Gamma.BY_WIDTH}


class _RandomLandmarks:
    """Draws landmarks for the core by `random_state`. See Callbacks in cpp/core/train/train.hpp."""

    def __init__(self, seed: Any) -> None:
        self._seed = seed
        self._unused = [self._generator()]  # every fit checks the seed, and advances a RandomState

    def _generator(self) -> np.random.Generator:
        seed = self._seed
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        try:
            return np.random.default_rng(seed)
        except (TypeError, ValueError) as error:
            raise check.invalid("random_state", "a seed, a generator or None", seed) from error

    def draw_landmarks(self, n: int, count: int, weights: Array | None) -> Array:
        chances = None if weights is None or not np.ptp(weights) else weights / weights.sum()
        random = self._unused.pop() if self._unused else self._generator()
        return np.sort(random.choice(n, count, replace=False, p=chances))


class KernelDiscriminantAnalysis(ProjectionMixin, Discriminant):
    """Shrunk LDA in the feature space of a kernel. By default it tunes itself to raw columns.

    It is exact up to `n_landmarks` distinct rows. Above that it is Nystrom's approximation, and the
    rows are streamed through the kernel.

    Parameters
    ----------
    kernel : {"rbf", "poly", "linear"}, default "rbf"
        ``exp(-gamma |x - z|^2)``, ``(gamma x.z + coef0)^degree`` (also "polynomial") or ``x.z``.
        The linear kernel needs no landmarks, and is exact at any size.
    gamma : "tuned", "scale", "auto" or float, default "tuned"
        "tuned" standardises the columns, and chooses by leave-one-out on a sample of the rows. The
        others apply to the columns as they are, and are those of scikit-learn's ``SVC``:
        ``1 / (d X.var())``, ``1 / d`` or as given.
    degree : int, default 3
    coef0 : float, default 1
    n_landmarks : "auto" or int, default "auto"
        A fit takes about ``n * n_landmarks**2`` operations. The model keeps these rows. "auto" is
        from 1,000 to 3,000, by how much detail the tuning finds.
    shrinkage : "tuned" or float in [0, 1], default "tuned"
        How far to shrink the covariance in feature space towards its mean variance.
    priors : array-like (K,), a mapping or Series by label, or "equal", optional
    n_components : int or float in (0, 1), optional
        The number of axes that `transform` gives, or the share that they must reach.
    random_state : int, Generator, RandomState or None, default 0
        Seeds the choice of landmarks, in which heavier rows are likelier.
    calibrate : bool, default True
        Divide the log-likelihoods by the one temperature that gives held-out rows the least log
        loss. It needs all the rows at once.
    costs : array-like (K, K), a DataFrame or {(true, predicted): cost}, optional
        `predict` then takes the class of least expected cost. Pairs that are not named cost 1, and
        a right answer 0.

    Examples
    --------
    >>> from fisherlda import KernelDiscriminantAnalysis
    >>> X = [[-2.0], [-1.8], [-0.1], [0.1], [1.8], [2.0]]
    >>> y = ["out", "out", "in", "in", "out", "out"]
    >>> KernelDiscriminantAnalysis().fit(X, y).predict([[0.0], [1.9]]).tolist()
    ['in', 'out']
    """

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        gamma: float | str = "tuned",
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int | str = "auto",
        shrinkage: float | str = "tuned",
        priors: Any = None,
        n_components: float | None = None,
        random_state: Any = 0,
        calibrate: bool = True,
        costs: Any = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.random_state = random_state
        self.calibrate = calibrate
        self.costs = costs

    def _fit_data(self, data: Data) -> MappedFit:
        shrinkage, landmarks = self.shrinkage, None
        if not check.is_named(shrinkage, "tuned"):
            shrinkage = check.number("shrinkage", shrinkage, 0, 1, "'tuned' or ")
        if not check.is_named(self.n_landmarks, "auto"):
            landmarks = check.integer("n_landmarks", self.n_landmarks, 1)
        named = _GAMMAS.get(self.gamma) if isinstance(self.gamma, str) else None
        settings = mapped_settings(self, shrinkage)
        kind = core.KernelSpec(
            axes=settings.axes(),
            shape=_SHAPES[check.option("kernel", self.kernel, tuple(_SHAPES))],
            gamma=named
            or check.number("gamma", self.gamma, 1e-300, other="'tuned', 'scale', 'auto' or "),
            degree=check.integer("degree", self.degree, 1, 64),
            coef0=check.number("coef0", self.coef0),  # a negative one would not make a kernel
            landmarks=landmarks,
        )
        random = None if self.kernel == "linear" else _RandomLandmarks(self.random_state)
        return mapped_fit(data, kind, settings, random)

    @property
    def gamma_(self) -> float:
        """The kernel's gamma, as a number. If it was tuned, it is for standardised columns."""
        return self._known(self._fit.gamma if isinstance(self._fit, MappedFit) else None)

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage, as given or as tuned."""
        amounts = self._fitted().model.report.shrinkage
        return float(self.shrinkage if amounts is None else amounts[0])

    @property
    def landmarks_(self) -> Array:
        """The rows at which the kernel is evaluated, of shape (n_landmarks, n_features).

        The linear kernel has none.
        """
        landmarks = self._fitted().model.landmarks
        return np.empty((0, self.n_features_in_)) if landmarks is None else landmarks
