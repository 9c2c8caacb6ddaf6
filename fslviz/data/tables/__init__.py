"""Read tables as people, spreadsheets and programs save them. `columns.py` finds what their columns mean."""

from collections.abc import Collection

from fslviz.data.files import MAX_FILE_BYTES, Files
from fslviz.data.images import EXTENSIONS
from fslviz.data.tables.delimited import read_delimited
from fslviz.data.tables.records import read_json, read_json_lines, read_parquet
from fslviz.data.tables.table import Table
from fslviz.errors import FslvizError

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list")
SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xls", ".xlsx", ".xlsm", ".ods", ".numbers")


def read_table(
    files: Files, name: str, headings: Collection[str] = (), most_bytes: int | None = None
) -> Table:
    """Read a table in the format that its suffix names. A problem is recorded as the table's `fault`.

    `headings` are any that the user named, and help to find the header. `most_bytes` reads only a text's start.
    """
    lower = name.lower()
    if lower.endswith(WORKBOOKS):
        return Table(name, fault=f"{name} is a workbook. Save it as CSV UTF-8.")
    try:
        if lower.endswith(".parquet"):
            with files.open(name) as file:
                return read_parquet(file, name)
        if most_bytes:
            with files.open(name) as file:
                content = file.read(most_bytes) + file.readline(most_bytes)
                if lower.endswith(".json"):  # It parses only whole, which is worth it if it names pictures.
                    names_pictures = any(f'{each}"'.encode() in content.lower() for each in EXTENSIONS)
                    content = content + file.read(MAX_FILE_BYTES) if names_pictures else b"[]"
        else:
            content = files.read(name)
    except FslvizError as error:
        return Table(name, fault=f"{name} is {error}.")
    # What is not UTF-8 is refused. It is still parsed, to tell whether it is a manifest at all.
    text = content.decode("utf-8-sig", errors="replace")
    readable = text.replace("\0", "").lstrip("\ufffd")
    if lower.endswith(".json"):
        table = read_json(readable, name)
    elif lower.endswith((".jsonl", ".ndjson")):
        table = read_json_lines(readable, name)
    else:
        table = read_delimited(readable, name, headings)
    if "\0" in text or text.count("\ufffd") > content.count("\ufffd".encode()):
        fault = f"{name} is not UTF-8 text. Save it again as UTF-8 (in Excel: CSV UTF-8)."
        return Table(name, table.cells, fault, table.has_header)
    return table
