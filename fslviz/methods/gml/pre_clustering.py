"""Cluster the queries before labelling, to learn whether they form clusters, even ones, and in which backbone.

The queries are clustered roughly, twice: once freely and once with the shares held even. Only those three
answers are kept. The clusters are thrown away, and the labelling starts from the support.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fslviz.methods.gml.constants import GMLConstants
from fslviz.methods.gml.factors import ALL, MovingCentroid, Unary
from fslviz.methods.gml.shares import sinkhorn_bias, weak_pull
from fslviz.methods.task import Task


def pre_cluster(
    task: Task,
    moving: MovingCentroid,
    visual: list[Unary],
    known: list[Unary],
    power: float,
    constants: GMLConstants,
) -> tuple[Tensor, Tensor, Tensor]:
    """Cluster the queries roughly, once freely and once with even class shares.

    Return the even clusters (episodes, ways, queries), what evenness costs in nats a query, and the backbones' weights.
    """
    ways, queries = task.n_way, slice(task.n_support, None)
    fixed = torch.zeros_like(moving.x[..., queries])
    for family in visual:
        fixed -= constants.fixed_sharpness * family.strength.sum(1, keepdim=True) * family.x[..., queries]
    # Knowledge is added to every backbone, so that its strength does not depend on the backbones' weights.
    for family in known:
        fixed -= constants.fixed_sharpness * (family.strength * family.x[..., queries]).sum(1, keepdim=True)
    # The two clusterings run together, as twice the classes, so that each round reads the cosines once.
    membership = task.support_members().repeat(1, 2, 1)
    weights = given = task.shares()[..., None, None, None].repeat(1, 1, 2, 1, 1)
    bias = torch.zeros_like(membership[:, :ways, :1])
    rounds = constants.clustering_rounds
    sharpnesses = np.linspace(constants.first_sharpness, constants.last_sharpness, rounds).tolist()
    for round_number in range(rounds + 1):
        beliefs = membership[..., queries].unflatten(1, (2, ways))  # (episodes, 2, ways, queries), a view
        counted = ALL if round_number else slice(task.n_support)
        cosines = moving.cosines(membership, counted)[0][..., queries].unflatten(2, (2, ways))
        if round_number == rounds:
            break
        if round_number and power:
            weights = _by_margin(cosines, beliefs.unsqueeze(1), given, power)
        logits = (weights * fixed.unsqueeze(2).add(cosines, alpha=sharpnesses[round_number])).sum(1)
        bias = sinkhorn_bias(bias, logits[:, 1])
        latest = (logits + torch.stack([weak_pull(beliefs[:, 0], constants.pull), bias], dim=1)).softmax(2)
        beliefs.lerp_(latest, constants.step if round_number else 1)
    weights = weights.mean(2, keepdim=True)
    unforced = (weights * fixed.unsqueeze(2).add(cosines, alpha=sharpnesses[-1])).sum(1).log_softmax(2)
    fit = (latest * unforced).sum(2).mean(-1)
    return latest[:, 1], (fit[:, 0] - fit[:, 1]).view(-1, 1, 1), weights[:, :, 0]


def forms_clusters(
    task: Task, grams: Tensor, clusters: Tensor, support: Unary, constants: GMLConstants
) -> Tensor:
    """Return whether each episode's queries are clearly nearer to their own cluster than to the rest.

    Any cloud can be cut in parts, and following those would split a common class and swamp a rare one. So the more
    queries the support alone gives to one class, the further apart the clusters must be.
    """
    queries, likeliest = slice(task.n_support, None), clusters.argmax(1, keepdim=True)
    distances, together = 1 - task.averaged(grams[..., queries, queries]), likeliest.mT == likeliest
    apart = ~together
    together.diagonal(dim1=1, dim2=2).zero_()
    within, between = (
        (distances * pairs).sum((1, 2)) / pairs.sum((1, 2)).clamp(min=1) for pairs in (together, apart)
    )
    largest = (
        one_hot(task.averaged(support.x[..., queries]).argmin(1), task.n_way).sum(1).amax(1) / task.n_query
    )
    return between - within >= constants.least_separation * largest * between


def _by_margin(cosines: Tensor, beliefs: Tensor, given: Tensor, power: float) -> Tensor:
    """Weight the backbones by margin: how much nearer the queries are to their own cluster than to the average one."""
    margins = (cosines * (beliefs - 1 / beliefs.shape[-2])).sum((-2, -1), keepdim=True) / beliefs.shape[-1]
    return (given.clamp(min=1e-9).log() + power * margins.clamp(min=1e-3).log()).softmax(1).clamp(min=1e-6)
