"""Score an episode's queries by the class names alone, and estimate how far the names can be trusted."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fslviz.methods.protonet import closeness, closeness_to_support
from fslviz.methods.task import Task


@dataclass(frozen=True)
class BeliefConstants:
    """The constants of the logistic rule in `belief_in_names`."""

    name_sharpness: float = 12.0  # multiplies the cosines between names and support images, before a softmax
    strays: float = 0.1  # the share of support images that may look nothing like their class name
    clear_match: float = 0.2  # a cosine that a name seldom reaches with a picture of another class
    by_support: float = 11.4
    by_queries: float = 8.0
    doubt: float = 6.2


BELIEF = BeliefConstants()


@dataclass(frozen=True)
class LamConstants:
    """The constants that set GPN's `auto` λ when there is text knowledge.

    `benchmarks/tune.py` ablates and refits them.
    """

    # The weight of fully trusted names as a multiple of the support's, at one shot on one backbone.
    names_worth: float = 8.7
    backbones_power: float = 0.5
    shots_power: float = 1.5
    clarity_power: float = 1.3
    # Queries count as repeats of the support if their mean cosine to the nearest support mean is above `repeat_cosine`,
    # and the support and the names agree on more than `repeat_agreement` of them.
    repeat_cosine: float = 0.36
    repeat_agreement: float = 0.65
    repeat_lam: float = 0.5  # λ is then at least this.
    belief: BeliefConstants = BELIEF


AUTO_LAM = LamConstants()


def text_gains(task: Task) -> Tensor:
    """Return a gain (backbones, episodes, 1, 1) that brings each text backbone's support to unit variance.

    The task must be `rescaled`. The gain is needed because another backbone's unnormalised features may dwarf CLIP's.
    """
    text = task.text_backbones().T
    if task.unit_length or not text.any():
        return torch.ones_like(text)[..., None, None]
    variances = torch.stack(
        [each[:, : task.n_support].var(1, correction=0).sum(-1) for each in task.features]
    )
    return torch.where((text > 0) & (variances > 0), variances.reciprocal(), 1)[..., None, None]


def closeness_to_knowledge(task: Task) -> Tensor:
    """Compute each query's closeness to each knowledge prototype, as (episodes, queries, ways).

    The prototypes of the text encoders are used if there are any, and else those of the GCNs. With neither, it is zero.
    """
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
    """Estimate how far each episode's class names can be trusted, from 0 to 1, as (episodes,).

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
    """Compute GPN's λ, the weight of the support against text knowledge, as (episodes,).

    Names weigh as far as they are believed, and more if they part the queries more clearly than the support does.
    """
    by_support, by_names = closeness_to_support(task), closeness_to_knowledge(task)
    clarity = (_margin(by_names) / _margin(by_support)) ** constants.clarity_power
    by_sizes = len(task.features) ** constants.backbones_power / task.n_shot**constants.shots_power
    worth = constants.names_worth * by_sizes * belief_in_names(task, constants.belief) * clarity
    # If the queries nearly repeat the support, as views of one object do, the support judges them better than a name
    # does. A shared style also brings queries near the support, but then the support and the names disagree.
    centred = replace(task, features=tuple(map(_standardised, task.for_names().features)))
    cosines = torch.stack(
        [q @ m.mT for q, m in zip(centred.queries(), centred.support_means(), strict=True)]
    ).mean(0)
    agreeing = (by_support.argmax(-1) == by_names.argmax(-1)).to(worth).mean(1)
    repeating = (cosines.amax(-1).mean(1) > constants.repeat_cosine) & (agreeing > constants.repeat_agreement)
    return torch.maximum(1 / (1 + worth), constants.repeat_lam * repeating)


def _margin(nearness: Tensor) -> Tensor:
    """Return the mean margin between the queries' nearest and second-nearest classes."""
    return -nearness.topk(2).values.diff().mean((1, 2)) + 1e-9


def _standardised(vectors: Tensor) -> Tensor:
    """Centre the vectors and scale them to about unit length. Centring removes a style's bias towards some names."""
    centred = vectors - vectors.mean(1, keepdim=True)
    return (
        centred
        * (centred.square().sum((1, 2), keepdim=True) / (vectors.shape[1] - 1)).clamp(min=1e-12).rsqrt()
    )
