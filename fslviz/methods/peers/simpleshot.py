"""Wang et al., "SimpleShot: Revisiting Nearest-Neighbor Classification for Few-Shot Learning" (2019)."""

from dataclasses import dataclass
from typing import ClassVar

from torch.nn.functional import normalize

from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class SimpleShot:
    """Classifies by the cosine to each class's support mean."""

    temperature: float = 20.0
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        prototypes = normalize(task.joined(task.support_means()), dim=-1)
        return Prediction.from_logits(self.temperature * task.joined(task.queries()) @ prototypes.mT)
