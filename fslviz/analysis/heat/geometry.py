"""Find where a network's inputs lie in a picture, and move maps from the inputs onto the picture."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.framing import FULL_SIZE, unpadded
from fslviz.errors import FslvizError
from fslviz.features.sources import Source
from fslviz.features.sources.modules import OwnModule

CELLS, _MOST_CELLS = 32, 288  # of a map, along the picture's shorter and longer side
_PROBE_PIXELS = 256


def picture_of(dataset: Dataset, row: int, size: int = FULL_SIZE) -> Image.Image:
    assert dataset.picture
    return unpadded(dataset.picture(row, size))


def canvas_of(dataset: Dataset, row: int) -> tuple[int, int]:
    """Return the height and width of the picture's maps, in cells."""
    width, height = picture_of(dataset, row, CELLS).size
    short = min(width, height)
    return min(_MOST_CELLS, round(CELLS * height / short)), min(_MOST_CELLS, round(CELLS * width / short))


def channels_first(inputs: Tensor) -> Tensor:
    """Return inputs as (views, channels, height, width). fslviz's own networks take bytes with the channels last."""
    return inputs.permute(0, 3, 1, 2) if inputs.dtype == torch.uint8 and inputs.shape[-1] == 3 else inputs


@dataclass(frozen=True)
class Framing:
    """The part of a picture that each of a network's input views covers."""

    # (views, 2, 2): where each view begins and ends, down and across, as shares of the picture. Padding lies
    # outside 0 to 1.
    spans: Tensor
    canvas: tuple[int, int]
    levels: tuple[Tensor, Tensor] | None  # what black and white become in each channel, if that is known

    @classmethod
    def of(cls, source: Source, dataset: Dataset, row: int, views: int) -> "Framing":
        """Measure the framing by sending grey ramps through the preprocessing, which may be the user's own."""
        whole = cls(torch.tensor([0.0, 1.0]).expand(views, 2, 2), canvas_of(dataset, row), None)
        size = picture_of(dataset, row, FULL_SIZE if isinstance(source, OwnModule) else _PROBE_PIXELS).size
        if not isinstance(source, OwnModule) and min(size) > _PROBE_PIXELS:  # Only the shape matters then.
            size = round(_PROBE_PIXELS * size[0] / min(size)), round(_PROBE_PIXELS * size[1] / min(size))
        ramp = Image.linear_gradient("L")
        greys = Image.new("L", size, 0), Image.new("L", size, 255), ramp, ImageOps.mirror(ramp.rotate(-90))
        probes = [each.resize(size, Image.Resampling.BILINEAR).convert("RGB") for each in greys]
        try:
            inputs = source.inputs(
                replace(dataset, images=dataset.images[:4], picture=lambda row, _: probes[row])
            )
            black, white, *ramps = (channels_first(inputs(place)).float() for place in range(4))
        except FslvizError:  # The user's data set gave tensors, of which the picture is a copy.
            return whole
        gain = (white - black)[:, 0]
        if len(gain) != views or not gain.isfinite().all() or not gain.flatten(1).any(1).all():
            return whole  # The transform scales each picture by its own range.
        inside = gain.abs() > 0.99 * gain.abs().amax()
        down, across = ((each - black)[:, 0] / gain for each in ramps)
        spans = [
            [_span(down[view], inside[view]), _span(across[view].T, inside[view].T)] for view in range(views)
        ]
        middle = 0, slice(None), gain.shape[1] // 2, gain.shape[2] // 2
        return cls(torch.tensor(spans).float(), whole.canvas, (black[middle], white[middle]))

    def with_shorter_side(self, cells: int) -> "Framing":
        height, width = (round(side * cells / min(self.canvas)) for side in self.canvas)
        return replace(self, canvas=(height, width))

    def onto_picture(self, maps: Tensor) -> Tensor:
        """Move maps (..., views, rows, columns) onto the picture, as (..., height, width). Their sum is preserved."""
        down, across = (
            _shares(self.spans[:, axis], maps.shape[axis - 2], self.canvas[axis]) for axis in (0, 1)
        )
        return (down @ maps @ across.mT).sum(-3)


def _span(places: Tensor, inside: Tensor) -> list[float]:
    """Fit a line to the ramp along the first axis, and read it at the view's two edges."""
    at = (inside.nonzero()[:, 0] + 0.5) / len(places)
    slope, start = np.polyfit(at.numpy(), places[inside].numpy(), 1)
    # A ramp has 256 levels, so what is this near to an edge is the edge.
    return [round(end) if abs(end - round(end)) < 0.01 else end for end in (start, start + slope)]


def _shares(spans: Tensor, parts: int, cells: int) -> Tensor:
    """Return each cell's share of each part of a view, as (views, cells, parts). Padding goes to the nearest edge."""
    edges = spans[:, :1] + spans.diff() * torch.linspace(0, 1, parts + 1)
    low, high = (pick(edges[:, None, :-1], edges[:, None, 1:]) for pick in (torch.minimum, torch.maximum))
    borders = torch.linspace(0, 1, cells + 1)[:, None]
    borders[0], borders[-1] = -torch.inf, torch.inf
    return ((borders - low) / (high - low).clamp(min=1e-9)).clamp(0, 1).diff(dim=1)
