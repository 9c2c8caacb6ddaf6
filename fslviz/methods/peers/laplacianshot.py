"""Ziko et al., "Laplacian Regularized Few-Shot Learning" (2020)."""

from dataclasses import dataclass
from typing import ClassVar

import torch

from fslviz.methods.peers.bd_cspn import BDCSPN
from fslviz.methods.peers.gram import closeness
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class LaplacianShot(BDCSPN):
    """Classifies by distance to BD-CSPN's prototypes, and draws each query to the classes of its nearest queries."""

    neighbours: int = 2
    weight: float = 1.0  # at one shot; it falls as 1/shots, into the paper's 0.1 to 0.3 at five
    rounds: int = 20
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        gram, prototypes = self.rectified(task)
        split = task.n_support
        logits = unary = closeness(gram, prototypes)[..., split:]
        among = gram[:, split:, split:]
        nearness = (
            2 * among
            - among.diagonal(dim1=1, dim2=2).unsqueeze(2)
            - 99 * torch.eye(task.n_query, device=gram.device)
        )
        nearest = nearness.topk(min(self.neighbours, task.n_query - 1), dim=1).indices
        links = torch.zeros_like(among).scatter_(1, nearest, self.weight / task.n_shot)
        for _ in range(self.rounds):
            logits = torch.baddbmm(unary, logits.softmax(1), links)
        return Prediction.from_logits(logits.mT)
