"""Taking style out of an episode's cosines, with no label but the support's.

Support images of different classes should be no more alike than any two images. Two signs say otherwise:
they are nearer to each other than to the queries, or they resemble the same queries.
"""

import torch
from torch import Tensor

from fslviz.features.normalising import ramp
from fslviz.methods.gml.factors import with_unit_diagonal
from fslviz.methods.gml.shares import weak_pull
from fslviz.methods.task import Task

# Where each sign starts to count, and where it counts fully.
_APART = 0.03, 0.11
_CONFOUNDED = 0.16, 0.25
_SPARE_AXES, _MOST_AXES, _AXIS_STEPS = 5, 32, 2
# Variance within classes is capped at these multiples of the last axis's: while clustering, and in the end.
_CAPS = 2.0, 1.5
_SHARPNESS = (10.0, 14.0, 18.0, 22.0, 26.0, 30.0)  # of each round of the clustering
_SUPPORT_SHARPNESS, _SUPPORT_WEIGHT, _PULL = 2.0, 1.8, 0.45


def destyled(task: Task, strength: float) -> tuple[Tensor, Tensor, Tensor]:
    """The cosines (episodes, backbones, images, images), and how far each episode was recentred and flattened."""
    grams = task.grams()
    # The mean of a few queries is mostly their classes.
    strength *= min(1, max(0, task.n_query / task.n_way - 1) / 2)
    apart, confounded = _signs(task, grams[:, :, : task.n_support].mean(1))
    recentred = strength * ramp(apart, *_APART)
    flattened = torch.maximum(recentred, strength * ramp(confounded, *_CONFOUNDED))
    if len(chosen := flattened.nonzero()[:, 0]):
        shifted = _recentred(grams[chosen], task.n_support, recentred[chosen])
        scores = _leading_scores(shifted, [each[chosen] for each in task.features], task.n_way)
        grams[chosen] = _flattened(
            shifted, scores, task.support_members()[chosen], task.n_support, flattened[chosen]
        )
    return grams, recentred, flattened


def _signs(task: Task, to_support: Tensor) -> tuple[Tensor, Tensor]:
    """From the cosines (episodes, supports, images)."""
    among, across = to_support.split([task.n_support, task.n_query], dim=-1)
    members = task.support_one_hot()
    unlike = 1 - members @ members.mT
    unlike /= unlike.sum((1, 2), keepdim=True)
    profiles = across - across.mean(-1, keepdim=True)
    shared = profiles @ profiles.mT
    own = shared.diagonal(dim1=1, dim2=2).mean(1).clamp(min=1e-9)
    return (among * unlike).sum((1, 2)) - across.mean((1, 2)), (shared.relu() * unlike).sum((1, 2)) / own


def _recentred(grams: Tensor, supports: int, share: Tensor) -> Tensor:
    """In place: the cosines after the support has lost its own mean, and the queries theirs."""
    for dimension in (2, 3):
        for side in grams.tensor_split([supports], dimension):
            side -= share.view(-1, 1, 1, 1) * side.mean(dimension, keepdim=True)
    return with_unit_diagonal(grams)


def _flattened(grams: Tensor, scores: Tensor, support: Tensor, supports: int, share: Tensor) -> Tensor:
    """Shrink the leading directions that vary within classes. The classes come from a rough clustering.

    It starts with every leading direction shrunk, and those that turn out to separate the classes come back.
    """
    ways = support.shape[1]
    centred = scores - scores.mean(2, keepdim=True)
    scatter = centred.mT @ centred
    least = scatter[..., :1, 0].clamp(min=1e-6)

    def shrunk(membership: Tensor, cap: float, power: Tensor | float) -> tuple[Tensor, Tensor]:
        """What to take off the Gram matrix, as a factor of it; and the scales that restore unit length."""
        sums = membership.unsqueeze(1) @ centred
        within, axes = torch.linalg.eigh(scatter - sums.mT @ (sums / membership.sum(-1)[:, None, :, None]))
        lost = (scores @ axes) * (1 - (within / (cap * least)).clamp(min=1) ** -power).sqrt().unsqueeze(2)
        return lost, (grams.diagonal(dim1=2, dim2=3) - lost.square().sum(-1)).clamp(
            min=1e-6
        ).rsqrt().unsqueeze(2)

    shots = support.sum(-1, keepdim=True)
    anchors = support * _SUPPORT_WEIGHT * (supports / ways) ** 0.5
    beliefs = torch.full_like(support[..., supports:], 1 / ways)
    for turn, sharpness in enumerate(_SHARPNESS):
        lost, scales = shrunk(torch.cat([support[..., :supports], beliefs], -1), _CAPS[0], 1.0)
        members = torch.cat([anchors[..., :supports], beliefs * bool(turn)], -1)
        weighted = torch.cat([members, support / shots], 1).unsqueeze(1) * scales
        sums = ((weighted @ grams - weighted @ lost @ lost.mT) * scales).mean(1)[..., supports:]
        own = members[..., supports:]
        moving = (sums[:, :ways] - own) / (members.sum(-1, keepdim=True) - own)
        logits = sharpness * moving + _SUPPORT_SHARPNESS * sums[:, ways:] + weak_pull(beliefs, _PULL)
        beliefs = beliefs.lerp(logits.softmax(1), 0.5 if turn else 1)
    lost, scales = shrunk(torch.cat([support[..., :supports], beliefs], -1), _CAPS[1], share.view(-1, 1, 1))
    return grams.sub_(lost @ lost.mT).mul_(scales).mul_(scales.mT)


def _leading_scores(grams: Tensor, features: list[Tensor], ways: int) -> Tensor:
    """(episodes, backbones, images, axes): coordinates on the leading principal axes, the weakest first.

    By subspace iteration on the cosines. It starts from the features, so that the images' order has no say.
    """
    images, narrowest = grams.shape[-1], min(each.shape[-1] for each in features)
    count = max(1, min(ways + _SPARE_AXES, _MOST_AXES, images // 3, narrowest // 2))
    width, seeded = min(count + _SPARE_AXES, images, narrowest), torch.Generator().manual_seed(0)
    draws = (torch.randn(each.shape[-1], width, generator=seeded, device="cpu") for each in features)
    basis = torch.stack([each @ draw.to(each) for each, draw in zip(features, draws, strict=True)], dim=1)
    to_centred = grams - grams.mean(3, keepdim=True)
    centred = to_centred - to_centred.mean(2, keepdim=True)
    for _ in range(_AXIS_STEPS):
        basis = torch.linalg.qr(centred @ basis).Q
    squares, turns = torch.linalg.eigh(basis.mT @ centred @ basis)
    return to_centred @ (basis @ turns[..., -count:]) * squares[..., None, -count:].clamp(min=1e-5).rsqrt()
