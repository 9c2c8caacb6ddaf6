"""Frozen timm networks that turn pictures into feature vectors."""

import hashlib
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from fslviz.data.dataset import Dataset
from fslviz.data.demo import is_demo
from fslviz.data.framing import CENTRAL_SQUARE, WHOLE
from fslviz.data.images import SMALL_PICTURE
from fslviz.errors import FslvizError, require_range
from fslviz.features.embedding import Inputs, embed, framed
from fslviz.features.hub import hub_file
from fslviz.features.inference import QuickNetwork
from fslviz.features.inner_maps import TimmWithMaps
from fslviz.features.networks import Normalised
from fslviz.features.tensor_names import require_finite
from fslviz.features.timm_loading import load_whole
from fslviz.storage import key_of

RANK = 9
IMAGENET_CLASSES = 1000
CONFIG, WEIGHTS = "config.json", "model.safetensors"
_TINY = 64  # Pictures of up to so many pixels have no detail for a finer grid of patches to find.
SIZES = 16, 1024  # of the input, in pixels


@dataclass(frozen=True)
class Preset:
    title: str
    repo: str
    small_size: int  # input pixels for data sets of small pictures
    size: int
    has_classifier: bool
    small_up_to: int = SMALL_PICTURE  # the longest side, in pixels, that counts as small


PRESETS = {
    "resnet18": Preset("ResNet-18", "timm/resnet18.tv_in1k", 128, 224, True),
    "dinov2": Preset("DINOv2-S", "timm/vit_small_patch14_dinov2.lvd142m", 126, 224, False, _TINY),
}
LARGER = {"dinov2-base": Preset("DINOv2-B", "timm/vit_base_patch14_dinov2.lvd142m", 126, 224, False, _TINY)}
"""Larger backbones that the remedies can suggest. The demo has no bundled features for them."""


@dataclass(frozen=True)
class Backbone:
    """A timm model at one input size. Nothing is downloaded or loaded until it is needed."""

    name: str
    source: str | Path  # a hub repository, or a folder
    chosen_size: int | None  # None: the size that it was trained at
    steps: str = WHOLE

    @property
    def title(self) -> str:
        base, size = split_size(self.name)
        if preset := (PRESETS | LARGER).get(base):
            return f"{preset.title} at {self.size} px" if size else preset.title
        return Path(self.name).name if isinstance(self.source, Path) else self.name

    @property
    def size(self) -> int:
        """The input size in pixels, rounded to whole patches because a transformer ignores what is left over.

        Models from fslviz 0.1 keep their unrounded size.
        """
        if not self.chosen_size:
            return self._config["pretrained_cfg"]["input_size"][-1]
        architecture = self.source if self._is_preset else self._config["architecture"]
        named = re.search(r"patch([1-9]\d*)", str(architecture))
        patch = int(named[1]) if named and self.steps != CENTRAL_SQUARE else 1
        return patch * max(self.chosen_size // patch, math.ceil(SIZES[0] / patch))

    @property
    def _is_preset(self) -> bool:
        return any(self.source == preset.repo for preset in (PRESETS | LARGER).values())

    @cached_property
    def key(self) -> str:
        """A cache key that covers the weights and the preprocessing."""
        config = self._config
        with self._file(WEIGHTS).open("rb") as weights:
            content = hashlib.file_digest(weights, "sha256").hexdigest()
        return key_of(content, config, self.size, self.steps)

    @property
    def identity(self) -> str:
        """A key for everything that the backbone gives. A preset uses its name, so that the demo needs no download."""
        return key_of(self.source, self.size, self.steps) if self._is_preset else self.key

    @cached_property
    def has_maps(self) -> bool:
        if self._is_preset:
            return True
        import timm

        with suppress(RuntimeError), torch.device("meta"):
            return hasattr(timm.create_model(self._config["architecture"]), "forward_intermediates")
        return False

    def network(self, with_maps: bool = False) -> nn.Module:
        """Load the network, which maps uint8 pictures (batch, size, size, 3) to features (batch, dimensions)."""
        config = self._config["pretrained_cfg"]
        resized = config.get("fixed_input_size") and self.size != config["input_size"][-1]
        try:
            options = {"img_size": self.size} if resized else {}
            model, prefix = load_whole(self._file(WEIGHTS), self.title, **options)
            network = Normalised(
                TimmWithMaps(model) if with_maps else model, config["mean"], config["std"]
            ).eval()
            with torch.no_grad():
                network(torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8))
        except FslvizError:
            raise
        except (
            RuntimeError,
            AssertionError,
            KeyError,
            TypeError,
            ValueError,
            OSError,
            SafetensorError,
        ) as error:
            reason = " ".join(str(error).split())[:200]
            way_out = " If it only lacks inner maps, give --pooling global." if with_maps else ""
            raise FslvizError(f"timm cannot run {self.name} at {self.size} px: {reason}{way_out}") from error
        if (
            prefix and self.steps == CENTRAL_SQUARE
        ):  # Only models from fslviz 0.1 use this framing, and that version did not load prefixed tensors.
            raise FslvizError(
                f"The model was trained on random weights in place of {self.title}. Train it again."
            )
        network.to(memory_format=torch.channels_last)
        # A model of fslviz 0.1 gets the very features that it was trained on.
        return network if self.steps == CENTRAL_SQUARE else QuickNetwork(network)

    def features(self, dataset: Dataset) -> Tensor:
        return embed(dataset, self, self.inputs(dataset))

    def inputs(self, dataset: Dataset) -> Inputs:
        return framed(dataset, self.size, self.steps)

    def weights_file(self) -> Path:
        return self._file(WEIGHTS)

    @property
    def may_have_classifier(self) -> bool:
        """Whether the model may have an ImageNet classifier, as far as can be told without a download."""
        return all(
            preset.has_classifier for preset in (PRESETS | LARGER).values() if preset.repo == self.source
        )

    def classifier_rows(self) -> Tensor | None:
        """Return the weights (1000, dimensions) of the model's ImageNet-1K classifier, or None if it has none."""
        if not self.may_have_classifier:
            return None
        if self._config.get("num_classes") != IMAGENET_CLASSES or "label_names" in self._config:
            return None
        named, heads = self._config["pretrained_cfg"].get("classifier") or [], []
        with safe_open(self._file(WEIGHTS), framework="pt") as weights:
            for head in [named] if isinstance(named, str) else named:
                names = [name for name in weights.keys() if f".{name}".endswith(f".{head}.weight")]  # noqa: SIM118
                rows = imagenet_rows({name: weights.get_tensor(name) for name in names}, self.title)
                heads += [] if rows is None else [rows]
        if not heads:
            return None
        # A distilled model's two heads read features that timm averages. CrossViT's read ones that it joins.
        return torch.stack(heads).mean(0) if len({each.shape for each in heads}) == 1 else torch.cat(heads, 1)

    @cached_property
    def _config(self) -> dict[str, Any]:
        content = self._file(CONFIG).read_bytes()
        try:
            config = json.loads(content)
            if "architecture" in config and {"input_size", "mean", "std"} <= config["pretrained_cfg"].keys():
                return config
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise FslvizError(
            f"The {CONFIG} of {self.name} is not timm's: it needs architecture and pretrained_cfg."
        )

    def _file(self, filename: str) -> Path:
        return self.source / filename if isinstance(self.source, Path) else hub_file(self.source, filename)


def imagenet_rows(classifiers: dict[str, Tensor], owner: str) -> Tensor | None:
    """Pick the ImageNet classifier's weight among candidates under several prefixes: the outermost."""
    names = [name for name, rows in classifiers.items() if rows.ndim > 1 and len(rows) == IMAGENET_CLASSES]
    if not names:
        return None
    name = min(sorted(names), key=lambda name: name.count("."))
    require_finite({name: classifiers[name]}, owner)
    return classifiers[name].flatten(1).float()


def split_size(name: str) -> tuple[str, int | None]:
    """Split a name such as "resnet18@128" into the backbone's name and its input size, which may be None."""
    match = re.fullmatch(r"(.+)@(\d+)", name)
    if not match:
        return name, None
    require_range(f"The input size of {match[1]}", int(match[2]), *SIZES)
    return match[1], int(match[2])


def find(dataset: Dataset, name: str, steps: str) -> Backbone:
    backbone = replace(find_backbone(name, dataset.side), steps=steps)
    bundled = is_demo(dataset) and name in PRESETS
    return replace(backbone, chosen_size=PRESETS[name].small_size) if bundled else backbone


def find_backbone(name: str, side: int) -> Backbone:
    """Return the backbone for a preset, a timm model's name, a hub repository or a folder, with optional `@pixels`.

    Presets are sized for pictures of about `side` pixels.
    """
    base, size = split_size(name)
    if preset := (PRESETS | LARGER).get(base):
        return Backbone(
            name, preset.repo, size or (preset.small_size if side <= preset.small_up_to else preset.size)
        )
    folder = Path(base).expanduser()
    if folder.exists() or folder.is_absolute() or base.startswith("."):
        if (folder / "model.json").is_file():
            raise FslvizError(f"{base} is a model that fslviz trained. Load it with --model.")
        if not all((folder / file).is_file() for file in (CONFIG, WEIGHTS)):
            raise FslvizError(
                f"{base} must be a folder with {CONFIG} and {WEIGHTS}, as timm saves them, or a "
                ".safetensors file. Pickled weights (.pth, .bin) are never loaded."
            )
        return Backbone(name, folder.resolve(), size)
    repo = base.removeprefix("hf-hub:")
    return Backbone(name, repo if re.fullmatch(r"[\w.-]+/[\w.-]+", repo) else _timm_repo(base), size)


def _timm_repo(name: str) -> str:
    import timm

    try:
        repo = getattr(timm.get_pretrained_cfg(name, allow_unregistered=False), "hf_hub_id", None)
    except RuntimeError:
        repo = None
    if not repo and (name in timm.list_pretrained() or (timm.is_model(name) and "." not in name)):
        raise FslvizError(
            f"timm knows {name}, but has no weights for it on huggingface.co. Save it to a folder with "
            "timm.models.save_for_hf(model, FOLDER, safe_serialization=True), and name that folder."
        )
    if not repo:
        raise FslvizError(
            f"There is no backbone {name!r}. Name {', '.join(PRESETS)}, clip, a timm model such as "
            "resnet50.a1_in1k, an open_clip model such as ViT-B-16/openai, or a folder of weights."
        )
    return repo
