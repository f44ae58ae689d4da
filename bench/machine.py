"""The machine's limits, measured by limits.cpp on all the cores."""

import os
import platform
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import fisherlda
import numpy as np
import sklearn

FLAGS = {"avx512": ["-mavx512f", "-mfma"], "avx2": ["-mavx2", "-mfma"]}


class Limits(NamedTuple):
    flops: float  # in float64; float32 has twice as many
    bandwidth: float

    def least_time(self, X):
        """To read X once, or for the n d (d + 1) operations of its scatter if that is longer."""
        return max(X.nbytes / self.bandwidth, operations(X) / (self.flops * 8 / X.itemsize))


def operations(X):
    return X.size * (X.shape[1] + 1)


@cache
def limits():
    info = fisherlda.build_info()
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "limits"), Path(__file__).with_name("limits.cpp")
        options = ["-O3", "-ffp-contract=fast", "-pthread", *FLAGS.get(info["isa"], [])]
        subprocess.run([os.environ.get("CXX", "c++"), *options, source, "-o", program], check=True)
        return Limits(*map(float, subprocess.check_output([program, str(info["threads"])]).split()))


def describe():
    info, measured = fisherlda.build_info(), limits()
    return (
        f"{platform.machine()}, `{info['isa']}`, {info['threads']} threads; measured limits "
        f"{measured.flops / 1e9:.0f} GFLOP/s in float64 and {measured.bandwidth / 1e9:.0f} GB/s. "
        f"Python {platform.python_version()}, NumPy {np.__version__}, "
        f"scikit-learn {sklearn.__version__}.\n"
    )


def has_vnni():
    return (
        fisherlda.build_info()["isa"] == "avx512"
        and "avx512_vnni" in Path("/proc/cpuinfo").read_text()
    )
