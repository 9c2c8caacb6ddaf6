"""Pool the patches by averaging the network's inner layers, which respond to texture."""

import torch
from torch import Tensor

from fslviz.features.poolings.pooling import Layers, Pooling, narrowed

_WIDTH = 384


def _summarise(layers: Layers) -> Tensor:
    return narrowed(torch.cat([layer.mean((1, 2, 3)) for layer in layers[:2]], dim=-1), _WIDTH)


RANK = 3
POOLING = Pooling(
    "texture", "The mean patch of the inner layers, which see surfaces more than objects.", _summarise, 0.3
)
