"""Radford et al., "Learning Transferable Visual Models From Natural Language Supervision" (2021)."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from fslviz.methods.class_names import closeness_to_knowledge
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class ZeroShot:
    """Gives each query the class of the nearest knowledge prototype, ignoring the support's labels."""

    temperature: float = 11.0
    needs_knowledge: ClassVar[bool] = True
    any_length: ClassVar[bool] = True

    def logits(self, task: Task) -> Tensor:
        return self.temperature * closeness_to_knowledge(task.rescaled())

    def __call__(self, task: Task) -> Prediction:
        return Prediction.from_logits(self.logits(task))
