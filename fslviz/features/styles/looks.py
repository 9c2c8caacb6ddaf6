"""Describe a picture's look, whatever it shows, by statistics of a network's first layers and by its background."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from fslviz.data.dataset import Dataset
from fslviz.features.embedding import Inputs, embed
from fslviz.features.networks import IMAGENET_MEAN, IMAGENET_STD
from fslviz.features.sources.timm_models import find_backbone
from fslviz.features.timm_loading import load_whole
from fslviz.storage import key_of

SIZE = 64
_BORDER = 4  # the width in pixels of the border whose upper quartile is the background's colour
_WIDTHS = [256, 256, 3]
_RESNET = find_backbone("resnet18", SIZE)


@dataclass(frozen=True)
class Looks:
    title: str = "ResNet-18's first layers"

    @property
    def key(self) -> str:
        return key_of("looks", _RESNET.key, SIZE, "squeezed", _WIDTHS)

    def network(self) -> nn.Module:
        resnet = load_whole(_RESNET.weights_file(), _RESNET.title)[0].eval()
        return _Statistics(resnet).eval()

    def features(self, dataset: Dataset) -> Tensor:
        """Return a vector of look statistics for each image, which `parts_of` splits."""
        return embed(dataset, self, self.inputs(dataset))

    def inputs(self, dataset: Dataset) -> Inputs:
        picture = dataset.picture
        assert picture
        # Squeezed, because padding would pass for a background, and so for a style.
        return lambda row: torch.from_numpy(np.array(picture(row, SIZE).resize((SIZE, SIZE))))[None]


def parts_of(looks: Tensor) -> tuple[Tensor, ...]:
    """Split looks into the statistics in colour, those in grey, and the background's RGB values from 0 to 1.

    The demo's bundled looks hold no background, because all its pictures are drawn on white.
    """
    return pad(looks, (0, sum(_WIDTHS) - looks.shape[1]), value=1.0).split(_WIDTHS, dim=1)


class _Statistics(nn.Module):
    """Computes each channel's mean and deviation after the stem and the first stage, and the background colour."""

    def __init__(self, resnet: Any) -> None:
        super().__init__()
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1)
        self.stage = nn.Sequential(resnet.maxpool, resnet.layer1)

    def forward(self, pictures: Tensor) -> Tensor:
        colour = pictures.permute(0, 3, 1, 2) / 255
        # The distance from the picture's usual colour, at full contrast, is blind to hue and to polarity.
        ink = (colour - colour.flatten(2).median(2).values[..., None, None]).norm(dim=1, keepdim=True)
        grey = (1 - ink / ink.flatten(1).quantile(0.99, 1).clamp(min=0.02).view(-1, 1, 1, 1)).clamp(min=0)
        mean, deviation = (colour.new_tensor(each).view(3, 1, 1) for each in (IMAGENET_MEAN, IMAGENET_STD))
        statistics: list[Tensor] = []
        for view in (colour, grey):
            first = self.stem((view - mean) / deviation)
            for maps in (first, self.stage(first)):
                means = maps.mean((2, 3), keepdim=True)  # `std_mean` takes several times as long.
                variances = (maps - means).square_().sum((2, 3)) / (maps[0, 0].numel() - 1)
                statistics += [means.flatten(1), variances.sqrt()]
        edges = [
            side[:, :, place]
            for side in (colour, colour.mT)
            for place in (slice(_BORDER), slice(-_BORDER, None))
        ]
        background = torch.cat(edges, dim=2).flatten(2).quantile(0.75, 2)
        return torch.cat([*statistics, background], dim=1)
