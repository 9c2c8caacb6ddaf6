"""Graph Prototypical Networks: "Combat Data Shift in Few-shot Learning with Knowledge Graph"."""

from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor

from fslviz.errors import FslvizError, require_range
from fslviz.methods.class_names import AUTO_LAM, LamConstants, text_gains, weight_of_support
from fslviz.methods.protonet import TEMPERATURE, shot_allowance
from fslviz.methods.task import Prediction, Task

AUTO = "auto"


def default_lam(n_shot: float) -> float:
    """Return the default λ: the paper's 0.5 for one shot and 0.7 for five, on a line that stops at 0.9."""
    return round(min(0.9, 0.45 + 0.05 * n_shot), 2)


def prototypes(task: Task, lam: float) -> list[Tensor]:
    """Compute GPN's prototypes (Eq. 3): for each backbone, (episodes, ways, dimensions)."""
    pairs = zip(task.support_means(), task.knowledge_prototypes(), strict=True)
    return [lam * mean + (1 - lam) * known for mean, known in pairs]


def scores(task: Task, lam: float | Tensor, length: float | Tensor = 1.0) -> Tensor:
    """Compute closeness (..., episodes, queries, ways) to the `prototypes`, corrected for unequal shots.

    `length` stretches the knowledge. Either may be many values at once, shaped (..., 1, 1, 1): the square is
    expanded, so that the products of vectors are computed once for all of them.
    """
    own, known = lam, (1 - lam) * length
    named, nearness, noise = task.for_names(), [], []

    def by_knowledge(queries: Tensor, means: Tensor, knowledge: Tensor) -> Tensor:
        between, of_knowledge = ((each * knowledge).sum(-1).unsqueeze(1) for each in (means, knowledge))
        return queries @ (2 * knowledge).mT - (2 * own * between + known * of_knowledge)

    # A backbone's weight comes from the support's pictures and says nothing of its text, so text keeps an equal weight.
    weights = len(task.features) * task.shares().T[..., None, None]
    gains = text_gains(task) * torch.where(task.text_backbones().T[..., None, None] > 0, 1, weights)
    described = zip(named.queries(), named.support_means(), named.knowledge_prototypes(), strict=True)
    for queries, means, vectors, weight, gain in zip(
        task.queries(), task.support_means(), described, weights, gains, strict=True
    ):
        stands_in, from_knowledge = (
            (vectors[1] == vectors[2]).all((1, 2), keepdim=True),
            by_knowledge(*vectors),
        )
        if named is not task:
            from_knowledge = torch.where(stands_in, by_knowledge(queries, means, means), from_knowledge)
        from_support = own * (queries @ (2 * means).mT) - own**2 * (means * means).sum(-1).unsqueeze(1)
        nearness.append(weight * from_support + gain * known * from_knowledge)
        # A prototype carries λ² of its support mean's noise, or all of it where that mean stands in for knowledge.
        noise.append(weight * (own**2 * ~stands_in + stands_in))
    allowances = [share * allowance for share, allowance in zip(noise, shot_allowance(task), strict=True)]
    return torch.stack(nearness).mean(0) + torch.stack(allowances).mean(0)


def auto_lam(task: Task, constants: LamConstants = AUTO_LAM) -> Tensor:
    """Choose λ for each episode, rounded to hundredths as on the slider. Without text knowledge it is `default_lam`."""
    text = task.text_backbones().any(1)
    usual = task.features[0].new_full(text.shape, default_lam(task.n_shot))
    return (
        torch.where(text, weight_of_support(task, constants).round(decimals=2), usual)
        if text.any()
        else usual
    )


@dataclass(frozen=True)
class GPN:
    """ProtoNet on prototypes λ · support mean + (1 − λ) · knowledge prototype."""

    lam: float | str | None = AUTO
    constants: LamConstants = field(default=AUTO_LAM, metadata={"fixed": True})
    needs_knowledge: ClassVar[bool] = True
    any_length: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if isinstance(self.lam, str) and self.lam != AUTO:
            raise FslvizError(f"lam must be a number from 0 to 1, or {AUTO}, and not {self.lam!r}.")
        if not isinstance(self.lam, str | None):
            require_range("lam", self.lam, 0, 1)

    def lam_for(self, task: Task) -> float | Tensor:
        """Return the λ that was given, or else an automatic one for each episode, as (episodes, 1, 1)."""
        if self.lam is None or isinstance(self.lam, str):
            return auto_lam(task, self.constants).view(-1, 1, 1)
        return self.lam

    def __call__(self, task: Task) -> Prediction:
        task = task.rescaled()
        lam = self.lam_for(task)
        return Prediction.from_logits(TEMPERATURE * sharpness(task, lam) * scores(task, lam))


def sharpness(task: Task, lam: float | Tensor) -> Tensor:
    """Return the factor by which the scores are scaled up when only some of the backbones have text knowledge."""
    text = task.text_backbones().sum(1).view(-1, 1, 1)
    return torch.where(text > 0, lam + (1 - lam) * len(task.features) / text.clamp(min=1), 1)


def sweep(task: Task, lams: Tensor) -> Tensor:
    """Compute GPN's labels for many values of λ at once, as (λs, episodes, queries)."""
    return scores(task.rescaled(), lams.view(-1, 1, 1, 1)).argmax(-1)


def sweep_probabilities(task: Task, lams: Tensor) -> Tensor:
    """Compute GPN's probabilities for many values of λ at once, as (λs, episodes, queries, ways)."""
    task, lams = task.rescaled(), lams.view(-1, 1, 1, 1)
    return (TEMPERATURE * sharpness(task, lams) * scores(task, lams)).softmax(-1)
