"""Whether a picture is of any of the classes, from how far it lies compared with pictures that are known to be."""

import torch
from torch import Tensor

_THRESHOLD = 1.645  # standard deviations, which 5% of a normal distribution exceed
_STEEPNESS = 2.0  # log odds for each standard deviation
_LEAST_DEVIATION = 0.05  # of the logarithm of a squared distance


def belonging(
    remoteness: Tensor, of_members: Tensor, counts: Tensor, of_batch: Tensor, batch_weight: float
) -> Tensor:
    """Turn each picture's remoteness into a number from 0 to 1, which is under a half for about 5% of true members.

    Args:
        remoteness: (episodes, pictures), the logarithm of a squared distance.
        of_members: (episodes, any), that of confirmed members, each measured without itself.
        counts: Like `of_members`, how much each counts.
        of_batch: (episodes, any). While few members are confirmed, the nearer half of these stands in for them.
        batch_weight: How many members that half counts as.
    """
    middle = of_batch.median(1).values
    lower_variance = 2 * (middle[:, None] - of_batch).clamp(min=0).square().mean(1)
    total = counts.sum(1) + batch_weight
    mean = ((counts * of_members).sum(1) + batch_weight * middle) / total
    variance = (
        (counts * (of_members - mean[:, None]).square()).sum(1) + batch_weight * lower_variance
    ) / total
    # A mean and a deviation that rest on few pictures must allow for their own error.
    deviation = (variance * (1 + 2 / total)).sqrt().clamp(min=_LEAST_DEVIATION)
    return torch.sigmoid(_STEEPNESS * (_THRESHOLD - (remoteness - mean[:, None]) / deviation[:, None]))
