"""The transductive classifier of Bendou et al., "EASY" (2022)."""

from dataclasses import dataclass
from typing import ClassVar

from fslviz.methods.peers.gram import averaged, closeness, with_queries
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class SoftKMeans:
    """k-means from the support means, in which every query counts for every class by its probability."""

    temperature: float = 24.0
    rounds: int = 30
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        gram, members = task.gram(), task.support_members()
        for _ in range(self.rounds + 1):
            logits = self.temperature * closeness(gram, averaged(members))[..., task.n_support :]
            members = with_queries(members, logits.softmax(1))
        return Prediction.from_logits(logits.mT)
