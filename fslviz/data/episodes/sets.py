"""The episodes of one run: drawn from settings, or listed in a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.sampler import EpisodeSampler
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.data.opening import PathLike
from fslviz.errors import FslvizError, kind_of, require_range
from fslviz.outputs import EPISODES, write_table

MAX_EPISODES = 1_000_000
MAX_TABLE_ROWS = 50_000_000
_MOST_KEPT = 10_000
_PAIRS_PER_CHUNK = 1_600_000  # 250 ordinary episodes, and some 200 MB


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """The episodes of one run. Iterate over it, or take `episodes[index]`.

    Attributes:
        indices: The episodes' numbers, in order.
        settings: By which they were drawn. None if they were listed.
    """

    dataset: Dataset
    indices: Sequence[int]
    settings: EpisodeSettings | None
    _by_index: EpisodeSampler | Mapping[int, Episode]
    listed_in: str | None = None  # the path of a table whose first episodes they are

    @classmethod
    def drawn(cls, sampler: EpisodeSampler, count: int) -> "Episodes":
        require_range("episodes", count, 1, MAX_EPISODES)
        return cls(sampler.dataset, range(count), sampler.settings, sampler)

    @classmethod
    def listed(cls, dataset: Dataset, episodes: Mapping[int, Episode]) -> "Episodes":
        require_range("The number of episodes", len(episodes), 1, MAX_EPISODES)
        return cls(dataset, list(episodes), None, episodes)

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Episode]:
        return (self._by_index[index] for index in self.indices)

    def __getitem__(self, index: int) -> Episode:
        if not isinstance(index, int | np.integer):
            raise FslvizError(
                f"An episode goes by its number, not {kind_of(index)}. For a slice, use list()."
            )
        if self.settings is None and index not in self._by_index:  # type: ignore[operator]
            raise FslvizError(
                f"There is no episode {index}. They run from {min(self.indices)} to {max(self.indices)}."
            )
        return self._by_index[index]

    def __repr__(self) -> str:
        return f"Episodes({self.describe()})"

    def describe(self) -> str:
        """Describe how many episodes there are, and of what kind."""
        count = f"{len(self):,} episode{'s' * (len(self) > 1)}"
        if self.settings:
            return f"{count}, {self.settings.describe()}"
        shapes = np.array([(len(each.classes), len(each.support), len(each.query)) for each in self])
        ways, supports, queries = (
            f"{a}" if a == b else f"{a} to {b}" for a, b in zip(shapes.min(0), shapes.max(0), strict=True)
        )
        return f"{count} as listed, each of {ways} classes, {supports} support images and {queries} queries"

    @cached_property
    def classes(self) -> np.ndarray:
        """The sorted rows of `dataset.classes` that the episodes draw from."""
        if self.settings:
            return self.dataset.drawn_classes(self.settings.split)
        return np.unique(np.concatenate([episode.classes for episode in self]))

    @property
    def has_fixed_shares(self) -> bool:
        # With fixed class shares, plain accuracy favours a method that ignores the rare classes.
        return bool(self.settings and isinstance(self.settings.imbalance, str))

    @cached_property
    def splits(self) -> list[str]:
        """The splits that the episodes' classes belong to, with the commonest first."""
        return self.dataset.classes["split"].iloc[self.classes].value_counts().index.tolist()

    @cached_property
    def query_count(self) -> int:
        """The total number of queries in all the episodes."""
        if self.settings:
            return len(self) * self.settings.way * self.settings.queries
        return sum(len(episode.query) for episode in self)

    def kept(self) -> "Episodes":
        """Return the same episodes, drawn now and held in memory unless they are too many, for repeated use."""
        return (
            replace(self, _by_index=dict(zip(self.indices, self, strict=True)))
            if len(self) <= _MOST_KEPT
            else self
        )

    def first(self, count: int) -> "Episodes":
        """Return the first `count` episodes."""
        require_range("episodes", count, 1, len(self))
        indices = self.indices[:count]
        by_index = self._by_index if self.settings else {index: self[index] for index in indices}
        return replace(self, indices=indices, _by_index=by_index)

    def chunks(self, most: int = 64) -> Iterator[list[Episode]]:
        """Yield the episodes in order, in small batches of one shape, so that memory use stays bounded."""
        chunk: list[Episode] = []
        for episode in self:
            full = len(chunk) >= min(most, _PAIRS_PER_CHUNK // sum(shape_of(episode)[1:]) ** 2)
            if chunk and (
                full or shape_of(episode) != shape_of(chunk[0]) or len(episode.query) != len(chunk[0].query)
            ):
                yield chunk
                chunk = []
            chunk.append(episode)
        yield chunk

    def table(self) -> pd.DataFrame:
        """List every episode's images, for your own code to run on.

        Returns:
            A row for each image: `episode`, `role` (support or query), `file`, `domain` and `label`, which is blank
            for a query. Data from memory or of features also has each image's `index` there.
        """
        size = self.settings.size * len(self) if self.settings else 0
        require_range("The rows of a table of episodes", size, 0, MAX_TABLE_ROWS)
        next(iter(self)).require_no_outsiders()
        sides = [side for episode in self for side in (episode.support, episode.query)]
        counts, rows = list(map(len, sides)), np.concatenate(sides)
        is_query = np.repeat(np.resize([0, 1], len(sides)), counts)
        dataset = self.dataset
        return pd.DataFrame(
            {
                "episode": np.repeat(np.repeat(self.indices, 2), counts),
                "role": pd.Categorical.from_codes(is_query, ["support", "query"]),
                "file": pd.Categorical(dataset.images["name"])[rows],
                **({"index": dataset.images["index"].to_numpy()[rows]} if "index" in dataset.images else {}),
                "domain": pd.Categorical.from_codes(dataset.domain_of[rows], dataset.domains),
                "label": pd.Categorical.from_codes(
                    np.where(is_query, -1, dataset.class_of[rows]), dataset.labels
                ),
            }
        )

    def save(self, path: PathLike) -> None:
        """Write `table()` as CSV, or as Parquet if the name ends in `.parquet`."""
        write_table(self.table(), path, EPISODES)


def shape_of(episode: Episode) -> tuple[int, int, int]:
    """Return (ways, supports, queries with outsiders). Episodes of the same shape can run as a batch."""
    return len(episode.classes), len(episode.support), len(episode.query) + len(episode.outsiders)
