"""The architectures that fslviz trains. Their tensors are named as in published checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, dropout, leaky_relu, max_pool2d, relu

from fslviz.data.images import SMALL_PICTURE
from fslviz.devices import memory_format

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TINY_PICTURE = 32

Stage = Callable[[Tensor], Tensor]


class Network(nn.Module):
    """A backbone that maps normalised pictures (batch, 3, size, size) to features (batch, dimensions)."""

    def stages(self) -> Sequence[Stage]:
        raise NotImplementedError

    def pool(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))

    def forward(self, maps: Tensor, mix: Stage | None = None, mix_before: int = 0) -> Tensor:
        """Compute the features. For manifold mixup, `mix` is applied before stage number `mix_before`."""
        for number, stage in enumerate(self.stages()):
            maps = stage(mix(maps) if mix and number == mix_before else maps)
        return self.pool(maps)


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out")
    return layer


class ConvNet(Network):
    """Four blocks of 64 channels (Vinyals et al., 2016), flattened: 1,600 dimensions at 84 px."""

    _WIDEST_MAP = 5

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(_conv(inputs, 64), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2))
            for inputs in (3, 64, 64, 64)
        )

    def stages(self) -> Sequence[Stage]:
        return list(self.encoder)

    def pool(self, maps: Tensor) -> Tensor:
        return avg_pool2d(maps, -(-maps.shape[-1] // self._WIDEST_MAP), ceil_mode=True).flatten(1)


class _TripleBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2, self.conv3 = (_conv(channels, width) for channels in (inputs, width, width))
        self.bn1, self.bn2, self.bn3 = (nn.BatchNorm2d(width) for _ in range(3))
        self.shortcut = nn.Sequential(_conv(inputs, width, kernel=1), nn.BatchNorm2d(width))

    def forward(self, maps: Tensor) -> Tensor:
        inner = leaky_relu(self.bn1(self.conv1(maps)), 0.1)
        inner = leaky_relu(self.bn2(self.conv2(inner)), 0.1)
        # Pooling first gives the same result as after the activation, for a quarter of the work.
        return leaky_relu(max_pool2d(self.bn3(self.conv3(inner)) + self.shortcut(maps), 2), 0.1)


class ResNet12(Network):
    """Four residual blocks of three convolutions, 64 to 640 channels wide."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_TripleBlock(*pair) for pair in pairwise((3, 64, 160, 320, 640)))

    def stages(self) -> Sequence[Stage]:
        return list(self.layers)


class _WideBlock(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int = 1) -> None:
        super().__init__()
        self.bn1, self.conv1 = nn.BatchNorm2d(inputs), _conv(inputs, width, stride=stride)
        self.bn2, self.conv2 = nn.BatchNorm2d(width), _conv(width, width)
        self.convShortcut = _conv(inputs, width, 1, stride) if inputs != width else None

    def forward(self, maps: Tensor) -> Tensor:
        active = relu(self.bn1(maps))
        inner = self.conv2(dropout(relu(self.bn2(self.conv1(active))), 0.5, self.training))
        return inner + (self.convShortcut(active) if self.convShortcut else maps)


class WideResNet(Network):
    """WRN-28-10 (Zagoruyko and Komodakis, 2016): three groups of four pre-activation blocks."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.blocks, self.bn = _conv(3, 16), nn.ModuleList(), nn.BatchNorm2d(640)
        for inputs, width, stride in ((16, 160, 1), (160, 320, 2), (320, 640, 2)):
            group = [_WideBlock(inputs, width, stride), *(_WideBlock(width, width) for _ in range(3))]
            self.blocks.append(nn.ModuleDict({"layer": nn.Sequential(*group)}))

    def stages(self) -> Sequence[Stage]:
        """Return the stages, split where EASY applies mixup: at the input, and after each of the three groups."""
        first, *others = (group.get_submodule("layer") for group in self.blocks)
        return [nn.Sequential(self.conv1, first), *others, nn.Identity()]

    def pool(self, maps: Tensor) -> Tensor:
        return relu(self.bn(maps)).mean((2, 3))


class ResNet18(Network):
    """torchvision's ResNet-18, without its classifier."""

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        for name, module in list(resnet18().named_children())[:-2]:
            self.add_module(name, module)

    def stages(self) -> Sequence[Stage]:
        parts = list(self.children())
        return [nn.Sequential(*parts[:5]), *parts[5:]]


@dataclass(frozen=True)
class Architecture:
    title: str
    build: Callable[[], Network]
    pretrained: bool = False

    def size_for(self, side: int) -> int:
        """Return the input size for pictures of `side` pixels: the papers' size, or less for small pictures."""
        if self.pretrained:
            return 128 if side <= SMALL_PICTURE else 224
        return TINY_PICTURE if side <= TINY_PICTURE else 84


ARCHITECTURES = {
    "resnet18": Architecture("ResNet-18", ResNet18, pretrained=True),
    "convnet": Architecture("ConvNet", ConvNet),
    "resnet12": Architecture("ResNet-12", ResNet12),
    "wrn28-10": Architecture("WRN-28-10", WideResNet),
}


class Normalised(nn.Module):
    """Wraps a model so that it takes uint8 pictures (batch, size, size, 3), which this module normalises."""

    mean: Tensor
    std: Tensor

    def __init__(self, model: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1), persistent=False)

    def forward(self, pictures: Tensor, *mixing: object) -> Tensor:
        maps = pictures.permute(0, 3, 1, 2).contiguous(memory_format=memory_format(pictures.device))
        return self.model((maps - self.mean) / self.std, *mixing)
