"""Pool the patches by taking each channel's strongest response, wherever in the picture it is."""

from torch import Tensor

from fslviz.features.poolings.pooling import Layers, Pooling, narrowed

_WIDTH = 384


def _summarise(layers: Layers) -> Tensor:
    return narrowed(layers[-1].amax((1, 2, 3)), _WIDTH)


RANK = 4
POOLING = Pooling(
    "peaks",
    "The strongest response of each channel of the last layer, anywhere in the picture.",
    _summarise,
    0.5,
)
