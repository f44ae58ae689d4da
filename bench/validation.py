"""Cross-validation at 5,000 x 100 with 5 classes."""

import fisherlda
import numpy as np
from harness import COMPARISON, check_close, gaussians, race, race_fits, table, versus
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Theirs
from sklearn.model_selection import GridSearchCV

REFITS = 50  # every refit costs the same, so this many are timed and scaled up


def rows():
    X, y = gaussians(5000, 100, 5)

    def ours():
        m = fisherlda.LinearDiscriminantAnalysis()
        return fisherlda.cross_val_predict(m, X, y, cv="loo", method="predict_proba")

    def refits(solver):
        fits = (Theirs(solver).fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(REFITS))
        return np.vstack([m.predict_proba(X[[i]]) for i, m in enumerate(fits)])

    check_close(ours()[:REFITS], refits("lsqr"))
    time, (name, some) = race(
        ours, {f"refits, {s}": lambda s=s: refits(s) for s in ("lsqr", "eigen")}
    )
    yield versus("leave-one-out", time, (name, some * len(y) / REFITS), 2000)

    m = fisherlda.LinearDiscriminantAnalysisCV(
        cv=10, shrinkages=np.linspace(0, 1, 20), calibrate=False
    )
    searches = {
        f"GridSearchCV, {s}, n_jobs={jobs}": GridSearchCV(
            Theirs(s), {"shrinkage": m.shrinkages}, cv=10, scoring=m.scoring, n_jobs=jobs
        )
        for s in ("lsqr", "eigen")
        for jobs in (1, -1)
    }
    time, peer = race_fits(m, searches, X, y)
    assert m.shrinkage_ == searches[peer[0]].best_params_["shrinkage"]
    check_close(m.cv_scores_, searches[peer[0]].cv_results_["mean_test_score"])
    yield versus("20 shrinkages x 10 folds", time, peer, 100)


def report():
    return table("Cross-validation, 5,000 x 100, 5", COMPARISON, rows())
