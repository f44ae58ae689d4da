"""Writes this release's files and pickles to a new folder. Existing folders must never change."""

import pickle
import sys
from pathlib import Path

import fisherlda as fl
import numpy as np
import pandas as pd


def table(name):
    frame = pd.read_csv(Path(__file__).with_name(f"{name}.csv"))
    return frame.drop(columns="label"), frame["label"]


def many_classes():
    """Forty classes of 32 columns, from whole numbers that every platform works out alike."""
    numbers = np.arange(1, 1 + 480 * 32).reshape(480, 32)
    y = np.arange(480) % 40
    X = numbers**3 % 1009 / 256 + (y[:, None] + 1) ** 2 * numbers[0] ** 2 % 41 / 16
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def cases():
    """Each name's object, newly fitted, and its rows. These have both a file and a pickle."""
    tall, wide, many = table("tall"), table("wide"), many_classes()
    redundant = tall[0].assign(constant=0.5, total=tall[0].sum(axis=1)), tall[1]
    models = {
        "lda": (fl.LinearDiscriminantAnalysis(), tall),
        "lda-eigen": (fl.LinearDiscriminantAnalysis("eigen", priors=[0.2, 0.3, 0.5]), tall),
        "lda-wide": (fl.LinearDiscriminantAnalysis(shrinkage="auto"), wide),
        "lda-cv": (
            fl.LinearDiscriminantAnalysisCV(shrinkages=[0.1, 0.5], cv=3, calibrate=False),
            tall,
        ),
        "qda": (fl.QuadraticDiscriminantAnalysis(), tall),
        "qda-wide": (fl.QuadraticDiscriminantAnalysis(reg_param=0.3), wide),
        "rbf": (fl.KernelDiscriminantAnalysis(gamma=0.1, shrinkage=0.3, calibrate=False), tall),
        "poly": (
            fl.KernelDiscriminantAnalysis(kernel="poly", gamma=0.1, shrinkage=0.3, calibrate=False),
            tall,
        ),
        "splines": (
            fl.FlexibleDiscriminantAnalysis(n_knots=4, smoothing=0.1, calibrate=False),
            tall,
        ),
        "monomials": (
            fl.FlexibleDiscriminantAnalysis(
                basis="polynomial", degree=2, smoothing=0, calibrate=False
            ),
            tall,
        ),
        "lda-tuned": (fl.LinearDiscriminantAnalysis(priors="equal"), wide),
        "qda-costs": (
            fl.QuadraticDiscriminantAnalysis(
                calibrate=True, costs=[[0, 5, 1], [1, 0, 1], [1, 2, 0]]
            ),
            tall,
        ),
        "rbf-tuned": (fl.KernelDiscriminantAnalysis(), tall),
        "qda-tuned": (fl.QuadraticDiscriminantAnalysis(), wide),
        "lda-diagonal": (
            fl.LinearDiscriminantAnalysis(
                shrinkage=0.2, shrinkage_target="diagonal", missing="marginalize"
            ),
            tall,
        ),
        "lda-own-rank": (
            fl.LinearDiscriminantAnalysis(n_components=2, reduced_rank=True, costs={(3, 7): 4}),
            many,
        ),
    }
    return {name: (m.fit(*data), data) for name, (m, data) in models.items()} | {
        "statistics": (fl.ClassStatistics().update(*tall), tall),
        "statistics-per-class": (fl.ClassStatistics(True).update(*tall), tall),
        "statistics-wide": (fl.ClassStatistics(True).update(*wide), wide),
        "statistics-weighted": (
            fl.ClassStatistics().update(*tall, np.linspace(0.1, 2, len(tall[1]))),
            tall,
        ),
        "distances": (fl.LinearDiscriminantAnalysis().fit(*tall).predictor(distances=True), tall),
        "distances-redundant": (
            fl.LinearDiscriminantAnalysis().fit(*redundant).predictor(distances=True),
            redundant,
        ),
        "predictor": (
            fl.LinearDiscriminantAnalysis()
            .fit(tall[0], np.unique(tall[1], return_inverse=True)[1])
            .predictor(),
            tall,
        ),
    }


def pickled_cases():
    """The same for objects that have only a pickle, each with the method that gives its answers."""
    (X, y), many = table("tall"), many_classes()
    trials, plda = np.stack([X, X**2], axis=-1), fl.ProbabilisticLinearDiscriminantAnalysis
    targets = fl.MultiTargetDiscriminantAnalysis(columns=[[0, 1], [1, 2]])
    sliding = fl.decoding.SlidingEstimator(fl.LinearDiscriminantAnalysis())
    return {
        "plda": (plda(n_components=5).fit(*many), many, "transform"),
        "plda-stream": (plda().partial_fit(X[3:], y[3:]), (X, y), "transform"),
        "targets": (targets.fit(X, np.c_[y, y[::-1]]), (X, np.c_[y, y[::-1]]), "predict_proba"),
        "stepwise": (fl.StepwiseSelector().fit(X, y), (X, y), "transform"),
        "sliding": (sliding.fit(trials, y), (trials, y), "predict_proba"),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, (value, *_) in (cases() | pickled_cases()).items():
        if hasattr(value, "save"):
            value.save(folder / f"{name}.flda")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
