"""Bennequin et al., "Bridging Few-Shot Learning and Adaptation" (2021): Transported Prototypes."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch.nn.functional import pad

from fslviz.errors import require_range
from fslviz.methods.peers.gram import averaged, closeness
from fslviz.methods.protonet import TEMPERATURE
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class Transported:
    """Moves each support image among the queries by optimal transport, and then classifies as ProtoNet does."""

    regularisation: float = 0.26  # of the entropy, for squared distances whose largest is one
    sinkhorn_steps: int = 50
    needs_knowledge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_range("regularisation", self.regularisation, 0.005, 100)

    def __call__(self, task: Task) -> Prediction:
        gram, split = task.gram(), task.n_support
        cost = 1 - gram[:, :split, split:]
        kernel = (-cost / (self.regularisation * cost.amax((1, 2), keepdim=True).clamp(min=1e-6))).softmax(
            1
        ) + 1e-30
        rows = torch.ones_like(kernel[..., :1])
        for _ in range(self.sinkhorn_steps):
            columns = 1 / (rows.mT @ kernel)
            rows = (task.n_query / split) / (kernel @ columns.mT)
        moved = averaged(kernel / (rows.mT @ kernel))  # each support image, as weights on the queries
        prototypes = pad(averaged(task.support_one_hot().mT) @ moved, (split, 0))
        return Prediction.from_logits(TEMPERATURE * closeness(gram, prototypes)[..., split:].mT)
