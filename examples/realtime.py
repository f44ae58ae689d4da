"""A loop that classifies one reading at a time while its model follows a drifting sensor."""

import numpy as np
from fisherlda import LinearDiscriminantAnalysis

random = np.random.default_rng(0)
start, drift = 0.6 * random.normal(size=(8, 32)), 0.02 * random.normal(size=(8, 32))


def readings(step):
    states = random.integers(8, size=200)
    return (start + step * drift)[states] + random.normal(size=(200, 32)), states


model = LinearDiscriminantAnalysis().fit(*readings(0))
frozen = live = model.predictor()
probabilities = np.empty(8)

for step in range(1, 201):
    X, y = readings(step)
    right = unsure = 0
    for x, state in zip(X, y, strict=True):  # neither call to the predictor allocates
        right += live.predict_one(x) == state
        unsure += live.predict_proba_one(x, out=probabilities).max() < 0.9

    # A predictor never changes, so another thread could do this while the loop above runs.
    live = model.partial_fit(X, y, decay=0.8).predictor()
    if step % 50 == 0:
        stale = np.mean(frozen.predict(X) == y)
        print(f"step {step}: adapting {right / len(y):.2f} ({unsure} unsure), frozen {stale:.2f}")
