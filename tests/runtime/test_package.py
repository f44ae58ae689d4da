"""The installed package: its instruction sets and its one requirement."""

import sys
from importlib.metadata import version

import fisherlda
import pytest
from support import ROOT, run, run_python

X86 = ["baseline", "avx2", "avx512"]
ISA = fisherlda.build_info()["isa"]


def test_build_info():
    info = fisherlda.build_info()
    assert (info["version"], info["eigen"]) == (version("fisherlda"), "5.0.1")


def test_numpy_is_enough():
    assert ISA in run(sys.executable, ROOT / "tests/numpy_only.py")


@pytest.mark.parametrize("isa", X86[: X86.index(ISA)] if ISA in X86 else [])
def test_the_lower_instruction_sets(isa):
    assert isa in run_python("import fisherlda; print(fisherlda.build_info())", FISHERLDA_ISA=isa)
    command = ["-m", "pytest", "-q", "--numprocesses=2", "--dist=worksteal", "-m", "numerical"]
    run(sys.executable, *command, cwd=ROOT, timeout=1200, FISHERLDA_ISA=isa)
