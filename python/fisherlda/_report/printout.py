"""Tables as aligned text and as HTML."""

import html
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

MOST_ROWS, _LEADING_ROWS, _MOST_COLUMNS = 40, 15, 12

_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+].", re.DOTALL)
_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class Printout(NamedTuple):
    title: str
    columns: Sequence[Any]
    names: Sequence[Any]
    rows: Any
    note: str = ""
    whole: bool = False  # print every row
    importance: Any = None  # of each row; a long table prints those that have most

    def _shown(self) -> list[int]:
        count = len(self.names)
        if self.whole or count <= MOST_ROWS:
            return list(range(count))
        if self.importance is None:
            return list(range(MOST_ROWS))
        return list(np.argsort(-self.importance, kind="stable")[:_LEADING_ROWS])

    def cells(self) -> list[list[str]]:
        grid = [["", *map(printable, self.columns[:_MOST_COLUMNS])]]
        for i in self._shown():
            grid.append([printable(self.names[i]), *map(_number, self.rows[i][:_MOST_COLUMNS])])
        return grid if len(grid) > 1 else []

    def notes(self) -> list[str]:
        cut = len(self._shown()) < len(self.names) or len(self.columns) > _MOST_COLUMNS
        part = "corner" if self.importance is None else "leading part"
        size = f"This is the {part} of a table of {len(self.names)} by {len(self.columns)}."
        return [text for text in (self.note, size if cut else "") if text]

    def as_text(self) -> str:
        grid = self.cells()
        widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]
        lines = [self.title, "-" * len(self.title)]
        for first, *rest in grid:
            pads = [
                " " * (w - _width(cell)) for w, cell in zip(widths, (first, *rest), strict=True)
            ]
            right = [pad + cell for pad, cell in zip(pads[1:], rest, strict=True)]
            lines.append("  ".join([first + pads[0], *right]).rstrip())
        return "\n".join(lines + self.notes())

    def as_frame(self) -> Any:
        import pandas as pd

        values = np.array(self.rows, dtype=float).reshape(len(self.names), len(self.columns))
        return pd.DataFrame(
            values, index=_escape_formulas(self.names), columns=_escape_formulas(self.columns)
        )

    def as_html(self) -> str:
        rows = "".join(
            "<tr>"
            + "".join(
                f"<td>{html.escape(cell)}</td>" if i and j else f"<th>{html.escape(cell)}</th>"
                for j, cell in enumerate(row)
            )
            + "</tr>"
            for i, row in enumerate(self.cells())
        )
        # The classes keep notebooks from reading dollar signs in names as mathematics.
        table = f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>' if rows else ""
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes())
        return f"<h4>{html.escape(self.title)}</h4>{table}{notes}"


def _escape_formulas(names: Sequence[Any]) -> list[Any]:
    """The names, with an apostrophe before any that a spreadsheet would run as a formula."""
    taken, escaped = set(names), []
    for name in names:
        if isinstance(name, str) and _FORMULA.match(name) and not _NUMBER.fullmatch(name):
            while name in taken:
                name = "'" + name
            taken.add(name)
        escaped.append(name)
    return escaped


def printable(name: Any) -> str:
    """A name as one line of text, with control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:.6g}"
