"""Liu et al., "Prototype Rectification for Few-Shot Learning" (2020)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from fslviz.methods.peers.gram import averaged, cosines, with_queries
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class BDCSPN:
    """Move the queries' mean onto the support's, then estimate the prototypes once more with their help."""

    temperature: float = 15.0
    hard: bool = False  # a query counts for its nearest class alone, by exp(temperature × cosine)
    keep_shift: bool = False  # classify the moved queries, not the original ones
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        gram, prototypes = self.rectified(task)
        return Prediction.from_logits(self.temperature * cosines(gram, prototypes)[..., task.n_support :].mT)

    def rectified(self, task: Task) -> tuple[Tensor, Tensor]:
        """Return the Gram matrix to classify in, and the rectified prototypes as weights on the images."""
        members, shift, split = task.support_members(), _shift(task), task.n_support
        gram = task.gram()
        moved = _shifted(gram, shift)
        logits = self.temperature * cosines(moved, members)
        if self.hard:
            nearest = logits[..., split:] == logits[..., split:].amax(1, keepdim=True)
            weights = averaged(
                with_queries(members, nearest.to(gram.dtype)) * (logits - logits.amax(-1, keepdim=True)).exp()
            )
        else:
            weights = averaged(with_queries(members, logits[..., split:].softmax(1)))
        if self.keep_shift:
            return moved, weights
        return gram, weights + weights[..., split:].sum(-1, keepdim=True) * shift


def _shift(task: Task) -> Tensor:
    """Return the vector support mean − query mean, as weights on the images."""
    like = task.features[0]
    return torch.cat(
        [
            like.new_full((task.n_support,), 1 / task.n_support),
            like.new_full((task.n_query,), -1 / task.n_query),
        ]
    )


def _shifted(gram: Tensor, shift: Tensor) -> Tensor:
    moved = (shift < 0).to(gram.dtype)
    along = (gram @ shift).unsqueeze(-1)
    half = (along + 0.5 * (shift @ along).unsqueeze(-1) * moved.unsqueeze(-1)) * moved
    return gram + half + half.mT
