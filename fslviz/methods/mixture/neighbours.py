"""Find each picture's mutual nearest neighbours, once and in bounded memory."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import combinations_with_replacement

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.methods.neighbour_sums import sum_over_neighbours
from fslviz.progress import progress

NEIGHBOURS = 8
_COSINES_AT_ONCE = 4_000_000
_WORTH_A_BAR = 5_000  # the number of pictures above which a progress bar is shown
# Neighbours are sought among so many pictures, so that time grows no faster than their number.
_MOST_COMPARED = 25_000


@dataclass(frozen=True)
class Neighbours:
    """Each picture's nearest neighbours and their weights. Every tensor is (episodes, pictures, neighbours)."""

    places: Tensor
    closeness: Tensor  # from 0 to 1
    shares: Tensor  # They add up to less than one, and to far less for a picture that has no close neighbour.

    @classmethod
    def of(cls, vectors: Tensor) -> "Neighbours":
        places, closeness = _nearest(normalize(vectors, dim=-1))
        return cls(places, closeness, closeness / (0.5 + closeness.sum(-1, keepdim=True)))

    def total(self, values: Tensor, weights: Tensor) -> Tensor:
        """Return, for each picture, the weighted sum of its neighbours' `values`, which are (episodes, pictures)."""
        return sum_over_neighbours(values[..., None], self.places, weights)[..., 0]


def _nearest(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Return the indices of each picture's nearest neighbours and their cosines, which are zero unless mutual."""
    episodes, count, _ = vectors.shape
    k, blocks = min(NEIGHBOURS, count), -(-count // _MOST_COMPARED)
    cosines = vectors.new_full((episodes, count, k), -torch.inf)
    neighbours = torch.zeros_like(cosines, dtype=torch.long)

    def keep_nearest(rows: Tensor, products: Tensor, columns: Tensor) -> None:
        new = products.topk(min(k, len(columns)), sorted=False)
        cosines[:, rows], best = torch.cat([cosines[:, rows], new.values], -1).topk(k)
        neighbours[:, rows] = torch.cat([neighbours[:, rows], columns[new.indices]], -1).gather(-1, best)

    side, every = max(k, math.isqrt(_COSINES_AT_ONCE // episodes)), torch.arange(count, device=vectors.device)
    parts = (every[first::blocks].split(side) for first in range(blocks))
    tiles = [pair for each in parts for pair in combinations_with_replacement(each, 2)]
    quiet: nullcontext[Callable[[int], object]] = nullcontext(int)
    with progress("Finding neighbours", len(tiles)) if count > _WORTH_A_BAR else quiet as advance:
        for rows, columns in tiles:  # Each product serves both its pictures.
            products = vectors[:, rows] @ vectors[:, columns].mT
            if rows is columns:
                products.diagonal(dim1=1, dim2=2).fill_(-1)
            else:
                keep_nearest(columns, products.mT, rows)
            keep_nearest(rows, products, columns)
            advance(1)
    theirs = cosines[..., -1].gather(1, neighbours.flatten(1)).view_as(cosines)
    return neighbours, cosines.clamp(min=0) * (cosines >= theirs - 1e-5)
