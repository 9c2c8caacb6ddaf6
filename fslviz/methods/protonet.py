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
    """Compute negative squared distances (episodes, queries, prototypes), averaged over the backbones.

    The query's own length is left out: it is the same for every prototype.
    """
    each = [
        q @ (2 * p).mT - p.square().sum(-1).unsqueeze(1) for q, p in zip(queries, prototypes, strict=True)
    ]
    return torch.stack(each).mean(0)


def closeness_to_support(task: Task) -> Tensor:
    """Compute `closeness` to the support means, averaged with the task's weights for the backbones."""
    pairs = zip(task.queries(), task.support_means(), strict=True)
    return task.averaged(torch.stack([closeness([queries], [means]) for queries, means in pairs], dim=1))


def shot_allowance(task: Task) -> Tensor:
    """Compute the correction to closeness for classes with unequal shots, as (backbones, episodes, 1, ways).

    The mean of n examples lies (1 − w)/n further from its own class, in squared distance, than the true
    centre does, where w is the cosine between two members. Left in, that sends nearly every query to the
    class with the most examples. With equal shots the allowance is zero, as it is on untouched features.
    """
    shots = task.support_one_hot().sum(1)
    lengths = torch.stack([mean.square().sum(-1) for mean in task.support_means()])
    several = shots > 1
    pairs = (shots * lengths - 1) / (shots - 1).clamp(min=1) * several
    within = pairs.sum(-1, keepdim=True) / several.sum(-1, keepdim=True).clamp(min=1)
    return (task.unit_length * (1 - within) * (1 / shots - 1 / shots.amax(1, keepdim=True))).unsqueeze(2)


@dataclass(frozen=True)
class ProtoNet:
    """Each query takes the class of the nearest support mean."""

    needs_knowledge: ClassVar[bool] = False
    any_length: ClassVar[bool] = True

    def logits(self, task: Task) -> Tensor:
        task = task.rescaled()
        return TEMPERATURE * (
            closeness_to_support(task) + task.averaged(shot_allowance(task).transpose(0, 1))
        )

    def __call__(self, task: Task) -> Prediction:
        return Prediction.from_logits(self.logits(task))
