"""What the mixture is given: the pictures, what names say of them, and the labels that are known."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.methods.mixture.neighbours import Neighbours

_LEAST_SPREAD = 0.2  # of a text encoder's unit features


@dataclass(frozen=True)
class Standard:
    """Centres vectors and gives them a mean squared length of one. Under shift, each side has its own mean."""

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
        """All of the pictures' vectors, or only those of some `rows`."""
        if rows is not None:
            return (vectors[:, rows] - self.means[:, (rows >= self.examples).long()]) * self.scale
        moved = vectors - self.means[:, 1:]
        moved[:, : self.examples] += self.means[:, 1:] - self.means[:, :1]
        return moved.mul_(self.scale)


@dataclass(frozen=True)
class Names:
    """What a text encoder says of the pictures."""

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
        """Bound a step's cost. The classes take turns, one row each or else ten, and give their last rows first."""
        if len(self.rows) <= count:
            return self
        labels, order = self.labels[0].flip(0).sort(stable=True)
        turns = torch.arange(len(labels), device=labels.device) - torch.searchsorted(labels, labels)
        if in_whole_classes:  # Ten of each are enough to judge by.
            turns = turns // 10 * len(labels) - labels.bincount()[labels]
        kept = (len(labels) - 1 - order[turns.argsort(stable=True)[:count]]).sort().values
        return Known(self.rows[kept], self.labels[:, kept], self.refused)


def text_scores(features: Tensor, names: Tensor) -> Tensor:
    """(episodes, pictures, ways), on one scale whether or not the features are centred."""
    return features @ text_directions(features, names).mT


def text_directions(features: Tensor, names: Tensor) -> Tensor:
    """(episodes, ways, dimensions): the vectors whose products with the features are their `text_scores`."""
    spread = features.var(1, correction=0, keepdim=True).sum(-1, True)
    return normalize(names - names.mean(1, keepdim=True), dim=-1) / spread.clamp(min=_LEAST_SPREAD).sqrt()
