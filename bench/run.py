"""Runs the benchmarks and prints their tables as Markdown. Use a quiet machine."""

import argparse
import os
from importlib import import_module

SUITES = (
    "realistic",
    "text",
    "targets",
    "verification",
    "cores",
    "functions",
    "decoding",
    "fit",
    "models",
    "predict",
    "grid",
    "online",
    "missing",
    "library",
    "validation",
    "eigensolver",
    "defaults",
    "cliffs",
    "quality",
    "sweep",
    "scale",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--plot", help="where to write the sweep's picture")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite named {min(unknown)}")

    # These hold NumPy's BLAS back, so they must go before it loads.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if os.environ.get("FISHERLDA_ISA") == "avx2":
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"  # the peers get the same instructions

    print(import_module("machine").describe())
    for suite in arguments.suites or SUITES:
        options = {"plot": arguments.plot} if suite == "sweep" else {}
        for line in import_module(suite).report(**options):
            print(line, flush=True)
