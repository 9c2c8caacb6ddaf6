"""Hu et al., "Leveraging the Feature Distribution in Transfer-based Few-Shot Learning" (2020).

The paper's power transform needs features that are never negative, and centred ones are, so it is left out.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch

from fslviz.methods.peers.gram import averaged, centred, closeness, with_queries
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class PTMAP:
    """Moves the prototypes towards an optimal transport of the queries that gives every class an equal share."""

    temperature: float = 4.5
    step: float = 0.2
    rounds: int = 20
    sinkhorn_steps: int = 10  # in each round, which starts from the previous round's scales
    centre: bool = False
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        gram, members = task.gram(), task.support_members()
        gram = centred(gram) if self.centre else gram
        prototypes = averaged(members)
        scales = torch.ones_like(members[..., :1])
        for _ in range(self.rounds + 1):
            kernel = (self.temperature * closeness(gram, prototypes)[..., task.n_support :]).softmax(
                1
            ) + 1e-30
            for _ in range(self.sinkhorn_steps):
                scales = (task.n_query / task.n_way) / (kernel / (kernel * scales).sum(1, keepdim=True)).sum(
                    2, keepdim=True
                )
            plan = kernel * scales
            plan = plan / plan.sum(1, keepdim=True)
            prototypes = prototypes.lerp(averaged(with_queries(members, plan)), self.step)
        return Prediction(plan.argmax(1), plan.mT)
