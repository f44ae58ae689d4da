"""Real data: scikit-learn's bundled sets, and those in ../shared/data where that is present."""

import re
from importlib.util import find_spec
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


# No constant of LDA's tuning was chosen on these.
HELD_OUT = (
    "photographs",
    "emg, later",
    "eeg64, a channel",
    "haxby, two",
    "digits, parity",
    "mayonnaise, 12 bands",
    "tissue, 8 genes",
    "haxby, 24 voxels",
)
HELD_OUT_FOR_QDA = HELD_OUT[-3:]


def p300(name):
    """Flattened epochs, their class numbers and their runs."""
    arrays = np.load(SHARED / f"{name}.npz")
    return (
        arrays["X"][:, :, 6:].reshape(len(arrays["y"]), -1).astype(float),
        arrays["y"] - 1,
        arrays["runs"],
    )


def _patches():
    """Squares of 4 x 4 pixels in colour, from the upper and lower halves of two photographs."""
    random, images = np.random.default_rng(0), datasets.load_sample_images().images
    corners, y = random.integers([208, 636], size=(1600, 2)), np.arange(1600) % 4
    halves = [image[top:] for image in images for top in (0, 213)]
    cut = [halves[k][i : i + 4, j : j + 4].ravel() for k, (i, j) in zip(y, corners, strict=True)]
    return np.array(cut, float), y


def wider_sets():
    """Those and more, without classes of under five rows."""
    sets = real_sets()
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    sets["diabetes"] = X, np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    sets["photographs"] = _patches()
    sets["digits, parity"] = sets["digits"][0], sets["digits"][1] % 2
    if SHARED.exists():
        for name in ("nci60", "tissue", "haxby"):
            arrays = np.load(SHARED / f"{name}.npz")
            sets[name] = arrays["X"].astype(float), arrays["y"]
        for name in ("p300_day1", "p300_other"):
            sets[name] = p300(name)[:2]
        arrays = np.load(SHARED / "eeg64.npz")
        sets["eeg64"] = arrays["X"][1:, :, 16:28].mean(axis=2), arrays["y"][1:]
        sets["eeg64, a channel"] = arrays["X"][1:, 40, ::2].astype(float), arrays["y"][1:]
        arrays = np.load(SHARED / "emg.npz")
        sets["emg, later"] = arrays["X_later"].astype(float), arrays["y_later"]
        X, y = sets["haxby"]
        sets["haxby, two"] = X[np.isin(y, y[[0, 9]])], y[np.isin(y, y[[0, 9]])]
        stars = pd.read_csv(SHARED / "stars.csv")
        sets["stars, one-hot"] = (
            pd.get_dummies(stars.drop(columns="Type")).to_numpy(float),
            stars["Type"].to_numpy(),
        )
        sets["quotes, 64 columns"] = sets["quotes"][0][:, :64], sets["quotes"][1]
        for name, count, unit in (
            ("mayonnaise", 12, "bands"),
            ("tissue", 8, "genes"),
            ("haxby", 24, "voxels"),
        ):
            X, y = sets[name]
            sets[f"{name}, {count} {unit}"] = X[:, :: X.shape[1] // count][:, :count], y
    for name, (X, y) in sets.items():
        labels, counts = np.unique(y, return_counts=True)
        kept = np.isin(y, labels[counts >= 5])
        sets[name] = X[kept], np.unique(y[kept], return_inverse=True)[1]
    return sets


def sample(y, n, seed):
    """About n training rows in proportion, but two to a class at least, and 600 test rows."""
    order, counts = np.random.default_rng(seed).permutation(len(y)), np.bincount(y)
    sizes = np.maximum(np.round(n * counts / len(y)), 2).astype(int)
    train = np.concatenate([order[y[order] == k][:size] for k, size in enumerate(sizes)])
    return train, order[~np.isin(order, train)][:600]


def draw(y, per_class, seed):
    """Training rows, so many to a class but for a third at least, and up to 2,000 of the rest."""
    order = np.random.default_rng(seed).permutation(len(y))
    members = [order[y[order] == k] for k in range(y.max() + 1)]
    train = np.concatenate([rows[: min(per_class, 2 * len(rows) // 3)] for rows in members])
    return train, order[~np.isin(order, train)][:2000]


def docstrings(n):
    """So many paragraphs from the docstrings of installed libraries, and the library of each."""
    libraries = "numpy scipy sklearn pandas matplotlib mne nilearn dask polars pyarrow"
    found = {}
    for library in libraries.split():
        for path in sorted(Path(find_spec(library).origin).parent.rglob("*.py")):
            for text in re.findall(r'"""(.*?)"""', path.read_text("utf-8"), re.DOTALL):
                found |= {part: library for part in text.split("\n\n") if len(part.split()) >= 12}
    chosen = np.random.default_rng(0).permutation(len(found))[:n]
    return np.array(list(found), object)[chosen], np.array(list(found.values()))[chosen]
