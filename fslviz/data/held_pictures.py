"""Pictures that are held in memory, or listed by path, behind the interface of files."""

import io
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tifffile
import torch
from PIL import Image, ImageOps
from torch import Tensor

from fslviz.data.files import Files, Folder
from fslviz.errors import FslvizError, kind_of
from fslviz.tensor_files import tensors_digest

# (mean, deviation) by which tensors are usually normalised: not at all, as for ImageNet, or to ±1.
_NORMALISATIONS = (
    ((0.0,) * 3, (1.0,) * 3),
    ((0.5,) * 3, (0.5,) * 3),
    ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
)
_ROUNDING = 0.02

_SAMPLE = 16

# What to multiply a float picture by, and then add, to bring it between 0 and 1.
Scale = tuple[Tensor, Tensor]
Thing = TypeVar("Thing")


class HeldPictures(Files):
    """Pictures presented as files. `getters` maps each name to a function that returns its path, image or array."""

    def __init__(
        self, getters: Mapping[str, Callable[[], Any]], title: str, location: str | None = None
    ) -> None:
        self._getters, self.title, self.location = getters, title, location
        self._disk = Folder(Path.cwd())
        self._lock = threading.Lock()  # A user's data set may not be thread-safe.

    @cached_property
    def names(self) -> list[str]:
        return list(self._getters)

    def held(self, name: str) -> Any:
        return self._getters[name]()

    def path_of(self, name: str) -> Path | None:
        return (
            Path(held).expanduser().absolute()
            if isinstance(held := self.held(name), str | os.PathLike)
            else None
        )

    def stamp(self, name: str) -> str:
        return self._disk.stamp(os.fspath(self.held(name))) if self.location else ""

    def read(self, name: str) -> bytes:
        with self._lock:
            held = self.held(name)
            if not isinstance(held, str | os.PathLike):
                return held if isinstance(held, bytes) else self._encoded(held)
        return self._disk.read(os.path.expanduser(held))  # noqa: PTH111 (it never raises)

    def _encoded(self, held: object) -> bytes:
        """Encode a picture as a file's bytes. An array that is cut to 8 bits gets its exact digest appended."""
        exact, buffer = "", io.BytesIO()
        if isinstance(held, Tensor | np.ndarray) and is_picture(held):
            values = _channels_last(held)
            if _has_bands(held):  # A TIFF of them is toned as one from the disk is.
                bands = (values.float() if values.dtype in (torch.bfloat16, torch.bool) else values).numpy()
                tifffile.imwrite(buffer, bands, photometric="minisblack", planarconfig="contig")
                return buffer.getvalue()
            if values.dtype != torch.uint8:
                exact = tensors_digest({"values": values})
                values = (
                    255 * (values.float() * self._scale[0] + self._scale[1]).nan_to_num().clamp(0, 1)
                ).round()
            held = Image.fromarray(values.byte().squeeze(-1).numpy())
        if not isinstance(held, Image.Image):
            raise FslvizError(f"{kind_of(held)}, and not a path, a PIL image or an array of pixels")
        try:
            image = ImageOps.exif_transpose(held)
            image = image.convert("RGBA") if image.has_transparency_data else image
            if image.mode in ("RGB", "L"):
                image.save(buffer, "BMP")  # much quicker to write and to read
            else:
                image.save(buffer, "TIFF", compression="raw")
        except (OSError, ValueError) as error:
            raise FslvizError(f"a damaged or closed image ({error})") from error
        return buffer.getvalue() + exact.encode()

    @cached_property
    def _scale(self) -> Scale:
        """The scale that brings float pictures between 0 and 1: a usual normalisation undone, or else their range."""
        held = map(self.held, self.names[:: max(1, len(self.names) // 32)])
        sample = [
            _channels_last(each).float().flatten(0, 1)
            for each in held
            if isinstance(each, Tensor | np.ndarray)
        ]
        low = torch.stack(
            [each.amin(0).expand(3) if each.shape[1] == 1 else each.amin(0)[:3] for each in sample]
        ).amin(0)
        high = torch.stack(
            [each.amax(0).expand(3) if each.shape[1] == 1 else each.amax(0)[:3] for each in sample]
        ).amax(0)
        for mean, deviation in (map(torch.tensor, each) for each in _NORMALISATIONS):
            fits = (low * deviation + mean).min() > -_ROUNDING and (
                high * deviation + mean
            ).max() < 1 + _ROUNDING
            if fits and (sample[0].shape[1] == 3 or len(mean.unique()) == 1):
                return (deviation, mean) if sample[0].shape[1] == 3 else (deviation[0], mean[0])
        width = (high.max() - low.min()).clamp(min=1e-12)
        return 1 / width, -low.min() / width


def is_picture(held: object) -> bool:
    """Return whether this is a PIL image, or an array of (height, width) with any channels before or after."""
    if isinstance(held, Tensor | np.ndarray):
        return held.ndim in (2, 3) and not is_vector(held)
    return isinstance(held, Image.Image)


def is_vector(held: object) -> bool:
    """Return whether this is a vector, even with extra axes as in (1, dimensions) or (dimensions, 1, 1)."""
    return isinstance(held, Tensor | np.ndarray) and sum(size > 1 for size in held.shape) == 1


def is_input(held: object) -> bool:
    """Return whether this is ready to be a network's input: a tensor, or an array of floats."""
    return isinstance(held, Tensor) or (isinstance(held, np.ndarray) and held.dtype.kind == "f")


def spread(things: Sequence[Thing], most: int = _SAMPLE) -> list[Thing]:
    """Return up to `most` items, evenly spaced from the first to the last."""
    return [things[round(place)] for place in np.linspace(0, len(things) - 1, min(most, len(things)))]


def _channels_last(held: Tensor | np.ndarray) -> Tensor:
    values = (
        torch.from_numpy(held.copy())
        if isinstance(held, np.ndarray)
        else held.detach().cpu().as_subclass(Tensor)
    )
    if values.ndim == 2:
        return values[..., None]
    first, last = (size in (1, 3, 4) for size in (values.shape[0], values.shape[2]))
    if not (
        first or last
    ):  # The bands are on the axis that differs from the middle one, or else on the shorter.
        first = values.shape[1] == values.shape[2] or (
            values.shape[0] != values.shape[1] and values.shape[0] <= values.shape[2]
        )
    return values.permute(1, 2, 0) if first and (not last or isinstance(held, Tensor)) else values


def _has_bands(held: Tensor | np.ndarray) -> bool:
    return _channels_last(held).shape[2] not in (1, 3, 4)
