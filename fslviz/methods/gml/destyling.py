"""Remove image style from an episode's cosine similarities, using no labels but the support's.

Support images of different classes should be no more alike than any two images. Two signs say otherwise:
they are nearer to each other than to the queries, or they resemble the same queries.
"""

import numpy as np
import torch
from torch import Tensor

from fslviz.features.normalising import ramp
from fslviz.methods.gml.constants import GMLConstants
from fslviz.methods.gml.factors import with_unit_diagonal
from fslviz.methods.gml.shares import weak_pull
from fslviz.methods.task import Task

# These bound the cost of finding the leading directions, by subspace iteration.
_MOST_AXES, _OVERSAMPLING, _AXIS_STEPS = 32, 5, 2


def destyled(task: Task, strength: float, constants: GMLConstants) -> tuple[Tensor, Tensor, Tensor]:
    """Return the cosines with style removed, and how far each episode was recentred and flattened.

    The cosines are (episodes, backbones, images, images).
    """
    grams = task.grams()
    if task.n_query <= task.n_way:  # The mean of so few queries is mostly their classes.
        strength = 0
    apart, confounded = _signs_of_style(task, task.averaged(grams[:, :, : task.n_support]))
    recentred = strength * ramp(apart, constants.apart_from, constants.apart_from + constants.apart_span)
    flattened = torch.maximum(
        recentred,
        strength
        * ramp(confounded, constants.confounded_from, constants.confounded_from + constants.confounded_span),
    )
    if len(chosen := flattened.nonzero()[:, 0]):
        shifted = _recentred(grams[chosen], task.n_support, recentred[chosen])
        scores = _leading_scores(
            shifted, [each[chosen] for each in task.features], task.n_way + constants.spare_axes
        )
        grams[chosen] = _flattened(
            shifted,
            scores,
            task.support_members()[chosen],
            task.n_support,
            task.shares()[chosen],
            flattened[chosen],
            constants,
        )
    return grams, recentred, flattened


def _signs_of_style(task: Task, to_support: Tensor) -> tuple[Tensor, Tensor]:
    """Measure the two signs of style (`apart`, `confounded`) from the cosines (episodes, supports, images)."""
    among, across = to_support.split([task.n_support, task.n_query], dim=-1)
    members = task.support_one_hot()
    unlike = 1 - members @ members.mT
    unlike /= unlike.sum((1, 2), keepdim=True)
    profiles = across - across.mean(-1, keepdim=True)
    shared = profiles @ profiles.mT
    own = shared.diagonal(dim1=1, dim2=2).mean(1).clamp(min=1e-9)
    return (among * unlike).sum((1, 2)) - across.mean((1, 2)), (shared.relu() * unlike).sum((1, 2)) / own


def _recentred(grams: Tensor, supports: int, share: Tensor) -> Tensor:
    """Update the cosines in place, as if the support and the queries each lost `share` of their own mean."""
    for dimension in (2, 3):
        for side in grams.tensor_split([supports], dimension):
            side -= share.view(-1, 1, 1, 1) * side.mean(dimension, keepdim=True)
    return with_unit_diagonal(grams)


def _flattened(
    grams: Tensor,
    scores: Tensor,
    support: Tensor,
    supports: int,
    weights: Tensor,
    share: Tensor,
    constants: GMLConstants,
) -> Tensor:
    """Shrink the leading directions that vary within classes. The classes come from a rough clustering.

    It starts with every leading direction shrunk, and those that turn out to separate the classes come back.
    """
    ways = support.shape[1]
    centred = scores - scores.mean(2, keepdim=True)
    scatter = centred.mT @ centred
    least = scatter[..., :1, 0].clamp(min=1e-6)

    def shrunk(membership: Tensor, cap: float, power: Tensor | float) -> tuple[Tensor, Tensor]:
        """Return a factor of the matrix to subtract from the Gram matrix, and the scales that restore unit length."""
        sums = membership.unsqueeze(1) @ centred
        within, axes = torch.linalg.eigh(scatter - sums.mT @ (sums / membership.sum(-1)[:, None, :, None]))
        lost = (scores @ axes) * (1 - (within / (cap * least)).clamp(min=1) ** -power).sqrt().unsqueeze(2)
        return lost, (grams.diagonal(dim1=2, dim2=3) - lost.square().sum(-1)).clamp(
            min=1e-6
        ).rsqrt().unsqueeze(2)

    anchors = support[..., :supports] * constants.support_weight * (supports / ways) ** constants.shots_power
    beliefs = torch.full_like(support[..., supports:], 1 / ways)
    first, last = constants.flattening_first_sharpness, constants.flattening_last_sharpness
    for turn, sharpness in enumerate(np.linspace(first, last, constants.flattening_rounds).tolist()):
        lost, scales = shrunk(
            torch.cat([support[..., :supports], beliefs], -1), constants.clustering_cap, 1.0
        )
        own = beliefs if turn else torch.zeros_like(beliefs)
        members = torch.cat([anchors, own], -1)
        weighted = members.unsqueeze(1) * scales
        sums = ((weighted @ grams - weighted @ lost @ lost.mT) * (scales * weights[..., None, None])).sum(1)[
            ..., supports:
        ]
        cosines = (sums - own) / (members.sum(-1, keepdim=True) - own)
        logits = sharpness * cosines + weak_pull(beliefs, constants.pull)
        beliefs = beliefs.lerp(logits.softmax(1), constants.step if turn else 1)
    lost, scales = shrunk(
        torch.cat([support[..., :supports], beliefs], -1), constants.final_cap, share.view(-1, 1, 1)
    )
    return grams.sub_(lost @ lost.mT).mul_(scales).mul_(scales.mT)


def _leading_scores(grams: Tensor, features: list[Tensor], axes: int) -> Tensor:
    """Compute the images' coordinates on the leading principal axes, with the weakest axis first.

    The result is (episodes, backbones, images, axes). It comes from subspace iteration on the cosines, which starts
    from the features so that the order of the images does not matter.
    """
    images, narrowest = grams.shape[-1], min(each.shape[-1] for each in features)
    count = max(1, min(axes, _MOST_AXES, images // 3, narrowest // 2))
    width, seeded = min(count + _OVERSAMPLING, images, narrowest), torch.Generator().manual_seed(0)
    draws = (torch.randn(each.shape[-1], width, generator=seeded, device="cpu") for each in features)
    basis = torch.stack([each @ draw.to(each) for each, draw in zip(features, draws, strict=True)], dim=1)
    to_centred = grams - grams.mean(3, keepdim=True)
    centred = to_centred - to_centred.mean(2, keepdim=True)
    for _ in range(_AXIS_STEPS):
        basis = torch.linalg.qr(centred @ basis).Q
    squares, turns = torch.linalg.eigh(basis.mT @ centred @ basis)
    return to_centred @ (basis @ turns[..., -count:]) * squares[..., None, -count:].clamp(min=1e-5).rsqrt()
