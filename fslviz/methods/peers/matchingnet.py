"""Vinyals et al., "Matching Networks for One Shot Learning" (2016), without the context LSTMs."""

from dataclasses import dataclass
from typing import ClassVar

import torch

from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class MatchingNet:
    """Classifies by a softmax of the cosines to the support images, summed by class."""

    temperature: float = 10.0
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        split = task.n_support
        cosines = task.averaged(torch.stack([f[:, split:] @ f[:, :split].mT for f in task.features], dim=1))
        probabilities = (self.temperature * cosines).softmax(-1) @ task.support_one_hot()
        return Prediction(probabilities.argmax(-1), probabilities)
