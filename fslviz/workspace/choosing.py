"""Combine a backbone's poolings into a task's features, so that methods need not know about poolings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fslviz.features.poolings import GLOBAL, patch_poolings
from fslviz.methods.task import Task
from fslviz.methods.weighing import (
    WEIGHING,
    Shrinking,
    WeighingConstants,
    can_check_labels,
    mixed,
    weights_of,
)

Parts = Sequence[Mapping[str, Tensor]]
"""For each backbone, a mapping from a pooling's name to its vectors (episodes, images, dimensions)."""
_MOST_NAMED, _WORTH_NAMING = 3, 0.05


@dataclass(frozen=True)
class PoolingWeights:
    """The weight that each episode of a batch gives to each pooling of each backbone."""

    weights: list[Tensor]  # for each backbone, (episodes, poolings). Together they add up to one.
    shrinkings: list[Shrinking] | None = None
    by_support: bool = False

    @classmethod
    def fixed(cls, parts: Parts, by_priors: bool) -> "PoolingWeights":
        """Return fixed weights: the backbones count equally, and their poolings count equally or by their priors."""
        episodes = len(next(iter(parts[0].values())))
        priors = [torch.tensor([_prior(name) if by_priors else 1.0 for name in each]) for each in parts]
        return cls([(each / each.sum() / len(parts)).expand(episodes, -1) for each in priors])

    @classmethod
    def of(
        cls,
        supports: Parts,
        labels: Tensor,
        ways: int,
        constants: WeighingConstants = WEIGHING,
        shrinks: bool = True,
    ) -> "PoolingWeights":
        """Fit the weights to the support set. With one shot, the global vectors keep nearly all of the weight."""
        members = one_hot(labels, ways).float()
        informed = can_check_labels(members)
        share = 1.0 if informed else constants.one_shot_share
        priors = [
            torch.tensor([_prior(name) * (1.0 if name == GLOBAL else share) for name in each])
            for each in supports
        ]
        vectors = [vector for each in supports for vector in each.values()]
        flat = weights_of(vectors, torch.cat([each / each.sum() for each in priors]), members, constants)
        weights = list(flat.split(list(map(len, supports)), dim=1))
        if not (informed and shrinks):
            return cls(weights, by_support=informed)
        return cls(weights, [Shrinking.of(each, members, constants) for each in cls(weights)(supports)], True)

    def __call__(self, parts: Parts) -> tuple[Tensor, ...]:
        """Combine the poolings by these weights, and return one vector for each backbone and image."""
        joined = [
            mixed(list(each.values()), weights) for each, weights in zip(parts, self.weights, strict=True)
        ]
        return (
            tuple(joined)
            if self.shrinkings is None
            else tuple(shrink(each) for shrink, each in zip(self.shrinkings, joined, strict=True))
        )

    @property
    def backbone_weights(self) -> Tensor:
        return torch.stack([each.sum(1) for each in self.weights], dim=1)

    def in_words(self, names: list[str]) -> str:
        """Describe the first episode's weights in a sentence. `names` has a name for each pooling of each backbone."""
        if not self.by_support:
            return "One example a class is too few to choose a pooling, so nearly all weight is on the global one."
        weights = torch.cat(self.weights, dim=1)[0]
        first, *others = weights.argsort(descending=True)[:_MOST_NAMED].tolist()
        named = [first, *(place for place in others if weights[place] >= _WORTH_NAMING)]
        *before, last = (f"{weights[place]:.0%} on {names[place]}" for place in named)
        return (
            f"The support weighs the poolings: it puts {', '.join(before)}{' and ' if before else ''}{last}."
        )

    def applied_to(self, task: Task, parts: Parts) -> Task:
        """Return the task with the weighted poolings as its features.

        The given `task` holds the global vectors, which are the only ones that class knowledge describes. It stays
        available as the result's `for_names`.
        """
        weighed = Task(
            self(parts), task.support_labels, task.n_way, weights=self.backbone_weights, unweighed=task
        )
        if task.knowledge is None:
            return weighed
        knowledge = []
        for own, known, means, new_means in zip(
            parts, task.knowledge, task.support_means(), weighed.support_means(), strict=True
        ):
            stands_in = (known == means).all((1, 2), keepdim=True)
            knowledge.append(torch.where(stands_in, new_means, padded(known, own)))
        return replace(weighed, knowledge=tuple(knowledge), from_text=task.from_text)


def padded(known: Tensor, poolings: Mapping[str, Tensor]) -> Tensor:
    """Put knowledge prototypes in the global vector's place, with zeros for the other poolings."""
    shape = known.shape[:-1]
    return torch.cat(
        [
            known if name == GLOBAL else known.new_zeros(*shape, each.shape[-1])
            for name, each in poolings.items()
        ],
        -1,
    )


def _prior(name: str) -> float:
    return 1.0 if name == GLOBAL else patch_poolings()[name].prior
