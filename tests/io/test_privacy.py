"""What is stored depends on the statistics alone, so the training rows cannot be read from it."""

import pickle

import fisherlda
import numpy as np
import pytest
from fisherlda import ClassStatistics
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from scipy import linalg, stats
from support import blobs, close

pytestmark = pytest.mark.numerical

X, y = blobs(20, 100, 2)


def with_the_same_statistics(by_class):
    """Other rows: the residuals are mixed by a rotation that keeps the class means."""
    member = np.eye(2)[y]
    spaces = [linalg.null_space(np.vstack([member.T, np.eye(20)[y != k]])) for k in range(2)]
    rows = X.copy()
    for space in spaces if by_class else [linalg.null_space(member.T)]:
        turn = stats.ortho_group.rvs(space.shape[1], random_state=0)
        rows += space @ (turn - np.eye(len(turn))) @ space.T @ X
    assert np.abs(rows - X).max() > 1
    return rows


def numbers(value):
    """Every float array that a pickle of the value holds."""
    buffers = []
    pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return [np.asarray(b) for b in buffers if np.asarray(b).dtype == float]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("make", "by_class"),
    [
        (LDA, False),
        (lambda: LDA(shrinkage=0), False),
        (lambda: LDA(shrinkage=0.2), False),
        (lambda: LDA("lsqr", "oas", [0.3, 0.7]), True),
        (lambda: QDA(reg_param=0.3), True),
        (lambda: QDA(shrinkage=0.1, pooling=0.5), True),
    ],
)
def test_other_rows_store_the_same_values(make, by_class, streamed, tmp_path):
    stored = []
    for rows in (X, with_the_same_statistics(by_class)):
        m = (
            make().fit(rows[:8], y[:8]).partial_fit(rows[8:], y[8:])
            if streamed
            else make().fit(rows, y)
        )
        m.save(tmp_path / "model")
        m.statistics_.save(tmp_path / "statistics")
        files = [
            np.frombuffer((tmp_path / name).read_bytes()[40:-4]) for name in ("model", "statistics")
        ]
        stored.append(
            [*numbers(m), *numbers(m.predictor()), *(np.clip(f, -1e6, 1e6) for f in files)]
        )
    assert sum(array.size for array in stored[0]) > 4000
    for ours, others in zip(*stored, strict=True):
        close(ours, others, 1e-7)


def test_probabilistic_lda_stores_the_same_values_for_other_rows():
    make = fisherlda.ProbabilisticLinearDiscriminantAnalysis
    stored = [numbers(make().fit(rows, y)) for rows in (X, with_the_same_statistics(False))]
    assert sum(array.size for array in stored[0]) > 2000
    for ours, others in zip(*stored, strict=True):
        close(ours, others, 1e-7)


def test_a_stored_factor_keeps_every_digit_and_unit(tmp_path):
    rows = np.vstack([X, X[:5]]) * np.logspace(-20, 20, 100)
    s = ClassStatistics().update(rows, np.append(y, y[:5]))
    s.save(tmp_path / "statistics")
    units = np.outer(*[np.diag(s.within_scatter) ** -0.5] * 2)
    close(
        fisherlda.load(tmp_path / "statistics").within_scatter * units,
        s.within_scatter * units,
        1e-12,
    )
