"""The kernel model, rejection and adaptation on real data. defaults.py has the other defaults."""

import warnings

import numpy as np
from datasets import SHARED, draw, real_sets
from fisherlda import KernelDiscriminantAnalysis as KDA
from fisherlda import LinearDiscriminantAnalysis as LDA
from harness import Ratio, table
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

DRAWS = 8


def log_loss(logs, y):
    return -logs[np.arange(len(y)), y].mean()


def calibrated_svc():
    return make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), ensemble=False, n_jobs=-1))


def kernels():
    results = []
    for name, (X, y) in real_sets().items():
        draws = []
        for seed in range(DRAWS):
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, test_size=0.3, stratify=y, random_state=seed
            )
            ours, svc, calibrated = (
                m.fit(X_train, y_train)
                for m in (KDA(), make_pipeline(StandardScaler(), SVC()), calibrated_svc())
            )
            losses = [
                log_loss(np.log(m.predict_proba(X_test).clip(1e-15)), y_test)
                for m in (ours, calibrated)
            ]
            draws.append([ours.score(X_test, y_test), svc.score(X_test, y_test), *losses])
        results.append(np.mean(draws, axis=0))
        yield name, *(f"{value:.3f}" for value in results[-1])
    ours, svc, our_loss, svc_loss = np.mean(results, axis=0)
    yield (
        "points above SVC; ratio of log losses",
        Ratio(100 * (ours - svc), 1.5),
        "",
        Ratio(our_loss / svc_loss, at_most=1),
        "",
    )


def rejection():
    """A head on the embeddings of eight topics, shown all eleven."""
    X, y = real_sets()["quotes"]
    for per_class in (5, 20, 70):
        draws = []
        for seed in range(DRAWS):
            labels = np.random.default_rng(seed).permutation(11)[y]
            train, test = draw(labels, per_class, seed)
            train, known = train[labels[train] < 8], labels[test] < 8
            seen = X[test[known]], labels[test[known]]
            m, peer = (
                model.fit(X[train], labels[train])
                for model in (LDA(), LogisticRegression(C=10, max_iter=1000))
            )
            doubts = (
                m.novelty(X[test]),
                m.novelty(X[test], relative=True),
                -peer.predict_proba(X[test]).max(axis=1),
            )
            draws.append(
                [
                    *(model.score(*seen) for model in (m, peer)),
                    *(log_loss(model.predict_log_proba(seen[0]), seen[1]) for model in (m, peer)),
                    *(roc_auc_score(~known, doubt) for doubt in doubts),
                ]
            )
        yield (
            f"quotes, {per_class} rows to a class",
            *(f"{value:.3f}" for value in np.mean(draws, axis=0)),
        )


def adaptation():
    """On the later EMG recording, each block scored before it is learnt."""
    emg = np.load(SHARED / "emg.npz")
    for name, decay in (("frozen", None), ("`partial_fit`", 1.0), ("with `decay=0.98`", 0.98)):
        m, hits, logs = LDA(priors="equal").fit(emg["X"], emg["y"]), [], []
        for rows in np.array_split(np.arange(len(emg["y_later"])), 72):
            X, y = emg["X_later"][rows], emg["y_later"][rows]
            hits.append(m.score(X, y))
            logs.append(log_loss(m.predict_log_proba(X), np.searchsorted(m.classes_, y)))
            if decay:
                m.partial_fit(X, y, decay=decay)
        yield name, f"{np.mean(hits):.3f}", f"{np.mean(logs):.3f}"


def report():
    warnings.simplefilter("ignore", UserWarning)
    yield from table(
        "The kernel model", ("data", "accuracy", "SVC's", "log loss", "calibrated SVC's"), kernels()
    )
    if SHARED.exists():
        columns = (
            "data",
            "accuracy",
            "logistic",
            "log loss",
            "logistic",
            "AUROC of `novelty`",
            "relative",
            "logistic's top probability",
        )
        yield from table("Rejecting unknown topics", columns, rejection())
        yield from table(
            "Adapting to a later recording", ("model", "accuracy", "log loss"), adaptation()
        )
