"""The Fisherfaces recipe on handwritten digits: PCA, then LDA, then the nearest neighbour."""

from fisherlda import LinearDiscriminantAnalysis, plot
from matplotlib import pyplot as plt
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
pca, lda = PCA(40), LinearDiscriminantAnalysis()
recipe = make_pipeline(pca, lda, KNeighborsClassifier(1)).fit(X, y)
print(f"accuracy in 9 dimensions: {recipe.score(X_test, y_test):.3f}")

panels = plt.subplots(1, 9, figsize=(10, 1.6), layout="constrained")[1]
for i, (ax, image) in enumerate(zip(panels, lda.scalings_.T @ pca.components_, strict=True)):
    ax.imshow(image.reshape(8, 8), cmap="RdBu", vmin=-abs(image).max(), vmax=abs(image).max())
    ax.set(title=f"LD{i + 1}", xticks=[], yticks=[])
plot.projection(lda, pca.transform(X_test), y_test)
plot.explained_variance(lda)
plt.show()
