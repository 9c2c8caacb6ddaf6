"""Zanella et al., "Boosting Vision-Language Models with Transduction" (2024), in its few-shot form."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch.nn.functional import normalize

from fslviz.errors import require_count
from fslviz.methods.class_names import closeness_to_knowledge
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class TransCLIP:
    """A Gaussian mixture on support and queries, held to the zero-shot answers and smoothed over neighbours."""

    temperature: float = 7.0  # of the zero-shot answers
    text_weight: float = 0.5
    support_weight: float = 0.33  # of the whole support, against all the queries
    likelihood_weight: float = 0.0058
    neighbours: int = 3
    rounds: int = 10
    inner_rounds: int = 5
    needs_knowledge: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in ("neighbours", "rounds", "inner_rounds"):
            require_count(name, getattr(self, name), 0, 10_000)

    def __call__(self, task: Task) -> Prediction:
        features, split, labels = task.joined(), task.n_support, task.support_one_hot()
        prior = (self.temperature * closeness_to_knowledge(task)).log_softmax(-1)
        cosines = task.gram()
        cosines.diagonal(dim1=1, dim2=2).fill_(-2)
        near, count = torch.zeros_like(cosines), min(self.neighbours, cosines.shape[1] - 1)
        values, places = cosines.topk(count)
        near.scatter_(2, places, values.clamp(min=0))
        near = (near + near.mT)[:, split:] / (2 * max(count, 1))
        anchors = labels * self.support_weight * task.n_query / split
        weights = torch.cat([anchors, prior.exp()], dim=1)
        squares = weights.sum(-1, keepdim=True).mT @ features.square()  # Each image's weights keep their sum.
        beliefs, variances = prior.exp(), torch.full_like(squares, 1 / features.shape[-1])
        for turn in range(self.rounds + 1):
            weights = torch.cat([anchors, beliefs], dim=1)
            sums, sizes = weights.mT @ features, weights.sum(1).unsqueeze(-1)
            means = normalize(sums, dim=-1)
            if turn:  # One diagonal covariance, which all classes share.
                scatter = squares + (sizes * means.square() - 2 * sums * means).sum(1, keepdim=True)
                variances = (scatter / sizes.sum(1, keepdim=True)).clamp(min=1e-8)
            scaled = means / variances
            likelihood = features[:, split:] @ scaled.mT - (scaled * means).sum(-1).unsqueeze(1) / 2
            fixed = self.text_weight * prior + self.likelihood_weight * likelihood
            for _ in range(self.inner_rounds):
                beliefs = (fixed + near @ torch.cat([labels, beliefs], dim=1)).softmax(-1)
        return Prediction(beliefs.argmax(-1), beliefs)
