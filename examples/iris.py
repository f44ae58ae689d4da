"""LDA step by step on Fisher's irises: the features, the scatter matrices and the projection."""

import numpy as np
from fisherlda import ClassStatistics, LinearDiscriminantAnalysis, plot
from matplotlib import pyplot as plt
from sklearn.datasets import load_iris

iris = load_iris(as_frame=True)
X, y = iris.data, iris.target_names[iris.target]
plot.feature_histograms(X, y)

statistics = ClassStatistics().update(X, y)
with np.printoptions(precision=3, suppress=True):
    print("Within-class scatter", statistics.within_scatter, sep="\n")
    print("Between-class scatter", statistics.between_scatter, sep="\n")

model = LinearDiscriminantAnalysis().fit_statistics(statistics)
print("Eigenvalues", model.eigenvalues_)
plot.projection(model, X, y, loadings=True)
plt.show()
