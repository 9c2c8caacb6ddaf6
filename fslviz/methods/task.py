"""What a method is given and what it gives back. Every tensor leads with an episode dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from fslviz.data.episodes import MAX_EPISODE_IMAGES
from fslviz.errors import FslvizError


def joined(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), dim=-1) / len(parts) ** 0.5


@dataclass(frozen=True)
class Task:
    """A batch of episodes as a method sees them: no query labels, no domains."""

    features: tuple[Tensor, ...]  # one a backbone: unit vectors (episodes, supports + queries, dimensions)
    support_labels: Tensor  # (episodes, supports)
    n_way: int
    knowledge: tuple[Tensor, ...] | None = None  # one a backbone: (episodes, ways, dimensions)

    @property
    def n_support(self) -> int:
        return self.support_labels.shape[1]

    @property
    def n_query(self) -> int:
        return self.features[0].shape[1] - self.n_support

    @property
    def n_shot(self) -> float:
        """Support images a class, on average."""
        return self.n_support / self.n_way

    def support_one_hot(self) -> Tensor:
        """(episodes, supports, ways)"""
        return one_hot(self.support_labels, self.n_way).to(self.features[0].dtype)

    def queries(self) -> list[Tensor]:
        return [features[:, self.n_support :] for features in self.features]

    def support_means(self) -> list[Tensor]:
        """One a backbone: (episodes, ways, dimensions)."""
        members = self.support_one_hot()
        averaging = (members / members.sum(1, keepdim=True)).mT
        return [averaging @ features[:, : self.n_support] for features in self.features]

    def grams(self) -> Tensor:
        """Cosines of all pairs of images, (episodes, backbones, images, images)."""
        images = self.n_support + self.n_query
        if images > MAX_EPISODE_IMAGES:
            raise FslvizError(
                f"This method compares all pairs of images, so it takes at most {MAX_EPISODE_IMAGES:,}, "
                f"not {images:,}. protonet and gpn take any number."
            )
        return torch.stack([features @ features.mT for features in self.features], dim=1)

    def joined(self) -> Tensor:
        """The backbones side by side, at unit length: (episodes, images, dimensions)."""
        return joined(self.features)

    def gram(self) -> Tensor:
        """Cosines between the `joined` features, (episodes, images, images)."""
        return self.grams().mean(1)

    def support_members(self) -> Tensor:
        """(episodes, ways, images): one where an image is a support of the class, and zero for every query."""
        return pad(self.support_one_hot().mT, (0, self.n_query))

    def to(self, device: torch.device) -> "Task":
        knowledge = self.knowledge and tuple(known.to(device) for known in self.knowledge)
        return Task(
            tuple(f.to(device) for f in self.features), self.support_labels.to(device), self.n_way, knowledge
        )

    def knowledge_prototypes(self) -> tuple[Tensor, ...]:
        if self.knowledge is None:
            raise FslvizError("This method needs knowledge prototypes, and the task has none.")
        return self.knowledge


@dataclass(frozen=True)
class Prediction:
    labels: Tensor  # (episodes, queries)
    probabilities: Tensor  # (episodes, queries, ways)

    @classmethod
    def from_logits(cls, logits: Tensor) -> "Prediction":
        return cls(logits.argmax(-1), logits.softmax(-1))


class Method(Protocol):
    """Stateless: the same task always gets the same prediction."""

    @property
    def needs_knowledge(self) -> bool: ...

    def __call__(self, task: Task) -> Prediction: ...
