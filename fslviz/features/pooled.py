"""A backbone together with its poolings: one pass over the pictures gives all of their summaries."""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.features.poolings import GLOBAL, patch_poolings
from fslviz.features.poolings.pooling import Layers
from fslviz.storage import key_of


def layers_of(maps: Sequence[Tensor], views: int) -> Layers:
    """Convert feature maps, each (pictures × views, channels, height, width), to the patch vectors for poolings."""
    return [normalize(each.permute(0, 2, 3, 1), dim=-1).unflatten(0, (-1, views)) for each in maps]


@dataclass(frozen=True, eq=False)
class Pooled:
    source: Any  # a `Source` that `has_maps`
    # By key and digest, the summaries that could not be written to the cache.
    held: dict[str, dict[str, Tensor]] = field(default_factory=lambda: defaultdict(dict), repr=False)

    @property
    def title(self) -> str:
        return self.source.title

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each pooling's cache key. Editing a pooling's source file invalidates its cached entries."""
        code = {
            name: inspect.getsource(inspect.getmodule(each.summarise) or each.summarise)
            for name, each in patch_poolings().items()
        }
        return {GLOBAL: self.source.key} | {
            name: key_of(self.source.key, name, text) for name, text in code.items()
        }

    @property
    def key(self) -> str:
        return key_of(self.keys)

    def network(self) -> nn.Module:
        return self.source.network(with_maps=True)

    def inputs(self, dataset: Dataset) -> Any:
        return self.source.inputs(dataset)

    @torch.no_grad()
    def summaries(
        self, network: nn.Module, pictures: Sequence[Tensor], count: int, device: torch.device
    ) -> list[Tensor]:
        """Run the network and every pooling on the pictures, and return their summaries in the order of `keys`.

        Each picture is (squares, ...), and the network takes `count` squares at once.
        """
        alike, order, parts = defaultdict(list), [], []
        for place, squares in enumerate(pictures):
            alike[squares.shape].append(place)
        for (views, *_), places in alike.items():
            for part in torch.tensor(places).split(max(1, count // views)):
                features, *maps = network(torch.cat([pictures[place] for place in part]).to(device))
                layers = layers_of(maps, views)
                pooled = (each.summarise(layers).half().cpu() for each in patch_poolings().values())
                parts.append([features.unflatten(0, (-1, views)).mean(1).cpu(), *pooled])
                order.append(part)
        back = torch.cat(order).argsort()
        return [torch.cat(each)[back] for each in zip(*parts, strict=True)]
