"""Far more features than rows, as with genes or spectra: shrinkage is what makes LDA work."""

import numpy as np
from fisherlda import LinearDiscriminantAnalysis, LinearDiscriminantAnalysisCV

# Simulated: 5,000 features that share ten sources of noise, of which 250 differ between classes.
random = np.random.default_rng(0)
y = np.arange(1080) % 4
X = random.normal(size=(1080, 5000)) + random.normal(size=(1080, 10)) @ random.normal(
    size=(10, 5000)
)
X[:, :250] += 0.5 * random.normal(size=(4, 250))[y]

for model in (
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis(shrinkage="auto"),
    LinearDiscriminantAnalysis(shrinkage="oas"),
    LinearDiscriminantAnalysisCV(),
):
    print(f"accuracy {model.fit(X[:80], y[:80]).score(X[80:], y[80:]):.3f}  {model}")
print(f"The search chose a shrinkage of {model.shrinkage_:.3f}.")
