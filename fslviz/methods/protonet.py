"""Snell et al., "Prototypical Networks for Few-shot Learning" (2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from fslviz.methods.task import Prediction, Task

# Unit vectors are at most 2 apart, so without a temperature every softmax would be nearly flat.
TEMPERATURE = 10.0


def closeness(queries: Sequence[Tensor], prototypes: Sequence[Tensor]) -> Tensor:
    """Negative squared distances (episodes, queries, prototypes), averaged over the backbones.

    The query's own length is left out: it is the same for every prototype.
    """
    each = [2 * q @ p.mT - p.square().sum(-1).unsqueeze(1) for q, p in zip(queries, prototypes, strict=True)]
    return torch.stack(each).mean(0)


@dataclass(frozen=True)
class ProtoNet:
    """Each query takes the class of the nearest support mean."""

    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        return Prediction.from_logits(TEMPERATURE * closeness(task.queries(), task.support_means()))
