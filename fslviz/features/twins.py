"""Near twins: two pictures of a class that lie far nearer to each other than to any of their other neighbours.

They are often one object or one patient, or augmented copies of one picture, which a comparison of pixels misses.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.features.normalising import unit_length

# Twins are nearer than this share of the distance to the neighbour of this rank. The second rule finds many copies.
_RULES = {8: 0.6, 32: 0.35}
_WIDER_WHEN_GROUPING = 1.15  # A twin that is missed leaks, whereas a needless group costs little.
_BY_CHANCE = 0.02
_MANY = 0.2  # the share of pictures with a twin that counts as many. Data with no leak has up to about 0.15.
_MOST_EXAMINED, _ROWS_AT_ONCE = 1_000, 1_000


@dataclass(frozen=True)
class Twins:
    pairs: np.ndarray  # (pairs, 2) rows of `dataset.images`, the nearest first
    count: int  # the number of pictures that have a twin
    total: int
    estimated: bool  # whether `count` was estimated from a sample

    @property
    def many(self) -> bool:
        return self.count >= _MANY * self.total

    def describe(self) -> str:
        return (
            f"{'About ' if self.estimated else ''}{self.count:,} of {self.total:,} pictures have a near twin in their "
            "class that is not a known copy, and is not in their group. If twins show the same object, accuracy is "
            "too high, because one can be the other's support."
        )


def find_twins(dataset: Dataset, features: list[Tensor]) -> Twins:
    """Find the near twins within each class. In a large data set, only a sample of the pictures is examined."""
    rows = _originals(dataset)
    examined = np.random.default_rng(0).permutation(rows)[:_MOST_EXAMINED]
    pairs = _pairs(dataset, features, examined, 1)
    count = round(len(np.unique(pairs[:, 0])) * len(rows) / len(examined))
    return Twins(
        pd.DataFrame(np.sort(pairs)).drop_duplicates().to_numpy(), count, len(rows), len(rows) > len(examined)
    )


def with_twins_grouped(dataset: Dataset, features: Tensor) -> Dataset:
    pairs = _pairs(dataset, [features], _originals(dataset), _WIDER_WHEN_GROUPING)
    links = coo_array((np.ones(len(pairs)), pairs.T), (len(dataset),) * 2)
    groups, linked = connected_components(links, directed=False)[1], np.isin(np.arange(len(dataset)), pairs)
    note = f"{linked.sum():,} pictures with near twins form {len(set(groups[linked])):,} groups, each kept on one side."
    return replace(
        dataset,
        images=dataset.images.assign(near_twin=np.where(linked, groups.astype(str), "")),
        report=replace(dataset.report, notes=[*dataset.report.notes, note]),
    )


def _originals(dataset: Dataset) -> np.ndarray:
    return np.flatnonzero(dataset.drawable[: len(dataset) // (1 + len(dataset.synthetic))])


def _pairs(dataset: Dataset, features: list[Tensor], rows: np.ndarray, widening: float) -> np.ndarray:
    """Pair each of `rows` with each of its twins, the nearest first."""
    every, found = _originals(dataset), [np.empty((0, 3))]
    members = pd.Series(every).groupby(dataset.class_of[every])
    for class_id, own in pd.Series(rows).groupby(dataset.class_of[rows]):
        pool = members.get_group(class_id).to_numpy(copy=True)
        vectors = torch.cat([unit_length(each[pool].float()) for each in features], dim=1)
        groups, places = torch.from_numpy(dataset.group_of[pool]), np.searchsorted(pool, own)
        around = partial(_neighbourhoods, vectors, groups, widening)
        distances, neighbours, reach = around(places)
        first, rank = np.nonzero(distances < reach[:, None])
        second, gaps = neighbours[first, rank], distances[first, rank]
        others, which = np.unique(second, return_inverse=True)
        nearness = gaps / np.minimum(reach[first], around(others)[2][which])
        found.append(np.stack([pool[places[first]], pool[second], nearness], axis=1)[nearness < 1])
    table = np.concatenate(found)
    return table[np.argsort(table[:, 2], kind="stable"), :2].astype(int)


def _neighbourhoods(
    vectors: Tensor, groups: Tensor, widening: float, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find each picture's nearest neighbours in other groups. Return distances, indices and the twin threshold."""
    # On a sphere of d dimensions, a picture is within a share s of its kth neighbour's distance in k · s^d of cases.
    sphere = vectors.shape[1] - 1
    rules = {rank: min(share, (_BY_CHANCE / rank) ** (1 / sphere)) for rank, share in _RULES.items()}
    count, parts = min(max(_RULES), len(vectors)), []
    for part in torch.from_numpy(places).split(_ROWS_AT_ONCE):
        distances = torch.cdist(vectors[part], vectors).masked_fill_(groups[part, None] == groups, torch.inf)
        nearest, neighbours = distances.topk(count, largest=False)
        half = (distances.isfinite().sum(1, keepdim=True) // 2).clamp(
            min=1
        )  # A small class has no 32nd neighbour.
        reach = [share * nearest.gather(1, half.clamp(max=rank) - 1)[:, 0] for rank, share in rules.items()]
        parts.append((nearest, neighbours, widening * torch.stack(reach).amax(0).nan_to_num(posinf=0)))
    gaps, places, reaches = (torch.cat(each).numpy() for each in zip(*parts, strict=True))
    return gaps, places, reaches
