"""Read feature vectors from a table: a list in each cell of a column, or a column for each dimension."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from fslviz.data.names import name_key, some, words_in
from fslviz.data.tables.columns import Columns, UnclearColumns, find_heading, is_id
from fslviz.data.tables.table import Table, line_of
from fslviz.errors import FslvizError

_VECTOR_WORDS = re.compile("feat|emb|vec|repr|latent|clip|dino")
_FEWEST_BESIDE_PATHS = 8  # Fewer numbers beside a picture's path are a box or a size.


def vectors_in(table: Table, columns: Columns, wanted: str | None) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return the table's arrays of vectors (rows, dimensions) by name, and the headings that they came from.

    `wanted` names a column, or the prefix of numbered columns. If it is empty, no vectors are read.
    """
    if wanted == "" or table.cells.empty:
        return {}, []
    free = [heading for heading in table.cells if heading not in (*columns.roles.values(), *columns.one_hot)]
    lists = [heading for heading in free if _numbers_in(table.cells[heading].iloc[0]) is not None]
    series = defaultdict(list)
    for heading in free if table.has_header else ():
        if heading not in lists and (
            numbered := re.fullmatch(r"(?!column |Unnamed)(\D*?)[ _.-]?\d+", heading)
        ):
            series[numbered[1]].append(heading)
    if wanted:
        lists = [heading for heading in lists if heading == find_heading(table, wanted)]
        groups = {stem: each for stem, each in series.items() if name_key(stem) == name_key(wanted)}
        if not (lists or groups):
            raise UnclearColumns(
                f"{table.name} has no vectors in {wanted!r}. {table.describe_columns()}", columns
            )
    else:
        fewest = _FEWEST_BESIDE_PATHS if "path" in columns.roles else 2
        called_so = [heading for heading in lists if any(map(_VECTOR_WORDS.match, words_in(heading)))]
        lists = called_so or ([] if "path" in columns.roles else lists)
        groups = {
            stem: each
            for stem, each in series.items()
            if len(each) >= fewest
            and _is_number(table, each[0])
            and not re.match("(?i)p$|prob|logit|score|attr", stem)
        }
        measured = [
            heading
            for heading in free
            if not is_id(heading) and not heading.startswith(("column ", "Unnamed"))
        ]
        if not (lists or groups) and "path" not in columns.roles and table.has_header:
            measured = [heading for heading in measured if _is_number(table, heading)]
            groups = {"": measured} if len(measured) > 1 else {}
    found = {heading: _from_lists(table, heading) for heading in lists}
    found |= {stem or "features": _from_columns(table, headings) for stem, headings in groups.items()}
    used = [*lists, *(heading for headings in groups.values() for heading in headings)]
    return {name.removeprefix("features_"): vectors for name, vectors in found.items()}, used


def _numbers_in(cell: object) -> np.ndarray | None:
    """Parse a cell as a vector: a list, or its text as pandas and numpy print it."""
    if isinstance(cell, str):
        inside = re.fullmatch(r"\s*(?:array\(|tensor\()?\[(.*)\][^\]]*", cell, re.DOTALL)
        cell = inside[1].replace(",", " ").split() if inside else None
    try:
        numbers = np.asarray(cell, dtype=float)
    except (ValueError, TypeError):
        return None
    return numbers if numbers.ndim == 1 and len(numbers) > 1 else None


def _from_lists(table: Table, heading: str) -> np.ndarray:
    column = table.cells[heading]
    first = _numbers_in(column.iloc[0])
    assert first is not None
    vectors = np.empty((len(column), len(first)))
    for place, (line, cell) in enumerate(column.items()):
        numbers = _numbers_in(cell)
        if numbers is None or len(numbers) != len(first):
            raise FslvizError(
                f"{line_of(table.name, line)}: {some([heading])} is not {len(first):,} numbers."
            )
        vectors[place] = numbers
    return vectors


def _from_columns(table: Table, headings: list[str]) -> np.ndarray:
    vectors = np.empty((len(table.cells), len(headings)), order="F")
    for place, heading in enumerate(headings):
        vectors[:, place] = _numeric(table.cells[heading])
    for row, place in np.argwhere(np.isnan(vectors))[:1]:
        where = line_of(table.name, table.cells.index[row])
        raise FslvizError(f"{where}: {some([headings[place]])} is not a number.")
    return vectors


def _is_number(table: Table, heading: str) -> bool:
    return bool(np.isfinite(_numeric(table.cells[heading].iloc[:20])).mean() > 0.5)


def _numeric(column: pd.Series) -> np.ndarray:
    """Convert a column to floats, with NaN for a cell that is not a number. A decimal comma is read as a point."""
    if column.dtype.kind not in "fiub":
        column = column.astype("string[pyarrow]").str.strip().str.replace(",", ".", regex=False)
        try:
            column = column.astype("float64[pyarrow]")  # ten times as fast, where every cell is a number
        except ValueError:
            column = pd.to_numeric(column, errors="coerce")
    return column.to_numpy(float, na_value=np.nan)
