"""Tells the core how many threads and how much memory this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


def cgroup_numbers(controller: str, *files: str, root: Path = Path("/")) -> Iterator[list[int]]:
    """The numbers in these files, for this process's control group and each one above it.

    `controller` is empty for version 2. Groups that set no limit are left out.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller not in controllers.split(","):
                continue
            for folder in (Path(group), *Path(group).parents):
                base = root / "sys/fs/cgroup" / controller / folder.relative_to("/")
                with suppress(OSError, ValueError):
                    numbers = [int(n) for name in files for n in (base / name).read_text().split()]
                    if numbers and min(numbers) > 0:
                        yield numbers


def thread_quota(root: Path = Path("/")) -> int:
    quotas = [
        *cgroup_numbers("", "cpu.max", root=root),
        *cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", root=root),
    ]
    return min((math.ceil(quota / period) for quota, period in quotas), default=1024)


def memory_limit(root: Path = Path("/")) -> float:
    if sys.platform == "win32":  # it does not overcommit, so allocation itself fails at once
        return math.inf
    limits = [
        [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")],
        *cgroup_numbers("", "memory.max", root=root),
        *cgroup_numbers("memory", "memory.limit_in_bytes", root=root),
    ]
    return min(limits)[0]


class _Automatic(int):
    """A count that nobody chose. threadpoolctl hands it back at the end of a block."""


def _register_with_threadpoolctl(core: Any, release: str) -> None:
    from threadpoolctl import LibController, register

    class Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "fisherlda"
        filename_prefixes = ("_fisherlda_",)
        check_symbols = ("fisherlda_get_num_threads",)

        def get_num_threads(self) -> Any:
            return core.chosen_thread_count() or _Automatic(core.thread_count())

        def set_num_threads(self, num_threads: int) -> None:
            core.set_thread_count(0 if isinstance(num_threads, _Automatic) else num_threads)

        def get_version(self) -> str:
            return release

    register(Controller)


def configure(core: Any, release: str) -> None:
    core.set_memory_limit(memory_limit())
    core.set_thread_quota(thread_quota())
    with suppress(ValueError):
        core.set_thread_count(min(int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0]), 1024))
    with suppress(ImportError):
        _register_with_threadpoolctl(core, release)
