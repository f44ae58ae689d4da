"""Drops the index that pandas stores as columns in Arrow and Parquet, as it is not a feature."""

import json
import re
from functools import lru_cache
from typing import Any

# What pandas calls an unnamed index when it stores one.
_STORED_INDEX = re.compile(r"__index_level_\d+__")


def drop_from_table(table: Any) -> Any:
    """For an Arrow table, whose metadata also tells of an index that has a name."""
    titles = table.column_names
    index = {*_named_index(table, titles), *filter(_STORED_INDEX.fullmatch, titles)}
    kept = [j for j, title in enumerate(titles) if title not in index]
    return table.select(kept) if 0 < len(kept) < len(titles) else table


def drop_from_frame(frame: Any) -> Any:
    """For polars and pandas, which keep the name of an unnamed index but not the metadata."""
    kept = [j for j, title in enumerate(frame.columns) if not _STORED_INDEX.fullmatch(str(title))]
    return (frame if hasattr(frame, "get_columns") else frame.iloc)[:, kept]


def _named_index(table: Any, titles: list[str]) -> list[str]:
    """pandas stores an index after the data. One that has been moved before them is wanted."""
    index, data = _pandas_layout((table.schema.metadata or {}).get(b"pandas", b"{}"))
    return [t for t in index if t in titles and data.isdisjoint(titles[titles.index(t) :])]


@lru_cache(maxsize=4)
def _pandas_layout(metadata: bytes) -> tuple[list[str], set[str]]:
    """The titles of the index's columns and of the data's. Every batch of a file repeats them."""
    layout = json.loads(metadata)
    index = [title for title in layout.get("index_columns", ()) if isinstance(title, str)]
    return index, {column.get("field_name") for column in layout.get("columns", ())} - set(index)
