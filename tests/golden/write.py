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


def cases():
    """Each name's object, newly fitted, and its rows."""
    tall, wide = table("tall"), table("wide")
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
        "predictor": (
            fl.LinearDiscriminantAnalysis()
            .fit(tall[0], np.unique(tall[1], return_inverse=True)[1])
            .predictor(),
            tall,
        ),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, (value, _) in cases().items():
        value.save(folder / f"{name}.flda")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
