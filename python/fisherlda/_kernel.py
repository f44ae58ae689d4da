"""Kernel discriminant analysis."""

from typing import Any

import numpy as np

from ._fits import Fit
from ._gaussian_fit import fit_rows
from ._input import parameters as check
from ._input.data import Data
from ._mapped import Mapped, require_mappable
from ._native import core
from ._util import Array


class KernelDiscriminantAnalysis(Mapped):
    """Shrunk LDA in the feature space of a kernel. Standardise the columns first.

    It is exact up to `n_landmarks` rows. Above that it is Nystrom's approximation, and the rows
    are streamed through the kernel so that memory does not grow with them.

    Parameters
    ----------
    kernel : {"rbf", "poly", "linear"}, default "rbf"
        ``exp(-gamma |x - z|^2)``, ``(gamma x.z + coef0)^degree`` (also "polynomial") or ``x.z``.
        The linear kernel needs no landmarks, and is exact at any size.
    gamma : "scale", "auto" or float, default "scale"
        As in scikit-learn's ``SVC``: ``1 / (d X.var())`` or ``1 / d``.
    degree : int, default 3
    coef0 : float, default 1
    n_landmarks : int, default 1000
        A fit takes about ``n * n_landmarks**2`` operations. The model keeps these rows.
    shrinkage : float in [0, 1], default 0.3
        How far to shrink the covariance in feature space towards its mean variance.
    priors : array-like (K,), a mapping or Series by label, or "equal", optional
    n_components : int or float in (0, 1), optional
        The number of axes that `transform` gives, or the share that they must reach.
    random_state : int, Generator, RandomState or None, default 0
        Seeds the choice of landmarks, in which heavier rows are likelier.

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
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int = 1000,
        shrinkage: float = 0.3,
        priors: Any = None,
        n_components: float | None = None,
        random_state: Any = 0,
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

    def _fit_data(self, data: Data) -> Fit:
        kernel = check.option("kernel", self.kernel, ("rbf", "poly", "polynomial", "linear"))
        degree = check.integer("degree", self.degree, 1, 64)
        coef0 = check.number("coef0", self.coef0)  # a negative one would not make a kernel
        n_landmarks = check.integer("n_landmarks", self.n_landmarks, 1)
        shrinkage = check.number("shrinkage", self.shrinkage, 0, 1)
        d = data.inputs.rows.shape[1]
        settings = self._settings(
            data, d if kernel == "linear" else n_landmarks, shrinkage=shrinkage
        )
        if kernel != "linear":
            require_mappable(data)
        data = data.distinct()
        gamma = self._gamma(data)
        if kernel == "linear":
            return self._mapped_fit(data, fit_rows(data, settings).model, gamma=gamma)
        landmarks, landmark_of = self._landmarks(data, n_landmarks)
        kind = core.MapKind.RBF_KERNEL if kernel == "rbf" else core.MapKind.POLYNOMIAL_KERNEL
        spec = settings.spec(data.classes, axes=min(len(data.classes) - 1, n_landmarks))
        feature_map = core.Map(kind, landmarks, degree, gamma, coef0)
        model, _ = core.train_kernel(data.sample(), feature_map, landmark_of, spec, 0)
        return self._mapped_fit(data, model, gamma=gamma)

    def _gamma(self, data: Data) -> float:
        d = data.inputs.rows.shape[1]
        if not (isinstance(self.gamma, str) and self.gamma in ("scale", "auto")):
            return check.number("gamma", self.gamma, 1e-300, other="'scale', 'auto' or ")
        if self.gamma == "auto":
            return 1 / d
        means, variances, _ = core.column_moments(data.sample())
        variance = float(variances.mean() + means.var())
        return 1 / (d * variance) if variance > 1e-290 else 1.0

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
        core.require_memory(
            8,
            m,
            max(m, data.inputs.rows.shape[1]),
            "The landmarks' kernel matrices",
            "Lower n_landmarks.",
        )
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
        """The kernel's gamma, as a number."""
        return float(self._part("reports")["gamma"])

    @property
    def landmarks_(self) -> Array:
        """The rows that the kernel is evaluated at, (m, d). The linear kernel has none."""
        landmarks = self._fitted().model["table"]
        return np.empty((0, self.n_features_in_)) if landmarks is None else np.asarray(landmarks)
