"""A table with text columns through a Pipeline, beside logistic regression."""

import argparse

import pandas as pd
from fisherlda import LinearDiscriminantAnalysis
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", help="a table with a header row")
parser.add_argument("--label", help="the column of classes; by default the last")
arguments = parser.parse_args()
X = pd.read_csv(arguments.csv)
y = X.pop(arguments.label or X.columns[-1])

# One-hot columns are redundant, which LDA needs no help with.
encode = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore"),
)
folds = StratifiedKFold(shuffle=True, random_state=0)
for model in (LinearDiscriminantAnalysis(), LogisticRegression(max_iter=1000)):
    accuracy = cross_val_score(make_pipeline(encode, model), X, y, cv=folds).mean()
    print(f"{type(model).__name__}: accuracy {accuracy:.3f}")
