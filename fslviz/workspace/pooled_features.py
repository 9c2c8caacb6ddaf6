"""Look up a view's features for each pooling, and combine them with the weights that a support set gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from fslviz.data.episodes.episode import Episode
from fslviz.features.normalising import unit_length
from fslviz.features.pooled import Pooled
from fslviz.features.poolings import AUTO, GLOBAL, patch_poolings, pooling_names
from fslviz.features.provider import Provider
from fslviz.features.sources import Source
from fslviz.features.spaces import space_named
from fslviz.methods.weighing import WEIGHING, WeighingConstants, mixed
from fslviz.workspace.choosing import Parts, PoolingWeights


@dataclass(frozen=True)
class PooledFeatures:
    providers: Sequence[Provider]
    pooling: str
    space: str
    embed: Callable[[], None]  # embeds the pictures for all the providers in one pass

    @cached_property
    def names(self) -> list[list[str]]:
        """The names of the poolings in use for each backbone. A backbone without feature maps has only `global`."""
        names = pooling_names() if self.pooling == AUTO else self.pooling.split(",")
        return [names if names == [GLOBAL] or each.pooled else [GLOBAL] for each in self.providers]

    @property
    def embedders(self) -> list[Source | Pooled]:
        pairs = zip(self.providers, self.names, strict=True)
        return [(names != [GLOBAL] and each.pooled) or each.source for each, names in pairs]

    @property
    def tables(self) -> list[dict[str, Tensor]]:
        """The features (images, dimensions) in this space, for each backbone and each of its poolings."""
        self.embed()
        pairs = zip(self.providers, self.names, strict=True)
        return [{name: each.pooling(name).features(self.space) for name in names} for each, names in pairs]

    def parts(self, rows: Tensor) -> Parts:
        """Return each pooling's vectors for `rows` (episodes, images), scaled to unit length as the weighting needs."""
        scaled = unit_length if not space_named(self.space).unit_length else lambda vectors: vectors
        return [
            {name: scaled(embedding(rows, table)) for name, table in each.items()} for each in self.tables
        ]

    def choice(self, episodes: Sequence[Episode], constants: WeighingConstants = WEIGHING) -> PoolingWeights:
        supports = self.parts(torch.from_numpy(np.stack([episode.support for episode in episodes])))
        if self.pooling != AUTO:
            return PoolingWeights.fixed(supports, by_priors=False)
        labels = torch.from_numpy(np.stack([episode.support_labels for episode in episodes]))
        return PoolingWeights.of(supports, labels, len(episodes[0].classes), constants)

    def vectors(self, rows: Tensor, episode: Episode | None) -> Tensor:
        """Return the rows' features (images, dimensions), with the episode's pooling weights or else fixed ones."""
        parts = self.parts(rows[None])
        choice = (
            self.choice([episode]) if episode else PoolingWeights.fixed(parts, by_priors=self.pooling == AUTO)
        )
        return mixed(choice(parts), choice.backbone_weights)[0]

    def describe(self, backbones: str, space: str) -> str:
        """Describe the features in words, by putting the poolings between the `backbones` and `space` texts."""
        if self.pooling == GLOBAL:
            return f"{backbones}, {space}"
        named = f"pooled by {self.pooling.replace(',', ' + ')}"
        how = "weighed by each episode's support" if self.pooling == AUTO else named
        used = {name for names in self.names for name in names}
        comparing = [name for name, each in patch_poolings().items() if each.compare_with and name in used]
        others = (
            f". The pooling called {' and '.join(comparing)} compares pictures, without using their labels"
        )
        return f"{backbones}, {how}, {space}{others if comparing else ''}"

    def describe_choice(self, episode: Episode) -> str:
        """Say in a sentence how the episode's support weighted the poolings. Return "" if there was no choice."""
        pairs = zip(self.providers, self.names, strict=True)
        names = [f"{each.title}'s {name}" for each, poolings in pairs for name in poolings]
        return self.choice([episode]).in_words(names) if self.pooling == AUTO and names[1:] else ""
