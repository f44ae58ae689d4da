"""Real C and C++ programs use fisherlda.h and the output of to_c."""

import fisherlda
import numpy as np
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda.export import to_c
from golden.write import cases
from shipped import SHIPPED, shipping_data
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer
from support import ROOT, blobs, close, compile_c, run, run_python

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-I", fisherlda.get_include()]
AWKWARD = np.array(sorted(['"; int x; /* \\', "??/\n#error */", "猫1 %s"]))
languages = pytest.mark.parametrize(
    "compiler",
    [
        ["cc", "-std=c99"],
        ["c++", "-x", "c++", "-std=c++11"],
        ["c++", "-x", "c++", "-std=c++20"],
        ["cc", "-O3", "-ffast-math", "-Wno-nan-infinity-disabled"],
    ],
    ids=["C", "C++11", "C++20", "fast math"],
)


@languages
@pytest.mark.parametrize(
    ("m", "shape"),
    [
        (LDA(), (200, 7, 2)),
        (LDA("eigen", priors=[0.5, 0, 0.5]), (200, 9, 3)),
        (QDA(), (200, 5, 3)),
        (QDA(reg_param=0.5), (12, 20, 3)),
    ],
    ids=str,
)
def test_c_gives_the_same_answers(compiler, m, shape, tmp_path):
    X, y = blobs(*shape)
    X, k = (X + 1000).astype(np.float32).astype(np.float64), shape[2]
    frame = pd.DataFrame(X).add_prefix(AWKWARD[0])
    m.fit(frame, AWKWARD[y]).save(tmp_path / "model")
    (tmp_path / "model.h").write_text(to_c(m, "m"), "utf-8")
    np.vstack([X, np.full(shape[1], np.nan)]).tofile(tmp_path / "rows")
    compile_c(*compiler, *STRICT, "-I.", ROOT / "tests/export/predict.c", "-lm", cwd=tmp_path)
    names, *lines, refused = run(tmp_path / "a.out", "model", "rows", cwd=tmp_path).splitlines()
    assert [bytes.fromhex(name).decode() for name in names.split()] == m.classes_.tolist()
    assert refused == "-6 -1"
    labels, exact, single, projection = np.hsplit(np.loadtxt(lines), [2, 2 + k, 2 + 2 * k])
    assert (m.classes_[labels.astype(int)] == m.predict(frame)[:, None]).all()
    close(exact, m.predict_proba(frame))
    close(single, m.predict_proba(frame), 1e-6)
    if hasattr(m, "transform"):
        close(projection, m.transform(frame))


@languages
def test_the_example_program(compiler, tmp_path):
    X, y = blobs()
    m = LDA().fit(X, y)
    m.save(tmp_path / "model")
    compile_c(*compiler, *STRICT, ROOT / "examples/predict.c", "-lm", cwd=tmp_path)
    assert run(tmp_path / "a.out", tmp_path / "model", *X[0]).startswith(f"class {m.predict(X)[0]}")


def test_the_parser_survives_fuzzing(tmp_path):
    sanitized = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_c("cc", *STRICT, *sanitized, ROOT / "tests/export/fuzz.c", "-lm", cwd=tmp_path)
    for name, (value, _) in cases().items():
        value.save(tmp_path / f"{name}.flda")
    seeds = [*sorted(ROOT.glob("tests/golden/*/*.flda")), *sorted(tmp_path.glob("*.flda"))]
    opened, refused = map(int, run(tmp_path / "a.out", 12_000, *seeds).split())
    assert min(opened, refused) > 10_000


def test_what_cannot_be_exported_is_refused():
    X, y = blobs()
    with pytest.raises(ValueError, match="C identifier"):
        to_c(LDA().fit(X, y), "a;b")
    for step in (Normalizer(), MinMaxScaler(clip=True)):
        with pytest.raises(ValueError, match=type(step).__name__):
            to_c(make_pipeline(step, LDA()).fit(X, y), "m")
    for m in (fisherlda.KernelDiscriminantAnalysis().fit(X, y), LDA().fit(X, y).predictor()):
        with pytest.raises(ValueError, match="distances"):
            to_c(m, "m", distances=True)


def run_generated(m, rows, folder, *flags, distances=False):
    (folder / "model.h").write_text(to_c(m, "m", distances), "utf-8")
    rows.astype(np.float32).tofile(folder / "rows")
    flags = ["-std=c99", "-Wdouble-promotion", "-Wshadow", *flags, *["-DDISTANCES"] * distances]
    compile_c("cc", *flags, *STRICT, "-I.", ROOT / "tests/export/generated.c", "-lm", cwd=folder)
    return np.loadtxt(run(folder / "a.out", cwd=folder).splitlines())


def run_both(m, rows, folder, distances=False):
    m.save(folder / "model", distances)
    (folder / "model.h").write_text(to_c(m, "m", distances), "utf-8")
    rows.tofile(folder / "rows")
    compile_c(
        "cc",
        "-O2",
        *STRICT,
        *["-DDISTANCES"] * distances,
        "-I.",
        ROOT / "tests/export/predict.c",
        "-lm",
        cwd=folder,
    )
    return np.loadtxt(run(folder / "a.out", "model", "rows", cwd=folder).splitlines()[1:])


@pytest.mark.parametrize("m", SHIPPED, ids=str)
def test_every_model_ships(m, tmp_path):
    X, y, new = shipping_data()
    m = clone(m).fit(X, y)
    for real, tol in (("double", 1e-6), ("float", 2e-2)):
        found = run_generated(m, new, tmp_path, f"-Dm_REAL={real}")
        clear = np.diff(np.sort(m.predict_proba(new)))[:, -1] > tol
        assert found[clear, 0].tolist() == m.predict(new)[clear].tolist()
        close(found[:, 1:], m.predict_proba(new), tol)
    if not hasattr(m, "steps"):
        found = run_both(m, new, tmp_path)
        assert found[:, 0].tolist() == m.predict(new).tolist()
        close(found[:, 2:5], m.predict_proba(new), 1e-7)
        if hasattr(m, "transform"):
            close(found[:, 8:], m.transform(new), 1e-7)


@pytest.mark.parametrize(
    ("m", "shape"),
    [
        (LDA(), (400, 7, 40)),
        (LDA(), (20, 60, 3)),
        (LDA(shrinkage=0), (20, 60, 3)),
        (QDA(calibrate=True), (200, 5, 3)),
        (QDA(reg_param=0.5), (12, 20, 3)),
    ],
    ids=str,
)
def test_novelty_in_c(m, shape, tmp_path):
    X, y = blobs(*shape)
    new = (X + np.random.default_rng(0).normal(size=X.shape)).astype(np.float32).astype(np.float64)
    expected = m.fit(X, y).mahalanobis(new).min(axis=1)
    found = run_both(m, new, tmp_path, distances=True)
    assert (found[:, :2] == m.predict(new)[:, None]).all()
    close(found[:, 2 + 2 * shape[2]], expected, 1e-8)
    close(found[:, 3 + 2 * shape[2]], expected, 1e-6)
    for steps in ([MinMaxScaler()], [MinMaxScaler(), PCA(min(shape[0] - 2, shape[1]))]):
        whole = make_pipeline(*steps, clone(m)).fit(X, y)
        close(
            run_generated(whole, new, tmp_path, distances=True)[:, -1],
            whole[-1].novelty(whole[:-1].transform(new)),
            1e-6,
        )


def test_export_works_beside_a_broken_skl2onnx(tmp_path):
    (tmp_path / "skl2onnx.py").write_text("from math import something_removed")
    code = """
import sys
sys.path.insert(0, ".")
import fisherlda
m = fisherlda.LinearDiscriminantAnalysis().fit([[0.0], [1.0], [4.0], [5.0]], [0, 0, 1, 1])
print(fisherlda.export.to_c(m, "model"))
"""
    assert "model_predict" in run_python(code, cwd=tmp_path)


@pytest.mark.parametrize("name", ["lda", "lda-eigen", "qda", "qda-wide"])
def test_c_reads_version_1(name, tmp_path):
    m, (X, _) = cases()[name]
    compile_c("cc", *STRICT, ROOT / "examples/predict.c", "-lm", cwd=tmp_path)
    for i in range(6):
        output = run(tmp_path / "a.out", ROOT / f"tests/golden/format-1/{name}.flda", *X.iloc[i])
        assert output.startswith(f"class {m.predict_proba(X)[i].argmax()}")


@pytest.mark.parametrize("model", [LDA, QDA, fisherlda.KernelDiscriminantAnalysis])
def test_a_few_costs_among_many_classes(model, tmp_path):
    X, y = blobs(800, 4, 40)
    costs = {(2, j): 8.0 for j in range(40)} | {(i, 37): 0.4 for i in range(40)}
    m, X = model(costs=costs).fit(X, y), X.astype(np.float32).astype(np.float64)
    assert (m.predict(X) != m.predict_proba(X).argmax(axis=1)).any()
    assert (run_both(m, X, tmp_path)[:, :2] == m.predict(X)[:, None]).all()


@pytest.mark.parametrize("before", [[], [MinMaxScaler()], [PCA(7)]], ids=str)
@pytest.mark.parametrize("model", [LDA, QDA])
def test_a_departure_from_what_never_varied_in_c(model, before, tmp_path):
    X, y = blobs()
    X = np.column_stack([X, np.full(300, 2.0), X[:, 0] - X[:, 1]])
    new = (X + np.eye(7)[5 + y % 2] * 50).astype(np.float32).astype(np.float64)
    pipeline = make_pipeline(*before, model()).fit(X, y)
    expected = pipeline[-1].novelty(pipeline[:-1].transform(new) if before else new)
    assert expected.min() > 1000
    close(run_generated(pipeline, new, tmp_path, distances=True)[:, -1], expected, 1e-5)
    if not before:
        close(run_both(pipeline[-1], new, tmp_path, distances=True)[:, 8], expected)
