"""A table of paired samples: what a sweep or an experiment found."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.workspace import Workspace

Line = tuple[str, str]  # (group, row)


@dataclass
class ResultTable:
    headings: tuple[str, str]  # the headings of the group column and the row column
    protocol: list[str]
    # Each line's samples in each column: a value an episode, or one a seed. All lines of a column are paired.
    samples: dict[Line, dict[str, np.ndarray]] = field(default_factory=dict)
    ci95_data: dict[tuple[str, str, str], float] = field(default_factory=dict)  # by group, row and column
    against: Callable[[Line, str], Line] | None = None  # the line that each is compared with, in a column
    curves: bool = False  # the rows are numbers along an axis
    mapped: tuple[Workspace, str] | None = None  # a class to draw, in place of the table
    bold_best: bool = False
    command: str | None = None  # the command that reproduces the table

    def add(self, group: str, row: str, column: str, values: np.ndarray) -> None:
        self.samples.setdefault((group, row), {})[column] = np.asarray(values, dtype=float)

    def records(self) -> pd.DataFrame:
        """Return a row for each cell: `group, row, column, mean, ci95, against, difference, difference_ci95`."""
        records = []
        for line, columns in self.samples.items():
            for column, values in columns.items():
                other = self.against(line, column) if self.against else line
                paired = other != line and column in self.samples[other]
                gap = mean_and_interval(values - self.samples[other][column]) if paired else (np.nan, np.nan)
                records.append([*line, column, *mean_and_interval(values), ", ".join(other) * paired, *gap])
        names = ["group", "row", "column", "mean", "ci95", "against", "difference", "difference_ci95"]
        return pd.DataFrame(records, columns=names).round(3)

    def best(self) -> pd.Series:
        """Return a mask of the `records` that lead their group and column, to the digit that is printed."""
        records = self.records()
        rivals = records["mean"].round(1).groupby([records["group"], records["column"]])
        return (
            (records["mean"].round(1) == rivals.transform("max"))
            & (rivals.transform("size") > 1)
            & self.bold_best
        )

    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for columns in self.samples.values() for column in columns))
