"""Lets threadpoolctl set the number of threads."""

from typing import Any


class _Automatic(int):
    """A count that nobody chose. threadpoolctl hands it back at the end of a block."""


def register_with_threadpoolctl(core: Any, release: str) -> None:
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
