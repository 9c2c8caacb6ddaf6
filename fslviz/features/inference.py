"""Run a frozen, pretrained network in half precision on devices where that is faster."""

import os
from typing import Any

import torch
from torch import Tensor, nn

from fslviz.devices import half_type
from fslviz.features.networks import Normalised


class QuickNetwork(nn.Module):
    """Runs `network` in half precision where possible, and may convert its weights in place. Outputs are float32."""

    def __init__(self, network: Normalised) -> None:
        super().__init__()
        self.network = network
        stem = next((layer for layer in network.modules() if type(layer) is nn.Conv2d), None)
        if stem and stem.stride == stem.kernel_size:
            stem.__class__ = _PatchEmbedding

    def forward(self, pictures: Tensor) -> Any:
        half = None if os.environ.get("FSLVIZ_FLOAT32") else half_type(pictures.device)
        if half is None:
            return self.network(pictures)
        if half == torch.bfloat16:  # It has float32's range, so the exact weights are not needed again.
            for layer in self.modules():
                if type(layer) in (nn.Linear, nn.Conv2d):
                    layer.to(half)  # Otherwise autocast would convert the weights for every batch.
        with torch.autocast(pictures.device.type, half):
            outputs = self.network(pictures)
        floats = tuple(each.float() for each in (outputs if isinstance(outputs, tuple) else [outputs]))
        if half == torch.float16 and not all(each.isfinite().all() for each in floats):  # It overflowed.
            return self.network(pictures)
        return floats if isinstance(outputs, tuple) else floats[0]


class _PatchEmbedding(nn.Conv2d):
    """A patch embedding that stays in float32. It is cheap, but would cause most of half precision's error."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input)
