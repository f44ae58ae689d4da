"""Real projects find the installed package with CMake, and link it."""

import re
import subprocess
import sys

import fisherlda
import pytest
from c_library import FOUND, PREFIX, needs_library
from support import ROOT, run

pytestmark = needs_library
linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF files")


def build(source, folder, *options):
    run("cmake", "-S", ROOT / source, "-B", folder, f"-DCMAKE_PREFIX_PATH={PREFIX}", *options)
    run("cmake", "--build", folder)


def test_a_host_with_its_own_eigen_and_flags(tmp_path):
    build("tests/library/consumer", tmp_path, f"-DHOST_EIGEN={ROOT}/cpp/third_party/eigen")
    for program in ("from_c", "from_cpp"):
        assert run(tmp_path / program, cwd=tmp_path) == f"ok {fisherlda.build_info()['isa']}\n"
    misled = subprocess.run(
        [tmp_path / "from_c"], env={"FISHERLDA_ISA": "z80"}, capture_output=True
    )
    assert (misled.returncode, b"FISHERLDA_ISA must be" in misled.stdout) == (1, True)


def test_a_host_in_c_alone_can_build_it_as_a_part(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(host C)
        add_subdirectory("{ROOT.as_posix()}" fisherlda)
        add_executable(host "{ROOT.as_posix()}/tests/library/consumer/from_c.c")
        target_link_libraries(host PRIVATE fisherlda::fisherlda)
    """)
    assert "Generating done" in run("cmake", "-S", tmp_path, "-B", tmp_path / "build")


def test_the_example_follows_its_stream(tmp_path):
    build("examples/stream", tmp_path)
    output = run(tmp_path / "stream", cwd=tmp_path)
    adapting, frozen = map(float, re.search("adapting (.*), frozen (.*)", output).groups())
    assert adapting > 0.9 > 0.2 > frozen
    assert fisherlda.load(tmp_path / "stream.flda").n_features == 16


@linux
def test_it_exports_only_its_own_names():
    header = (PREFIX / "include/fisherlda/api.h").read_text("utf-8")
    for path in FOUND[0].parent.glob("libfisherlda*.so"):
        names = {line.split()[-1] for line in run("nm", "-D", "--defined-only", path).splitlines()}
        variant = path.stem.partition("_")[2]
        expected = (
            {f"fisherlda_calls_{variant}"}
            if variant
            else set(re.findall(r"(fisherlda_\w+)\(", header))
        )
        assert names == expected


@linux
def test_loading_a_variant_runs_none_of_its_code():
    """They are all loaded, whatever the processor, so none may have a static initialiser."""
    symbols = run("nm", *FOUND[0].parent.glob("libfisherlda_*.so"))
    assert "fisherlda_calls_" in symbols
    # Those in .cc files are a static libstdc++'s, which is compiled for any processor.
    assert [s for s in re.findall(r"_GLOBAL__sub_I\S*", symbols) if not s.endswith(".cc")] == []
