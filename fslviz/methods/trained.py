"""Methods that work only with a model that was trained for them."""

from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import linear, logsigmoid, normalize, relu

from fslviz.methods.protonet import TEMPERATURE
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True, eq=False)
class RelationNet:
    """Sung et al., "Learning to Compare" (2018): a small network scores each query against each class."""

    weights: dict[str, Tensor] = field(default_factory=dict, repr=False, metadata={"fixed": True})
    needs_knowledge: ClassVar[bool] = False

    def scores(self, task: Task) -> Tensor:
        """Compute the logits of the relation scores, as (episodes, queries, ways)."""
        (queries,), (means,) = task.queries(), task.support_means()
        w, width = {name: each.to(queries) for name, each in self.weights.items()}, queries.shape[-1]
        scores = []
        for mean in normalize(means, dim=-1).split(1, dim=1):  # a class at a time, to save memory
            pairs = torch.cat([queries * mean * width, (queries - mean).abs() * width**0.5], dim=-1)
            hidden = relu(linear(pairs, w["0.weight"], w["0.bias"]))
            scores.append(linear(hidden, w["1.weight"], w["1.bias"]))
        return torch.cat(scores, dim=-1)

    def __call__(self, task: Task) -> Prediction:
        return Prediction.from_logits(logsigmoid(self.scores(task)))


@dataclass(frozen=True)
class KTN:
    """Peng et al., "Few-Shot Image Recognition with Knowledge Transfer" (2019): two cosine classifiers, summed.

    One comes from the support. The other comes from the GCN, and weighs as much as one shot of the first.
    """

    needs_knowledge: ClassVar[bool] = True

    def __call__(self, task: Task) -> Prediction:
        parts = zip(task.queries(), task.support_means(), task.knowledge_prototypes(), strict=True)
        cosines = [q @ (normalize(m, dim=-1) + normalize(k, dim=-1) / task.n_shot).mT for q, m, k in parts]
        return Prediction.from_logits(TEMPERATURE * task.averaged(torch.stack(cosines, dim=1)))
