"""Network wrappers that return a picture's features together with the feature maps of up to three layers."""

from typing import Any

from torch import Tensor, nn

from fslviz.features.networks import Network

_MOST_STAGES = 5  # A network that lists more outputs than this lists its blocks, which are all of one size.


def depths_of(count: int) -> list[int]:
    """Choose the layers whose maps are used: the blocks at 1/2, 3/4 and full depth, or else the last three stages."""
    return (
        [count // 2 - 1, 3 * count // 4 - 1, count - 1] if count > _MOST_STAGES else list(range(count))[-3:]
    )


class TimmWithMaps(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        info = self.model.feature_info
        count = len(getattr(self.model, "stage_ends", info))
        depths = depths_of(count) if count > _MOST_STAGES else min(3, count)
        last, maps = self.model.forward_intermediates(pictures, indices=depths, norm=True)
        return self.model.forward_head(last), *maps


class OpenClipWithMaps(nn.Module):
    def __init__(self, tower: Any) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        blocks = getattr(getattr(self.tower, "transformer", None), "resblocks", None)
        depths = depths_of(len(blocks)) if blocks else 3
        outputs = self.tower.forward_intermediates(pictures, indices=depths, normalize_intermediates=True)
        return outputs["image_features"], *outputs["image_intermediates"]


class StagesWithMaps(nn.Module):
    """Wraps an architecture that fslviz trains, to return its features and the maps of its last three stages."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        maps = [pictures]
        for stage in self.network.stages():
            maps = [*maps[-2:], stage(maps[-1])]
        return self.network.pool(maps[-1]), *maps
