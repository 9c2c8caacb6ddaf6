"""Two things to know before labelling: are the classes even, and which backbone sees them better?

The queries are clustered roughly, twice: once freely and once with the shares held even. Only those two
answers are kept. The clusters are thrown away, and the labelling starts from the support.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from fslviz.methods.gml.factors import Following, Unary
from fslviz.methods.gml.options import Options
from fslviz.methods.gml.shares import evening, weak_pull
from fslviz.methods.task import Task

ROUNDS = 10
SHARPNESS = (4.0, 15.0)  # of the moving centroids, from the first round to the last
FIXED_SHARPNESS = 2.0  # of the other unary factors, for each unit of their strength
PULL = 0.45


@dataclass(frozen=True)
class Outlook:
    even: Tensor  # (episodes, 1, 1)
    trust: Tensor  # (episodes, backbones, 1, 1), summing to one


def rehearse(task: Task, unary: list[Unary], options: Options) -> Outlook | None:
    following = next((family for family in unary if isinstance(family, Following)), None)
    if following is None or not (options.even_within or options.trust):
        return None
    ways, queries = task.n_way, slice(task.n_support, None)
    fixed = torch.zeros_like(following.x[..., queries])
    for family in unary:
        if family is not following:
            fixed -= (
                FIXED_SHARPNESS * options.sharpening * getattr(options, family.kind) * family.x[..., queries]
            )
    # The two clusterings ride side by side, as twice the classes, so that each round reads the cosines once.
    membership = task.support_members().repeat(1, 2, 1)
    trust = torch.full_like(fixed[:, :, None, :1, :1], 1 / fixed.shape[1]).repeat(1, 1, 2, 1, 1)
    term = torch.zeros_like(membership[:, :ways, :1])
    for round_number in range(ROUNDS + 1):
        beliefs = membership[..., queries].unflatten(1, (2, ways))  # (episodes, 2, ways, queries), a view
        cosines = following.cosines(membership)[0][..., queries].unflatten(2, (2, ways))
        if round_number == ROUNDS:
            break
        if round_number and options.trust:
            trust = _trust(cosines, beliefs.unsqueeze(1), options.trust)
        sharpness = SHARPNESS[0] + (SHARPNESS[1] - SHARPNESS[0]) * round_number / (ROUNDS - 1)
        logits = (trust * fixed.unsqueeze(2).add(cosines, alpha=sharpness)).sum(1)
        term = evening(term, logits[:, 1])
        latest = (logits + torch.stack([weak_pull(beliefs[:, 0], PULL), term], dim=1)).softmax(2)
        beliefs.lerp_(latest, 0.5 if round_number else 1)
    trust = trust.mean(2, keepdim=True)
    unforced = (trust * fixed.unsqueeze(2).add(cosines, alpha=SHARPNESS[1])).sum(1).log_softmax(2)
    fit = (latest * unforced).sum(2).mean(-1)
    cost = (fit[:, 0] - fit[:, 1]).view(-1, 1, 1)  # of even shares, in nats a query
    # A handful of queries cannot be told from an even set, and need not be one.
    possible = bool(options.even_within and options.shares) and task.n_query >= ways
    return Outlook((cost < options.even_within) & possible, trust[:, :, 0])


def _trust(cosines: Tensor, beliefs: Tensor, power: float) -> Tensor:
    """By each backbone's margin: how much nearer the queries are to their own cluster than to the average one."""
    margins = (cosines * (beliefs - 1 / beliefs.shape[-2])).sum((-2, -1), keepdim=True) / beliefs.shape[-1]
    return (power * margins.clamp(min=1e-3).log()).softmax(1).clamp(min=1e-6)
