"""A user's own `nn.Module` as a backbone."""

import copy
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from fslviz.data.dataset import Dataset
from fslviz.data.framing import FULL_SIZE, WHOLE
from fslviz.data.held_pictures import spread
from fslviz.data.names import some
from fslviz.devices import chosen_device, enough_memory, is_out_of_memory
from fslviz.errors import FslvizError, kind_of
from fslviz.features.embedding import Inputs, embed, framed
from fslviz.features.fingerprints import fingerprint
from fslviz.features.networks import IMAGENET_MEAN, IMAGENET_STD
from fslviz.features.sources import clip
from fslviz.features.sources.timm_models import PRESETS
from fslviz.storage import key_of
from fslviz.tensor_files import tensors_digest

RANK = 0
Transform = Callable[[Image.Image], Any]
Registered = TypeVar("Registered", bound=nn.Module | Callable[[], nn.Module])

REGISTERED: dict[str, Callable[[Dataset], "OwnModule"]] = {}
_USUAL_SIZE = 224
_PROBES = 4  # images
_USE_CPU = 'run it on the CPU with --device cpu or fslviz.use_device("cpu")'
_FAILURES = (RuntimeError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class OwnModule:
    """A copy of the module as it was when it was handed in, so that further training changes nothing here."""

    name: str
    module: nn.Module = field(repr=False)
    transform: Transform | None
    dataset: Dataset = field(repr=False)

    @classmethod
    def of(cls, name: str, module: object, transform: Transform | None, dataset: Dataset) -> "OwnModule":
        require_plain_name(name)
        if not isinstance(module, nn.Module):
            raise FslvizError(f"The backbone {name} must be a torch.nn.Module, not {kind_of(module)}.")
        if not (transform is None or callable(transform)):
            raise FslvizError(
                f"A transform is a function from a PIL image to a tensor, not {kind_of(transform)}."
            )
        return cls(name, frozen_copy(module, name).cpu(), transform, dataset)

    @property
    def title(self) -> str:
        return self.name

    @cached_property
    def key(self) -> str:
        """Covers the weights, the code of the module and of the transform, and what they make of a few inputs."""
        state = {name: value for name, value in self.module.state_dict().items() if isinstance(value, Tensor)}
        probes = self._probes()
        # Rounded, because the last digits depend on the number of threads.
        answers = {name: self._outputs_for(probe)[0].bfloat16() for name, probe in probes.items()}
        if not torch.allclose(
            answers["0"], self._outputs_for(probes["0"])[0].bfloat16(), 0.01, equal_nan=True
        ):
            raise FslvizError(
                f"{self.name} is random even in evaluation mode. Switch off its dropout or masking."
            )
        digests = [
            tensors_digest(each) for each in (state | dict(self.module.named_buffers()), probes, answers)
        ]
        own = self.dataset.own_inputs
        transforms = own.transforms if own and not self.transform else [self.transform]
        return key_of(digests, fingerprint([self.module, *transforms]))

    def is_copy_of(self, module: nn.Module) -> bool:
        """False once that has been trained further."""
        now = module.state_dict()
        return all(
            name in now and torch.equal(value.cpu(), now[name].cpu())
            for name, value in self.module.state_dict().items()
            if isinstance(value, Tensor)
        )

    @property
    def identity(self) -> str:
        return self.key

    def features(self, dataset: Dataset) -> Tensor:
        return embed(dataset, self, self.inputs(self.dataset))

    def classifier_rows(self) -> None:
        return None

    @cached_property
    def has_maps(self) -> bool:
        return len(self._outputs_for(self.inputs(self.dataset)(0))) > 1

    def network(self, with_maps: bool = False) -> nn.Module:
        return _Outputs(self.module, self.name, with_maps)

    def inputs(self, dataset: Dataset) -> Inputs:
        """By the transform; or as the user's own `Dataset` gives them; or as for a timm or ImageNet model."""
        picture, transform = dataset.picture, self.transform
        if dataset.features:
            vectors, *others = dataset.features.values()
            if others or transform:
                raise FslvizError(f"On features, {self.name} needs exactly one array, and no transform.")
            return lambda row: self._checked(torch.tensor(vectors[row]))
        assert picture
        if transform:
            return lambda row: self._transformed(transform, picture(row, FULL_SIZE))
        if own := self.dataset.own_inputs:
            names, are_new = (
                dataset.images["name"].tolist(),
                dataset.synthetic or dataset.images is not self.dataset.images,
            )
            if are_new and not own.transform:
                which = "synthetic domains" if dataset.synthetic else "new pictures"
                raise FslvizError(f"With {which}, {self.name} needs a transform.")
            if are_new and (theirs := own.transform):
                return lambda row: self._transformed(theirs, picture(row, FULL_SIZE))
            return lambda row: self._checked(own.tensor(names[row]))
        config = getattr(self.module, "pretrained_cfg", None) or {}
        mean, std = torch.tensor([config.get("mean", IMAGENET_MEAN), config.get("std", IMAGENET_STD)])
        squares = framed(dataset, config.get("input_size", [_USUAL_SIZE])[-1], WHOLE)
        return lambda row: ((squares(row) / 255 - mean) / std).permute(0, 3, 1, 2).contiguous()

    def _outputs_for(self, probe: Tensor) -> tuple[Tensor, ...]:
        """Run the module on one input, on the device that will embed the data. Return its vector and any map."""
        device = chosen_device()
        if device.type == "mps" and any(
            each.dtype == torch.float64 for each in chain(self.module.parameters(), self.module.buffers())
        ):
            raise FslvizError(
                f"{self.name} holds float64 tensors, which Apple's GPU cannot. Convert it with .float(), or {_USE_CPU}."
            )
        with torch.no_grad(), enough_memory(f"Embed with something smaller than {self.name}."):
            return self.network(with_maps=True).to(device)(probe[:1].to(device))

    def _probes(self) -> dict[str, Tensor]:
        inputs = self.inputs(self.dataset)
        rows = range(len(self.dataset))
        if not all(torch.equal(inputs(row), inputs(row)) for row in spread(rows)):
            raise FslvizError(
                f"The transform of {self.name} is random. Give the one that you evaluate with, without augmentation."
            )
        return {str(row): inputs(row) for row in rows[:_PROBES]}

    def _transformed(self, transform: Transform, picture: Image.Image) -> Tensor:
        try:
            made = transform(picture)
        except _FAILURES as error:
            raise FslvizError(
                f"The transform of {self.name} fails: {_briefly(error)}. It must take one RGB PIL image."
            ) from error
        if isinstance(made, Mapping) and "pixel_values" in made:  # from transformers' image processors
            made = made["pixel_values"]
            made = made[0] if len(made) == 1 else made
        return self._checked(made[0] if getattr(made, "shape", ())[:-3] == (1,) else made)

    def _checked(self, made: object) -> Tensor:
        if not isinstance(made, Tensor | np.ndarray):
            raise FslvizError(
                f"The transform of {self.name} must give a tensor, not {kind_of(made)}. End it with ToTensor()."
            )
        inputs = torch.as_tensor(made).as_subclass(Tensor)[None]
        # NumPy's arithmetic gives float64, which MPS does not have.
        return inputs.float() if inputs.dtype == torch.float64 and chosen_device().type == "mps" else inputs


class _Outputs(nn.Module):
    """One vector for each input, whatever form the module's output has. `with_maps`, any map follows it."""

    def __init__(self, module: nn.Module, name: str, with_maps: bool) -> None:
        super().__init__()
        self.module, self._name, self._with_maps = module, name, with_maps
        self._dtype = next((each.dtype for each in module.parameters() if each.is_floating_point()), None)

    def forward(self, inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        try:
            output = self.module(inputs.to(self._dtype) if inputs.is_floating_point() else inputs)
        except _FAILURES as error:
            if is_out_of_memory(error):
                raise
            raise FslvizError(self._explain(error, inputs)) from error
        for name in ("image_embeds", "pooler_output"):  # of transformers' models
            output = output if getattr(output, name, None) is None else getattr(output, name)
        if isinstance(output, Tensor) and output.ndim == len(inputs) == 1:  # It ends in `squeeze()`.
            output = output[None]
        if not isinstance(output, Tensor) or output.ndim not in (2, 4) or len(output) != len(inputs):
            raise FslvizError(
                f"{self._name} must return (batch, dimensions) or (batch, channels, height, width), "
                f"not {kind_of(output)}. Wrap it in a module that picks or pools the features."
            )
        if output.ndim == 4 and self._has_channels_last(inputs, output):
            output = output.permute(0, 3, 1, 2)
        outputs = (output.float(),) if output.ndim == 2 else (output.float().mean((2, 3)), output.float())
        return outputs if self._with_maps else outputs[0]

    def _explain(self, error: Exception, inputs: Tensor) -> str:
        """Say why the module failed, and what to do. The cause is the device, or else the form of the inputs."""
        failure = f"{self._name} fails on {inputs.device}: {_briefly(error)}."
        if re.search(r"\b(devices?|cpu|cuda|mps)\b", str(error), re.IGNORECASE):
            left_behind = [
                f"{path}.{name}".lstrip(".")
                for path, part in self.module.named_modules()
                for name, value in vars(part).items()
                # A single number on the CPU works with tensors on any device.
                if isinstance(value, Tensor)
                and value.device != inputs.device
                and (value.ndim or not value.is_cpu)
            ]
            if left_behind:
                return (
                    f"{failure} A tensor that is a plain attribute does not move with its module. "
                    f"Use register_buffer for {some(left_behind)}."
                )
            if not inputs.is_cpu:
                return f"{failure} Make its tensors on the device of its input, or {_USE_CPU}."
            if re.search(r"\b(cuda|mps)\b", str(error), re.IGNORECASE):
                return f"{failure} Make its tensors on the device of its input."
        return (
            f"{self._name} fails on inputs of the shape {tuple(inputs.shape)}: "
            f"{_briefly(error)}. Give the transform that it expects."
        )

    def _has_channels_last(self, inputs: Tensor, output: Tensor) -> bool:
        """A map has the shape of the input. Where both readings fit, timm's models say which they give."""
        aspect = math.log(inputs.shape[-2] / inputs.shape[-1]) if inputs.ndim == 4 else 0
        last, first = (abs(math.log(a / b) - aspect) for a, b in pairwise(output.shape[1:]))
        if output.shape[2:] == (1, 1) or last == first:
            return output.shape[2:] != (1, 1) and "NHWC" in str(getattr(self.module, "output_fmt", ""))
        return last < first and output.shape[2] != output.shape[3]


def frozen_copy(module: nn.Module, name: str) -> nn.Module:
    """In evaluation mode. The user's own stays in its mode and on its device."""
    # Weight normalisation keeps a computed tensor, which `deepcopy` refuses.
    computed = (value for part in module.modules() for value in vars(part).values())
    known = {id(each): each.detach() for each in computed if isinstance(each, Tensor) and not each.is_leaf}
    try:
        with torch.no_grad():  # or the weights of a scripted module's copy would not be leaves
            return copy.deepcopy(module, known).eval()
    except (TypeError, RuntimeError) as error:
        raise FslvizError(f"{name} cannot be copied ({error}). Hand in its features instead.") from error


def require_plain_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or name != name.strip() or re.search("[,@]", name):
        raise FslvizError(f"A backbone needs a name without commas or @, not {name!r}.")


def _briefly(error: Exception) -> str:
    return " ".join(str(error).split())[:160].rstrip(".")


def register_backbone(name: str, transform: Transform | None = None) -> Callable[[Registered], Registered]:
    """Give a module of your own a name, by which `--backbone`, `backbones=` and `METHOD@NAME` find it.

    Args:
        name: Without commas or `@`.
        transform: From a PIL image to a tensor (channels, height, width). The default is as for `open`.

    Returns:
        A decorator for a function that builds the module, which runs only if the backbone is used. It also
        takes a module itself.

    Example:
        >>> @fslviz.register_backbone("colours")
        ... def colours():
        ...     return torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten())
        >>> fslviz.open("demo", backbones="colours").backbones
        ('colours',)
    """
    require_plain_name(name)
    if name in (*PRESETS, clip.PRESET):
        raise FslvizError(f"fslviz has a backbone called {name} already. Choose another name.")

    def register(given: Registered) -> Registered:
        def source(dataset: Dataset) -> OwnModule:
            built = given() if callable(given) and not isinstance(given, nn.Module) else given
            return OwnModule.of(name, built, transform, dataset)

        REGISTERED[name] = source
        return given

    return register


def find(dataset: Dataset, name: str, steps: str) -> OwnModule | None:
    return REGISTERED[name](dataset) if name in REGISTERED and name not in dataset.features else None
