"""The boundaries of all four models, side by side."""

import fisherlda
import numpy as np
from matplotlib import pyplot as plt
from sklearn.datasets import make_moons

X, y = make_moons(300, noise=0.2, random_state=0)
X = np.vstack([X, np.random.default_rng(0).normal([1.8, 1.1], 0.25, (100, 2))])
y = np.array(["upper", "lower", "cluster"])[np.append(y, [2] * 100)]
models = {
    "Linear": fisherlda.LinearDiscriminantAnalysis(),
    "Quadratic": fisherlda.QuadraticDiscriminantAnalysis(),
    "Kernel": fisherlda.KernelDiscriminantAnalysis(),
    "Flexible": fisherlda.FlexibleDiscriminantAnalysis(),
}

panels = plt.subplots(1, 4, figsize=(13, 3.3), layout="constrained")[1]
for ax, (name, model) in zip(panels, models.items(), strict=True):
    accuracy = np.mean(fisherlda.cross_val_predict(model, X, y) == y)
    print(f"{name}: cross-validated accuracy {accuracy:.3f}")
    fisherlda.plot.decision_regions(model.fit(X, y), X, y, ax=ax)
    ax.set(title=f"{name}, {accuracy:.0%}", xlabel="", ylabel="", xticks=[], yticks=[])
    ax.get_legend().set_visible(ax is panels[-1])
plt.show()
