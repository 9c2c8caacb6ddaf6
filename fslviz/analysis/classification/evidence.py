"""The evidence that does not depend on answers: the pictures' features, their neighbours and the names' scores."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from cachetools import LRUCache
from torch import Tensor

from fslviz.analysis.classification.answers import Pictures
from fslviz.analysis.classification.audit import random_order
from fslviz.data.episodes.episode import Episode
from fslviz.data.unlabelled import Originals
from fslviz.features.normalising import unit_length
from fslviz.features.poolings import AUTO
from fslviz.features.sources.clip import Clip
from fslviz.methods.class_names import belief_in_names
from fslviz.methods.mixture import Mixture
from fslviz.methods.mixture.constants import MIXTURE, MixtureConstants
from fslviz.methods.mixture.neighbours import Neighbours
from fslviz.methods.mixture.pool import Known, Names, Pool, Standard, text_directions
from fslviz.methods.task import Task, joined
from fslviz.methods.two_sample import Difference, difference
from fslviz.methods.weighing import WEIGHING
from fslviz.storage import key_of
from fslviz.training.quick.text import common_things, name_vectors
from fslviz.workspace import BoundMethod, Workspace
from fslviz.workspace.choosing import PoolingWeights
from fslviz.workspace.providers import Providers

Part = tuple[str, int, str]  # a space, a backbone's place in the workspace, and one of its poolings
_LEAD_SCALE, _GREATEST_LEAD = 20.0, 1.5
_PRIOR_OF_RAW = 0.05
_KINDRED = 0.1  # This share of the common things, those nearest to the classes, may be kinds of them.
# These bound the cost.
_ROWS_AT_ONCE, _MOST_WEIGHING = 10_000, 300
_NEGLIGIBLE = 0.06  # of the largest weight


@dataclass(frozen=True)
class Reading:
    """One text encoder's vectors for the class names, and every picture's scores against them."""

    backbone: int
    directions: Tensor  # (classes, dimensions), with zeros for a name that means nothing
    scores: Tensor  # (pictures, classes)
    leads: Tensor  # (pictures,)
    belief: Tensor  # (1,), from how well the names pick out the examples


class Evidence:
    """The features and statistics that a classification shares with its successors, so no answer recomputes them."""

    def __init__(self, method: BoundMethod, episode: Episode, originals: Originals | None) -> None:
        self.method, self.episode, self.originals = method, episode, originals
        self.files: list[str] = method.workspace.dataset.images["name"].iloc[episode.query].tolist()
        self.places = {name: place for place, name in enumerate(self.files)}
        self.pictures = Pictures.of(method.workspace.dataset.images.iloc[episode.query], originals)
        self._readings: LRUCache[Providers, Reading | None] = LRUCache(2)
        self._vectors: LRUCache[object, Tensor] = LRUCache(1)

    @cached_property
    def key(self) -> str:
        """A key for the contents of the examples and the pictures. It does not depend on their names."""
        digests = self.method.workspace.dataset.digests
        return key_of(*(sorted(digests[rows]) for rows in (self.episode.support, self.episode.query)))[:12]

    @cached_property
    def random_order(self) -> list[str]:
        """The files, in the order in which they are checked."""
        digests = self.method.workspace.dataset.digests[self.episode.query]
        return [self.files[place] for place in random_order(digests, self.key)]

    def untouched(self, rows: Tensor | slice = slice(None)) -> Tensor:
        """Return the backbones' global vectors side by side, with no style removed."""
        return joined([unit_length(each.given()[rows]) for each in self.method.workspace.in_use])

    @cached_property
    def difference(self) -> Difference:
        """The two-sample test between the examples and the batch."""
        examples, batch = self.untouched()[None].tensor_split([len(self.episode.support)], dim=1)
        return difference(examples, torch.tensor(self.episode.support_labels)[None], batch)

    @cached_property
    def neighbours(self) -> Neighbours:
        rows = torch.arange(len(self.episode.support))
        return Neighbours.of(
            self._weighed(Known(rows, torch.tensor(self.episode.support_labels)[None], rows[:0]))
        )

    @property
    def constants(self) -> MixtureConstants:
        return self.method.method.constants if isinstance(self.method.method, Mixture) else MIXTURE

    def weights(self, known: Known) -> dict[Part, float]:
        """Return the weights of the poolings that matter, judged by the labels so far.

        Styles that were found may be classes, so the raw features compete as well, with a low prior.
        """
        judges, view = known.at_most(_MOST_WEIGHING, in_whole_classes=True), self.method.workspace
        classes, labels = judges.labels.unique(return_inverse=True)
        parts: dict[tuple[str, int], dict[str, Tensor]] = defaultdict(dict)
        for (space, place, name), table in self._tables.items():
            parts[space, place][name] = self._standards[space, place, name](table, judges.rows)
        if view.pooling == AUTO or len(parts) > len(view.backbones):
            constants = replace(WEIGHING, temperature=self.constants.temperature)
            choice = PoolingWeights.of(
                [*parts.values()], labels, max(2, len(classes)), constants, shrinks=False
            )
        else:
            choice = PoolingWeights.fixed([*parts.values()], by_priors=False)
        pairs = zip(parts, choice.weights, strict=True)
        weights = torch.cat(
            [own[0] * (1 if space == view.space else _PRIOR_OF_RAW) for (space, _), own in pairs]
        )
        weights = weights * (weights >= _NEGLIGIBLE * weights.max())
        names = [(*backbone, name) for backbone, poolings in parts.items() for name in poolings]
        return {
            part: weight
            for part, weight in zip(names, (weights / weights.sum()).tolist(), strict=True)
            if weight
        }

    def pool(self, workspace: Workspace, known: Known) -> Pool:
        """Gather the inputs of the mixture. `workspace` must have the current classes, with any that answers added."""
        ways, names = len(workspace.dataset.labels), None
        if reading := self.reading(workspace):
            # Names for only some classes would tilt the labels towards those, so they count only while they must.
            if reading.directions.any(-1).all():
                names = Names(reading.scores[None], reading.belief, reading.leads[None])
            elif len(known.labels.unique()) < ways:
                names = Names(reading.scores[None], torch.ones(1))
        examples, shifted = len(self.episode.support), self.difference.shifted
        neighbours = self.neighbours
        return Pool(self._weighed(known), neighbours, examples, shifted, ways, names)

    def reading(self, workspace: Workspace) -> Reading | None:
        if workspace.providers not in self._readings:
            self._readings[workspace.providers] = _read(workspace, self.episode)
        return self._readings[workspace.providers]

    @cached_property
    def _tables(self) -> dict[Part, Tensor]:
        """The features of each space, backbone and pooling, as (1, pictures, dimensions)."""
        view = self.method.workspace
        has_styles = view.space == "aligned" and len(view.dataset.domains) > 1
        return {
            (each.space, place, name): table[None]
            for each in ([view, view.using(space="raw")] if has_styles else [view])
            for place, tables in enumerate(each.pooled.tables)
            for name, table in tables.items()
        }

    @cached_property
    def _standards(self) -> dict[Part, Standard]:
        examples, shifted = len(self.episode.support), self.difference.shifted
        return {part: Standard.of(table, examples, shifted) for part, table in self._tables.items()}

    def _weighed(self, known: Known) -> Tensor:
        weights = self.weights(known)
        if (vectors := self._vectors.get(key := tuple(weights.items()))) is None:
            parts = [
                self._standards[part](self._tables[part]).mul_(weight**0.5)
                for part, weight in weights.items()
            ]
            vectors = self._vectors[key] = torch.cat(parts, dim=-1) if parts[1:] else parts[0]
        return vectors


def _read(workspace: Workspace, episode: Episode) -> Reading | None:
    place, provider = next((pair for pair in enumerate(workspace.in_use) if pair[1].reads_text), (0, None))
    if provider is None or not isinstance(provider.source, Clip):
        return None
    names = name_vectors(provider, provider.source).nan_to_num()
    if not (named := names.any(-1)).any():
        return None
    pictures = unit_length(provider.given())
    compared = provider.features("aligned") if workspace.space == "aligned" else pictures
    directions = torch.zeros_like(names)
    directions[named] = text_directions(compared[None], names[None, named])[0]
    things = common_things(provider.source)
    kinship = (things @ names[named].T).amax(1)
    others = things[kinship < kinship.quantile(1 - _KINDRED)]
    leads = torch.cat(
        [
            (part @ names[named].T).amax(1) - (part @ others.T).amax(1)
            for part in pictures.split(_ROWS_AT_ONCE)
        ]
    )
    shown, labels = torch.tensor(episode.support_labels).unique(return_inverse=True)
    belief = torch.ones(1)
    if len(shown) > 1:
        is_text = torch.ones(1, 1, dtype=torch.bool)
        belief = belief_in_names(
            Task((pictures[None],), labels[None], len(shown), (names[None, shown],), True, is_text)
        )
    leads = (_LEAD_SCALE * leads).clamp(-_GREATEST_LEAD, _GREATEST_LEAD)
    return Reading(place, directions, compared @ directions.T, leads, belief)
