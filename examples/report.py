"""From a data frame with a text column and missing values to the report and its figures."""

import numpy as np
import pandas as pd
from fisherlda import LinearDiscriminantAnalysis, StepwiseSelector, cross_val_predict, plot
from matplotlib import pyplot as plt
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

# The wines, made as untidy as a survey: one column in words, and 3% of the numbers missing.
wines = load_wine(as_frame=True)
frame, y = wines.data, wines.target_names[wines.target]
shade = pd.qcut(frame.pop("color_intensity"), 3, ["pale", "medium", "deep"]).astype(str)
frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03).assign(shade=shade)

tidy = make_column_transformer(
    (OneHotEncoder(drop="first", sparse_output=False), ["shade"]),
    remainder=SimpleImputer(strategy="median"),
    verbose_feature_names_out=False,
)
pipeline = make_pipeline(tidy, StepwiseSelector(), LinearDiscriminantAnalysis(unbiased=True))
pipeline.set_output(transform="pandas").fit(frame, y)
X, selector, model = pipeline[:-1].transform(frame), *pipeline[1:]

report = model.summary(X, y)
print(selector.steps_, report, sep="\n\n")
report.to_frames()["Standardised coefficients"].to_csv("coefficients.csv")

# The report's tables take the chosen columns as given. This repeats the choice in every fold.
error = (cross_val_predict(pipeline, frame, y, cv=10) != y).mean()
print(f"\nThe error with the selection cross-validated is {error:.3f}.")

plot.projection(model, X, y, loadings=True)
plot.confusion(model, X, y)
plt.show()
