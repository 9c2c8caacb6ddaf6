"""Predictions that the user's own code made, to be treated as a run."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.tables import EpisodeRows, each, episodes_in, read_rows
from fslviz.data.names import some, value_key
from fslviz.data.opening import PathLike
from fslviz.errors import FslvizError, kind_of, require_choice


@dataclass(frozen=True)
class _Answered:
    """The predictions for one episode. The arrays follow its queries' rows in ascending order."""

    number: int
    support: bytes  # the support's rows, sorted; empty if the table does not list them
    classes: np.ndarray
    probabilities: np.ndarray  # NaN if not given


@dataclass(frozen=True, eq=False, repr=False)
class Answers:
    """Predictions from elsewhere. They stand for a method in the episodes that they cover, and cannot be rerun.

    Attributes:
        name: What tables and figures call them.
        episodes: Those that the table lists, if it has their support too.
    """

    name: str
    episodes: Episodes | None
    dataset: Dataset
    _by_queries: dict[bytes, list[_Answered]] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self._by_queries.values()))

    def __repr__(self) -> str:
        return f"Answers({self.name}: {len(self):,} episodes)"

    def to(self, episode: Episode) -> tuple[np.ndarray, np.ndarray]:
        """Return an episode's predicted labels (queries,), and probabilities (queries, ways) with NaN if unknown."""
        found = self._by_queries.get(_key(episode.query), [])
        found = [
            each
            for each in found
            if each.support == _key(episode.support) or not (each.support or episode.edited)
        ]
        if len(found) > 1:
            found = [each for each in found if each.number == episode.index] or found[
                : bool(found[0].support)
            ]
        if not found:
            which = "this episode" if episode.edited or episode.index is None else f"episode {episode.index}"
            raise FslvizError(
                f"{self.name} has no answers for {which}, and cannot be run again. "
                f"Use the settings, seed and number ({len(self):,}) of the episodes that it answered."
            )
        places = np.argsort(np.argsort(episode.query, kind="stable"))
        matches = found[0].classes[places, None] == episode.classes
        for query in np.flatnonzero(~matches.any(1))[:1]:
            label = self.dataset.labels[found[0].classes[places[query]]]
            raise FslvizError(
                f"{self.name} answers {some([label])} in episode {found[0].number}, which lacks that class."
            )
        return matches.argmax(1), np.where(matches, found[0].probabilities[places, None], np.nan)


def read_answers(dataset: Dataset, source: PathLike | pd.DataFrame, name: str | None) -> Answers:
    if not isinstance(name, str | None):
        raise FslvizError(f"The answers' name is text, not {kind_of(name)}.")
    rows = _of_one_method(read_rows(dataset, source), name)
    rows.require_distinct_queries()
    cells, table = rows.cells, rows.table
    # Beside a role, `label` is the truth. Without one it is the answer, as in what `evaluate --per-query` writes.
    column = "prediction" if "prediction" in cells or "role" in cells else "label"
    if column not in cells or not cells["is_query"].any():
        raise FslvizError(
            f"{table.name} needs each query's answer in a column prediction. {table.describe_columns()}"
        )
    images, is_query = cells["row"].to_numpy(), cells["is_query"].to_numpy()
    classes, probabilities = _classes(dataset, rows, column), _probabilities(rows)
    by_queries = defaultdict(list)
    for number, places in rows.groups().items():
        queries = places[is_query[places]]
        queries = queries[np.argsort(images[queries], kind="stable")]
        support = _key(images[places[~is_query[places]]])
        by_queries[_key(images[queries])].append(
            _Answered(number, support, classes[queries], probabilities[queries])
        )
    usual = (
        cells["method"].iat[0]
        if "method" in cells
        else "answers"
        if isinstance(source, pd.DataFrame)
        else table.stem
    )
    return Answers(
        name or usual, None if is_query.all() else episodes_in(dataset, rows), dataset, dict(by_queries)
    )


def _key(rows: np.ndarray) -> bytes:
    return np.sort(rows).astype(np.int64).tobytes()


def _of_one_method(rows: EpisodeRows, name: str | None) -> EpisodeRows:
    methods = [method for method in rows.cells.get("method", pd.Series()).unique() if method]
    if len(methods) < 2:
        return rows
    if name is None:
        raise FslvizError(f"{rows.table.name} has the answers of {some(methods, 8)}. Name one of them.")
    require_choice(f"method in {rows.table.name} called", name, methods)
    return EpisodeRows(rows.table, rows.cells[rows.cells["method"].isin([name, ""])])


def _classes(dataset: Dataset, rows: EpisodeRows, column: str) -> np.ndarray:
    """Resolve the answers to class rows, by the table's labels for that episode's support or else by the data's."""
    cells = rows.cells
    names = {
        value_key(name): class_id
        for names in (dataset.titles, dataset.labels)
        for class_id, name in enumerate(names)
    }
    exact = {label: class_id for class_id, label in enumerate(dataset.labels)}
    classes = each(cells[column], lambda name: exact.get(name, names.get(value_key(name), -1))).to_numpy(int)
    if "label" in cells and not cells["is_query"].all():
        support = cells[~cells["is_query"] & (cells["label"] != "")].drop_duplicates(["number", "label"])
        own = pd.Series(
            dataset.class_of[support["row"]], [support["number"], each(support["label"], value_key)]
        )
        own = own[~own.index.duplicated(keep=False)]
        asked = pd.MultiIndex.from_arrays([cells["number"], each(cells[column], value_key)])
        found = own.reindex(asked).to_numpy(float)
        classes = np.where(np.isnan(found), classes, np.nan_to_num(found)).astype(int)
    for place in np.flatnonzero((classes < 0) & cells["is_query"].to_numpy())[:1]:
        answer = cells[column].iat[place]
        cause = (
            f"{some([answer])} is no class. Answer with a support image's label."
            if answer
            else "no answer is given."
        )
        raise rows.refusal(place, cause)
    return classes


def _probabilities(rows: EpisodeRows) -> np.ndarray:
    cells = rows.cells
    if "probability" not in cells:
        return np.full(len(cells), np.nan)
    values = pd.to_numeric(cells["probability"].str.replace(",", "."), errors="coerce").to_numpy(
        float, na_value=np.nan
    )
    for place in np.flatnonzero(~((values >= 0) & (values <= 1.0001)) & cells["is_query"].to_numpy())[:1]:
        raise rows.refusal(
            place, f"the probability {some([cells['probability'].iat[place]])} is not from 0 to 1."
        )
    return values.clip(max=1)
