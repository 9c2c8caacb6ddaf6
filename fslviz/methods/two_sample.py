"""A two-sample test of whether a batch of pictures is unlike labelled examples, whatever its classes' shares.

Each picture of the batch goes to the nearest class mean. The batch's mean is then compared with the mix of class means
that has the same shares, so other shares alone make no difference. The squared distance between the two is referred to
a scaled chi-squared distribution, whose scale and degrees of freedom come from the scatter within classes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

FEWEST_TESTED = 8  # pictures
# Real pictures have heavier tails than the test assumes, so this level gives a few false alarms in a hundred at most.
_LEVEL = 1e-4
_LEAST_GAP = 0.05  # With many pictures, the nearest mean's own mistakes would pass for shift.


@dataclass(frozen=True)
class Difference:
    """The result of the two-sample test. Both tensors are (episodes,)."""

    p_value: Tensor
    gap: Tensor  # the squared distance beyond chance, in units of a picture's squared distance to its class's mean

    @property
    def shifted(self) -> Tensor:
        return (self.p_value < _LEVEL) & (self.gap > _LEAST_GAP)


def difference(examples: Tensor, labels: Tensor, batch: Tensor) -> Difference:
    """Test whether `batch` is distributed differently from the labelled `examples`.

    Both are (episodes, pictures, dimensions). With too few of either, no difference is found.
    """
    episodes, size, width = batch.shape
    if not examples.shape[1] or size < FEWEST_TESTED:
        return Difference(batch.new_ones(episodes), batch.new_zeros(episodes))
    ways = int(labels.max()) + 1
    counts, means, around_examples = _by_class(examples, labels, ways)
    lengths = means.square().sum(-1).where(counts > 0, torch.inf)
    nearest = torch.baddbmm(lengths[:, None], batch, means.mT, alpha=-2).argmin(-1)
    found, _, around_batch = _by_class(batch, nearest, ways)
    rest = torch.cat([around_examples, around_batch], dim=1)
    freedom = (rest.shape[1] - (counts > 0).sum(1) - (found > 0).sum(1)).clamp(min=1)
    variance = (rest.square().sum((1, 2)) / freedom).clamp(min=1e-12)
    products = rest @ rest.mT if rest.shape[1] < width else rest.mT @ rest
    # The effective number of dimensions, tr(Σ)² / tr(Σ²), with the latter's bias taken off.
    squares = (products / (freedom * variance).view(-1, 1, 1)).square().sum((1, 2)) - 1 / freedom
    dimensions = squares.clamp(1 / width, 1).reciprocal()
    shares = found / size
    by_chance = (shares.square() / counts.clamp(min=1)).sum(1) + 1 / size
    distance = (batch.mean(1) - (shares[:, None] @ means)[:, 0]).square().sum(-1) / variance
    tail = torch.special.gammaincc(dimensions / 2, dimensions * distance / by_chance / 2)
    return Difference(tail, distance - by_chance)


def _by_class(vectors: Tensor, labels: Tensor, ways: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the classes' sizes and means, and each vector minus its class's mean."""
    places = labels[..., None].expand_as(vectors)
    counts = vectors.new_zeros(len(vectors), ways).scatter_add_(1, labels, torch.ones_like(vectors[..., 0]))
    sums = vectors.new_zeros(len(vectors), ways, vectors.shape[-1]).scatter_add_(1, places, vectors)
    means = sums / counts.clamp(min=1)[..., None]
    return counts, means, vectors - means.gather(1, places)
