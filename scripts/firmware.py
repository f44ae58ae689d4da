"""Cross-compiles generated headers for a Cortex-M4F in float mode, and prints flash and stack.

It needs Debian's gcc-arm-none-eabi, and fails on a warning, a double routine or an allocation. The
models have the shape of an eight-electrode EMG classifier: 32 features and 5 classes.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import fisherlda
import numpy as np

FLAGS = (
    "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -std=c99 -Os -fstack-usage -Wall "
    "-Wextra -Wdouble-promotion -pedantic -Werror -Dm_REAL=float"
)
MOST_FOR_LDA = 1012  # bytes, as in release 0.1.0


def measure(m, distances=False):
    source = (
        fisherlda.export.to_c(m, "m", distances)
        + "int run(const float *x, float *p) { return m_predict_proba(x, p); }\n"
    )
    source += "float far(const float *x) { return m_novelty(x); }\n" * distances
    with tempfile.TemporaryDirectory() as folder:

        def tool(name, *arguments):
            return subprocess.check_output(
                [f"arm-none-eabi-{name}", *arguments], cwd=folder, text=True
            )

        Path(folder, "m.h").write_text(source)
        Path(folder, "m.c").write_text('#include "m.h"\n')
        tool("gcc", *FLAGS.split(), "-c", "m.c")
        needed = set(tool("nm", "--undefined-only", "--just-symbols", "m.o").split())
        assert needed <= {"expf", "memset", "memcpy"}, needed
        frames = re.findall(r"\t(\d+)\tstatic", Path(folder, "m.su").read_text())
        return int(tool("size", "m.o").splitlines()[1].split()[3]), sum(map(int, frames))


if __name__ == "__main__":
    random = np.random.default_rng(0)
    y = np.arange(3000) % 5
    X = random.normal(size=(3000, 32)) + random.normal(size=(5, 32))[y] / 3
    lda = fisherlda.LinearDiscriminantAnalysis().fit(X, y)
    sizes = {
        "LDA": measure(lda),
        "LDA with distances": measure(lda, distances=True),
        "QDA": measure(fisherlda.QuadraticDiscriminantAnalysis().fit(X, y)),
        "flexible": measure(fisherlda.FlexibleDiscriminantAnalysis().fit(X, y)),
        "kernel, 200 landmarks": measure(
            fisherlda.KernelDiscriminantAnalysis(n_landmarks=200).fit(X, y)
        ),
    }
    for name, (flash, stack) in sizes.items():
        print(f"| {name} | {flash:,} | {stack} |")
    assert sizes["LDA"][0] <= MOST_FOR_LDA
