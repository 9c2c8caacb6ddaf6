"""Make a frozen, pretrained network quicker, without changing what it computes beyond rounding."""

import os
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from fslviz.devices import half_type
from fslviz.features.networks import Normalised

_PIXELS_IN_CACHE = 8 * 224**2  # A convolutional network's maps for so many stay in a processor's cache.


class QuickNetwork(nn.Module):
    """Takes over `network`, and runs it in 16 bits where the device is faster so. Features come back as float32."""

    def __init__(self, network: Normalised) -> None:
        super().__init__()
        self.network = network
        self._convolutional = any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules())
        fold_batch_norms(network.model)
        stem = next((layer for layer in network.modules() if type(layer) is nn.Conv2d), None)
        if stem and stem.stride == stem.kernel_size:
            stem.__class__ = _PatchEmbedding
        if norm := _norm_before_last_mlp(network.model):
            # Only the class token is read afterwards. Its result is broadcast to the others.
            norm.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])

    def forward(self, pictures: Tensor) -> Tensor:
        small = self._convolutional and pictures.device.type == "cpu"
        count = max(1, _PIXELS_IN_CACHE // pictures.shape[1] ** 2) if small else len(pictures)
        return torch.cat([self._features(part) for part in pictures.split(count)])

    def _features(self, pictures: Tensor) -> Tensor:
        half = None if os.environ.get("FSLVIZ_FLOAT32") else half_type(pictures.device)
        if half is None:
            return self.network(pictures)
        if half == torch.bfloat16:  # It has float32's range, so the exact weights are not needed again.
            for layer in self.modules():
                if type(layer) in (nn.Linear, nn.Conv2d):
                    layer.to(half)  # or autocast would convert them for every batch
        with torch.autocast(pictures.device.type, half):
            features = self.network(pictures).float()
        overflowed = half == torch.float16 and not features.isfinite().all()
        return self.network(pictures) if overflowed else features


class _PatchEmbedding(nn.Conv2d):
    """Stays in float32. It is a small part of the work, but would cause most of the error of half precision."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input)


def fold_batch_norms(model: nn.Module) -> None:
    """In timm's ResNets, a batch norm that is listed right after a convolution takes that one's output."""
    if _kind(model) != "timm.models.resnet.ResNet":
        return
    for parent in list(model.modules()):
        for (name, layer), (next_name, norm) in pairwise(list(parent.named_children())):
            if type(layer) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                parent.add_module(name, fuse_conv_bn_eval(layer, norm).to(memory_format=torch.channels_last))
                parent.add_module(next_name, nn.Identity())


def _norm_before_last_mlp(model: Any) -> nn.Module | None:
    """Of a plain vision transformer whose features are its class token's."""
    if _kind(model) == "timm.models.vision_transformer.VisionTransformer" and model.global_pool == "token":
        last = model.blocks[-1]
        return last.norm2 if _kind(last) == "timm.models.vision_transformer.Block" else None
    if _kind(model) == "open_clip.transformer.VisionTransformer":
        by_token = model.pool_type == "tok" and model.attn_pool is None
        return model.transformer.resblocks[-1].ln_2 if by_token else None
    return None


def _kind(module: nn.Module) -> str:
    """Exact, as a subclass may be wired otherwise, and by name, as each library takes seconds to import."""
    return f"{type(module).__module__}.{type(module).__name__}"
