"""Boudiaf et al., "Open-Set Likelihood Maximization for Few-Shot Learning" (2023), arXiv 2301.08390."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch.nn.functional import normalize

from fslviz.errors import require_count, require_range
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class OSLO:
    """Soft k-means by cosines, in which a query counts only as far as it seems to be of any class."""

    inlier_entropy: float = 0.15  # the weights of the two entropy penalties
    class_entropy: float = 0.1
    rounds: int = 5
    needs_knowledge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_count("rounds", self.rounds, 1, 10_000)
        for name in ("inlier_entropy", "class_entropy"):
            require_range(name, getattr(self, name), 1e-4, 1e4)

    def __call__(self, task: Task) -> Prediction:
        features, labels = task.joined(), task.support_one_hot()
        features = normalize(features - features.mean(1, keepdim=True), dim=-1)
        queries = features[:, task.n_support :]
        cosines = queries @ normalize(labels.mT @ features[:, : task.n_support], dim=-1).mT
        beliefs = torch.full_like(cosines, 1 / task.n_way)
        for _ in range(self.rounds):
            belongs = ((beliefs * cosines).sum(-1, keepdim=True) / self.inlier_entropy).sigmoid()
            beliefs = (belongs * cosines / self.class_entropy).softmax(-1)
            centroids = torch.cat([labels, belongs * beliefs], dim=1).mT @ features
            cosines = queries @ normalize(centroids, dim=-1).mT
        logits = cosines / self.class_entropy
        return Prediction(logits.argmax(-1), logits.softmax(-1), belongs[..., 0])
