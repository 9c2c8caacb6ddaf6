"""The inputs of the mixture: the pictures' features, their scores by class name, and the known labels."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.methods.mixture.neighbours import Neighbours

_LEAST_SPREAD = 0.2  # of a text encoder's unit features


@dataclass(frozen=True)
class Standard:
    """Centres vectors and scales them to a mean squared length of one.

    Under shift, the examples and the batch are each centred on their own mean.
    """

    examples: int  # The first so many pictures are one side, and the batch is the other.
    means: Tensor  # (episodes, 2, dimensions)
    scale: Tensor  # (episodes, 1, 1)

    @classmethod
    def of(cls, vectors: Tensor, examples: int, shifted: Tensor) -> "Standard":
        sides, common = vectors.tensor_split([examples], dim=1), vectors.mean(1)
        means = torch.stack([side.mean(1).where(shifted[:, None], common) for side in sides], dim=1)
        squares = [
            (side - mean).square().sum((1, 2))
            for side, mean in zip(sides, means.split(1, dim=1), strict=True)
        ]
        spread = (torch.add(*squares) / vectors.shape[1]).clamp(min=1e-12)
        return cls(examples, means, spread.rsqrt().view(-1, 1, 1))

    def __call__(self, vectors: Tensor, rows: Tensor | None = None) -> Tensor:
        """Standardise the vectors of all pictures, or only those of `rows`."""
        if rows is not None:
            return (vectors[:, rows] - self.means[:, (rows >= self.examples).long()]) * self.scale
        moved = vectors - self.means[:, 1:]
        moved[:, : self.examples] += self.means[:, 1:] - self.means[:, :1]
        return moved.mul_(self.scale)


@dataclass(frozen=True)
class Names:
    """A text encoder's scores for the pictures against the class names, and how far those can be trusted."""

    scores: Tensor  # (episodes, pictures, ways), from `text_scores`
    belief: Tensor  # (episodes,), from how well the names pick out the examples
    # (episodes, pictures): how much better the best name fits than that of any other common thing, if that is known
    leads: Tensor | None = None


@dataclass(frozen=True)
class Pool:
    vectors: Tensor  # (episodes, pictures, dimensions), made `Standard`, with the examples first
    neighbours: Neighbours
    examples: int
    shifted: Tensor  # (episodes,): the batch is unlike the examples
    ways: int
    names: Names | None


@dataclass(frozen=True)
class Known:
    """The pictures whose class is known, and those that are known to be of none."""

    rows: Tensor  # (labelled,), the same in all episodes
    labels: Tensor  # (episodes, labelled)
    refused: Tensor  # (refused,)

    def at_most(self, count: int, in_whole_classes: bool = False) -> "Known":
        """Return at most `count` labelled pictures, spread over the classes, to bound a step's cost.

        The classes take turns to give one row (ten with `in_whole_classes`), starting from their last rows.
        """
        if len(self.rows) <= count:
            return self
        labels, order = self.labels[0].flip(0).sort(stable=True)
        turns = torch.arange(len(labels), device=labels.device) - torch.searchsorted(labels, labels)
        if in_whole_classes:  # Ten of each are enough to judge by.
            turns = turns // 10 * len(labels) - labels.bincount()[labels]
        kept = (len(labels) - 1 - order[turns.argsort(stable=True)[:count]]).sort().values
        return Known(self.rows[kept], self.labels[:, kept], self.refused)


def text_scores(features: Tensor, names: Tensor) -> Tensor:
    """Score each picture against each name, as (episodes, pictures, ways). Centring does not change the scale."""
    return features @ text_directions(features, names).mT


def text_directions(features: Tensor, names: Tensor) -> Tensor:
    """Return the vectors (episodes, ways, dimensions) whose products with the features are their `text_scores`."""
    spread = features.var(1, correction=0, keepdim=True).sum(-1, True)
    return normalize(names - names.mean(1, keepdim=True), dim=-1) / spread.clamp(min=_LEAST_SPREAD).sqrt()
