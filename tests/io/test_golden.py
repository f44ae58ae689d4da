"""What earlier releases saved still opens, and agrees with a new fit to the same rows."""

import pickle

import fisherlda
import numpy as np
import pytest
from golden.write import cases, pickled_cases
from scipy.special import softmax
from sklearn.base import clone
from support import ROOT, close

pytestmark = pytest.mark.numerical

CASES, PICKLED = cases(), pickled_cases()
FILES = sorted(p for p in ROOT.glob("tests/golden/*-*/*") if p.stem not in PICKLED)
PICKLES = sorted(p for p in ROOT.glob("tests/golden/*-*/*") if p.stem in PICKLED)


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def test_every_case_has_its_files():
    assert {p.name for p in FILES} >= {
        f"{name}.{kind}" for name in CASES for kind in ("flda", "pickle")
    }
    assert {p.stem for p in PICKLES} == set(PICKLED)


def check_tuned(stored, path, X, y):
    """A fresh fit would tune otherwise, and the stored one keeps the choice of its own release."""
    pytest.importorskip("numpy._core", reason="this NumPy cannot unpickle arrays of NumPy 2")
    old = pickle.loads(path.with_suffix(".pickle").read_bytes())
    assert old.shrinkage_target_ == "diagonal"
    fixed = clone(old).set_params(shrinkage=old.shrinkage_, shrinkage_target="diagonal").fit(X, y)
    log_priors = np.log(fixed.priors_)
    scores = (fixed.predict_log_proba(X) - log_priors) / old.temperature_ + log_priors
    close(stored.predict_proba(X), softmax(scores, axis=1), 1e-7)
    close(stored.transform(X), fixed.transform(X), 1e-7)
    close(old.mahalanobis(X), fixed.mahalanobis(X), 1e-7)


@pytest.mark.filterwarnings("ignore:Trying to unpickle")  # scikit-learn's, about its own version
@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_it_opens(path):
    if path.suffix == ".pickle":
        pytest.importorskip("numpy._core", reason="this NumPy cannot unpickle arrays of NumPy 2")
    fresh, (X, y) = CASES[path.stem]
    stored = fisherlda.load(path) if path.suffix == ".flda" else pickle.loads(path.read_bytes())
    if path.stem == "lda-tuned" and path.parent.name == "format-2":
        return check_tuned(stored, path, X, y)
    if isinstance(fresh, fisherlda.ClassStatistics):
        assert stored.classes.tolist() == fresh.classes.tolist()
        assert stored.feature_names.tolist() == X.columns.tolist()
        for name in ("counts", "means", "class_scatters" if fresh.per_class else "within_scatter"):
            close(getattr(stored, name), getattr(fresh, name))
        return
    assert np.array_equal(stored.predict(X), fresh.predict(X))
    for method in ("predict_proba", "decision_function", "transform"):
        if hasattr(fresh, method):
            close(getattr(stored, method)(X), getattr(fresh, method)(X), 1e-7)
    if path.suffix == ".pickle" and hasattr(fresh, "xbar_"):
        close(stored.xbar_, fresh.xbar_)
    for name in (
        "coef_",
        "intercept_",
        "scalings_",
        "eigenvalues_",
        "priors_",
        "cv_scores_",
        "gamma_",
    ):
        if path.suffix == ".pickle" and hasattr(fresh, name):
            close(getattr(stored, name), getattr(fresh, name), 1e-7)
    if hasattr(stored, "statistics_") or path.stem.startswith("distances"):
        close(stored.mahalanobis(X), fresh.mahalanobis(X), 1e-7)
    if path.suffix == ".pickle" and hasattr(stored, "fit"):
        close(clone(stored).fit(X, y).predict_proba(X), fresh.predict_proba(X))
    if hasattr(stored, "partial_fit") and stored.shrinkage != "auto":
        if stored.calibrate:  # a stream cannot be calibrated
            stored.set_params(calibrate=False)
            fresh = clone(stored).fit(X, y)
        if path.stem.endswith("tuned"):  # stored rows count as distinct from any later ones
            fresh = pickle.loads(pickle.dumps(fresh)).partial_fit(X, y)
        close(stored.partial_fit(X, y).predict_proba(X), fresh.predict_proba(X))


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
@pytest.mark.parametrize("path", PICKLES, ids=name_of)
def test_a_pickle_without_a_file_opens(path):
    pytest.importorskip("numpy._core", reason="this NumPy cannot unpickle arrays of NumPy 2")
    fresh, (X, y), method = pickled_cases()[path.stem]
    stored = pickle.loads(path.read_bytes())
    close(getattr(stored, method)(X), getattr(fresh, method)(X), 1e-7)
    for name in ("mean_", "within_covariance_", "between_covariance_", "n_iter_", "patterns_"):
        if hasattr(fresh, name):
            close(getattr(stored, name), getattr(fresh, name), 1e-7)
    if hasattr(fresh, "score_pairs"):
        close(stored.score_matrix(X, X), fresh.score_matrix(X, X), 1e-7)
    if hasattr(fresh, "partial_fit"):
        close(*(getattr(m.partial_fit(X, y), method)(X) for m in (stored, fresh)), 1e-7)
