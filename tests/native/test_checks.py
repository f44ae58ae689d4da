"""Runs the core's own checks, which scripts/test installs beside the C library."""

import re
import shutil

import fisherlda
import pytest
from c_library import PREFIX
from support import run

PROGRAM = shutil.which(f"fisherlda_check_{fisherlda.build_info()['isa']}", path=PREFIX / "bin")


@pytest.mark.numerical
@pytest.mark.skipif(
    not PROGRAM, reason="the core's checks are not installed here: run scripts/test"
)
def test_the_core_s_own_checks():
    assert re.fullmatch(r"[1-9]\d+ checks, 0 failures\n", run(PROGRAM))
