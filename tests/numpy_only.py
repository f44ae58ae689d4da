"""Checks an installed wheel with nothing but NumPy. Any other package is hidden first."""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.modules.update(
    dict.fromkeys(["sklearn", "scipy", "threadpoolctl", "matplotlib", "dask", "onnx", "skl2onnx"])
)

import fisherlda  # noqa: E402

random = np.random.default_rng(0)
y = np.arange(3000) % 3
X = random.normal(size=(3000, 37)) + 0.5 * random.normal(size=(3, 37))[y]
means = np.array([X[y == k].mean(axis=0) for k in range(3)])
weights = np.linalg.solve(np.cov((X - means[y]).T, bias=True), means.T)
odds = np.exp(X @ weights - (means.T * weights).sum(axis=0) / 2)
lda = fisherlda.LinearDiscriminantAnalysis().fit(X, y)
np.testing.assert_allclose(lda.predict_proba(X), odds / odds.sum(axis=1)[:, None], atol=1e-9)
assert np.array_equal(lda.predict(X), odds.argmax(axis=1))
assert np.array_equal(lda.set_params(n_components=2).fit_transform(X, y), lda.transform(X))
assert np.mean(fisherlda.cross_val_predict(lda, X, y) == y) > 0.9

with tempfile.TemporaryDirectory() as folder:
    for m in (
        lda,
        fisherlda.QuadraticDiscriminantAnalysis(),
        fisherlda.KernelDiscriminantAnalysis(n_landmarks=100),
        fisherlda.FlexibleDiscriminantAnalysis(n_knots=3),
        fisherlda.LinearDiscriminantAnalysisCV(),
    ):
        assert m.fit(X, y).score(X, y) > 0.9, m
        m.save(Path(folder, "model"))
        for copy in (fisherlda.load(Path(folder, "model")), pickle.loads(pickle.dumps(m))):
            assert np.array_equal(copy.predict(X), m.predict(X))

plda = fisherlda.ProbabilisticLinearDiscriminantAnalysis().fit(X, y)
ratios = pickle.loads(pickle.dumps(plda)).score_matrix(X, means, 1000)
assert np.mean(ratios.argmax(axis=1) == lda.predict(X)) > 0.99

exec("from fisherlda import *")
selector = fisherlda.StepwiseSelector(max_features=3).fit(X, y)
assert np.array_equal(selector.transform(X), X[:, sorted(step.feature for step in selector.steps_)])

for extra, use in {
    "stats": lda.summary,
    "plot": lambda: fisherlda.plot,
    "dask": lambda: fisherlda.dask,
    "onnx": lambda: fisherlda.export.to_onnx(lda),
}.items():
    try:
        use()
    except ImportError as error:
        assert f"[{extra}]" in str(error), error
    else:
        raise AssertionError(f"{extra} was not needed")

assert "lda_predict" in fisherlda.export.to_c(lda, "lda")
assert Path(fisherlda.get_include(), "fisherlda.h").exists()
print(fisherlda.build_info())
