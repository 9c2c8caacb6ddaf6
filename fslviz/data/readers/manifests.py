"""Read a table as a manifest: which files its rows refer to, and what it says about them."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from fslviz.data.names import means_no_value, some, split_mentioned, split_named, words_in
from fslviz.data.readers.locating import Locator
from fslviz.data.tables.columns import (
    ROLES,
    WHOLE_LABEL,
    Columns,
    UnclearColumns,
    advice,
    flags,
    heading_key,
    is_id,
    recognise,
)
from fslviz.data.tables.seals import typed_labels
from fslviz.data.tables.table import Table, line_of
from fslviz.errors import FslvizError
from fslviz.outputs import unguarded

# Beside `file` and `label`, each of these marks a table that fslviz wrote.
_OUR_HEADINGS = (
    {"probability", "secondlabel"},
    {"byperson"},
    {"answer", "digest"},
    {"probability", "correct", "truth"},
    {"margin", "cause", "truth"},
    {"extraerrors", "uses"},
    {"times", "episode"},
    {"sameas", "itslabel"},
)
_ANSWER_WORDS = {"submission", "prediction", "predictions", "predicted", "preds", "pred"}
_USES = {
    "path": "pictures",
    "label": "labels",
    "domain": "domains",
    "group": "groups",
    "split": "splits",
    "synset": "senses",
}
_SAMPLE = 200  # rows


@dataclass(frozen=True, eq=False)
class Manifest:
    """A table whose columns have roles and whose paths are resolved. Whether it is used is decided later."""

    table: Table
    columns: Columns
    # `path` as it is written, the file's `name` or None, `table`, `line`, and any other roles that have a column
    rows: pd.DataFrame
    fault: FslvizError | None = None  # the error to raise if the table is used

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def found(self) -> pd.DataFrame:
        return self.rows[self.rows["name"].notna()]

    @property
    def split(self) -> str | None:
        """The split of all the table's rows, if its name or its folder's name gives one."""
        return split_mentioned(self.table.stem) or split_named(
            posixpath.basename(posixpath.dirname(self.name))
        )

    @property
    def holds_answers(self) -> bool:
        """Whether the table's labels are a model's predictions, and not the truth."""
        return _is_ours(self.table) or not _ANSWER_WORDS.isdisjoint(words_in(self.table.stem))

    def describe_labels(self) -> str:
        if self.columns.one_hot:
            return "the one-hot columns"
        heading = self.columns.roles["label"]
        return f"the column {some([heading]) if self.table.has_header else heading}"

    def describe_groups(self) -> str:
        """Say which column gives the groups. Return an empty string if none does."""
        return (
            f"the column {some([self.columns.roles['group']])} of {self.name}" if "group" in self.rows else ""
        )

    def parts(self, roles: Collection[str] = ROLES, vectors: Collection[str] = ()) -> dict[str, str]:
        """Describe the use of each column, for `Dataset.account`. `roles` are those that were taken from this table."""
        uses = {heading: _USES[role] for role, heading in self.columns.roles.items() if role in roles}
        uses |= dict.fromkeys(self.columns.one_hot, _USES["label"]) if "label" in roles else {}
        uses |= dict.fromkeys(vectors, "features")
        by_use = defaultdict(list)
        for heading in (each for each in self.table.headings if each != WHOLE_LABEL or each in uses):
            by_use[uses.get(heading, "")].append(heading)
        return {
            f"the column{'s' if len(own) > 1 else ''} {some(own, 3 if use else 12)} of {self.name}": use
            for use, own in by_use.items()
        }

    def unclear(self, cause: str) -> UnclearColumns:
        return UnclearColumns(f"{cause} {advice(self.table, self.columns)}", self.columns)


def read_manifest(table: Table, locator: Locator | None, given: Mapping[str, str]) -> Manifest:
    """Read a table as a manifest. Without a `locator`, the rows hold pictures or vectors, and no file is sought."""
    settled = not table.has_header and "label" in given and "--columns" in (table.fault or "")
    fault = FslvizError(table.fault) if table.fault and not settled else None
    rows = pd.DataFrame(
        {"path": "", "name": None, "table": table.name, "line": table.cells.index}, table.cells.index
    )
    try:
        columns = recognise(table, given)
    except UnclearColumns as error:
        return Manifest(table, error.columns, rows, fault or error)
    if locator and "path" not in {*columns.roles, *given}:
        columns = _with_ids(table, columns, locator)
    if not table.has_header and "label" not in given:
        columns = _with_unnamed_label(table, columns)
    for role, heading in columns.roles.items():
        if heading in table.cells and (text := table.text(heading)).ne("").any() | (
            role in ("path", "label")
        ):
            rows[role] = text.map(unguarded) if _is_ours(table) else text
    if "label" in rows and _is_ours(table):
        rows.update(typed_labels(table, rows["label"]).rename("label"))
    try:
        if columns.one_hot:
            rows["label"] = _ticked(table, columns.one_hot)
        if "split" in rows:
            way_out = " Correct it, or give --columns split= to leave that column out."
            rows["split"] = splits_in(rows["split"], table.name, way_out)
    except FslvizError as error:
        fault = fault or error
    if locator and "path" in columns.roles:
        hints = [rows[role].tolist() for role in ("label", "domain", "split") if role in rows]
        matches = pd.Series(locator.locate(rows["path"].tolist(), table.name, hints), rows.index, object)
        rows["name"] = pd.Series([found[0] if found else None for found in matches], rows.index, object)
        for line, (first, second) in matches[matches.map(len) > 1][:1].items():
            fault = fault or FslvizError(
                f"{line_of(table.name, line)}: {some([rows['path'][line]])} could be {first} or {second}. "
                "Put its folder or its extension in the path."
            )
    return Manifest(table, columns, rows, fault)


def splits_in(column: pd.Series, table: str, way_out: str = "") -> pd.Series:
    """Convert a column to train, val, test or blank. Raise an error for any other value."""
    splits = {value: "" if means_no_value(value) else split_mentioned(value) for value in column.unique()}
    for value in (value for value, split in splits.items() if split is None):
        place = line_of(table, column.index[column == value][0])
        raise FslvizError(f"{place}: the split {some([value])} is not train, val or test.{way_out}")
    return column.map(splits)


def _is_ours(table: Table) -> bool:
    keys = set(map(heading_key, table.headings))
    return any(headings <= keys for headings in _OUR_HEADINGS)


def _with_ids(table: Table, columns: Columns, locator: Locator) -> Columns:
    """Give the path role to the column that most often names a picture. One of numbers needs an id's heading."""
    best, most = None, 0.0
    for heading in sorted(list(table.cells)[:20], key=lambda heading: not is_id(heading)):
        sample = table.text(heading, _SAMPLE)
        named = is_id(heading) or (sample.is_unique and not sample.str.isdecimal().all())
        unnamed = not table.has_header and heading == "1"
        if len(sample) and heading not in columns.roles.values() and (named or unnamed):
            share = sum(map(bool, locator.locate(sample.tolist(), table.name))) / len(sample)
            if share > max(most, 0 if is_id(heading) else 0.5):
                best, most = heading, share
    return replace(columns, roles=columns.roles | {"path": best}) if best else columns


def _with_unnamed_label(table: Table, columns: Columns) -> Columns:
    """Take the column after the path as the label of a table without a header, or as the domain if its name says so."""
    free = [heading for heading in table.cells if heading not in (*columns.roles.values(), WHOLE_LABEL)]
    if not free or "path" not in columns.roles:
        return columns
    after = [heading for heading in free if int(heading) > int(columns.roles["path"])] or free[-1:]
    numeric = [table.text(heading, _SAMPLE).str.fullmatch(r"[-\d.]*").all() for heading in after[:5]]
    if numeric[:4] == [True] * 4:  # a box, before or after which a number could as well be the label
        if numeric[4:] != [False]:
            return columns
        after = after[4:]
    heading = after[0]
    role = "domain" if {"domain", "domains"} & set(words_in(table.stem)[-1:]) else "label"
    return replace(columns, roles={role: heading} | columns.roles)


def _ticked(table: Table, headings: list[str]) -> pd.Series:
    ticks = flags(table, headings)
    for line, row in ticks[ticks.sum(axis=1) > 1][:1].iterrows():
        raise several_labels(line_of(table.name, line), list(row.index[row > 0]))
    return ticks.idxmax(axis=1).where(ticks.any(axis=1), "")


def several_labels(place: str, labels: list[str]) -> FslvizError:
    return FslvizError(f"{place}: one picture has the labels {some(labels)}. Give it one, or none.")
