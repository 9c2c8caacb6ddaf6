"""Tables as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow

from fslviz.data.names import name_key, split_named
from fslviz.errors import FslvizError

SEPARATORS = ",;\t|"
HEADINGS = {  # for each column, the headings that mean it, best first
    "path": ("path", "file path", "filepath", "image path", "filename", "file name", "file", "image"),
    "label": ("label", "class", "class name", "labels", "category"),
    "domain": ("domain",),
    "split": ("split",),
    "synset": ("synset", "wnid"),
}
_HEADER_WITHIN = 20  # lines


def text_of(content: bytes, name: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise FslvizError(f"{name} is not UTF-8 text. Save it again as UTF-8 (in Excel: CSV UTF-8).")
    return text


def read_table(content: bytes, name: str, required: Sequence[str]) -> pd.DataFrame | None:
    """The known columns as trimmed text, indexed by line. None if no header has the required ones."""
    if name.lower().endswith(".parquet"):
        table = _from_parquet(content, name)
        places = _columns(list(map(str, table.columns)), name)
        table = table.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        table = (
            table.convert_dtypes().astype("string").fillna("").astype(str).set_axis(range(1, len(table) + 1))
        )
    else:
        table = _from_csv(text_of(content, name), name, required)
    if table is None or not set(required) <= set(table.columns):
        return None
    table = table.apply(lambda column: column.str.strip()) if len(table) else table
    table = table[(table != "").any(axis=1)]
    table = table.drop(columns=[c for c in table if c not in required and (table[c] == "").all()])
    if "split" in table:
        splits = {value: split_named(value) if value else "" for value in table["split"].unique()}
        for value in (value for value, split in splits.items() if split is None):
            line = table.index[table["split"] == value][0]
            raise FslvizError(f"{name}, line {line}: the split {value!r} is not train, val or test.")
        table["split"] = table["split"].map(splits)
    return table


def _from_parquet(content: bytes, name: str) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError) as error:
        raise FslvizError(f"{name} is damaged, or is not a Parquet file.") from error


def _from_csv(text: str, name: str, required: Sequence[str]) -> pd.DataFrame | None:
    """The header is the early line, and the separator the one, that give the most known columns."""
    start = "\n".join(text.splitlines()[:_HEADER_WITHIN])
    headers = [
        (len(places), -line, separator, cells)
        for separator in SEPARATORS
        for line, cells in _rows(start, separator)
        if set(required) <= (places := _columns(cells)).keys()
    ]
    if not headers:
        return None
    _, negative_line, separator, header = max(headers, key=lambda found: found[:2])
    places = _columns(header, name)
    rows = {}
    for line, cells in _rows(text, separator):
        if line > -negative_line and cells != header:
            if cells and "\n" in cells[-1] and (cells[-1].endswith("\n") or text.count('"') % 2):
                raise FslvizError(f"{name}, line {line}: a double quote opens a cell and never closes it.")
            if any(cell.strip() for cell in cells[len(header) :]):
                raise FslvizError(
                    f"{name}, line {line}: more cells than the header has. "
                    f"Put a name that holds {separator!r} in double quotes."
                )
            rows[line] = [cells[place] if place < len(cells) else "" for place in places.values()]
    return pd.DataFrame(list(rows.values()), list(rows), list(places), dtype=str)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """(the line that a row starts on, its cells)"""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:  # a cell too long to be one, which is what an open quote makes of a large file
        yield line, ["\n\n"]


def _columns(header: list[str], name: str | None = None) -> dict[str, int]:
    """Where each known column is. With the file's `name`, a repeated heading is refused."""
    keys = [name_key(cell) for cell in header]
    places = {}
    for column, headings in HEADINGS.items():
        heading = next((heading for heading in headings if heading in keys), None)
        if heading:
            if name and keys.count(heading) > 1:
                raise FslvizError(f"{name} has two columns called {heading!r}. Keep one.")
            places[column] = keys.index(heading)
    return places


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def as_text(cell: object) -> object:
        return re.sub(r"^(?=[=+\-@\t\r])", "'", cell) if isinstance(cell, str) else cell

    texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    return (
        table.assign(**texts).rename(columns=as_text).to_csv(index=False, header=header, lineterminator="\n")
    )
