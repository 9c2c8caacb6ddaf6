"""The `Pooling` class, and the arithmetic that poolings share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

Layers = Sequence[Tensor]
"""Up to three layers' patches at unit length, the deepest last. Each is (pictures, squares, height, width, channels).

A long picture has an odd number of squares, and any other has one.
"""

Comparison = Callable[[Tensor, Tensor], Tensor]
"""A function from summaries, and a mask (pictures, references) of references to ignore, to pooled vectors."""


@dataclass(frozen=True)
class Pooling:
    name: str
    about: str
    summarise: Callable[
        [Layers], Tensor
    ]  # what is cached of each picture. Unless it is compared, it is the vector.
    prior: float = 1.0  # its weight in `auto` before the support is seen, where `global` has 1
    compare_with: Callable[[Tensor], Comparison] | None = (
        None  # given the summaries of some reference pictures
    )


def narrowed(vectors: Tensor, width: int) -> Tensor:
    """Project onto at most `width` fixed random axes. That keeps distances, and bounds the time and the disk space."""
    return vectors if vectors.shape[-1] <= width else vectors @ _axes(vectors.shape[-1], width).to(vectors)


@cache
def _axes(dimensions: int, width: int) -> Tensor:
    axes, triangle = np.linalg.qr(np.random.default_rng(0).normal(size=(dimensions, width)))
    return torch.from_numpy(
        axes * np.sign(triangle.diagonal())
    ).float()  # The signs are otherwise the library's choice.
