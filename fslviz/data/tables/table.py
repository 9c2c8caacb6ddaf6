"""The `Table` class, which holds a user's table before its columns are given roles."""

import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fslviz.data.names import some
from fslviz.errors import FslvizError


@dataclass(frozen=True, eq=False)
class Table:
    """A table as it was read. Its `fault` is not raised yet, since a table beside the pictures may not matter."""

    name: str
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # under distinct headings, indexed by line
    fault: str | None = None  # the first reason why the cells cannot be trusted
    has_header: bool = True  # without one, the headings are "1", "2" and so on
    pictures: tuple[str, ...] = ()  # the columns that hold the pictures themselves, which `cells` leaves out

    @property
    def headings(self) -> list[str]:
        return [*self.pictures, *self.cells.columns]

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.name))[0]

    def require_whole(self) -> None:
        if self.fault:
            raise FslvizError(self.fault)

    def text(self, heading: str, most: int | None = None) -> pd.Series:
        """Return a column's cells, or its first `most`, as trimmed text. A list is written as JSON."""
        column = self.cells[heading].iloc[:most]
        if column.dtype == object:
            column = column.map(_cell_text)
        elif column.dtype.kind == "f":
            column = column.map(_cell_text, na_action="ignore")
        return column.astype("string").fillna("").astype(str).str.strip()

    def describe_columns(self) -> str:
        return f"Its columns are {some(self.headings, 8)}." if self.headings else "It is empty."


def line_of(table: str, line: int) -> str:
    """Return a row's location for a message, such as "labels.csv, line 3"."""
    counted_by_row = table.lower().endswith((".parquet", ".json")) or "." not in table
    return f"{table}, {'row' if counted_by_row else 'line'} {line}"


def distinct(headings: Sequence[object]) -> list[str]:
    """Make the headings unique. A blank one is named by its column's number, and a repeat becomes `label (2)`."""
    uses: Counter[str] = Counter()
    named = []
    for place, heading in enumerate(headings, start=1):
        text = str(heading).strip() or f"column {place}"
        uses[text] += 1
        named.append(text if uses[text] == 1 else f"{text} ({uses[text]})")
    return named


def _cell_text(cell: object) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return json.dumps([_cell_text(each) for each in cell[:20]], ensure_ascii=False)
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    if isinstance(cell, bytes):
        return cell[:200].decode(errors="replace")
    return "" if cell is None or cell is pd.NA else str(cell)
