"""A classical analysis from a DataFrame: the tables, the assumptions and an honest error rate."""

from fisherlda import LinearDiscriminantAnalysis, cross_val_predict, diagnostics, plot
from matplotlib import pyplot as plt
from sklearn.datasets import load_wine

X, y = load_wine(as_frame=True, return_X_y=True)
model = LinearDiscriminantAnalysis(unbiased=True).fit(X, y)
print(model.summary())

box = diagnostics.box_m(X, y)
print(f"\nEqual covariances: chi-square {box.statistic:.1f} on {box.df} df, p = {box.pvalue:.2g}")
print(f"Leave-one-out accuracy: {(cross_val_predict(model, X, y, cv='loo') == y).mean():.3f}")

left, right = plt.subplots(1, 2, figsize=(13, 5), layout="constrained")[1]
plot.projection(model, X, y, loadings=True, ax=left)
plot.qq(model, X, y, ax=right)
plt.show()
