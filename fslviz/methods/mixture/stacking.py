"""Weigh several kinds of evidence by how well they predict labels that they were not given."""

import torch
from torch import Tensor

_NEWTON_STEPS, _LONGEST_STEP = 6, 0.5


def fitted_weights(scores: Tensor, labels: Tensor, counts: Tensor, priors: Tensor, width: float) -> Tensor:
    """Return the most probable weights (episodes, kinds) of a softmax over the weighted sum of `scores`.

    Args:
        scores: (episodes, pictures, ways, kinds), each made without its picture's label.
        labels: (episodes, pictures)
        counts: (episodes, pictures), how much each picture counts.
        priors: (episodes, kinds), the means of the weights' Gaussian priors. No weight is negative.
        width: The priors' standard deviation.
    """
    weights, identity = priors, torch.ones_like(priors[0]).diag()
    of_label = scores.take_along_dim(labels[..., None, None], dim=2)[:, :, 0]
    for _ in range(_NEWTON_STEPS if counts.any() else 0):
        probabilities = (scores @ weights[:, None, :, None]).softmax(2)
        expected = (probabilities * scores).sum(2)
        slope = (counts[..., None] * (expected - of_label)).sum(1) + (weights - priors) / width**2
        spread = ((scores - expected[:, :, None]) * (probabilities * counts[..., None, None]).sqrt()).flatten(
            1, 2
        )
        free = (weights > 0) | (slope <= 0)
        curvature = spread.mT @ spread * (free[:, :, None] & free[:, None]) + identity / width**2
        step = torch.linalg.solve(curvature, slope * free)
        weights = (weights - step / (step.abs().amax(1, keepdim=True) / _LONGEST_STEP).clamp(min=1)).clamp(
            min=0
        )
    return weights


def share_of_guesswork(sure: Tensor, right: Tensor, counts: Tensor, ways: int) -> Tensor:
    """Return how far to blend probabilities with uniform ones, so that confidence matches held-out accuracy.

    The arguments are (episodes, pictures). The result is (episodes,), and with no picture to judge by it is one half.
    """
    overstated, beyond_chance = (
        (counts * (sure - right)).sum(1).clamp(min=0),
        (counts * (sure - 1 / ways)).sum(1),
    )
    return ((overstated + 1) / (beyond_chance + 2)).clamp(max=0.9)
