"""Every public function once, on a small and a large input, beside what a user would write.

It finds calls that are out of line. The tests check their answers, and other suites time the
decoding and the single rows.
"""

import copy
import pickle
import tempfile
from itertools import combinations
from pathlib import Path

import dask.array as da
import fisherlda as fl
import matplotlib
import numpy as np
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from harness import best_times, duration, embeddings, figure, table
from matplotlib import pyplot as plt
from scipy import linalg, stats
from sklearn import calibration, metrics, model_selection
from sklearn import discriminant_analysis as theirs
from sklearn.feature_selection import SelectKBest
from sklearn.kernel_approximation import Nystroem
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

matplotlib.use("Agg")
SHAPES = ((330, 11, 3), (43_000, 150, 23))


def their_lda(**options):
    return theirs.LinearDiscriminantAnalysis(solver="eigen", **options)


def fits(X, y):
    Y, half, k = np.column_stack([y, y % 2, y // 2]), len(y) // 2, y.max() + 1
    weights, few = 1 + np.arange(len(y)) % 3, X[:, :20]
    search = model_selection.GridSearchCV(their_lda(), {"shrinkage": [0.01, 0.1, 0.5]})
    kernel = make_pipeline(Nystroem(n_components=300), their_lda(shrinkage=0.01))
    splines = make_pipeline(SplineTransformer(), their_lda(shrinkage=0.01))
    calibrated = calibration.CalibratedClassifierCV(their_lda(), method="temperature")
    pairs = {
        "LDA `fit`": (LDA(), their_lda()),
        "with `calibrate`": (LDA(calibrate=True), calibrated),
        "QDA `fit`": (QDA(), theirs.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.01)),
        "CV `fit`": (fl.LinearDiscriminantAnalysisCV(shrinkages=[0.01, 0.1, 0.5], cv=5), search),
        "kernel `fit`": (fl.KernelDiscriminantAnalysis(n_landmarks=300), kernel),
        "`StepwiseSelector.fit`": (fl.StepwiseSelector(), SelectKBest(k=5)),
    }
    for name, (ours, peer) in pairs.items():
        yield name, lambda m=ours: m.fit(X, y), lambda m=peer: m.fit(X, y)
    yield (
        "flexible `fit`",
        lambda: fl.FlexibleDiscriminantAnalysis().fit(few, y),
        lambda: splines.fit(few, y),
    )
    yield (
        "`fit_transform`",
        lambda: LDA().fit_transform(X, y),
        lambda: their_lda().fit_transform(X, y),
    )
    yield (
        "multi-target `fit`",
        lambda: fl.MultiTargetDiscriminantAnalysis().fit(X, Y),
        lambda: MultiOutputClassifier(their_lda()).fit(X, Y),
    )
    yield (
        "`partial_fit`",
        lambda: LDA().partial_fit(X[:half], y[:half]).partial_fit(X[half:], y[half:]).coef_,
        lambda: their_lda().fit(X, y),
    )
    yield (
        "`ClassStatistics.update`",
        lambda: fl.ClassStatistics().update(X, y, weights),
        lambda: [np.cov(X[y == c].T, fweights=weights[y == c]) for c in range(k)],
    )
    s = fl.ClassStatistics().update(X, y)
    yield (
        "`fit_statistics`",
        lambda: LDA().fit_statistics(s),
        lambda: linalg.solve(s.within_scatter, s.means.T, assume_a="pos"),
    )
    for cv in (5, model_selection.KFold(10, shuffle=True, random_state=0)):
        yield (
            f"`cross_val_predict`, {getattr(cv, 'n_splits', cv)} folds",
            lambda cv=cv: fl.cross_val_predict(LDA(), X, y, cv=cv),
            lambda cv=cv: model_selection.cross_val_predict(their_lda(), X, y, cv=cv),
        )
    yield (
        "`permutation_test_score`",
        lambda: fl.permutation_test_score(LDA(), X, y, n_permutations=2),
        lambda: model_selection.permutation_test_score(their_lda(), X, y, n_permutations=2),
    )
    blocks, labels = da.from_array(X, (10_000, -1)), da.from_array(y, 10_000)
    yield (
        "`dask.fit`",
        lambda: fl.dask.fit(LDA(), blocks, labels),
        lambda: their_lda().fit(blocks.compute(), labels.compute()),
    )
    m, peer = LDA().fit(X, y), their_lda().fit(X, y)
    yield (
        "`dask.predict`",
        lambda: fl.dask.predict(m, blocks).compute(),
        lambda: blocks.map_blocks(peer.predict, drop_axis=1, dtype=int).compute(),
    )


def whitened_distances(X, means, covariance):
    root = linalg.cholesky(covariance, lower=True)
    rows, centres = (linalg.solve_triangular(root, a.T, lower=True).T for a in (X, means))
    return metrics.pairwise.euclidean_distances(rows, centres, squared=True)


def answers(X, y):
    m, peer, (n, d) = LDA().fit(X, y), their_lda().fit(X, y), X.shape
    for method in (
        "predict",
        "predict_proba",
        "predict_log_proba",
        "decision_function",
        "transform",
    ):
        yield f"`{method}`", lambda f=method: getattr(m, f)(X), lambda f=method: getattr(peer, f)(X)
    yield "`score`", lambda: m.score(X, y), lambda: peer.score(X, y)
    yield (
        "`predict_top_k`",
        lambda: m.predict_top_k(X, 2),
        lambda: np.argsort(-peer.predict_proba(X))[:, :2],
    )

    def distances():
        return whitened_distances(X, peer.means_, peer.covariance_)

    yield "`mahalanobis`", lambda: m.mahalanobis(X), distances
    yield "`novelty`", lambda: m.novelty(X), lambda: distances().min(axis=1)
    yield "`typicality`", lambda: m.typicality(X), lambda: stats.f.sf(distances() / d, d, n - d)
    yield (
        "`predictor(features=...)`",
        lambda: m.predictor(features=range(d - 1)),
        lambda: linalg.solve(peer.covariance_[:-1, :-1], peer.means_[:, :-1].T, assume_a="pos"),
    )
    yield (
        "`drop_classes`",
        lambda: copy.copy(m).drop_classes([0]).coef_,
        lambda: linalg.solve(peer.covariance_, peer.means_[1:].T, assume_a="pos"),
    )
    yield (
        "pickling",
        lambda: pickle.loads(pickle.dumps(m)),
        lambda: pickle.loads(pickle.dumps(peer)),
    )
    with tempfile.TemporaryDirectory() as folder:
        ours, their = Path(folder, "model.flda"), Path(folder, "model.npz")
        yield (
            "`save` and `load`",
            lambda: (m.save(ours), fl.load(ours)),
            lambda: (np.savez(their, peer.coef_, peer.scalings_), dict(np.load(their))),
        )
    yield (
        "`to_c`",
        lambda: fl.export.to_c(m, "model"),
        lambda: ", ".join(map(repr, [*peer.coef_.ravel().tolist(), *m.scalings_.ravel().tolist()])),
    )
    from skl2onnx import to_onnx

    yield "`to_onnx`", lambda: fl.export.to_onnx(m), lambda: to_onnx(peer, X[:1])
    selector, best = fl.StepwiseSelector().fit(X, y), SelectKBest(k=1)
    best.set_params(k=selector.get_support().sum()).fit(X, y)
    yield "`StepwiseSelector.transform`", lambda: selector.transform(X), lambda: best.transform(X)


def skewness_and_kurtosis(rows):
    white = np.linalg.qr(rows - rows.mean(axis=0))[0]
    products = white @ white.T
    return (products * products * products).sum(), (products.diagonal() ** 2).sum()


def crossnobis_by_hand(X, y, parts):
    means = np.array(
        [[X[(y == c) & (parts == p)].mean(axis=0) for c in range(y.max() + 1)] for p in range(4)]
    )
    solved = means @ np.linalg.inv(np.cov((X - means[parts, y]).T))
    return sum(means[a] @ solved[b].T for a, b in combinations(range(4), 2))


def analyses(X, y):
    m, peer, classes, parts = (
        LDA().fit(X, y),
        their_lda().fit(X, y),
        np.unique(y),
        np.arange(len(y)) % 4,
    )

    def determinants():
        return [np.linalg.slogdet(np.cov(X[y == c].T)) for c in classes]

    def tables():
        held_out = model_selection.cross_val_predict(their_lda(), X, y)
        return (
            determinants(),
            metrics.confusion_matrix(y, held_out),
            stats.f_oneway(*(X[y == c] for c in classes)),
        )

    yield "`summary`", lambda: str(m.summary(X, y)), tables
    yield "`box_m`", lambda: fl.diagnostics.box_m(X, y), determinants
    yield (
        "`mardia`",
        lambda: fl.diagnostics.mardia(X, y),
        lambda: [skewness_and_kurtosis(X[y == c]) for c in classes],
    )
    yield (
        "`crossnobis`",
        lambda: fl.decoding.crossnobis(X[..., None], y, parts),
        lambda: crossnobis_by_hand(X, y, parts),
    )

    def drawn(draw):
        return lambda: (draw(), plt.gcf().canvas.draw(), plt.close("all"))

    def scatter():
        plt.scatter(*peer.transform(X)[:, :2].T, c=y, s=4)

    def histograms(values):
        for c in classes:
            plt.hist(values[y == c], histtype="step", label=str(c))
        plt.legend()

    def curve():
        chances = peer.predict_proba(X)
        calibration.CalibrationDisplay.from_predictions(
            chances.argmax(axis=1) == y, chances.max(axis=1)
        )

    pictures = {
        "projection": scatter,
        "decision_regions": scatter,
        "confusion": lambda: metrics.ConfusionMatrixDisplay.from_estimator(peer, X, y),
        "calibration": curve,
        "qq": lambda: plt.plot(
            np.sort(whitened_distances(X, peer.means_, peer.covariance_)[np.arange(len(y)), y])
        ),
    }
    for name, by_hand in pictures.items():
        yield f"`plot.{name}`", drawn(lambda f=name: getattr(fl.plot, f)(m, X, y)), drawn(by_hand)
    two = X[y < 2, :2], y[y < 2]
    yield (
        "`plot.direction`",
        drawn(lambda: fl.plot.direction(LDA().fit(*two), *two)),
        drawn(lambda: plt.scatter(*two[0].T, c=two[1], s=4)),
    )
    yield (
        "`plot.feature_histograms`",
        drawn(lambda: fl.plot.feature_histograms(X, y, features=[0])),
        drawn(lambda: histograms(X[:, 0])),
    )
    yield (
        "`plot.explained_variance`",
        drawn(lambda: fl.plot.explained_variance(m)),
        drawn(lambda: plt.plot(peer.explained_variance_ratio_)),
    )


def rows():
    found = {}
    for shape in SHAPES:
        X, y = embeddings(*shape, np.float64)
        for part in (fits, answers, analyses):
            for name, ours, peer in part(X, y):
                # A first turn may be one call, and spend most of it on fresh pages of memory.
                times = best_times({"ours": ours, "peer": peer}, 0.05, turns=2)
                found.setdefault(name, []).extend(
                    [duration(times["ours"]), figure(times["peer"] / times["ours"])]
                )
    return [(name, *cells) for name, cells in found.items()]


def report():
    sizes = (f"{n:,} x {d}, {k}" for n, d, k in SHAPES)
    columns = ("call", *(cell for size in sizes for cell in (size, "times faster")))
    yield from table("Every function", columns, rows())
