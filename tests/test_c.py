"""Real C and C++ programs use fisherlda.h and the output of to_c."""

import fisherlda
import numpy as np
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import QuadraticDiscriminantAnalysis as QDA
from fisherlda.export import to_c
from golden.write import cases
from support import ROOT, blobs, close, run, run_python

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-I", fisherlda.get_include()]
AWKWARD = np.array(sorted(['"; int x; /* \\', "??/\n#error */", "猫1 %s"]))
languages = pytest.mark.parametrize(
    "compiler",
    [["cc", "-std=c99"], ["c++", "-x", "c++", "-std=c++11"], ["cc", "-O3", "-ffast-math"]],
    ids=["C", "C++", "fast math"],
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
    (tmp_path / "model.h").write_text(to_c(m, "m"))
    np.vstack([X, np.full(shape[1], np.nan)]).tofile(tmp_path / "rows")
    run(*compiler, *STRICT, "-I.", ROOT / "tests/native/predict.c", "-lm", cwd=tmp_path)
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
    run(*compiler, *STRICT, ROOT / "examples/predict.c", "-lm", cwd=tmp_path)
    assert run(tmp_path / "a.out", tmp_path / "model", *X[0]).startswith(f"class {m.predict(X)[0]}")


def test_the_parser_survives_fuzzing(tmp_path):
    sanitized = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    run("cc", *STRICT, *sanitized, ROOT / "tests/native/fuzz.c", "-lm", cwd=tmp_path)
    for name, (value, _) in cases().items():
        value.save(tmp_path / f"{name}.flda")
    seeds = [*sorted(ROOT.glob("tests/golden/*/*.flda")), *sorted(tmp_path.glob("*.flda"))]
    opened, refused = map(int, run(tmp_path / "a.out", 12_000, *seeds).split())
    assert min(opened, refused) > 10_000


def test_what_cannot_be_exported_is_refused():
    X, y = blobs()
    with pytest.raises(ValueError, match="C identifier"):
        to_c(LDA().fit(X, y), "a;b")
    for model in (fisherlda.KernelDiscriminantAnalysis, fisherlda.FlexibleDiscriminantAnalysis):
        with pytest.raises(ValueError, match="only LDA and QDA"):
            to_c(model().fit(X, y), "m")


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
    run("cc", *STRICT, ROOT / "examples/predict.c", "-lm", cwd=tmp_path)
    for i in range(6):
        output = run(tmp_path / "a.out", ROOT / f"tests/golden/format-1/{name}.flda", *X.iloc[i])
        assert output.startswith(f"class {m.predict_proba(X)[i].argmax()}")
