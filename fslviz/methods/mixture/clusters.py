"""Centroids that move with the batch, and the votes of neighbours."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from fslviz.methods.mixture.pool import Pool

_EMPTY_MEMBERS = 0.3  # Each centroid has this much of the origin in it, so that an empty class still has one.
_LEAST_VARIANCE = 0.05


@dataclass(frozen=True)
class Beliefs:
    """Each picture's few likeliest classes and their probabilities, both (episodes, pictures, few)."""

    classes: Tensor
    shares: Tensor


class Clusters:
    """The centroids and the votes that follow from one round's beliefs."""

    def __init__(self, pool: Pool, squares: Tensor, members: Beliefs, counts: Tensor, by_size: float) -> None:
        self._pool, self._squares, self._members = pool, squares, members
        classes, self._weights = members.classes.flatten(1), (members.shares * counts[..., None]).flatten(1)
        sizes, totals = (
            squares.new_zeros(len(squares), pool.ways).scatter_add_(1, classes, each)
            for each in (members.shares.flatten(1), self._weights)
        )
        totals += _EMPTY_MEMBERS
        self._centroids = self._sums() / totals[..., None]
        self._lengths, self._bias = self._centroids.square().sum(-1), by_size * sizes.log1p()
        own = totals.gather(1, classes)
        self._without_itself = (own / (own - self._weights)).square().view_as(members.shares)
        scatter = (counts * members.shares.sum(-1) * squares).sum(1) - (totals * self._lengths).sum(1)
        self._variance = (scatter / totals.sum(1)).clamp(min=_LEAST_VARIANCE).view(-1, 1, 1)

    def _sums(self) -> Tensor:
        vectors, classes, ways = self._pool.vectors, self._members.classes, self._pool.ways
        bags = (classes + ways * torch.arange(len(vectors), device=classes.device).view(-1, 1, 1)).flatten()
        order, sizes = bags.argsort(), bags.bincount(minlength=len(vectors) * ways)
        rows, weights = order // classes.shape[-1], self._weights.flatten()[order]
        sums = embedding_bag(
            rows, vectors.flatten(0, 1), sizes.cumsum(0) - sizes, mode="sum", per_sample_weights=weights
        )
        return sums.unflatten(0, (-1, ways))

    def distances(self, rows: Tensor | slice) -> Tensor:
        """Compute squared distances (episodes, rows, ways) to the centroids, leaving each picture out of its own."""
        distances = torch.baddbmm(
            self._lengths[:, None], self._pool.vectors[:, rows], self._centroids.mT, alpha=-2
        )
        distances += self._squares[:, rows, None]
        own = self._members.classes[:, rows]
        return distances.scatter_(2, own, distances.gather(2, own) * self._without_itself[:, rows])

    def nearness(self, distances: Tensor) -> Tensor:
        return torch.addcmul(self._bias[:, None], distances, -1 / self._variance)

    def add_votes(self, scores: Tensor, rows: Tensor | slice, weight: Tensor | float = 1.0) -> Tensor:
        places, shares = self._pool.neighbours.places[:, rows], self._pool.neighbours.shares[:, rows]
        episodes = torch.arange(len(places), device=places.device).view(-1, 1, 1)
        votes = self._members.shares[episodes, places] * (weight * shares)[..., None]
        return scores.scatter_add_(2, self._members.classes[episodes, places].flatten(2), votes.flatten(2))
