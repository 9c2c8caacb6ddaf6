"""One view of a data set: its features in one space, from which episodes are drawn."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias, Unpack

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import embedding

from fslviz.data.answers import Answers, read_answers
from fslviz.data.dataset import Dataset
from fslviz.data.demo import is_demo
from fslviz.data.episodes import files as episode_files
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.sampler import EpisodeSampler
from fslviz.data.episodes.sets import Episodes, shape_of
from fslviz.data.episodes.settings import EpisodeOptions, EpisodeSettings
from fslviz.data.episodes.tables import episodes_in, read_rows
from fslviz.data.opening import PathLike, is_path
from fslviz.errors import FslvizError, kind_of, require_kind, require_range
from fslviz.features.downloads import download_notice
from fslviz.features.normalising import unit_length
from fslviz.features.pooled import Pooled
from fslviz.features.poolings import AUTO, GLOBAL, checked_pooling, pooling_names
from fslviz.features.provider import Provider
from fslviz.features.sources import Source
from fslviz.features.sources.modules import Transform
from fslviz.features.spaces import all_spaces, space_named
from fslviz.features.twins import Twins, find_twins
from fslviz.methods.task import Task, joined
from fslviz.progress import tell
from fslviz.storage import key_of
from fslviz.training.saved.model import Model
from fslviz.workspace.choosing import padded
from fslviz.workspace.one_pass import embed_in_one_pass
from fslviz.workspace.pooled_features import PooledFeatures
from fslviz.workspace.providers import Backbones, Providers

AnyEpisodes: TypeAlias = int | Episodes | Sequence[Episode] | PathLike | pd.DataFrame


@dataclass(frozen=True, repr=False)
class FeatureView:
    """The base of `Workspace`, which provides features, episodes and tasks but knows nothing of methods."""

    dataset: Dataset
    backbones: tuple[str, ...]
    space: str
    providers: Providers
    own_methods_by_name: tuple[
        tuple[str, Any], ...
    ] = ()  # methods without a registered name, for the app to offer
    chosen_pooling: str | None = None  # None for the default

    def __post_init__(self) -> None:
        if not self.backbones:
            raise FslvizError("Name at least one backbone.")
        if refusal := space_named(self.space).refusal(self.in_use):
            raise FslvizError(f"{refusal} Use the space {' or '.join(self.spaces)}.")
        if self.chosen_pooling not in (None, AUTO, GLOBAL) and not any(each.pooled for each in self.in_use):
            raise FslvizError(
                f"The pooling {self.chosen_pooling} needs a backbone's map of patches, and "
                f"{self.in_use[0].title} gives one vector for each picture. Use the pooling global or auto."
            )

    def __repr__(self) -> str:
        return f"Workspace({self.dataset.describe()}; {' + '.join(self.backbones)}, {self.space} space)"

    @cached_property
    def in_use(self) -> list[Provider]:
        return [self.providers[name] for name in self.backbones]

    @property
    def pooling(self) -> str:
        """The pooling in use: `auto`, or the names of poolings separated by commas."""
        # Unlabelled data defaults to `global`, because other poolings can make a picture's label depend on the other
        # pictures. That is acceptable only for a method that classifies them together anyway.
        return self.chosen_pooling or (self.best_pooling if self.providers.dataset.labelled else GLOBAL)

    @property
    def best_pooling(self) -> str:
        dataset = self.providers.dataset
        keeps_its_own = is_demo(dataset) or dataset.features or self.models or self.space == "given"
        return GLOBAL if keeps_its_own else AUTO

    @property
    def poolings(self) -> list[str]:
        """The names of the poolings that these backbones support."""
        return pooling_names() if any(each.pooled for each in self.in_use) else [GLOBAL]

    @cached_property
    def pooled(self) -> PooledFeatures:
        return PooledFeatures(self.in_use, self.pooling, self.space, self.embed_once)

    @property
    def embedders(self) -> list[Source | Pooled]:
        return self.pooled.embedders

    @property
    def identity(self) -> str:
        return key_of(self.space, self.pooling, [provider.key for provider in self.in_use])

    def using(
        self,
        backbones: Backbones | None = None,
        space: str | None = None,
        transform: Transform | None = None,
        pooling: str | Sequence[str] | None = None,
    ) -> Self:
        """Return a view of the same data with other backbones, poolings or another space. Nothing is computed twice.

        The arguments are those of `open`. Backbones that cannot have this space or pooling get their default.
        """
        names = self.backbones if backbones is None else self.providers.names_for(backbones, transform)
        possible = spaces_for([self.providers[name] for name in names]) if names else [self.space]
        has_maps = self.chosen_pooling in (None, AUTO, GLOBAL) or any(
            self.providers[name].pooled for name in names
        )
        pooling = (
            checked_pooling(pooling) if pooling is not None else self.chosen_pooling if has_maps else None
        )
        view = replace(
            self,
            chosen_pooling=pooling,
            backbones=names,
            space=space or (self.space if self.space in possible else possible[0]),
        )
        return view.with_found_styles() if view.space == "aligned" else view

    def with_classes(
        self, senses: Mapping[str, str] | None = None, wordings: Mapping[str, str] | None = None
    ) -> Self:
        """Return a view in which some classes have another WordNet sense or wording. Nothing is stored.

        Args:
            senses: By label: a synset such as `mouse.n.04`, or `none`.
            wordings: By label: what a text encoder is told in place of the name.
        """
        for edits in (senses, wordings):
            require_kind(edits, Mapping | None, "a dict by label")
        if not (senses or wordings):
            return self
        return self.on(self.providers.with_classes(senses or {}, wordings or {}))

    def on(self, providers: Providers) -> Self:
        dataset = providers.styled_dataset if self.dataset.find_styles else providers.dataset
        return replace(self, dataset=dataset, providers=providers)

    def with_found_styles(self) -> Self:
        """Return a view whose domains are the styles found in the pictures, if the data names no domains.

        They are called `style 1`, `style 2` and so on. The space `aligned` has them anyway.
        """
        return (
            replace(self, dataset=self.providers.styled_dataset)
            if self.dataset is self.providers.dataset
            else self
        )

    @property
    def spaces(self) -> tuple[str, ...]:
        """The names of the feature spaces that these backbones support, with the default first."""
        return spaces_for(self.in_use)

    def side_by_side(self, spaces: Sequence[str] | None = None) -> tuple[str, ...]:
        """Return the one or two spaces to compare.

        The default is raw and this space (or, in raw, the default space).
        """
        if spaces is None:
            spaces = "raw", self.spaces[0] if self.space == "raw" else self.space
        require_kind(spaces, list | tuple, "a list of spaces")
        require_range("The number of spaces", len(spaces), 1, 2)
        return tuple(dict.fromkeys(self.using(space=space).space for space in spaces))

    def title_of(self, backbone: str) -> str:
        return self.providers[backbone].title

    def describe_features(self) -> str:
        """Describe the backbones, the space, and what data that space uses from outside an episode."""
        uses = " and ".join(dict.fromkeys(map(space_named(self.space).uses, self.in_use)))
        titles = " + ".join(map(self.title_of, self.backbones))
        return self.pooled.describe(titles, f"{self.space} space, which uses {uses}")

    def describe_choice(self, episode: Episode) -> str:
        return self.pooled.describe_choice(episode)

    def notes(self, knowledge: bool = True, split: str = "test") -> list[str]:
        """Return notes on anything unexpected in the features, and warnings of leakage into `split`."""
        # If some backbone has text knowledge, leave out the notes on the other backbones' GCN knowledge.
        notes = [
            note
            for each in self.in_use
            for note in each.notes(self.space, knowledge and each.reads_text == self.reads_text)
        ]
        return list(
            dict.fromkeys([*self.providers.seen.notes, *notes, *self.leakage_warnings(split, knowledge)])
        )

    def leakage_warnings(self, split: str, knowledge: bool = True) -> list[str]:
        notes = [
            note
            for provider in self.in_use
            for note in provider.leakage_warnings(self.space, split, knowledge)
        ]
        if (twins := self.near_twins()) and twins.many:
            notes.append(
                f"{twins.describe()} The Data page shows some, and --group-twins keeps them on one side."
            )
        return list(dict.fromkeys([*self.providers.seen.leakage_warnings(split), *notes]))

    def near_twins(self) -> Twins | None:
        # Return None until the pictures are embedded. The demo is skipped: it has few twins, and must open at once.
        dataset = self.providers.dataset
        if is_demo(dataset) or not dataset.labelled or not all(each.embedded for each in self.in_use):
            return None
        return self.providers.twins.once(
            self.backbones, lambda: find_twins(dataset, [each.given() for each in self.in_use])
        )

    @property
    def models(self) -> tuple[Model, ...]:
        """The saved models that were loaded."""
        return self.providers.models

    @property
    def reads_text(self) -> bool:
        """Whether any backbone takes GPN's class knowledge from a text encoder."""
        return any(provider.reads_text for provider in self.in_use)

    def download_notice(self) -> str | None:
        return download_notice(self.embedders, self.dataset)

    def prepare(self, knowledge: bool = True) -> None:
        """Run the embedding and fitting now, instead of on first use."""
        tell(*filter(None, [self.download_notice()]))
        self.pooled.tables  # noqa: B018 (It embeds and pools.)
        for provider in self.in_use:
            provider.features(self.space)
        for provider in self.in_use if knowledge else ():
            provider.knowledge(self.space)

    def embed_once(self) -> None:
        # Without this record, every episode that is drawn would look through the caches again.
        done = self.pooling == GLOBAL and all(each.embedded for each in self.in_use)
        key = self.backbones, self.space, self.pooling, bool(self.dataset.find_styles)
        if not (done or self.providers.borrowed or key in self.providers.embedded):
            embed_in_one_pass(self.dataset, self.embedders, self.space)
            self.providers.embedded.add(key)

    def episode(self, index: int = 0, **settings: Unpack[EpisodeOptions]) -> Episode:
        """Draw episode number `index` of the run that has these `EpisodeSettings`."""
        return self.sampler(EpisodeSettings.of(settings))[index]

    def episodes(self, episodes: AnyEpisodes = 1000, **settings: Unpack[EpisodeOptions]) -> Episodes:
        """Return the episodes of a run, either drawn at random or read from a list or table.

        Args:
            episodes: How many to draw. Or episodes that were defined elsewhere: a list of them, or a table (a
                DataFrame or a file) with the columns `episode`, `role` (support or query) and `file` or `index`.
            **settings: `EpisodeSettings`, for episodes that are drawn.
        """
        if isinstance(episodes, int | np.integer):
            return Episodes.drawn(self.sampler(EpisodeSettings.of(settings)), int(episodes))
        if settings:
            raise FslvizError(f"Listed episodes take no settings. Leave out {', '.join(settings)}.")
        if isinstance(episodes, list | tuple):
            self.require_own(episodes)
            episodes = Episodes.listed(self.dataset, dict(enumerate(episodes)))
        elif not isinstance(episodes, Episodes):
            path = os.fspath(episodes) if is_path(episodes) else None
            episodes = replace(episodes_in(self.dataset, read_rows(self.dataset, episodes)), listed_in=path)
        self.require_own([next(iter(episodes))])
        for split in episodes.splits:
            among = np.intersect1d(episodes.classes, self.dataset.classes_in(split))
            if refusal := self.providers.seen.refusal(split, among):
                raise FslvizError(refusal)
        return episodes

    def sampler(self, settings: EpisodeSettings) -> EpisodeSampler:
        if refusal := self.providers.seen.refusal(settings.split):
            raise FslvizError(refusal)
        if self.dataset.find_styles:  # Drawing needs the styles, and finding those embeds the pictures.
            self.embed_once()
        return EpisodeSampler(self.dataset, settings)

    def task(self, episodes: Sequence[Episode], knowledge: bool = False) -> Task:
        """Build the `Task` that a method receives from episodes of equal size. `knowledge` adds GPN's prototypes."""
        self.require_own(episodes)
        if len(set(map(shape_of, episodes))) != 1:
            raise FslvizError(
                "A task takes one or more episodes, all with as many classes, supports and queries."
            )
        for episode in episodes:
            episode.require_no_outsiders()
        self.embed_once()
        rows = torch.from_numpy(np.stack([episode.rows for episode in episodes]))
        classes = torch.from_numpy(np.stack([episode.classes for episode in episodes]))
        task = Task(
            tuple(embedding(rows, each.features(self.space)) for each in self.in_use),
            torch.from_numpy(np.stack([episode.support_labels for episode in episodes])),
            classes.shape[1],
            unit_length=space_named(self.space).unit_length,
        )
        if knowledge:
            task = task.knowing(
                [provider.knowledge(self.space)[classes] for provider in self.in_use],
                [provider.reads_text for provider in self.in_use],
            )
        if self.pooling == GLOBAL:
            return task
        return self.pooled.choice(episodes).applied_to(task.normalised(), self.pooled.parts(rows))

    def save_episode(self, episode: Episode, path: PathLike) -> None:
        """Write an episode, edits included, as a small JSON file."""
        self.require_own([episode])
        episode.require_no_outsiders()
        episode_files.save_episode(self.dataset, episode, path)

    def load_episode(self, path: PathLike) -> Episode:
        """Read a saved episode. It is refused if any of its images is no longer in the data as it was."""
        return episode_files.load_episode(self.dataset, path)

    def load_answers(self, table: PathLike | pd.DataFrame, name: str | None = None) -> Answers:
        """Read predictions that your own code made, to use in place of a method.

        Args:
            table: `Episodes.table()`, or its queries alone, with a column `prediction` and optionally one of that
                answer's `probability`. What `evaluate --per-query` writes will do too.
            name: For tables and figures. It also picks among the values of a column `method`.
        """
        return read_answers(self.dataset, table, name)

    def vectors(self, rows: np.ndarray | Sequence[int], episode: Episode | None = None) -> Tensor:
        """Return the features (images, dimensions) of these rows of `dataset.images`, with the backbones concatenated.

        With the pooling `auto`, they are weighed as the support of `episode` chooses, or without one, by fixed weights.
        """
        places, count = np.asarray(rows), len(self.dataset)
        if places.size and (places.dtype.kind not in "iub" or places.min() < -count or places.max() >= count):
            raise FslvizError(f"This takes rows of dataset.images, from 0 to {count - 1:,}.")
        chosen = torch.tensor(places) if places.size else torch.zeros(0, dtype=torch.long)
        if self.pooling == GLOBAL:
            return joined([provider.features(self.space)[chosen] for provider in self.in_use])
        return self.pooled.vectors(
            torch.arange(count)[chosen if chosen.dtype == torch.bool else chosen.long()], episode
        )

    def unit_vectors(self, rows: np.ndarray, episode: Episode | None = None) -> Tensor:
        vectors = self.vectors(rows, episode)
        return vectors if space_named(self.space).unit_length else unit_length(vectors)

    def knowledge_direction(self, class_id: int) -> Tensor | None:
        direction = joined(
            [
                padded(provider.knowledge(self.space)[class_id].nan_to_num(), tables)
                for provider, tables in zip(self.in_use, self.pooled.tables, strict=True)
            ]
        )
        return unit_length(direction) if direction.any() else None

    def require_own(self, episodes: object) -> None:
        if not isinstance(episodes, Sequence):
            raise FslvizError(f"This takes a list of episodes, not {kind_of(episodes)}.")
        for episode in episodes:
            if not isinstance(episode, Episode):
                raise FslvizError(
                    f"An episode comes from workspace.episode(...), and this is {kind_of(episode)}."
                )
        for theirs in {episode.dataset for episode in episodes} - {None, self.dataset}:
            if theirs and not self.dataset.has_same_images(theirs):
                raise FslvizError(f"This episode is of other data ({theirs.name}) than the workspace.")


def spaces_for(providers: Sequence[Provider]) -> tuple[str, ...]:
    return tuple(name for name, space in all_spaces().items() if not space.refusal(providers))
