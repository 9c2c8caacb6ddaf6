"""Run one picture through one backbone, and cache the result for further maps of that picture."""

import threading
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from cachetools import LRUCache
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate, normalize, one_hot

from fslviz.analysis.heat.geometry import Framing, channels_first
from fslviz.data.dataset import Dataset
from fslviz.devices import chosen_device
from fslviz.errors import FslvizError
from fslviz.features.pooled import Pooled
from fslviz.features.poolings.unusual import farthest_first
from fslviz.features.provider import Provider
from fslviz.features.sources import Source
from fslviz.workspace import Workspace
from fslviz.workspace.joining import network_of

_PICTURES_KEPT = 40  # for each data set, counted once for each backbone
# A picture is split into so many regions, or a long one into at least three for each of its views. Small inputs get
# more.
_REGIONS, _REGIONS_IF_SMALL, _FEWEST_REGIONS, _SMALL_PIXELS = 10, 24, 3, 128
_PIXEL_GRID, _PLACE_WEIGHT, _ROUNDS = 16, 0.5, 5

_kept: WeakKeyDictionary[Dataset, LRUCache[tuple[str, int], "Seen"]] = WeakKeyDictionary()
_keeping = threading.Lock()


def require_pictures(workspace: Workspace) -> None:
    dataset = workspace.dataset
    if not dataset.picture or dataset.features:
        raise FslvizError(
            f"A heat map needs the pictures and the network that embedded them, and {dataset.name} brings "
            "ready-made features."
        )


@dataclass(frozen=True, eq=False)
class Seen:
    network: nn.Module
    inputs: Tensor  # (views, ...), as the network takes them
    framing: Framing
    features: Tensor  # (views, dimensions)
    maps: list[Tensor]  # of some layers, each (views, channels, rows, columns). Not every network gives any.

    @cached_property
    def patches(self) -> Tensor:
        """The vectors (views, rows, columns, dimensions) that describe places. Without maps, they are colours."""
        if self.maps:
            return normalize(self.maps[-2:][0].permute(0, 2, 3, 1), dim=-1)
        pixels = channels_first(self.inputs).float()
        colours = adaptive_avg_pool2d(pixels - pixels.mean(), _PIXEL_GRID) / pixels.std().clamp(min=1e-6)
        return colours.permute(0, 2, 3, 1) / (4 * pixels.shape[1]) ** 0.5

    @cached_property
    def hidden(self) -> tuple[Tensor, Tensor]:
        """Regions (views, regions, rows, columns), and the features (views, regions, dimensions) with each one hidden.

        A region is painted in the view's median colour, which is the background of most pictures.
        """
        pixels = channels_first(self.inputs)
        count = _REGIONS_IF_SMALL if max(pixels.shape[2:]) <= _SMALL_PIXELS else _REGIONS
        regions = _regions(self.patches, max(_FEWEST_REGIONS, count // len(pixels)))
        painted = self.inputs[:, None].repeat(1, regions.shape[1], 1, 1, 1)
        for view, masks, copies in zip(
            pixels, interpolate(regions, pixels.shape[2:]).bool(), painted, strict=True
        ):
            colour = view.flatten(1).median(1).values.view(-1, 1, 1)
            channels_first(copies).copy_(torch.where(masks[:, None], colour, view))
        return regions, _through(self.network, painted.flatten(0, 1))[0].unflatten(0, regions.shape[:2])


def embedder_of(provider: Provider) -> Source | Pooled:
    return provider.pooled or (Pooled(provider.source) if provider.source.has_maps else provider.source)


def seen_by(provider: Provider, row: int) -> Seen:
    dataset, source = provider.dataset, provider.source
    network, key = network_of(embedder_of(provider)), (source.key, row)
    with _keeping:
        kept = _kept.setdefault(dataset, LRUCache(_PICTURES_KEPT))
        if key in kept:
            return kept[key]
    inputs = source.inputs(dataset)(row)
    if inputs.ndim != 4:
        raise FslvizError(
            f"A heat map needs a picture as input, and {source.title} takes {tuple(inputs.shape[1:])}."
        )
    features, *maps = _through(network, inputs)
    seen = Seen(network, inputs, Framing.of(source, dataset, row, len(inputs)), features, maps)
    with _keeping:
        kept[key] = seen
    return seen


@torch.no_grad()
def _through(network: nn.Module, inputs: Tensor) -> list[Tensor]:
    device = chosen_device()
    outputs = network.to(device)(inputs.to(device))
    return [each.cpu() for each in (outputs if isinstance(outputs, tuple) else [outputs])]


def _regions(patches: Tensor, count: int) -> Tensor:
    """Group each view's patches by k-means on their looks and places, so that a small defect is a region of its own."""
    rows, columns = patches.shape[1:3]
    places = torch.cartesian_prod(torch.linspace(-0.5, 0.5, rows), torch.linspace(-0.5, 0.5, columns))
    points = torch.cat([patches.flatten(1, 2), _PLACE_WEIGHT * places.expand(len(patches), -1, -1)], dim=-1)
    count = min(count, rows * columns)
    members = one_hot(farthest_first(-torch.cdist(points, points), count).argmax(1), count).float()
    for _ in range(_ROUNDS):
        centres = normalize(members, p=1, dim=1).mT @ points
        members = one_hot(torch.cdist(points, centres).argmin(-1), count).float()
    return members.mT.unflatten(2, (rows, columns))
