"""Pool the patches that are unlike those of other pictures, as a crack is among sound tiles.

Which patches those are depends on the other pictures. So a picture's patches are first merged into a few clusters,
which keep whatever stands out in it, and only those are cached. A new picture then changes no other's cache entry.
"""

import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize, one_hot

from fslviz.features.poolings.pooling import Comparison, Layers, Pooling, narrowed

_MOST_CLUSTERS, _PATCHES_A_CLUSTER, _WIDTH = 32, 4, 384
# Clusters are compared with the references between these ranks of similarity. The nearest may have the same defect.
_FROM_LIKEST, _UP_TO = 1 / 8, 1 / 2
_SHARPNESS = 2.0  # for each standard deviation of unusualness


def _summarise(layers: Layers) -> Tensor:
    """Cluster the patches. Return each cluster's share and direction, as (pictures, clusters, 1 + dimensions)."""
    patches = _deep_patches(layers)
    count = max(1, min(_MOST_CLUSTERS, layers[-2:][0][0, 0, ..., 0].numel() // _PATCHES_A_CLUSTER))
    members = one_hot(farthest_first(patches @ patches.mT, count).argmax(1), count).to(
        patches
    )  # (pictures, patches, clusters)
    directions = normalize(narrowed(members.mT @ patches, _WIDTH), dim=-1)
    return torch.cat([members.mean(1)[..., None], directions], dim=-1)


def _deep_patches(layers: Layers) -> Tensor:
    """Join the last two layers on the finer one's grid, as (pictures, patches, channels)."""
    finer, *others = layers[-2:]
    for last in others:
        if last.shape[2:4] != finer.shape[2:4]:
            maps = interpolate(last.flatten(0, 1).permute(0, 3, 1, 2), finer.shape[2:4])
            last = maps.permute(0, 2, 3, 1).unflatten(0, finer.shape[:2])
        finer = torch.cat([finer, last], dim=-1)
    return finer.flatten(1, 3)


def farthest_first(products: Tensor, count: int) -> Tensor:
    """Choose the most typical patch, then each time the one least like all so far. Return their rows of `products`."""
    pictures, chosen = torch.arange(len(products), device=products.device), []
    place, nearest = products.sum(-1).argmax(-1), torch.full_like(products[:, 0], -torch.inf)
    for _ in range(count):
        chosen.append(products[pictures, place])
        nearest = torch.maximum(nearest, chosen[-1])
        place = nearest.argmin(-1)
    return torch.stack(chosen, dim=1)


def _compare_with(references: Tensor) -> Comparison:
    count, theirs = len(references), references[..., 1:].flatten(0, 1)
    skipped = int(_FROM_LIKEST * count)
    last = max(skipped + 1, int(_UP_TO * count))

    def unusualness(summaries: Tensor, excluded: Tensor) -> Tensor:
        likest = (
            (summaries[..., 1:] @ theirs.T).unflatten(-1, (count, -1)).amax(-1)
        )  # (pictures, clusters, references)
        return -likest.masked_fill_(excluded[:, None], -1).topk(last).values[..., skipped:].mean(-1)

    spread = unusualness(references, torch.eye(count, dtype=torch.bool)).std(correction=0).clamp(min=1e-4)

    def pooled(summaries: Tensor, excluded: Tensor) -> Tensor:
        weights = (_SHARPNESS * unusualness(summaries, excluded) / spread + summaries[..., 0].log()).softmax(
            1
        )
        return (weights[..., None] * summaries[..., 1:]).sum(1)

    return pooled


RANK = 2
POOLING = Pooling(
    "unusual",
    "The patches that are unlike those of the other pictures, such as a defect.",
    _summarise,
    compare_with=_compare_with,
)
