"""Estimate the centre of each group of images, for groups whose images cannot be matched in pairs."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from fslviz.features.styles.constants import StyleConstants

_MOST_CLUSTERS, _STARTS, _ROUNDS = 32, 8, 10  # These bound the cost.


def mean_offsets(vectors: Tensor, groups: Tensor) -> Tensor:
    """Return each group's offset from the overall mean, shrunk for small groups and zero for a group of one."""
    sizes = groups.bincount().clamp(min=1)[:, None]
    sums = vectors.new_zeros(len(sizes), vectors.shape[1]).index_add(0, groups, vectors - vectors.mean(0))
    return sums / sizes * (1 - 1 / sizes)


def balanced_means(samples: list[Tensor], classes: int, constants: StyleConstants) -> Tensor:
    """Return each sample's mean as if it had equally many images of each class, (samples, dimensions).

    A plain mean also holds a group's mix of classes, and removing it would move the same class apart in two groups.
    Soft k-means clusters stand in for the classes, and are found in turn with the means, as in the batch correction
    Harmony (Korsunsky et al., 2019). The result is the mean over several starts.
    """
    vectors, sizes = torch.cat(samples), torch.tensor(list(map(len, samples)))
    membership = one_hot(torch.arange(len(samples)).repeat_interleave(sizes)).to(vectors)  # (images, groups)
    moved = normalize(vectors - membership @ torch.stack([each.mean(0) for each in samples]), dim=-1)
    draws = torch.rand(_STARTS, len(vectors), generator=torch.Generator().manual_seed(0))
    centroids = moved[draws.argsort(1)[:, : min(classes, _MOST_CLUSTERS)]]  # (starts, clusters, dimensions)
    for _ in range(_ROUNDS):
        clusters = (constants.cluster_sharpness * moved @ centroids.mT).softmax(-1)
        rarity = membership @ (membership.T @ clusters + constants.cluster_padding).reciprocal()
        weights = normalize((clusters * rarity).sum(-1, keepdim=True) * membership, p=1, dim=1)
        means = weights.mT @ vectors
        moved = normalize(vectors - membership @ means, dim=-1)
        centroids = normalize(clusters.mT @ moved, dim=-1)
    return means.mean(0)
