"""Estimate whether a picture is of any class, by comparing its distance with those of presumed members."""

import torch
from torch import Tensor

_SET_ASIDE = 0.05  # the share of true members that fall beyond the threshold
_BANDWIDTH = 0.2  # of the smoothed distribution, in standard deviations
_STEEPNESS = 2.0  # log odds for each standard deviation
_LEAST_DEVIATION = 0.1  # of the logarithm of a squared distance
_BISECTIONS = 16


def belonging(remoteness: Tensor, of_members: Tensor, counts: Tensor) -> Tensor:
    """Turn each picture's remoteness into a number from 0 to 1, which is under a half for about 5% of true members.

    Args:
        remoteness: (episodes, pictures), the logarithm of a squared distance.
        of_members: (episodes, any), that of members, each measured without itself.
        counts: Like `of_members`, how much each counts.
    """
    shares = counts / counts.sum(1, keepdim=True)
    mean = (shares * of_members).sum(1, keepdim=True)
    deviation = (
        (shares * (of_members - mean).square()).sum(1, keepdim=True).sqrt().clamp(min=_LEAST_DEVIATION)
    )
    # A smoothed quantile, because a plain one of few members would jump with each answer.
    threshold, step = mean + 2 * deviation, 2 * deviation
    for _ in range(_BISECTIONS):
        beyond = (shares * torch.sigmoid((of_members - threshold) / (_BANDWIDTH * deviation))).sum(
            1, keepdim=True
        )
        step = step / 2
        threshold = threshold + step * (beyond - _SET_ASIDE).sign()
    return torch.sigmoid(_STEEPNESS * (threshold - remoteness) / deviation)
