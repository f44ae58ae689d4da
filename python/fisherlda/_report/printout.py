"""Tables as aligned text and as HTML."""

import html
import math
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

_MOST_ROWS, _MOST_COLUMNS = 40, 12


class Printout(NamedTuple):
    title: str
    columns: Sequence[Any]
    names: Sequence[Any]
    rows: Any
    note: str = ""

    def cells(self) -> list[list[str]]:
        grid = [["", *map(printable, self.columns[:_MOST_COLUMNS])]]
        for name, row in zip(self.names[:_MOST_ROWS], self.rows, strict=False):
            grid.append([printable(name), *map(_number, row[:_MOST_COLUMNS])])
        return grid if len(grid) > 1 else []

    def notes(self) -> list[str]:
        cut = len(self.names) > _MOST_ROWS or len(self.columns) > _MOST_COLUMNS
        size = f"This is the corner of a table of {len(self.names)} by {len(self.columns)}."
        return [text for text in (self.note, size * cut) if text]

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


def printable(name: Any) -> str:
    """A name as one line of text, with control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:.6g}"
