"""From fMRI volumes to a searchlight's map and a matrix of distances.

Give it a .npz file with X (volumes, voxels) and its scale, y, runs, mask and affine, such as one
slice of Haxby and others (2001).
"""

import sys

import numpy as np
from fisherlda import LinearDiscriminantAnalysis, decoding, plot
from matplotlib import pyplot as plt
from sklearn.model_selection import LeaveOneGroupOut

if len(sys.argv) != 2:
    sys.exit(__doc__)

scan = np.load(sys.argv[1])
X, y, runs, mask = scan["X"] * scan["scale"], scan["y"], scan["runs"], scan["mask"]
model, folds = LinearDiscriminantAnalysis(), {"cv": LeaveOneGroupOut(), "groups": runs}

spheres = decoding.neighbours(mask, radius=8, affine=scan["affine"])
light = decoding.searchlight(model, X, y, spheres, permutations=200, **folds)
best = light.clusters()[0]
print("shuffled:", light.shuffled)
print(f"the largest cluster has {best.mask.sum()} voxels, p = {best.pvalue:.3f}")

names, distances = np.unique(y), decoding.crossnobis(X, y, runs)
print("farthest apart:", *names[list(np.unravel_index(distances.argmax(), distances.shape))])

panels = plt.subplots(1, 3, figsize=(16, 4.4), layout="constrained")[1]
plot.decoding(light, mask=mask, ax=panels[0]).set_title("Searchlight, 8 mm")
plot.distances(distances, names, ax=panels[1]).set_title("Crossnobis")
plot.confusion(model, X, y, ax=panels[2], **folds).set_title("Held-out runs")
plt.show()
