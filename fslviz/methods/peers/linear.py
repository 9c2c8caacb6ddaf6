"""Logistic regression on the support, as in Tian et al., "Rethinking Few-Shot Image Classification" (2020)."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from fslviz.errors import require_range
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class Linear:
    """scikit-learn's `LogisticRegression(C=c, fit_intercept=False)`, for all the episodes at once."""

    c: float = 30.0
    needs_knowledge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_range("c", self.c, 1e-4, 1e4)

    def __call__(self, task: Task) -> Prediction:
        return Prediction.from_logits(self.logits(task))

    def logits(self, task: Task) -> Tensor:
        support, queries = task.joined().split([task.n_support, task.n_query], dim=1)
        support = support.detach()  # Heat maps differentiate by the query alone.
        gram, targets = support @ support.mT, task.support_one_hot()
        # The weights are a sum of support vectors. Nesterov's steps find its coefficients.
        condition = 1 + self.c / 2 * gram.abs().sum(1, keepdim=True).amax(2, keepdim=True)
        momentum = (condition.sqrt() - 1) / (condition.sqrt() + 1)
        coefficients = ahead = torch.zeros_like(targets)
        for _ in range(math.ceil(14 * float(condition.max()) ** 0.5)):
            latest = ahead + (self.c * (targets - (gram @ ahead).softmax(-1)) - ahead) / condition
            coefficients, ahead = latest, latest + momentum * (latest - coefficients)
        return queries @ (support.mT @ coefficients)
