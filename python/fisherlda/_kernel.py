"""Kernel discriminant analysis."""

from typing import Any

import numpy as np

from ._estimator.fit import Fit
from ._estimator.gaussian_fit import fit_rows
from ._estimator.mapped import Mapped, require_mappable
from ._input import parameters as check
from ._input.data import Data
from ._input.settings import Settings
from ._runtime.native import core
from ._runtime.util import Array

_FEWEST_LANDMARKS, _MOST_LANDMARKS, _LANDMARKS_TO_A_PARAMETER = 1000, 3000, 1.5


def _is(value: Any, name: str) -> bool:
    return isinstance(value, str) and value == name


class KernelDiscriminantAnalysis(Mapped):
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

    def _fit_data(self, data: Data) -> Fit:
        kernel = check.option("kernel", self.kernel, ("rbf", "poly", "polynomial", "linear"))
        degree = check.integer("degree", self.degree, 1, 64)
        coef0 = check.number("coef0", self.coef0)  # a negative one would not make a kernel
        count = amount = None  # to be chosen
        if not _is(self.n_landmarks, "auto"):
            count = check.integer("n_landmarks", self.n_landmarks, 1)
        if not _is(self.shrinkage, "tuned"):
            amount = check.number("shrinkage", self.shrinkage, 0, 1, "'tuned' or ")
        d = data.inputs.rows.shape[1]
        width = d if kernel == "linear" else count or _MOST_LANDMARKS
        settings = self._settings(data, width, shrinkage=amount or 0.0)
        if kernel != "linear":
            require_mappable(data)
            core.require_memory(
                8,
                min(len(data.codes), count or _FEWEST_LANDMARKS),
                d,
                "The landmarks",
                "Lower n_landmarks, or use fewer features.",
            )
        data = data.distinct()
        gamma, standard = self._gamma(data)
        if kernel == "linear":
            settings = settings._replace(shrinkage="tuned" if amount is None else amount)
            return self._mapped_fit(
                data, fit_rows(data, settings).model, gamma=1 / d if np.isnan(gamma) else gamma
            )

        kind = core.MapKind.RBF_KERNEL if kernel == "rbf" else core.MapKind.POLYNOMIAL_KERNEL
        ridge = freedom = 0.0
        if np.isnan(gamma) or amount is None:
            gamma, ridge, freedom = core.tune_kernel(
                data.sample(),
                core.Map(kind, None, degree, gamma, coef0, standard),
                np.nan if amount is None else amount,
                count or _MOST_LANDMARKS,
            )
        count = count or int(
            np.clip(_LANDMARKS_TO_A_PARAMETER * freedom, _FEWEST_LANDMARKS, _MOST_LANDMARKS)
        )

        def train(rows: Data, how: Settings) -> tuple[core.Model, bool]:
            landmarks, landmark_of = self._landmarks(rows, count)
            spec = how.spec(rows.classes, axes=min(len(rows.classes) - 1, count))
            feature_map = core.Map(kind, landmarks, degree, gamma, coef0, standard)
            return core.train_kernel(
                rows.sample(), feature_map, landmark_of, spec, ridge if amount is None else 0.0
            )

        return self._mapped_fit(data, self._trained(data, settings, train), gamma=gamma)

    def _gamma(self, data: Data) -> tuple[float, Array | None]:
        """NaN if it is to be tuned, and then the columns' means and scales."""
        d = data.inputs.rows.shape[1]
        if _is(self.gamma, "auto"):
            return 1 / d, None
        if not (_is(self.gamma, "tuned") or _is(self.gamma, "scale")):
            return check.number(
                "gamma", self.gamma, 1e-300, other="'tuned', 'scale', 'auto' or "
            ), None
        means, variances, units = core.column_moments(data.sample())
        if self.gamma == "tuned":
            return np.nan, np.stack([means, units])
        variance = float(variances.mean() + means.var())
        return 1 / (d * variance) if variance > 1e-290 else 1.0, None

    def _landmarks(self, data: Data, count: int) -> tuple[Array, Array | None]:
        """Distinct rows and, if they are all of them, which one each row is."""
        n, seed = len(data.codes), self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        try:
            random = np.random.default_rng(seed)
        except (TypeError, ValueError) as error:
            raise check.invalid("random_state", "a seed, a generator or None", seed) from error
        m = min(n, count)
        core.require_memory(8, m, m, "The landmarks' kernel matrices", "Lower n_landmarks.")
        inputs = data.inputs
        if n > count:
            w = data.weights
            chances = None if w is None or not np.ptp(w) else w / w.sum()
            inputs = inputs.take(np.sort(random.choice(n, count, replace=False, p=chances)))
        rows = core.dense_copy(inputs.rows)
        as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, first, landmark_of = np.unique(as_bytes, return_index=True, return_inverse=True)
        order = np.argsort(first)  # by appearance, which does not depend on the units
        return rows[first[order]], np.argsort(order)[landmark_of] if n <= count else None

    @property
    def gamma_(self) -> float:
        """The kernel's gamma, as a number. If it was tuned, it is for standardised columns."""
        return float(self._part("reports")["gamma"])

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage, as given or as tuned."""
        amounts = self._fitted().model.report.shrinkage
        return float(self.shrinkage if amounts is None else amounts[0])

    @property
    def landmarks_(self) -> Array:
        """The rows that the kernel is evaluated at, (m, d). The linear kernel has none."""
        landmarks = self._fitted().model.landmarks
        return np.empty((0, self.n_features_in_)) if landmarks is None else np.asarray(landmarks)
