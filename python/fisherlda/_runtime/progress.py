"""A progress bar for long loops, if tqdm is installed."""

import sys
from contextlib import suppress
from typing import Any


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress(steps: Any, title: str = "Decoding") -> Any:
    """A bar appears after a second, where someone is watching."""
    with suppress(ImportError):
        if is_watched():
            from tqdm.auto import tqdm

            return tqdm(steps, desc=title, delay=1, leave=False)
    return steps
