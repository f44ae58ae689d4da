"""A template attack: a model for each byte of a key, learnt in one pass over simulated traces."""

import numpy as np
from fisherlda import LinearDiscriminantAnalysis, MultiTargetDiscriminantAnalysis

random = np.random.default_rng(0)
BYTES, WINDOW = 4, 60
sbox, leaks = random.permutation(256).astype(np.uint8), random.normal(size=(8, WINDOW))
windows = [np.arange(20 * b, 20 * b + WINDOW) for b in range(BYTES)]


def measure(values):
    """Each bit of each byte moves the power that is drawn in that byte's window."""
    power = 8 * random.normal(size=(len(values), windows[-1][-1] + 1))
    for byte, window in zip(values.T, windows, strict=True):
        power[:, window] += np.unpackbits(byte[:, None], axis=1) @ leaks
    return (40 * power).astype(np.int16)


template = LinearDiscriminantAnalysis(n_components=8, reduced_rank=True, priors="equal")
model = MultiTargetDiscriminantAnalysis(template, columns=windows)
for _ in range(4):  # profiling, on a device whose values are known
    values = random.integers(256, size=(5000, BYTES), dtype=np.uint8)
    model.partial_fit(measure(values), values)

key, texts = random.integers(256, size=BYTES), random.integers(256, size=(50, BYTES))
log_probabilities = model.predict_log_proba(measure(sbox[texts ^ key]))
found = [
    int(np.take_along_axis(logs, sbox[text[:, None] ^ np.arange(256)], axis=1).sum(axis=0).argmax())
    for logs, text in zip(log_probabilities, texts.T, strict=True)
]
print(f"key {key.tolist()}, found {found}: {np.sum(found == key)} of {BYTES} bytes")
