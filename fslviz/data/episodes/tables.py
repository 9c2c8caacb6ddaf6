"""Read a table that lists episodes' files, either to define episodes or to give predictions made elsewhere."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.files import episode_of
from fslviz.data.episodes.sets import Episodes
from fslviz.data.files import Folder
from fslviz.data.names import name_key, some, value_key
from fslviz.data.opening import PathLike, existing
from fslviz.data.tables import read_table
from fslviz.data.tables.columns import heading_key
from fslviz.data.tables.records import table_of
from fslviz.data.tables.table import Table, line_of
from fslviz.errors import FslvizError, kind_of
from fslviz.outputs import unguarded

_HEADINGS = {  # the accepted headings for each role, best first
    "episode": ("episode", "episodeid", "task", "taskid"),
    "role": ("role", "side", "set", "subset", "split"),
    "file": ("file", "path", "filename", "filepath", "image", "imagepath"),
    "index": ("index", "idx"),
    "domain": ("domain",),
    "label": ("label", "class"),
    "prediction": ("prediction", "predicted", "pred", "answer", "predictedlabel", "predictedclass", "ypred"),
    "probability": ("probability", "confidence", "prob"),
    "method": ("method",),
}
_SIDES = {"support": False, "train": False, "query": True, "queries": True, "test": True}


@dataclass(frozen=True, eq=False)
class EpisodeRows:
    """A table whose rows have been matched with the data set's images."""

    table: Table
    # Indexed by line: a text column for each role that the table has, plus `number`, `row` and `is_query`.
    cells: pd.DataFrame

    def require_distinct_queries(self) -> None:
        """Raise an error if an episode lists a query twice, as happens when two runs are in one table."""
        cells = self.cells
        for place in np.flatnonzero(cells.duplicated(["number", "row", "is_query"]) & cells["is_query"])[:1]:
            raise self.refusal(
                place, f"episode {cells['episode'].iat[place]} has this query already. List each once."
            )

    def groups(self) -> dict[int, np.ndarray]:
        """Map each episode's number, in order, to the positions of its rows in the table."""
        return {int(number): places for number, places in self.cells.groupby("number").indices.items()}

    def refusal(self, place: int, cause: str) -> FslvizError:
        return FslvizError(f"{line_of(self.table.name, self.cells.index[place])}: {cause}")


def read_rows(dataset: Dataset, source: PathLike | pd.DataFrame) -> EpisodeRows:
    table = _table(source)
    by_key = {heading_key(heading): heading for heading in reversed(table.cells.columns)}
    found = {
        role: next((by_key[key] for key in keys if key in by_key), None) for role, keys in _HEADINGS.items()
    }
    cells = pd.DataFrame(
        {role: each(table.text(heading), unguarded) for role, heading in found.items() if heading}
    )
    cells = cells.loc[:, (cells != "").any()]
    if "index" not in dataset.images:
        cells = cells.drop(columns="index", errors="ignore")
    if "episode" not in cells or not {"file", "index"} & set(cells):
        raise FslvizError(f"{table.name} needs rows with an episode and a file. {table.describe_columns()}")
    rows = EpisodeRows(table, cells)
    for place in np.flatnonzero(cells["episode"] == "")[:1]:
        raise rows.refusal(place, "the episode is blank.")
    ids = each(cells["episode"], value_key)
    numbered = all(re.fullmatch(r"\d{1,15}", key) for key in ids.unique())
    cells["number"] = ids.astype(int) if numbered else ids.factorize()[0]
    sides = each(cells["role"], lambda role: _SIDES.get(name_key(role))) if "role" in cells else True
    for place in np.flatnonzero(pd.isna(sides))[:1]:
        raise rows.refusal(place, f"the role {some([cells['role'].iat[place]])} is not support or query.")
    cells["is_query"] = pd.Series(sides, cells.index).astype(bool)
    cells["row"] = _matching_images(dataset, rows)
    return rows


def episodes_in(dataset: Dataset, rows: EpisodeRows) -> Episodes:
    cells = rows.cells
    if "role" not in cells or cells["is_query"].all():
        raise FslvizError(
            f"{rows.table.name} needs a column role that says support or query. {rows.table.describe_columns()}"
        )
    images, is_query, episodes = cells["row"].to_numpy(), cells["is_query"].to_numpy(), dict[int, Episode]()
    rows.require_distinct_queries()
    _require_consistent_labels(dataset, rows)
    for number, places in rows.groups().items():
        support, query = images[places[~is_query[places]]], images[places[is_query[places]]]
        # Queries that are listed class by class are shuffled, as their order would tell a method their labels.
        if len(query) > 2 and np.count_nonzero(np.diff(dataset.class_of[query])) < len(
            {*dataset.class_of[query]}
        ):
            query = np.random.default_rng(number).permutation(query)
        try:
            episodes[number] = episode_of(dataset, support, query, edited=False, index=number)
        except FslvizError as error:
            raise rows.refusal(places[0], f"episode {cells['episode'].iat[places[0]]}. {error}") from error
    return Episodes.listed(dataset, episodes)


def each(column: pd.Series, function: Callable[[str], object]) -> pd.Series:
    """Apply `function` to a column as `column.map` does, but with one call for each distinct value."""
    return column.map({value: function(value) for value in column.unique()})


def _table(source: PathLike | pd.DataFrame) -> Table:
    if isinstance(source, pd.DataFrame):
        return table_of(source.reset_index(drop=not any(source.index.names)), "the DataFrame")
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        raise FslvizError(f"A table of episodes is a DataFrame or a file's path, not {kind_of(source)}.")
    path = existing(source, "table of episodes")
    table = read_table(Folder(path.parent), path.name, ("episode", "role", "index", "prediction"))
    table.require_whole()
    return table


def _matching_images(dataset: Dataset, rows: EpisodeRows) -> np.ndarray:
    """Match each table row to an image by the end of its path. The domain and the index break ties.

    The index alone counts only if no file is known, since it may be of another order, or a DataFrame's own.
    """
    keys = rows.cells.reindex(columns=["file", "index", "domain"], fill_value="")
    codes, asked = pd.MultiIndex.from_frame(keys).factorize()
    names = dataset.images["name"].to_numpy()
    indices = dataset.images.get("index", dataset.images["name"]).astype(str).to_numpy()
    role, candidates = "file", _ending_in(names, [file for file, _, _ in asked])
    if "index" in rows.cells and not any(candidates):
        role, candidates = "index", _ending_in(indices, [index for _, index, _ in asked])
    found = []
    for code, ((file, index, domain), matches) in enumerate(zip(asked, candidates, strict=True)):
        if len(matches) > 1:
            matches = [row for row in matches if names[row] == file] or matches
            matches = [row for row in matches if dataset.domains[dataset.domain_of[row]] == domain] or matches
            matches = [row for row in matches if indices[row] == value_key(index)] or matches
        if len(matches) != 1:
            place = int(np.argmax(codes == code))
            cause = f"could be {len(matches)} images of" if matches else "is not an image of"
            raise rows.refusal(place, f"the {role} {some([keys[role].iat[place]])} {cause} {dataset.name}.")
        found.append(matches[0])
    return np.array(found)[codes]


def _ending_in(names: np.ndarray, asked: list[str]) -> list[list[int]]:
    """Return, for each asked path, the rows of the longest name that it ends in, or else of names that end in it."""
    by_ending, by_whole = defaultdict(list), defaultdict(list)
    for row, parts in enumerate(map(_parts, names)):
        by_whole[parts].append(row)
        for start in range(1, len(parts)):
            by_ending[parts[start:]].append(row)
    return [
        next((by_whole[parts[start:]] for start in range(len(parts)) if parts[start:] in by_whole), [])
        or by_ending.get(parts, [])
        for parts in map(_parts, asked)
    ]


def _parts(path: str) -> tuple[str, ...]:
    return tuple(value_key(part) for part in re.split(r"[/\\]", path) if part.strip("."))


def _require_consistent_labels(dataset: Dataset, rows: EpisodeRows) -> None:
    """Raise an error unless the table's labels group the support as the data does. They may be renamed, as 0 to 4."""
    cells = rows.cells
    if "label" not in cells:
        return
    said = pd.DataFrame(
        {
            "number": cells["number"],
            "label": each(cells["label"], value_key),
            "truth": dataset.class_of[cells["row"]],
        }
    ).reset_index(drop=True)
    said = said[(said["label"] != "") & ~cells["is_query"].to_numpy()].drop_duplicates()
    for place in said.index[said.duplicated(["number", "label"]) | said.duplicated(["number", "truth"])][:1]:
        label, truth = cells["label"].iat[place], dataset.labels[said["truth"][place]]
        raise rows.refusal(
            place, f"the label {some([label])} does not fit the data, which has {some([truth])}."
        )
