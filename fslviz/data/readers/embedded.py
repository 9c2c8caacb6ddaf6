"""Read pictures that are stored inside Parquet files, as Hugging Face stores them."""

import threading
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pyarrow
import pyarrow.parquet
from cachetools import LRUCache

from fslviz.data.files import Files
from fslviz.data.tables.records import picture_bytes
from fslviz.errors import FslvizError

_BYTES_KEPT = 500 * 10**6  # of cached row groups, which are the smallest unit that Parquet reads


class ParquetPictures(Files):
    """Parquet rows presented as files called `TABLE#ROW`. Only a few row groups are in memory at a time."""

    def __init__(self, files: Files, columns: Mapping[str, str]) -> None:
        self._files, self._columns = files, columns
        self.title, self.location = files.title, files.location
        self._groups = LRUCache[tuple[str, int], pyarrow.ChunkedArray](
            _BYTES_KEPT, lambda group: min(group.nbytes, _BYTES_KEPT)
        )
        self._lock = threading.Lock()
        self._stamps = {table: files.stamp(table) for table in columns}
        self._starts = {}  # for each table, the first row of each row group, and then the row count
        for table in columns:
            with files.open(table) as file:
                about = pyarrow.parquet.read_metadata(file)
            sizes = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
            self._starts[table] = np.cumsum([0, *sizes])

    def name_of(self, table: str, row: int) -> str:
        """Return a row's file name. Rows count from 1, and are zero-padded so that the names sort in stored order."""
        return f"{table}#{row:0{len(str(self._starts[table][-1]))}}"

    @cached_property
    def names(self) -> list[str]:
        return sorted(
            self.name_of(t, row + 1) for t, starts in self._starts.items() for row in range(starts[-1])
        )

    def stamp(self, name: str) -> str:
        table = name.rpartition("#")[0]
        return f"{self._stamps[table]} {self._columns[table]}"

    def read(self, name: str) -> bytes:
        table, _, number = name.rpartition("#")
        row, starts = int(number) - 1, self._starts[table]
        group = int(np.searchsorted(starts, row, side="right")) - 1
        with self._lock:
            if (table, group) not in self._groups:
                self._groups[table, group] = self._read_group(table, group)
            return picture_bytes(self._groups[table, group][row - int(starts[group])].as_py())

    def _read_group(self, table: str, group: int) -> pyarrow.ChunkedArray:
        try:
            with self._files.open(table) as file:
                return (
                    pyarrow.parquet.ParquetFile(file).read_row_group(group, [self._columns[table]]).column(0)
                )
        except (pyarrow.ArrowException, OSError) as error:
            raise FslvizError("in a damaged part of its Parquet file") from error
