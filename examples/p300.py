"""From P300 recordings to a group's figure.

Give it a .npz file for each recording, with X (trials, channels, times), y, runs and times. Those
of Alexandre Barachant's muse-lsl have four channels, and about one target in six trials.
"""

import sys
from pathlib import Path

import numpy as np
from fisherlda import LinearDiscriminantAnalysis, decoding, plot
from matplotlib import pyplot as plt
from sklearn.model_selection import LeaveOneGroupOut

if len(sys.argv) < 2:
    sys.exit(__doc__)

model, courses, squares = LinearDiscriminantAnalysis(), {}, {}
for path in map(Path, sys.argv[1:]):
    recording = np.load(path)
    X, y, times = recording["X"], recording["y"], recording["times"]
    # Targets are rare, so the score is ROC AUC. Each run is held out in turn.
    options = {
        "cv": LeaveOneGroupOut(),
        "groups": recording["runs"],
        "scoring": "roc_auc",
        "permutations": 100,
    }
    courses[path.stem] = decoding.sliding(model, X, y, **options)
    squares[path.stem] = decoding.generalizing(model, X, y, **options)

course, square = decoding.group(courses), decoding.group(squares)
for cluster in course.clusters():
    if cluster.pvalue <= 0.05:
        start, end = times[cluster.mask][[0, -1]]
        print(f"a cluster from {start:.2f} to {end:.2f} s, p = {cluster.pvalue:.3f}")

panels = plt.subplots(1, 3, figsize=(14, 4.2), layout="constrained")[1]
plot.decoding(courses, times, ax=panels[0]).set_title("Each recording")
plot.decoding(course, times, ax=panels[1]).set_title("The group")
plot.decoding(square, times, ax=panels[2]).set_title("The group, time by time")
plt.show()
