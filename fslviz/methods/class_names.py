"""What the class names alone say of an episode's queries, and how far the episode bears them out."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fslviz.methods.protonet import closeness, closeness_to_support
from fslviz.methods.task import Task


@dataclass(frozen=True)
class BeliefConstants:
    """The logistic rule of `belief_in_names`."""

    name_sharpness: float = 12.0  # multiplies the cosines between names and support images, before a softmax
    strays: float = 0.1  # That share of support images may look nothing like their name.
    clear_match: float = 0.2  # a cosine that a name seldom reaches with a picture of another class
    by_support: float = 11.4
    by_queries: float = 8.0
    doubt: float = 6.2


BELIEF = BeliefConstants()


@dataclass(frozen=True)
class LamConstants:
    """The tuned numbers of `auto` λ beside text knowledge. `benchmarks/tune.py` ablates and refits them."""

    names_worth: float = 8.7  # times the support's weight, if they are believed, at one shot on one backbone
    backbones_power: float = 0.5
    shots_power: float = 1.5
    clarity_power: float = 1.3
    repeat_cosine: float = 0.36  # Queries repeat the support if they are this near to a mean of it,
    repeat_agreement: float = 0.65  # and the support and the names give this share of them the same class
    repeat_lam: float = 0.5  # λ is then at least this.
    belief: BeliefConstants = BELIEF


AUTO_LAM = LamConstants()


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
    task = task.for_names()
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


def belief_in_names(task: Task, constants: BeliefConstants = BELIEF) -> Tensor:
    """(episodes,), up to 1, and 0 without text knowledge. It is high if the names pick out their own support images.

    It is higher still if every name has a query that clearly matches it. Absent classes do not lower it.
    """
    task = task.for_names()
    text, ways, supports = task.text_backbones(), task.n_way, task.n_support
    shares = text / text.sum(1, keepdim=True).clamp(min=1)
    support, queries = (text.new_zeros(len(text), count, ways) for count in (supports, task.n_query))
    for share, features, known in zip(shares.T, task.features, task.knowledge_prototypes(), strict=True):
        if share.any():
            names = share.view(-1, 1, 1) * _standardised(known).mT
            support += _standardised(features[:, :supports]) @ names
            queries += _standardised(features)[:, supports:] @ names
    picked = ((constants.name_sharpness * support).softmax(2) * task.support_one_hot()).sum(2)
    fit = ((1 - constants.strays) * ways * picked + constants.strays).log().mean(1) / math.log(
        ways
    )  # 1 at best, 0 by chance
    matched = (queries.amax(1).amin(1) - constants.clear_match).relu()
    return text.any(1) * torch.sigmoid(
        constants.by_support * fit + constants.by_queries * matched - constants.doubt
    )


def weight_of_support(task: Task, constants: LamConstants) -> Tensor:
    """(episodes,): GPN's λ beside text knowledge.

    Names weigh as far as they are believed, and more if they part the queries more clearly than the support does.
    """
    by_support, by_names = closeness_to_support(task), closeness_to_knowledge(task)
    clarity = (_margin(by_names) / _margin(by_support)) ** constants.clarity_power
    by_sizes = len(task.features) ** constants.backbones_power / task.n_shot**constants.shots_power
    worth = constants.names_worth * by_sizes * belief_in_names(task, constants.belief) * clarity
    # Queries that all but repeat the support, as views of one object do, are better judged by it than by a name.
    # Shared style makes them as near, but then the two disagree.
    centred = replace(task, features=tuple(map(_standardised, task.for_names().features)))
    cosines = torch.stack(
        [q @ m.mT for q, m in zip(centred.queries(), centred.support_means(), strict=True)]
    ).mean(0)
    agreeing = (by_support.argmax(-1) == by_names.argmax(-1)).to(worth).mean(1)
    repeating = (cosines.amax(-1).mean(1) > constants.repeat_cosine) & (agreeing > constants.repeat_agreement)
    return torch.maximum(1 / (1 + worth), constants.repeat_lam * repeating)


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
