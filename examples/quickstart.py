"""Fits LDA to the wine data, and prints its accuracy and its axes."""

from fisherlda import LinearDiscriminantAnalysis, build_info
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

wine = load_wine()
X, X_test, y, y_test = train_test_split(wine.data, wine.target, random_state=0)
model = LinearDiscriminantAnalysis().fit(X, y)

print(f"fisherlda on {build_info()['isa']}")
print(f"test accuracy: {model.score(X_test, y_test):.3f}\n")
print(f"{'axes':30}{'LD1':>9}{'LD2':>9}")
for name, (first, second) in zip(wine.feature_names, model.scalings_, strict=True):
    print(f"{name:30}{first:9.4f}{second:9.4f}")
print("{:30}{:9.1%}{:9.1%}".format("share of the separation", *model.explained_variance_ratio_))
