"""Taking style out of an episode's cosines, with no label but the support's.

Support images of different classes should be no more alike than any two images. Two signs say otherwise:
they are nearer to each other than to the queries, or they resemble the same queries.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.features.normalising import leading_axes, ramp
from fslviz.methods.gml.shares import weak_pull
from fslviz.methods.task import Task

# Where each sign starts to count, and where it counts fully.
_APART = 0.03, 0.11
_CONFOUNDED = 0.16, 0.25
_SPARE_AXES, _MOST_AXES = 5, 32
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
        features = [_recentred(each[chosen], task.n_support, recentred[chosen]) for each in task.features]
        grams[chosen] = _flattened(
            features, task.support_members()[chosen], task.n_support, flattened[chosen]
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


def _recentred(features: Tensor, supports: int, share: Tensor) -> Tensor:
    """The support less its own mean, and the queries less theirs."""
    sides = features[:, :supports], features[:, supports:]
    return normalize(
        torch.cat([side - share.view(-1, 1, 1) * side.mean(1, keepdim=True) for side in sides], 1), dim=-1
    )


def _flattened(features: list[Tensor], support: Tensor, supports: int, share: Tensor) -> Tensor:
    """Shrink the leading directions that vary within classes. The classes come from a rough clustering.

    It starts with every leading direction shrunk, and those that turn out to separate the classes come back.
    """
    _, ways, images = support.shape
    count = max(1, min(ways + _SPARE_AXES, _MOST_AXES, images // 3, *(f.shape[-1] // 2 for f in features)))
    grams = torch.stack([each @ each.mT for each in features], dim=1)
    scores = torch.stack(
        [_leading_scores(each, count) for each in features], dim=1
    )  # (episodes, backbones, images, axes)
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
    return (grams - lost @ lost.mT) * scales * scales.mT


def _leading_scores(features: Tensor, count: int) -> Tensor:
    """(episodes, images, count): coordinates on the leading principal axes, the weakest first."""
    return features @ leading_axes(features - features.mean(1, keepdim=True), count)[1]
