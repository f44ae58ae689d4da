"""The source's layers depend only downwards."""

import ast
import graphlib
import re

import pytest
from support import ROOT, run_python

LAYERS = [
    "machine",
    "rows",
    "algebra",
    "maps",
    "statistics",
    "covariance",
    "model",
    "solve",
    "predict",
    "heldout",
    "train",
    "selection",
    "analysis",
    "decoding",
]


def test_every_include_runs_towards_the_machine():
    core = ROOT / "cpp/core"
    assert {folder.name for folder in core.iterdir()} == set(LAYERS)
    for path in core.glob("*/*"):
        allowed = tuple(f"core/{layer}/" for layer in LAYERS[: LAYERS.index(path.parent.name) + 1])
        includes = re.findall(r'#include "(.*)"', text := path.read_text("utf-8"))
        assert [name for name in includes if not name.startswith(allowed)] == [], path
        assert "pybind11" not in text


def test_the_bindings_keep_to_pybind11_s_public_interface():
    assert [
        p.name for p in (ROOT / "cpp/bindings").iterdir() if "detail::" in p.read_text("utf-8")
    ] == []


def test_python_has_no_import_cycle():
    """Imports inside functions count too."""
    root = ROOT / "python"
    paths = {p.relative_to(root).with_suffix("").parts: p for p in root.rglob("*.py")}
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
                named = {(*base, a.name, *end) for a in node.names for end in ((), ("__init__",))}
                imports[module] |= (named | {base}) & paths.keys()
    assert sum(map(len, imports.values())) > 100
    graphlib.TopologicalSorter(imports).prepare()


def test_one_file_goes_beyond_eigen_s_public_interface():
    ours = [p for p in (ROOT / "cpp").rglob("*.?pp") if "third_party" not in p.parts]
    assert [p.name for p in ours if "internal::" in p.read_text("utf-8")] == ["eigen.hpp"]


@pytest.mark.parametrize("rows", ["X", "X.tolist()", "pandas.DataFrame(X)"])
def test_a_fit_and_a_prediction_load_little(rows):
    loaded = run_python(f"""
        import sys, numpy, pandas
        from fisherlda import LinearDiscriminantAnalysis
        X = numpy.random.default_rng(0).normal(size=(50, 3))
        m = LinearDiscriminantAnalysis().fit({rows}, numpy.arange(50) % 2)
        m.predict({rows}), m.predict_proba({rows}), m.transform({rows})
        for name, module in list(sys.modules.items()):
            if name.startswith("fisherlda") and module.__file__.endswith(".py"):
                print(name, len(open(module.__file__, "rb").readlines()))
    """)
    lines = dict(line.split() for line in loaded.splitlines())
    extras = r"fisherlda\.(_report|_summary|_selection|_io|decoding|export|plot|dask|diagnostics)"
    assert [name for name in lines if re.match(extras, name)] == []
    lines.pop("fisherlda._input.frames", None)  # only frames need their reader
    assert 1000 < sum(map(int, lines.values())) <= 2600
