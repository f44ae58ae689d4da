"""Real data: scikit-learn's bundled sets, and those in ../shared/data where that is present."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

SHARED = Path(__file__).resolve().parents[2] / "shared/data"


def _table(label, *names):
    frame = pd.concat([pd.read_csv(SHARED / f"{name}.csv") for name in names])
    return frame.drop(columns=label).select_dtypes("number").to_numpy(float), frame[
        label
    ].to_numpy()


def real_sets():
    """Each name's rows and class numbers."""
    sets = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("iris", "wine", "breast_cancer", "digits")
    }
    if SHARED.exists():
        for name in ("quotes", "mayonnaise", "emg"):
            arrays = np.load(SHARED / f"{name}.npz")
            sets[name] = arrays["X"].astype(float), arrays["y"]
        sets["srbct"] = _table("class", "srbct_train", "srbct_test")
        sets["vowel"] = _table("y", "vowel_train", "vowel_test")
        sets["stars"] = _table("Type", "stars")
    return {name: (X, np.unique(y, return_inverse=True)[1]) for name, (X, y) in sets.items()}


def draw(y, per_class, seed):
    """Training rows, so many to a class but for a third at least, and up to 2,000 of the rest."""
    order = np.random.default_rng(seed).permutation(len(y))
    members = [order[y[order] == k] for k in range(y.max() + 1)]
    train = np.concatenate([rows[: min(per_class, 2 * len(rows) // 3)] for rows in members])
    return train, order[~np.isin(order, train)][:2000]
