"""Write the files that the user asks for. Each replaces an earlier output of its kind, and never any other file."""

import codecs
import csv
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow.parquet

from fslviz.errors import FslvizError, require_kind
from fslviz.storage import replacing

# The tag or key before a mark, so that a paper which only speaks of fslviz is not taken for its figure.
_BEFORE_A_MARK = rb'(<dc:title>|/Creator \(|Creator\x00|a_file_of\\": \\")'
_CELLS_AT_ONCE = 4_000_000
_FORMULA_START = r"(?=[=+\-@\t\r])"


@dataclass(frozen=True)
class OutputKind:
    """A kind of output, with a pattern that recognises an earlier one by its first line or its headings."""

    title: str
    pattern: str
    anywhere: bool = False  # The pattern is plain text in a binary file's metadata.


PAGE = OutputKind("page", r"<!doctype html><!-- fslviz -->.*")
MARKDOWN_MARK = "<!-- fslviz -->"
MARKDOWN = OutputKind("table", MARKDOWN_MARK)
EPISODE = OutputKind("episode", r'\{"format_version": \d+, "data": ".*", "edited": .*')
# These two may have been through a spreadsheet, with another separator or letter case.
LABELS = OutputKind(
    "table of labels",
    r"(?i)file,label,probability,second.label,second.probability,(belongs,by.person,(answer,digest,)?)?p\(.*\)",
)
MANIFEST = OutputKind("manifest of labels", "(?i)path,label,by.person(,digest)?")
LAPSED = OutputKind("table of lapsed answers", "file,answer,digest")
PER_EPISODE = OutputKind("table of episodes", "episode,method,accuracy")
PER_QUERY = OutputKind("table of queries", "episode,method,file,domain,truth,label,probability,correct")
EPISODES = OutputKind("table of episodes' files", "episode,role,file,(index,)?domain,label")
LATEX_MARK, FIGURE_MARK = "% fslviz table", "fslviz figure"
LATEX, FIGURE = OutputKind("table", LATEX_MARK), OutputKind("figure", FIGURE_MARK, anywhere=True)
CLASSIFIER = OutputKind("classifier", "fslviz classifier", anywhere=True)
SWEEP_HEADINGS = "method,way,shot,support,query,queries,episodes,seed,accuracy,ci95,best,command"
SWEEP = OutputKind("table", f"{SWEEP_HEADINGS}(,ci95_data)?")
SUSPECTS = OutputKind("table of suspect labels", "file,label,suspicion,suggested,score")
EXPERIMENT = OutputKind("table", "group,row,column,mean,ci95,against,difference,difference_ci95")


def require_writable(path: str | os.PathLike[str], kind: OutputKind) -> Path:
    """Return the output's real path. Raise an error if it cannot be written, or would replace another kind of file.

    Call it before long work too, so that a refusal comes early.
    """
    require_kind(path, str | os.PathLike, "the path of a file to write")
    target = Path(os.path.realpath(Path(path).expanduser()))  # through a link, which then stays one
    try:
        folder = next((parent for parent in target.parents if parent.exists()), target)
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FslvizError(f"Cannot write {path}: {folder} is not a folder that you may write to.")
        if target.exists() and not (target.is_file() and _holds_nothing_but(target, kind)):
            raise FslvizError(
                f"{path} exists, and is not an earlier output of this kind ({kind.title}), "
                "or you have added to it. Choose another name, so that nothing is lost."
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise FslvizError(f"{path} is read-only. Choose another name.")
    except OSError as error:
        raise FslvizError(f"Cannot write {path}: {error.strerror or error}.") from error
    return target


@contextmanager
def writing(path: str | os.PathLike[str], kind: OutputKind) -> Iterator[BinaryIO]:
    """Check the path, and open a file that replaces it only once the writing has succeeded."""
    with replacing(require_writable(path, kind)) as scratch, scratch.open("wb") as file:
        yield file


def write_text(text: str, path: str | os.PathLike[str], kind: OutputKind) -> None:
    with writing(path, kind) as file:
        file.write(text.encode())


def write_table(
    table: pd.DataFrame | Iterator[pd.DataFrame], path: str | os.PathLike[str], kind: OutputKind
) -> None:
    """Write a table as Parquet if the name says so, or else as CSV. It may come in parts, with text as categories."""
    parts = iter([table]) if isinstance(table, pd.DataFrame) else table
    first = next(parts)
    with writing(path, kind) as file:
        if Path(path).suffix.lower() == ".parquet":
            schema = pyarrow.Schema.from_pandas(first, preserve_index=False)
            with pyarrow.parquet.ParquetWriter(file, schema) as writer:
                for part in chain([first], parts):
                    writer.write_table(pyarrow.Table.from_pandas(part, schema, preserve_index=False))
        else:
            file.writelines(spreadsheet_csv(first))
            file.writelines(to_csv(part, header=False).encode() for part in parts)


def spreadsheet_csv(table: pd.DataFrame, marked: bool = True) -> Iterator[bytes]:
    """Yield a table as CSV in pieces. If `marked`, non-ASCII text gets the byte order mark that Excel needs."""
    columns = (table[name] for name in _text_columns(table))
    texts = [table.columns, *(getattr(each.dtype, "categories", each.unique()) for each in columns)]
    if marked and not all(str(text).isascii() for column in texts for text in column):
        yield codecs.BOM_UTF8
    rows = max(1, _CELLS_AT_ONCE // max(1, table.shape[1]))
    for start in range(0, max(1, len(table)), rows):
        yield to_csv(table[start : start + rows], header=start == 0).encode()


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Return a table as CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def as_text(cell: object) -> object:
        return re.sub(f"^{_FORMULA_START}", "'", cell) if isinstance(cell, str) else cell

    texts = {name: table[name].map(as_text) for name in _text_columns(table)}
    table = table.assign(**texts).rename(columns=as_text)
    return table.to_csv(index=False, header=header, lineterminator="\n")


def unguarded(cell: str) -> str:
    """Remove the apostrophe that `to_csv` may have put before a cell."""
    return re.sub(f"^'{_FORMULA_START}", "", cell)


def _text_columns(table: pd.DataFrame) -> pd.Index:
    return table.select_dtypes(exclude=["number", "bool"]).columns


def _holds_nothing_but(path: Path, kind: OutputKind) -> bool:
    if not path.stat().st_size:
        return True
    if kind.anywhere:
        with path.open("rb") as content, mmap.mmap(content.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            return bool(re.search(_BEFORE_A_MARK + kind.pattern.encode(), mapped))
    try:
        starts = [",".join(pyarrow.parquet.read_schema(path).names)]
    except pyarrow.ArrowException:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            line = file.readline(100_000).rstrip("\n")
        cut = len(line) == 100_000  # the headings of thousands of classes
        rows = (next(csv.reader([line], delimiter=separator), []) for separator in ",;\t")
        starts = [line, *(",".join(cells[: -1 if cut else None]) for cells in rows)]
    return any(re.fullmatch(kind.pattern, start, re.DOTALL) for start in starts)
