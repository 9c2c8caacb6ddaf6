"""What the class names alone say of an episode's queries, and how far the episode bears them out."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from fslviz.features.normalising import ramp
from fslviz.methods.protonet import closeness
from fslviz.methods.task import Task

_SHARPNESS, _STRAYS = 12.0, 0.1  # That share of support images may look nothing like their name.
_CLEAR_MATCH = 0.2  # a cosine that a name seldom reaches with a picture of another class
# A logistic rule, fitted on val classes with right, noisy and shuffled names.
_BY_SUPPORT, _BY_QUERIES, _DOUBT = 11.4, 8.0, 6.2
_NAMES_WORTH = 8.7  # fitted likewise, as are the powers in `weight_of_support`
_EVEN_LAM, _NEAR, _AGREEING = 0.5, (0.3, 0.42), (0.55, 0.75)


def text_gains(task: Task) -> Tensor:
    """(backbones, episodes, 1, 1), once rescaled: another backbone's untouched features may dwarf CLIP's."""
    text = task.text_backbones().T
    if task.unit_length or not text.any():
        return torch.ones_like(text)[..., None, None]
    variances = torch.stack(
        [each[:, : task.n_support].var(1, correction=0).sum(-1) for each in task.features]
    )
    return torch.where((text > 0) & (variances > 0), variances.reciprocal(), 1)[..., None, None]


def closeness_to_knowledge(task: Task) -> Tensor:
    """(episodes, queries, ways), by the text encoders if there are any, and else by the GCNs. With neither, zeros."""
    triples = list(zip(task.queries(), task.knowledge_prototypes(), task.support_means(), strict=True))
    real = torch.stack([(known != means).flatten(1).any(1) for _, known, means in triples], dim=1)
    text = task.text_backbones()
    used = torch.where(text.any(1, keepdim=True), text, real.to(text))
    each = torch.stack([closeness([queries], [known]) for queries, known, _ in triples], dim=1)
    return (
        each
        * text_gains(task).transpose(0, 1)
        * (used / used.sum(1, keepdim=True).clamp(min=1))[..., None, None]
    ).sum(1)


def belief_in_names(task: Task) -> Tensor:
    """(episodes,), up to 1, and 0 without text knowledge. It is high if the names pick out their own support images.

    It is higher still if every name has a query that clearly matches it. Absent classes do not lower it.
    """
    text, ways, supports = task.text_backbones(), task.n_way, task.n_support
    shares = text / text.sum(1, keepdim=True).clamp(min=1)
    support, queries = (text.new_zeros(len(text), count, ways) for count in (supports, task.n_query))
    for share, features, known in zip(shares.T, task.features, task.knowledge_prototypes(), strict=True):
        if share.any():
            names = share.view(-1, 1, 1) * _standardised(known).mT
            support += _standardised(features[:, :supports]) @ names
            queries += _standardised(features)[:, supports:] @ names
    picked = ((_SHARPNESS * support).softmax(2) * task.support_one_hot()).sum(2)
    fit = ((1 - _STRAYS) * ways * picked + _STRAYS).log().mean(1) / math.log(ways)  # 1 at best, 0 by chance
    matched = (queries.amax(1).amin(1) - _CLEAR_MATCH).relu()
    return text.any(1) * torch.sigmoid(_BY_SUPPORT * fit + _BY_QUERIES * matched - _DOUBT)


def weight_of_support(task: Task) -> Tensor:
    """(episodes,): GPN's λ beside text knowledge.

    Names weigh as far as they are believed, and more if they part the queries more clearly than the support does.
    """
    by_support, by_names = closeness(task.queries(), task.support_means()), closeness_to_knowledge(task)
    clarity = (_margin(by_names) / _margin(by_support)).clamp(0.1, 10)
    worth = _NAMES_WORTH * len(task.features) ** 0.5 * belief_in_names(task) * clarity**1.3 / task.n_shot**1.5
    # Queries that all but repeat the support, as views of one object do, are better judged by it than by a name.
    # Shared style makes them as near, but then the two disagree.
    centred = replace(task, features=tuple(map(_standardised, task.features)))
    cosines = torch.stack(
        [q @ m.mT for q, m in zip(centred.queries(), centred.support_means(), strict=True)]
    ).mean(0)
    agreeing = (by_support.argmax(-1) == by_names.argmax(-1)).to(worth).mean(1)
    least = _EVEN_LAM * ramp(cosines.amax(-1).mean(1), *_NEAR) * ramp(agreeing, *_AGREEING)
    return torch.maximum(1 / (1 + worth), least)


def _margin(nearness: Tensor) -> Tensor:
    """How far the nearest class leads the next, on average over the queries."""
    return -nearness.topk(2).values.diff().mean((1, 2)) + 1e-9


def _standardised(vectors: Tensor) -> Tensor:
    """Centred, since a style draws all its pictures towards some names; and of about unit length."""
    centred = vectors - vectors.mean(1, keepdim=True)
    return (
        centred
        * (centred.square().sum((1, 2), keepdim=True) / (vectors.shape[1] - 1)).clamp(min=1e-12).rsqrt()
    )
