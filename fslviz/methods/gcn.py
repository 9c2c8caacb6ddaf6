"""GPN's two-layer graph convolution: node vectors to directions in the feature space (Eq. 2)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, linear, normalize

from fslviz.knowledge.graph import Field

HIDDEN = 2048


class GCN(nn.Module):
    """normalise(Â · LeakyReLU(Â X W₁) · W₂), with Â = D⁻¹A.

    Its randomness comes from `generator` alone, so that a fit is repeatable beside other threads.
    """

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.generator = generator

        def uniform(*shape: int, fan_in: int) -> nn.Parameter:
            return nn.Parameter((2 * torch.rand(shape, generator=generator) - 1) / fan_in**0.5)

        self.weight1, self.bias1 = uniform(HIDDEN, inputs, fan_in=inputs), uniform(HIDDEN, fan_in=inputs)
        self.weight2, self.bias2 = uniform(outputs, HIDDEN, fan_in=HIDDEN), uniform(outputs, fan_in=HIDDEN)

    def forward(self, averaged: Tensor, second: Tensor) -> Tensor:
        """`averaged` is Â X for the nodes within one hop; `second` is Â from those to the targets."""
        # Unit vectors have entries near 1/√n; this gives the first layer the unit variance it expects.
        inputs = self._dropout(averaged * averaged.shape[1] ** 0.5, 0.2)
        hidden = leaky_relu(linear(inputs, self.weight1, self.bias1), 0.2)
        return normalize(linear(self._dropout(second @ hidden, 0.5), self.weight2, self.bias2), dim=-1)

    def on_field(self, field: Field, vectors: Tensor) -> Tensor:
        """The directions of the field's targets, from a vector for each of its nodes."""
        return self(field.first @ vectors, field.second)

    def _dropout(self, values: Tensor, rate: float) -> Tensor:
        if not self.training:
            return values
        return values * (torch.rand(values.shape, generator=self.generator) >= rate) / (1 - rate)
