"""Adapts a gesture classifier to a later recording, and writes it as gestures.h for firmware.

Give it an .npz file with two recordings in time order: `X`, `y` and `X_later`, `y_later`.
"""

import sys
from pathlib import Path

import numpy as np
from fisherlda import LinearDiscriminantAnalysis, export

data = np.load(sys.argv[1])
model = LinearDiscriminantAnalysis(priors="equal").fit(data["X"], data["y"])
X, y = data["X_later"], data["y_later"]
print(f"frozen: accuracy {model.score(X, y):.2f}")

scores = []
for rows in np.array_split(np.arange(len(y)), len(y) // 50):
    scores.append(model.score(X[rows], y[rows]))  # before it learns them
    model.partial_fit(X[rows], y[rows], decay=0.98)
print(f"adapting: accuracy {np.mean(scores):.2f}")

Path("gestures.h").write_text(export.to_c(model, "gestures", distances=True))
print("gestures.h defines gestures_predict and gestures_novelty.")
