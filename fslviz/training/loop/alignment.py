"""Losses that align two batches of features (images, dimensions). None of them reads a domain label."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


class MMD(nn.Module):
    """DAN (Long et al., 2015): squared MMD under Gaussian kernels around the mean squared distance."""

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        both = torch.cat([first, second])
        lengths = both.square().sum(-1)
        distances = (lengths[:, None] + lengths - 2 * both @ both.T).clamp(min=0)
        typical = distances.detach().sum().clamp(min=1e-8) / (len(both) * (len(both) - 1))
        kernel = torch.stack([(-distances / (typical * width)).exp() for width in _BANDWIDTHS]).mean(0)
        signs = both.new_tensor([1 / len(first)] * len(first) + [-1 / len(second)] * len(second))
        return signs @ kernel @ signs


class Coral(nn.Module):
    """Deep CORAL (Sun and Saenko, 2016): ‖C₁ − C₂‖² / 4d², for the two covariances."""

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return (first.T.cov() - second.T.cov()).square().mean() / 4


class Adversary(nn.Module):
    """DANN (Ganin et al., 2016): a network learns to tell the batches apart, and the features to defeat it."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.judge = nn.Sequential(nn.Linear(dimensions, 256), nn.ReLU(), nn.Linear(256, 1))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        both = torch.cat([first, second])
        # A gradient reversal: the same values, with the gradient negated.
        reversing = 2 * both.detach() - both
        sides = both.new_tensor([0.0] * len(first) + [1.0] * len(second))
        return binary_cross_entropy_with_logits(self.judge(reversing)[:, 0], sides)
