"""Graph Prototypical Networks: "Combat Data Shift in Few-shot Learning with Knowledge Graph"."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from fslviz.errors import require_range
from fslviz.methods.protonet import TEMPERATURE, closeness, shot_allowance
from fslviz.methods.task import Prediction, Task


def default_lam(n_shot: float) -> float:
    """The paper's 0.5 for one shot and 0.7 for five, joined by a line that stops at 0.9."""
    return round(min(0.9, 0.45 + 0.05 * n_shot), 2)


def prototypes(task: Task, lam: float) -> list[Tensor]:
    """Eq. 3, one a backbone: (episodes, ways, dimensions)."""
    pairs = zip(task.support_means(), task.knowledge_prototypes(), strict=True)
    return [lam * mean + (1 - lam) * known for mean, known in pairs]


def _allowance(task: Task, lam: float | Tensor) -> Tensor:
    """A prototype carries λ² of its support mean's noise, or all of it where that mean stands in for knowledge."""
    pairs = zip(task.support_means(), task.knowledge_prototypes(), strict=True)
    stands_in = torch.stack([(mean == known).all((1, 2), keepdim=True) for mean, known in pairs])
    allowance = shot_allowance(task)
    return (lam**2 * allowance * ~stands_in + allowance * stands_in).mean(-4)


@dataclass(frozen=True)
class GPN:
    """ProtoNet on prototypes λ · support mean + (1 − λ) · knowledge prototype."""

    lam: float | None = None  # None: by the number of shots
    needs_knowledge: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.lam is not None:
            require_range("lam", self.lam, 0, 1)

    def __call__(self, task: Task) -> Prediction:
        lam = default_lam(task.n_shot) if self.lam is None else self.lam
        nearness = closeness(task.queries(), prototypes(task, lam)) + _allowance(task, lam)
        return Prediction.from_logits(TEMPERATURE * nearness)


def sweep(task: Task, lams: Tensor) -> Tensor:
    """GPN's labels for many λ at once, (λs, episodes, queries).

    Closeness is quadratic in λ, so three values fix it: ‖q − p‖² loses λ(1 − λ)‖mean − knowledge‖²
    against the straight line between its ends.
    """
    means, known = task.support_means(), task.knowledge_prototypes()
    gap = torch.stack([(m - k).square().sum(-1) for m, k in zip(means, known, strict=True)]).mean(0)
    at_one, at_zero = closeness(task.queries(), means), closeness(task.queries(), known)
    lam = lams.view(-1, 1, 1, 1)
    bend = lam * (1 - lam) * gap.unsqueeze(1) + _allowance(task, lam.unsqueeze(1))
    return (lam * at_one + (1 - lam) * at_zero + bend).argmax(-1)
