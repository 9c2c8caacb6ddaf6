"""GPN's two-layer graph convolutional network (GCN), which maps node vectors to feature directions (Eq. 2).

Both kinds compute normalise(Â · σ(Â X W₁) · W₂), with Â = D⁻¹A. They take `averaged`, which is Â X for the
nodes within one hop, and `second`, which is Â from those to the targets.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, leaky_relu, normalize

HIDDEN = 2048
SHARPNESS = 3.0


class GCN(nn.Module):
    """The paper's GCN: σ is LeakyReLU, and it is trained by gradient descent."""

    own_share = 0.0  # the extra weight of a node's own vector in Â, beyond D⁻¹A's self-loop

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, HIDDEN), nn.Linear(HIDDEN, outputs)

    def forward(self, averaged: Tensor, second: Tensor) -> Tensor:
        # Unit vectors have entries near 1/√n; this gives the first layer the unit variance it expects.
        inputs = dropout(averaged * averaged.shape[1] ** 0.5, 0.2, self.training)
        hidden = second @ leaky_relu(self.first(inputs), 0.2)
        return normalize(self.second(dropout(hidden, 0.5, self.training)), dim=-1)


class GaussianGCN(nn.Module):
    """The quick fit's GCN: each hidden unit is a Gaussian bump around a training class, so W₂ has a closed form."""

    own_share = 0.4
    centres: Tensor

    def __init__(self, centres: Tensor, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("centres", centres.float())
        self.weight = nn.Parameter(weight.float().clone())

    def forward(self, averaged: Tensor, second: Tensor) -> Tensor:
        return normalize(second @ bumps(averaged, self.centres) @ self.weight, dim=-1)


def bumps(averaged: Tensor, centres: Tensor) -> Tensor:
    """Compute the Gaussian hidden units (nodes, centres). Each is 1 at its centre and falls with the angle from it."""
    return torch.exp(SHARPNESS * (normalize(averaged, dim=-1) @ centres.T - 1))


def gcn_from(weights: dict[str, Tensor]) -> GCN | GaussianGCN:
    if "centres" in weights:
        return GaussianGCN(weights["centres"], weights["weight"]).eval()
    with torch.device("meta"):  # On a real device, initialising it would consume global random numbers.
        gcn = GCN(weights["first.weight"].shape[1], weights["second.weight"].shape[0])
    gcn.load_state_dict({name: tensor.clone() for name, tensor in weights.items()}, assign=True)
    return gcn.eval()
