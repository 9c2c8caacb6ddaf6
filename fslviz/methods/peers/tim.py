"""Boudiaf et al., "Transductive Information Maximization" (2020), and α-TIM (Veilleux et al., 2021)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.methods.peers.gram import averaged
from fslviz.methods.task import Prediction, Task

_BETAS, _EPSILON = (0.9, 0.999), 1e-8  # Adam's
_NUMBERS_IN_CACHE = 2_000_000


@dataclass(frozen=True)
class TIM:
    """Optimises the prototypes with Adam to fit the support, make each query confident, and keep the classes even."""

    temperature: float = 3.0
    support_weight: float = 0.1
    marginal_weight: float = 1.0
    conditional_weight: float = 1.1
    alpha: float = 1.0  # of Tsallis's entropy; at 1 it is Shannon's
    learning_rate: float = 0.00095
    steps: int = 50
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        # Adam treats each dimension separately, so TIM needs the features and cannot use the Gram matrix.
        features, members = task.joined(), task.support_members()
        count = max(1, _NUMBERS_IN_CACHE // features[0].numel()) if features.is_cpu else len(features)
        parts = zip(features.split(count), members.split(count), strict=True)
        return Prediction.from_logits(torch.cat([self._fit(*part, task.n_support) for part in parts]).mT)

    def _fit(self, features: Tensor, members: Tensor, split: int) -> Tensor:
        """Fit the prototypes, and return the queries' logits (episodes, ways, queries).

        The gradients are written out by hand, which is several times faster than autograd.
        """
        prototypes = averaged(members) @ features
        mean, square = torch.zeros_like(prototypes), torch.zeros_like(prototypes)
        across = features.mT.contiguous()
        for step in range(1, self.steps + 1):
            scales = self.temperature / prototypes.norm(dim=-1, keepdim=True)
            logits = scales * (prototypes @ across)
            slopes = self._slopes(logits, members, split)
            # Through the normalisation: the part of the gradient along a prototype has no effect.
            along = (slopes * logits).sum(-1, keepdim=True) * (scales / self.temperature).square()
            gradient = ((scales * slopes) @ features).addcmul_(along, prototypes, value=-1)
            mean.lerp_(gradient, 1 - _BETAS[0])
            square.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
            unbias = (1 - _BETAS[1] ** step) ** 0.5
            rate = self.learning_rate * unbias / (1 - _BETAS[0] ** step)
            prototypes.addcdiv_(mean, square.sqrt().add_(_EPSILON * unbias), value=-rate)
        return self.temperature * normalize(prototypes, dim=-1) @ across[..., split:]

    def _slopes(self, logits: Tensor, members: Tensor, split: int) -> Tensor:
        """Compute the derivative of the loss with respect to each logit."""
        probabilities = logits.softmax(1)
        support, queries = probabilities[..., :split], probabilities[..., split:]
        by_probability = self.conditional_weight * self._entropy_slope(queries)
        by_probability -= self.marginal_weight * self._entropy_slope(queries.mean(-1, keepdim=True))
        by_logit = queries * (by_probability - (queries * by_probability).sum(1, keepdim=True))
        fit = (support - members[..., :split]) * (self.support_weight / split)
        return torch.cat([fit, by_logit / queries.shape[-1]], dim=-1)

    def _entropy_slope(self, probabilities: Tensor) -> Tensor:
        """Compute the entropy's derivative by each probability, up to a constant that the softmax removes."""
        if self.alpha == 1:
            return -(probabilities + 1e-12).log()
        return (probabilities + 1e-12).pow(self.alpha - 1) * (self.alpha / (1 - self.alpha))


@dataclass(frozen=True)
class AlphaTIM(TIM):
    """TIM with the Tsallis entropy, which copes better with imbalanced classes."""

    temperature: float = 10.0
    learning_rate: float = 0.0051
    support_weight: float = 1.0
    conditional_weight: float = 1.0
    alpha: float = 0.073  # at one shot
    alpha_at_five: float = 7.0  # and from five shots on, with a straight line between

    def __call__(self, task: Task) -> Prediction:
        alpha = self.alpha + (self.alpha_at_five - self.alpha) * (min(task.n_shot, 5) - 1) / 4
        return TIM.__call__(replace(self, alpha=alpha), task)
