"""Frozen timm networks that turn pictures into feature vectors."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from fslviz.errors import require_choice
from fslviz.features.hub import hub_file
from fslviz.storage import key_of

IMAGENET_CLASSES = 1000
SMALL_PICTURE = 160
PREPROCESSING = "upright, on white, central square, bicubic"


@dataclass(frozen=True)
class Preset:
    title: str
    repo: str
    small_size: int  # input pixels for data sets of small pictures
    size: int


PRESETS = {
    "resnet18": Preset("ResNet-18", "timm/resnet18.tv_in1k", 128, 224),
    "dinov2": Preset("DINOv2-S", "timm/vit_small_patch14_dinov2.lvd142m", 126, 126),
}


def backbone_title(name: str) -> str:
    return PRESETS[name].title if name in PRESETS else name


@dataclass(frozen=True)
class Backbone:
    """A timm model at one input size. Nothing is downloaded or loaded until it is needed."""

    name: str
    source: str
    size: int

    @cached_property
    def key(self) -> str:
        """Covers the weights and the preprocessing."""
        with self._file("model.safetensors").open("rb") as weights:
            content = hashlib.file_digest(weights, "sha256").hexdigest()
        return key_of(content, self._config, self.size, PREPROCESSING)

    def network(self) -> nn.Module:
        """Maps uint8 pictures (batch, size, size, 3) to features (batch, dimensions)."""
        import timm

        config = self._config["pretrained_cfg"]
        self._file("model.safetensors")  # timm reads it from the folder that holds the configuration
        resizing = {"img_size": self.size} if config.get("fixed_input_size") else {}
        folder = self._file("config.json").parent
        model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, **resizing)
        return _Normalised(model, config["mean"], config["std"]).eval().to(memory_format=torch.channels_last)

    def classifier_rows(self) -> Tensor | None:
        """The weights of the ImageNet-1K classifier, (1000, dimensions), if the model has one."""
        if self._config["num_classes"] != IMAGENET_CLASSES:
            return None
        with safe_open(self._file("model.safetensors"), framework="pt") as weights:
            name = f"{self._config['pretrained_cfg']['classifier']}.weight"
            names = weights.keys()
            return weights.get_tensor(name).flatten(1).float() if name in names else None

    @cached_property
    def _config(self) -> dict[str, Any]:
        return json.loads(self._file("config.json").read_bytes())

    def _file(self, filename: str) -> Path:
        return hub_file(self.source, filename)


def find_backbone(name: str, side: int) -> Backbone:
    """The backbone called `name`, sized for pictures of about `side` pixels."""
    require_choice("backbone", name, PRESETS)
    preset = PRESETS[name]
    return Backbone(name, preset.repo, preset.small_size if side <= SMALL_PICTURE else preset.size)


class _Normalised(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, model: nn.Module, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.model((pictures.permute(0, 3, 1, 2) - self.mean) / self.std)
