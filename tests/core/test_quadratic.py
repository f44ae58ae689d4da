"""QDA against SciPy's Gaussian densities."""

import numpy as np
import oracle
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from support import blobs, close, close_in_norm

pytestmark = pytest.mark.numerical


@pytest.mark.parametrize(("n", "d", "k"), [(53, 1, 2), (503, 3, 11), (997, 13, 3), (1511, 67, 4)])
def test_matches_the_oracle(n, d, k):
    X, y = blobs(n, d, k)
    m, expected = QDA(store_covariance=True).fit(X, y), oracle.qda(X, y)
    for rows in (X, np.asfortranarray(X)):
        close(m.predict_log_proba(rows), expected.log_proba(rows))
        close(m.predict_proba(rows), expected.proba(rows))
        close(m.mahalanobis(rows), expected.distances(rows))
        assert np.array_equal(m.predict(rows), expected.proba(rows).argmax(axis=1))
    close(m.covariance_, expected.covariances)
    rebuilt = [(R * s) @ R.T for R, s in zip(m.rotations_, m.scalings_, strict=True)]
    close(rebuilt, expected.covariances)


@pytest.mark.parametrize("shape", [(300, 6, 3), (60, 30, 3), (30, 70, 3)], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"shrinkage": 0.3},
        {"shrinkage": "oas"},
        {"reg_param": 0.2},
        {"pooling": 0.4, "shrinkage": 0.1, "reg_param": 0.05, "unbiased": True},
        {"pooling": 0.1, "reg_param": 0.5, "priors": [0.2, 0.3, 0.5]},
    ],
    ids=str,
)
def test_regularisation(shape, options):
    X, y = blobs(*shape)
    m, expected = QDA(**options).fit(X, y), oracle.qda(X, y, **options)
    close(m.predict_log_proba(X), expected.log_proba(X))
    close(m.mahalanobis(X), expected.distances(X))


def test_full_pooling_is_lda():
    X, y = blobs()
    close(QDA(pooling=1).fit(X, y).predict_proba(X), LDA().fit(X, y).predict_proba(X))


def test_a_singular_class_is_refused_by_name():
    X, y = blobs()
    X[y == 1, 2] = 0.3
    with pytest.raises(np.linalg.LinAlgError, match=r"class 'b'.*reg_param"):
        QDA(shrinkage=0).fit(X, np.array(["a", "b", "c"])[y])


def test_a_column_that_codes_the_class_is_refused():
    X, y = blobs()
    with pytest.raises(np.linalg.LinAlgError, match="constant within each class"):
        QDA(shrinkage=0).fit(np.column_stack([X, y]), y)


@pytest.mark.parametrize("unit", [1, 1e-120, 1e120])
def test_the_rotations_of_many_features(unit):
    X, y = blobs(900, 161, 2)
    m = QDA(shrinkage=0).fit(X * unit, y)
    for R, values, C in zip(m.rotations_, m.scalings_, oracle.qda(X, y).covariances, strict=True):
        close(R.T @ R, np.eye(161), 1e-13)
        close(values / unit**2, np.linalg.eigvalsh(C)[::-1], 1e-13)
        close_in_norm((R * values) @ R.T / unit**2, C, 1e-13)
