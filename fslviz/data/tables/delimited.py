"""Read CSV and similar text, with any usual separator, with or without a header, and below any title."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import clevercsv
import pandas as pd

from fslviz.data.images import is_image
from fslviz.data.names import name_key
from fslviz.data.tables.columns import known_heading
from fslviz.data.tables.image_lists import read_image_list
from fslviz.data.tables.table import Table, distinct, line_of

SEPARATORS = [",", ";", "\t", "|"]
_HEADER_WITHIN, _ROWS_TO_JUDGE, _CHARACTERS_TO_JUDGE = 20, 200, 100_000
_CELLS_AT_ONCE = 1_000_000  # held as Python strings, which take ten times the room
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


def read_delimited(text: str, name: str, headings: Collection[str] = ()) -> Table:
    named = set(map(name_key, headings))

    def known(row: Row) -> int:
        return sum(known_heading(cell) or name_key(cell) in named for cell in row[1])

    separator = _separator(text)
    rows = list(islice(_rows(text, separator), _ROWS_TO_JUDGE))
    paths_apart = 2 * sum(len(cells) > 1 and any(map(_is_path, cells)) for _, cells in rows) >= max(
        1, len(rows)
    )
    has_header = any(known(row) > 1 for row in rows[:_HEADER_WITHIN])
    if not (paths_apart or has_header) and (listed := read_image_list(text, name)):
        return listed
    if not rows:
        return Table(name)
    best = max(rows[:_HEADER_WITHIN], key=known)
    header, first = (
        (best, best[0] + 1) if known(best) > 1 else _header_and_first_line(rows, known(best) and best)
    )
    return _table(text, name, separator, header and header[1], first, _usual_width(rows))


def _separator(text: str) -> str:
    """Detect the separator with CleverCSV, which prefers regular rows and plausible cells."""
    lines = islice(filter(str.strip, io.StringIO(text)), _ROWS_TO_JUDGE)
    sample = "".join(lines)[:_CHARACTERS_TO_JUDGE]
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS, method="consistency")
    return (dialect and dialect.delimiter) or ","


def _header_and_first_line(rows: list[Row], hinted: Row | int) -> tuple[Row | None, int]:
    """Return the header, if any, and the first line of data, for a table with unfamiliar headings.

    `hinted` is a row with one familiar heading, or 0 if there is none.
    """
    width = _usual_width(rows)
    full = [row for row in rows if _filled(row[1]) >= width and not row[1][0].startswith(("#", "sep="))]
    if isinstance(hinted, tuple) and _filled(hinted[1]) >= width and not any(map(_is_path, hinted[1])):
        return hinted, hinted[0] + 1
    data = next((row for row in rows if any(map(_is_path, row[1]))), None)
    above = [row for row in full if row[0] < data[0]][-1:] if data else full[:1]
    start = (data or [*full, *rows][0])[0]
    for line, cells in above:
        below = [set(column) for column in zip(*(row[1] for row in full if row[0] > line), strict=False)]
        recurs = any(cell in column for cell, column in zip(cells, below, strict=False) if cell)
        numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
        counting = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))  # pandas' 0, 1, 2
        if counting or not (recurs or numbers):
            return (line, cells), line + 1
    return None, start


def _table(text: str, name: str, separator: str, header: list[str] | None, first: int, width: int) -> Table:
    headings = distinct(header) if header else [str(place + 1) for place in range(width)]
    width, fault, parts = len(headings), None, []
    rows: dict[int, list[str]] = {}

    def keep() -> None:
        parts.append(pd.DataFrame(list(rows.values()), list(rows), headings, dtype="string[pyarrow]"))
        rows.clear()

    for line, cells in _rows(text, separator):
        if line < first or cells == header or (not header and cells[0].startswith("#")):
            continue
        if "\n" in cells[-1] and (cells[-1].endswith("\n") or text.count('"') % 2):
            fault = fault or f"{line_of(name, line)}: a double quote opens a cell and never closes it."
        elif _filled(cells) > width:
            fault = fault or (
                f"{line_of(name, line)}: more cells than the {'header has' if header else 'other lines have'}. "
                f"Put a name that holds {separator!r} in double quotes."
            )
        rows[line] = cells[:width] + [""] * (width - len(cells))
        if len(rows) * width >= _CELLS_AT_ONCE:
            keep()
    keep()
    return Table(name, pd.concat(parts), fault, bool(header))


def _rows(text: str, separator: str) -> Iterator[Row]:
    """Yield the rows that are not blank, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if _filled(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:  # a cell too long to be one, which is what an open quote makes of a large file
        yield line, ["\n\n"]


def _filled(cells: list[str]) -> int:
    """Return the width of a row, up to its last cell that is not blank."""
    return next((len(cells) - blank for blank, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(_filled(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _is_path(cell: str) -> bool:
    return is_image(cell.strip())
