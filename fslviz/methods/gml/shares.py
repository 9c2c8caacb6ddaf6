"""The factor on how the queries are shared among the classes. It adds one number to each class."""

import torch
from torch import Tensor

_SINKHORN_STEPS = 3


def weak_pull(query_membership: Tensor, strength: Tensor | float) -> Tensor:
    """Return a bias (episodes, ways, 1) that penalises each class by the log of its share of the queries so far.

    A negative `strength` favours large classes instead.
    """
    held = query_membership.sum(-1, keepdim=True) + 1
    return -strength * (held / held.mean(1, keepdim=True)).log()


def lean_by_size(
    query_membership: Tensor, strength: float, shots: Tensor | float, neutral_shots: float
) -> Tensor:
    """Return a bias that penalises large classes below `neutral_shots` shots, and favours them above it.

    With one shot, a class could otherwise swallow the rest.
    """
    return weak_pull(query_membership, strength * (neutral_shots / shots - 1))


def sinkhorn_bias(
    bias: Tensor, logits: Tensor, free: Tensor | float = 1.0, taken: Tensor | float = 0.0
) -> Tensor:
    """Move `bias` towards where every class expects an equal share, by a few of Sinkhorn's steps.

    `free` marks the queries that are still unlabelled, and `taken` counts each class's labelled ones.
    """
    odds = logits.softmax(1) + 1e-30
    for _ in range(_SINKHORN_STEPS):
        scales = bias.softmax(1)
        held = (
            taken
            + scales * (odds * (free / (scales * odds).sum(1, keepdim=True))).sum(2, keepdim=True)
            + 1e-6
        )
        bias = bias - (held / held.mean(1, keepdim=True)).log()
    return torch.clamp(bias - bias.mean(1, keepdim=True), -20, 20)
