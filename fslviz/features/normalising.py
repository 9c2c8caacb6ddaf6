"""The arithmetic that feature spaces, methods and training share."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def unit_length(vectors: Tensor) -> Tensor:
    """Scale vectors to unit length at any magnitude. Plain `normalize` fails above about 1e19 and below 1e-12."""
    largest = vectors.detach().abs().amax(-1, keepdim=True)
    # Dividing by a power of two rounds nothing.
    exponent = torch.where(largest > 0, largest.log2().floor().clamp(-126, 126), 0)
    return normalize(vectors / exponent.exp2(), dim=-1)


def ramp(values: Tensor, start: float, full: float) -> Tensor:
    """Map values to 0 up to `start`, to 1 from `full` on, and linearly in between."""
    return ((values - start) / (full - start)).clamp(0, 1)


def leading_axes(vectors: Tensor, count: int, steps: int = 3, spare: int = 5) -> tuple[Tensor, Tensor]:
    """Compute a truncated PCA of (..., vectors, dimensions).

    Return the sums of squares, weakest first, and the axes as columns. It uses subspace iteration, since a full
    decomposition takes cubic time. The same vectors always give the same axes.
    """
    width = min(count + spare, *vectors.shape[-2:])
    basis = torch.randn(
        vectors.shape[-1], width, generator=torch.Generator().manual_seed(0), device="cpu"
    ).to(vectors)
    for _ in range(steps):
        basis = torch.linalg.qr(vectors.mT @ (vectors @ basis)).Q
    projected = vectors @ basis
    squares, turns = torch.linalg.eigh(projected.mT @ projected)
    return squares[..., -count:].relu(), basis @ turns[..., -count:]


def centre_of(features: Tensor) -> Tensor:
    return unit_length(features).mean(0)


def to_raw(features: Tensor, centre: Tensor) -> Tensor:
    return normalize(unit_length(features) - centre, dim=-1)


def to_adapted(raw: Tensor, adapter: Tensor) -> Tensor:
    """Apply the adapter to raw features, as normalise(x + x·W).

    `adapter` is a square W, or for wide features two factors (2, dimensions, rank) of W = A·Bᵀ.
    """
    change = raw @ adapter if adapter.ndim == 2 else raw @ adapter[0] @ adapter[1].T
    return normalize(raw + change, dim=-1)
