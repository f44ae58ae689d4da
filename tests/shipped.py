"""The models that every export must reproduce."""

import numpy as np
from fisherlda import FlexibleDiscriminantAnalysis as FDA
from fisherlda import KernelDiscriminantAnalysis as KDA
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda import StepwiseSelector
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from support import blobs

COSTS = {(0, 1): 6, (2, 0): 0.2}
SHIPPED = [
    LDA(costs=COSTS, calibrate=True),
    QDA(costs=COSTS, reg_param=0.1),
    KDA(costs=COSTS),
    KDA(gamma="scale", shrinkage=0.3, n_landmarks=20),
    KDA(kernel="poly"),
    KDA(kernel="linear"),
    FDA(),
    FDA(degree=1),
    FDA(degree=5, costs=COSTS),
    FDA(basis="polynomial", degree=3),
    make_pipeline(StandardScaler(), PCA(3, whiten=True), LDA()),
    make_pipeline(MinMaxScaler(), "passthrough", QDA(reg_param=0.01)),
    make_pipeline(RobustScaler(), PCA(4), QDA()),
    make_pipeline(MaxAbsScaler(), LDA(shrinkage=0.1)),
    make_pipeline(StandardScaler(with_mean=False), PCA(3), KDA()),
    make_pipeline(RobustScaler(with_centering=False), PCA(3), FDA()),
    make_pipeline(StepwiseSelector(max_features=3), LDA()),
    make_pipeline(StandardScaler(), StepwiseSelector(max_features=2), QDA(reg_param=0.1)),
    make_pipeline(VarianceThreshold(), StepwiseSelector(max_features=2), KDA()),
]


def shipping_data():
    """Training rows with a constant and a binary column, and new rows that reach beyond them."""
    X, y = blobs(200, 6)
    X[:, 4], X[:, 5] = 2, X[:, 5] > np.median(X[:, 5])
    new = X[:60] + np.random.default_rng(0).normal(size=(60, 6)) * [2, 2, 2, 2, 0, 0.1]
    return X, y, new.astype(np.float32).astype(np.float64)
