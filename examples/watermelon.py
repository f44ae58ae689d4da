"""Fisher's direction and threshold for the 17 watermelons of Zhi-Hua Zhou's Machine Learning."""

import argparse

import numpy as np
import pandas as pd
from fisherlda import LinearDiscriminantAnalysis, plot
from matplotlib import pyplot as plt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", help="a file with the columns density, sugar and good")
melons = pd.read_csv(parser.parse_args().csv)
X, y = melons[["density", "sugar"]], melons["good"].map({0: "bad", 1: "good"})

model = LinearDiscriminantAnalysis().fit(X, y)
length = np.linalg.norm(model.coef_)
print("direction:", model.coef_[0] / length)
print(f"threshold: good where direction . x > {-model.intercept_[0] / length:.4f}")
plot.direction(model, X, y)
plt.show()
