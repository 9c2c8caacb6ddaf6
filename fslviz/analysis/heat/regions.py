"""Split one of a picture's vectors over the picture, along some directions. Each result is (rows, height, width)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.analysis.heat.frozen import FrozenScales, gradients
from fslviz.analysis.heat.seeing import Seen
from fslviz.features.pooled import layers_of
from fslviz.features.poolings import GLOBAL, patch_poolings
from fslviz.features.provider import Provider
from fslviz.workspace.joining import in_space

_ROUNDING = 0.01  # half precision's error, relative to the vector's length


def is_sum_of_patches(seen: Seen, pooling: str) -> bool:
    """Return whether a pooling's vector is a sum over patches.

    Every patch pooling's is. The global vector is if it equals the mean of the last map, as a ResNet's does.
    """
    if pooling != GLOBAL:
        return True
    if not seen.maps or seen.maps[-1].shape[1] != seen.features.shape[1]:
        return False
    return bool((seen.maps[-1].mean((2, 3)) - seen.features).norm() <= _ROUNDING * seen.features.norm())


@torch.enable_grad()
def by_patches(
    seen: Seen, provider: Provider, row: int, pooling: str, space: str, directions: Tensor, totals: Tensor
) -> Tensor:
    """Return each patch's exact term in the scores. The terms of a row add up to its entry of `totals`.

    A space subtracts a mean from the pooled vector. Each patch bears that in proportion to its share of the vector.
    """
    maps = seen.maps[-1:] if pooling == GLOBAL else seen.maps
    scales = [torch.ones_like(each[:, 0], requires_grad=True) for each in maps]
    with FrozenScales():
        if pooling == GLOBAL:
            summary = (maps[0] * scales[0][:, None]).mean((0, 2, 3))[None]
        else:
            layers = [
                each * scale[..., None]
                for each, scale in zip(layers_of(maps, len(maps[0])), scales, strict=True)
            ]
            summary = patch_poolings()[pooling].summarise(layers)
        untouched, placed = in_space(provider.pooling(pooling), space, summary, row)
    own = untouched.detach() / untouched.detach().square().sum().clamp(min=1e-30)
    terms, shares = (
        sum(seen.framing.onto_picture(each) for each in gradients([output[0]], scales, [along]))
        for output, along in ((placed, directions), (untouched, own))
    )
    assert isinstance(terms, Tensor)
    return terms + shares * (totals - terms.sum((1, 2))).view(-1, 1, 1)


def by_occlusion(
    seen: Seen, provider: Provider, row: int, space: str, directions: Tensor, totals: Tensor
) -> Tensor:
    """Return how far each score falls when a region is hidden, corrected so that the regions add up to `totals`.

    Several regions may each upset the whole vector, so the falls are first scaled down to account for it once. What
    is then still missing goes to the regions in proportion to how far hiding them moves the vector.
    """
    regions, features = seen.hidden
    whole = seen.features.mean(0, keepdim=True)
    changed = whole + (features - seen.features[:, None]).flatten(0, 1) / len(features)
    placed = in_space(provider, space, torch.cat([whole, changed]), row)[1]
    moves = placed[:1] - placed[1:]
    times_over = (moves.sum(0).norm() / placed[0].norm().clamp(min=1e-30)).clamp(min=1)
    falls, areas = directions @ moves.T / times_over, regions.sum((2, 3)).flatten()
    sizes = moves.square().sum(1)
    shares = normalize((sizes if sizes.any() else areas) * (areas > 0), p=1, dim=0, eps=1e-30)
    terms = (falls + (totals - falls.sum(1))[:, None] * shares).unflatten(1, regions.shape[:2])
    evenly = normalize(regions.flatten(2), p=1, dim=-1).view_as(regions)
    return seen.framing.onto_picture(torch.einsum("kvr,vrij->kvij", terms, evenly))
