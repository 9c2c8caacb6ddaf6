"""A backbone in one of our architectures, with weights that fslviz trained or the user brought."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.framing import CENTRAL_SQUARE, WHOLE
from fslviz.data.opening import existing
from fslviz.errors import FslvizError
from fslviz.features.embedding import Inputs, embed, framed
from fslviz.features.inner_maps import StagesWithMaps
from fslviz.features.networks import ARCHITECTURES, IMAGENET_MEAN, IMAGENET_STD, TINY_PICTURE, Normalised
from fslviz.features.sources.timm_models import imagenet_rows, split_size
from fslviz.features.tensor_names import network_prefix, prefix_counts, without_prefix
from fslviz.storage import key_of
from fslviz.tensor_files import tensors_digest

RANK = 2
Channels = tuple[float, float, float]
_EASY_MEAN, _EASY_STD = (125.3 / 255, 123.0 / 255, 113.9 / 255), (63.0 / 255, 62.1 / 255, 66.7 / 255)
# The names of the classifier heads in published checkpoints.
_HEADS = ("fc", "linear", "linear_rot", "rotationLinear", "classifier")


@dataclass(frozen=True, eq=False)
class OwnNetwork:
    name: str
    title: str
    architecture: str
    size: int
    weights: dict[str, Tensor] = field(repr=False)
    mean: Channels = IMAGENET_MEAN
    std: Channels = IMAGENET_STD
    imagenet_rows: Tensor | None = field(default=None, repr=False)
    steps: str = WHOLE

    @cached_property
    def key(self) -> str:
        """A cache key that covers the weights and the preprocessing."""
        content = hashlib.sha256()
        for name in sorted(self.weights):
            content.update(self.weights[name].float().contiguous().numpy().tobytes())
        return key_of(content.hexdigest(), self.architecture, self.size, self.mean, self.std, self.steps)

    @cached_property
    def identity(self) -> str:
        """A key that covers `key` and the weights of the ImageNet classifier."""
        return key_of(
            self.key, self.imagenet_rows is not None and tensors_digest({"rows": self.imagenet_rows})
        )

    @property
    def has_maps(self) -> bool:
        return True

    def network(self, with_maps: bool = False) -> Normalised:
        model = ARCHITECTURES[self.architecture].build()
        model.load_state_dict(self.weights)
        return (
            Normalised(StagesWithMaps(model) if with_maps else model, self.mean, self.std)
            .eval()
            .to(memory_format=torch.channels_last)
        )

    def features(self, dataset: Dataset) -> Tensor:
        return embed(dataset, self, self.inputs(dataset))

    def inputs(self, dataset: Dataset) -> Inputs:
        return framed(dataset, self.size, self.steps)

    def classifier_rows(self) -> Tensor | None:
        return self.imagenet_rows


def find(dataset: Dataset, name: str, steps: str) -> OwnNetwork | None:
    return read_weights(name, dataset.side, steps) if is_weights_file(name) else None


def is_weights_file(name: str) -> bool:
    return split_size(name)[0].lower().endswith(".safetensors")


def read_weights(name: str, side: int, steps: str = WHOLE) -> OwnNetwork:
    """Load a backbone from `FILE.safetensors[@pixels]`, inferring its architecture from the tensors."""
    base, size = split_size(name)
    path = existing(base, "file of weights")
    try:
        with safe_open(path, framework="pt") as file:
            names, metadata = file.keys(), file.metadata() or {}
            tensors = {key.removeprefix("module."): file.get_tensor(key) for key in names}
    except (SafetensorError, OSError) as error:
        raise FslvizError(f"{path.name} is damaged, or is not a safetensors file.") from error
    if "fslviz" in metadata:
        raise FslvizError(f"fslviz wrote {path.name}. Load a trained model by its folder, with --model.")
    architecture = max(
        ARCHITECTURES, key=lambda each: max(prefix_counts(tensors, _shapes(each)).values(), default=0)
    )
    network = without_prefix(network_prefix(tensors, _shapes(architecture), path.name), tensors)
    weights = {key: tensor for key, tensor in network.items() if key.partition(".")[0] not in _HEADS}
    require_fitting(weights, architecture, path.name)
    classifiers = {key: tensor for key, tensor in tensors.items() if f".{key}".endswith(".fc.weight")}
    size = size or ARCHITECTURES[architecture].size_for(side)
    # A model of fslviz 0.1 keeps the colours that it was trained on.
    easy = steps != CENTRAL_SQUARE and size > TINY_PICTURE and _is_easys_for_imagenet(network, architecture)
    mean, std = (_EASY_MEAN, _EASY_STD) if easy else (IMAGENET_MEAN, IMAGENET_STD)
    return OwnNetwork(
        name,
        path.stem,
        architecture,
        size,
        weights,
        _channels(metadata, "mean", mean, path),
        _channels(metadata, "std", std, path),
        imagenet_rows(classifiers, path.name),
        steps,
    )


def _is_easys_for_imagenet(tensors: dict[str, Tensor], architecture: str) -> bool:
    """Return whether this is an EASY checkpoint for miniImageNet or tieredImageNet, judging by its head's size."""
    heads = [tensors[name] for name in ("linear.weight", "linear.L.weight_v") if name in tensors]
    return architecture in ("resnet12", "wrn28-10") and any(len(head) in (64, 351) for head in heads)


def require_fitting(weights: dict[str, Tensor], architecture: str, owner: str) -> None:
    expected, title = _shapes(architecture), ARCHITECTURES[architecture].title
    if expected.keys().isdisjoint(weights):
        raise FslvizError(
            f"{owner} has the tensors of none of {', '.join(ARCHITECTURES)}. docs/training.md lists their names."
        )
    for name in sorted(expected.keys() | weights.keys()):
        if name.endswith("num_batches_tracked"):
            continue
        if name not in weights or name not in expected:
            fault = f"it {'has an extra' if name in weights else 'lacks the'} tensor {name!r}"
        elif weights[name].shape != expected[name]:
            fault = f"{name} has the shape {list(weights[name].shape)}, not {list(expected[name])}"
        elif not weights[name].isfinite().all():
            fault = f"{name} holds values that are not finite"
        else:
            continue
        raise FslvizError(f"{owner} does not fit {title}: {fault}.")


@cache
def _shapes(architecture: str) -> dict[str, torch.Size]:
    with torch.device("meta"):
        return {
            name: tensor.shape for name, tensor in ARCHITECTURES[architecture].build().state_dict().items()
        }


def dimensions_of(architecture: str, size: int) -> int:
    with torch.device("meta"):
        return ARCHITECTURES[architecture].build().eval()(torch.zeros(1, 3, size, size)).shape[1]


def _channels(metadata: dict[str, str], name: str, default: Channels, path: Path) -> Channels:
    try:
        red, green, blue = map(float, json.loads(metadata[name]) if name in metadata else default)
        if not all((0.001 if name == "std" else -1) <= value <= 10 for value in (red, green, blue)):
            raise ValueError(name)
    except (ValueError, TypeError) as error:
        raise FslvizError(f"In the metadata of {path.name}, {name} must be like [0.5, 0.5, 0.5].") from error
    return red, green, blue
