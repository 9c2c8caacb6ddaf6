"""Pool the patches near the middle of the picture, where a crop of one cell or part has its subject."""

import torch
from torch import Tensor

from fslviz.features.poolings.pooling import Layers, Pooling, narrowed

_SQUARED_RADIUS = 0.1  # where the picture spans −1 to 1
_WIDTH = 768


def _weighted_by_place(layer: Tensor) -> Tensor:
    middle = layer[:, layer.shape[1] // 2]
    down, across = (
        (2 * torch.arange(side, device=layer.device) + 1) / side - 1 for side in middle.shape[1:3]
    )
    weights = (-(down[:, None] ** 2 + across**2).flatten() / _SQUARED_RADIUS).softmax(0)
    return weights @ middle.flatten(1, 2)


def _summarise(layers: Layers) -> Tensor:
    return narrowed(torch.cat(list(map(_weighted_by_place, layers)), dim=-1), _WIDTH)


RANK = 1
POOLING = Pooling(
    "centre", "The patches near the middle of the picture, without the background around them.", _summarise
)
