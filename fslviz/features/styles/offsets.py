"""Removing what sets groups of images apart, without removing their classes.

A group's own mean also holds its mix of classes. So offsets are measured between mutual nearest neighbours, which
are mostly of one class, as in the batch correction of Haghverdi et al. (2018). The directions in which such
neighbours still differ are then shrunk.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.features.normalising import leading_axes, unit_length
from fslviz.features.styles.constants import STYLE, StyleConstants
from fslviz.features.styles.means import balanced_means, mean_offsets

FEWEST_OF_A_GROUP = 8  # images. A smaller group cannot be matched.
# These bound the cost.
_MOST_OF_A_GROUP = 500  # images; more are sampled
_MOST_PARTNERS = 8  # Each group is paired with the largest few, so the cost grows as their number.
_MOST_SHRUNK, _MOST_MATCHES = 96, 6_000

Pair = tuple[int, int]


def members_of(groups: np.ndarray, digests: np.ndarray | None = None) -> dict[int, np.ndarray]:
    """Return a sample of each group's rows, with the largest group first. Groups that are too small are left out."""
    rows = np.arange(len(groups)) if digests is None else np.unique(digests.astype(str), return_index=True)[1]
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    parts = sorted(np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1), key=len, reverse=True)
    return {int(groups[part[0]]): part[:_MOST_OF_A_GROUP] for part in parts if len(part) >= FEWEST_OF_A_GROUP}


def pairs_of(members: dict[int, np.ndarray]) -> list[Pair]:
    names = list(members)
    return [
        (first, second) for place, first in enumerate(names[:_MOST_PARTNERS]) for second in names[place + 1 :]
    ]


def shared_content(first: Tensor, second: Tensor, power: int = 3) -> float:
    """Measure how much content two groups share: about 0 for different classes, and 0.1 to 1 for the same classes.

    It is the mean cubed cosine across the groups, against that within them, once each is centred. Noise cancels in an
    odd power, and tight clusters do not. Two classes alone cancel too, and need `power` 2.
    """
    first, second = (normalize(group - group.mean(0), dim=-1) for group in (first, second))
    within = [float((group @ group.T).fill_diagonal_(0).pow(power).mean()) for group in (first, second)]
    return (
        float((first @ second.T).pow(power).mean()) / (within[0] * within[1]) ** 0.5
        if min(within) > 0
        else 0.0
    )


def offsets_between(
    vectors: Tensor,
    members: dict[int, np.ndarray],
    pairs: Iterable[Pair],
    constants: StyleConstants,
    start: Tensor | None = None,
) -> Tensor:
    """Estimate the groups' offsets (groups, dimensions) by least squares over matched images.

    A group that is in no pair keeps its `start`.
    """
    pairs, count = list(pairs), max(members, default=0) + 1
    samples = {group: vectors[rows] for group, rows in members.items()}
    start = vectors.new_zeros(count, vectors.shape[1]) if start is None else start
    count, offsets = len(start), torch.zeros_like(start) if pairs else start
    for _ in range(constants.matching_rounds if pairs else 0):
        centre = torch.cat([sample - offsets[group] for group, sample in samples.items()]).mean(0)
        moved = {
            group: normalize(sample - offsets[group] - centre, dim=-1) for group, sample in samples.items()
        }
        laplacian, gaps = vectors.new_zeros(count, count), torch.zeros_like(offsets)
        for first, second in pairs:
            matches = _mutual(moved[first] @ moved[second].T, constants.neighbours).to(vectors)
            gap = matches.sum(1) @ samples[first] - matches.sum(0) @ samples[second]
            ends = torch.tensor([first, second])
            laplacian[ends[:, None], ends] += matches.sum() * (2 * torch.eye(2) - 1)
            gaps[ends] += torch.stack([gap, -gap])
        inverse = torch.linalg.pinv(laplacian.double(), rtol=1e-9, hermitian=True)
        offsets = start + (inverse @ (gaps - laplacian @ start).double()).to(vectors)
    return offsets


@dataclass(frozen=True)
class Grouping:
    """Groups of a data set's images, and the content that is shared by each pair that can be matched."""

    groups: np.ndarray
    members: dict[int, np.ndarray]
    shared: dict[Pair, float]
    classes: int
    constants: StyleConstants

    @classmethod
    def of(
        cls,
        groups: np.ndarray,
        content: Tensor,
        digests: np.ndarray,
        classes: int,
        constants: StyleConstants = STYLE,
    ) -> "Grouping":
        members, power = members_of(groups, digests), 3 if classes > 2 else 2
        samples = {group: unit_length(content[rows]) for group, rows in members.items()}
        shared = {
            pair: shared_content(samples[pair[0]], samples[pair[1]], power) for pair in pairs_of(members)
        }
        matched = {pair: each for pair, each in shared.items() if each >= constants.least_shared_to_match}
        return cls(groups, members, matched, classes, constants)


@dataclass(frozen=True)
class Removal:
    """Removes the differences between groups: it subtracts each group's offset, and shrinks what still differs."""

    offsets: Tensor  # (groups, dimensions), each including the common mean
    axes: Tensor  # (dimensions, axes)
    lost: Tensor  # the share that is removed along each axis

    @classmethod
    def of(cls, features: Tensor, grouping: Grouping) -> "Removal":
        vectors, groups, members = unit_length(features), torch.tensor(grouping.groups), grouping.members
        constants = grouping.constants
        offsets = offsets_between(vectors, members, grouping.shared, constants, mean_offsets(vectors, groups))
        offsets += vectors.mean(0) - offsets[groups].mean(0)
        if not grouping.shared:
            if len(largest := list(members)[:_MOST_PARTNERS]) > 1:
                samples = [vectors[members[group]] for group in largest]
                offsets[largest] = balanced_means(samples, grouping.classes, constants)
            return cls(offsets, vectors.new_zeros(vectors.shape[1], 0), vectors.new_zeros(0))
        shrunk = vectors = normalize(vectors - offsets[groups], dim=-1)
        # Where some groups match no other, the matches say less of the whole, and shrinking would merge classes.
        strength = len(grouping.shared) / len(pairs_of(members))
        share = min(
            constants.neighbours,
            max(constants.fewest_neighbours, constants.share_of_class / grouping.classes),
        )
        for _ in range(constants.shrinking_rounds):
            matches = []
            for first, second in (
                (torch.from_numpy(members[each]) for each in pair) for pair in grouping.shared
            ):
                here, there = _mutual(shrunk[first] @ shrunk[second].T, share).nonzero().T
                matches.append(torch.stack([first[here], second[there]], dim=1))
            ends = torch.cat(matches)
            ends = ends[np.random.default_rng(0).permutation(len(ends))[:_MOST_MATCHES]]
            gaps = (vectors[ends[:, 0]] - vectors[ends[:, 1]]) / (2 * len(ends)) ** 0.5
            variances, axes = leading_axes(gaps, _MOST_SHRUNK, steps=2)
            removal = cls(offsets, axes, strength * variances / (variances + constants.halved_at))
            shrunk = removal._shrunk(vectors)
        return removal

    def __call__(self, features: Tensor, groups: np.ndarray) -> Tensor:
        return self._shrunk(normalize(unit_length(features) - self.offsets[torch.tensor(groups)], dim=-1))

    def _shrunk(self, vectors: Tensor) -> Tensor:
        return normalize(vectors - (vectors @ self.axes * self.lost) @ self.axes.T, dim=-1)


def without_groups(features: Tensor, grouping: Grouping) -> Tensor:
    return Removal.of(features, grouping)(features, grouping.groups)


def _mutual(cosines: Tensor, share: float) -> Tensor:
    """Return a mask of the mutual nearest neighbours: the pairs in which each is among the other's nearest."""
    down, across = (min(size, max(3, int(share * size))) for size in cosines.shape)
    return (cosines >= cosines.topk(across, 1).values[:, -1:]) & (
        cosines >= cosines.topk(down, 0).values[-1:]
    )
