"""A method's input (`Task`) and output (`Prediction`). Every tensor's first dimension is the episode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from fslviz.data.episodes.settings import MAX_EPISODE_IMAGES
from fslviz.errors import FslvizError
from fslviz.features.normalising import unit_length
from fslviz.methods.weighing import mixed


def require_few_for_pairs(images: int) -> None:
    if images > MAX_EPISODE_IMAGES:
        raise FslvizError(
            f"This method compares all pairs of images, so it takes at most {MAX_EPISODE_IMAGES:,}, "
            f"not {images:,}. mixture, protonet and gpn take any number."
        )


def joined(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), dim=-1) / len(parts) ** 0.5


@dataclass(frozen=True)
class Task:
    """A batch of episodes as a method sees them: no query labels, no domains.

    Attributes:
        features: One for each backbone, (episodes, supports + queries, dimensions). The support comes first.
        support_labels: (episodes, supports), from 0 to `n_way` − 1.
        n_way: The number of classes.
        knowledge: GPN's knowledge prototypes, if the method asked: one for each backbone,
            (episodes, ways, dimensions).
        unit_length: The features have length one, as in every space but `given`.
        from_text: (episodes, backbones), true where `knowledge` is a text encoder's reading of the class names.
            Beside such a backbone, the others have zeros.
        weights: (episodes, backbones), adding up to one: how much each backbone should count, if the support has
            weighed them. `joined`, `gram` and `averaged` apply them.
        unweighed: If poolings have changed the features, the task on the global vectors, which knowledge describes.
            `knowledge` then has zeros in the other poolings' places.

    Example:
        >>> demo = fslviz.open("demo", backbones="dinov2")
        >>> task = demo.task([demo.episode(0), demo.episode(1)])
        >>> task.queries()[0].shape, task.support_means()[0].shape
        (torch.Size([2, 75, 384]), torch.Size([2, 5, 384]))
    """

    features: tuple[Tensor, ...]
    support_labels: Tensor
    n_way: int
    knowledge: tuple[Tensor, ...] | None = None
    unit_length: bool = True
    from_text: Tensor | None = None
    weights: Tensor | None = None
    unweighed: "Task | None" = None

    @property
    def n_support(self) -> int:
        """The number of support images in each episode."""
        return self.support_labels.shape[1]

    @property
    def n_query(self) -> int:
        """The number of queries in each episode."""
        return self.features[0].shape[1] - self.n_support

    @property
    def n_shot(self) -> float:
        """The mean number of support images in a class."""
        return self.n_support / self.n_way

    def support_one_hot(self) -> Tensor:
        """Return the support labels in one-hot form, as (episodes, supports, ways)."""
        return one_hot(self.support_labels, self.n_way).to(self.features[0].dtype)

    def queries(self) -> list[Tensor]:
        """Return the queries' features: for each backbone, (episodes, queries, dimensions)."""
        return [features[:, self.n_support :] for features in self.features]

    def support_means(self) -> list[Tensor]:
        """Return each class's mean support vector: for each backbone, (episodes, ways, dimensions)."""
        members = self.support_one_hot()
        averaging = (members / members.sum(1, keepdim=True).clamp(min=1)).mT
        return [averaging @ features[:, : self.n_support] for features in self.features]

    def grams(self) -> Tensor:
        """Compute each backbone's Gram matrix, as (episodes, backbones, images, images). Unit vectors give cosines."""
        require_few_for_pairs(self.n_support + self.n_query)
        return torch.stack([features @ features.mT for features in self.features], dim=1)

    def for_names(self) -> "Task":
        """Return the task whose features can be compared with knowledge prototypes: `unweighed`, or else this one."""
        return self.unweighed or self

    def shares(self) -> Tensor:
        """Return the backbones' weights (episodes, backbones), which are equal if `weights` is None."""
        like, count = self.features[0], len(self.features)
        return like.new_full((len(like), count), 1 / count) if self.weights is None else self.weights.to(like)

    def averaged(self, values: Tensor) -> Tensor:
        """Take the weighted mean over the backbones of a tensor (episodes, backbones, rows, columns)."""
        return values.mean(1) if self.weights is None else (values * self.shares()[..., None, None]).sum(1)

    def joined(self, parts: Sequence[Tensor] | None = None) -> Tensor:
        """Concatenate the backbones' features (or `parts`), each scaled by the square root of its weight.

        The result is (episodes, images, dimensions).
        """
        parts = self.features if parts is None else parts
        return joined(parts) if self.weights is None else mixed(parts, self.shares())

    def gram(self) -> Tensor:
        """Compute the Gram matrix of the `joined` features, as (episodes, images, images)."""
        return self.averaged(self.grams())

    def support_members(self) -> Tensor:
        """Return one-hot class memberships (episodes, ways, images) for the support, with zeros for every query."""
        return pad(self.support_one_hot().mT, (0, self.n_query))

    def normalised(self) -> "Task":
        """Return the task with every vector at unit length, for methods that treat dot products as cosines."""
        if self.unit_length:
            return self
        knowledge = self.knowledge and tuple(map(unit_length, self.knowledge))
        return replace(
            self, features=tuple(map(unit_length, self.features)), knowledge=knowledge, unit_length=True
        )

    def rescaled(self) -> "Task":
        """Return the task centred on the support's mean, and scaled so that the support lies about one from the origin.

        Distances keep their order, and one temperature suits features of any size.
        """
        if self.unit_length:
            return self
        supports = [features[:, : self.n_support].double() for features in self.features]
        origins = [support.mean(1, keepdim=True) for support in supports]
        spread = torch.stack([support.var(1, correction=0).sum(-1) for support in supports]).mean(0).sqrt()
        scale = torch.where(spread > 0, spread, 1).view(-1, 1, 1)

        def moved(parts: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return tuple((p - o.to(p)) / scale.to(p) for p, o in zip(parts, origins, strict=True))

        knowledge = self.knowledge and tuple(  # Zeros stand for no knowledge, and stay.
            new * old.any(-1, keepdim=True)
            for new, old in zip(moved(self.knowledge), self.knowledge, strict=True)
        )
        return replace(self, features=moved(self.features), knowledge=knowledge)

    def to(self, device: torch.device | str) -> "Task":
        """Return the task on another device."""
        return self._map(lambda tensor: tensor.to(device))

    def copy(self) -> "Task":
        """Return a copy of the task that shares no memory with this one."""
        return self._map(torch.clone)

    def _map(self, change: Callable[[Tensor], Tensor]) -> "Task":
        knowledge = self.knowledge and tuple(map(change, self.knowledge))
        features, labels = tuple(map(change, self.features)), change(self.support_labels)
        text, weights = (None if each is None else change(each) for each in (self.from_text, self.weights))
        return replace(
            self,
            features=features,
            support_labels=labels,
            knowledge=knowledge,
            from_text=text,
            weights=weights,
            unweighed=self.unweighed and self.unweighed._map(change),
        )

    def knowing(self, prototypes: Sequence[Tensor], reads_text: Sequence[bool]) -> "Task":
        """Return the task with these knowledge prototypes, which are NaN for a class that has none.

        Knowledge of only some classes would tilt an episode towards them, so that backbone then has none at all.
        Its support means stand in, which makes GPN ProtoNet. Beside text knowledge, a GCN's adds nothing to the
        accuracy, so every other backbone gets zeros.
        """
        whole = torch.stack([~each.isnan().flatten(1).any(1) for each in prototypes], dim=1)
        from_text = whole & torch.tensor(reads_text)
        rows = zip(whole.T, prototypes, self.support_means(), strict=True)
        no_text, knowledge = ~from_text.any(1).view(-1, 1, 1), []
        for (has, known, means), is_text in zip(rows, reads_text, strict=True):
            known = known if is_text else known * no_text
            knowledge.append(torch.where(has.view(-1, 1, 1), known, means * no_text))
        return replace(self, knowledge=tuple(knowledge), from_text=from_text)

    def text_backbones(self) -> Tensor:
        """Return a mask (episodes, backbones) of ones where a backbone has text knowledge, and zeros elsewhere."""
        like = self.features[0]
        return (
            like.new_zeros(len(like), len(self.features))
            if self.from_text is None
            else self.from_text.to(like)
        )

    def knowledge_prototypes(self) -> tuple[Tensor, ...]:
        """Return `knowledge`, or raise an error if the task has none."""
        if self.knowledge is None:
            raise FslvizError(
                "The task has no knowledge prototypes. Ask with @fslviz.register_method(NAME, needs_knowledge=True)."
            )
        return self.knowledge


@dataclass(frozen=True)
class Prediction:
    labels: Tensor  # (episodes, queries)
    probabilities: Tensor  # (episodes, queries, ways)
    # (episodes, queries): the probability of being of any of the classes, if the method gives one.
    belongs: Tensor | None = None

    @classmethod
    def from_logits(cls, logits: Tensor) -> "Prediction":
        return cls(logits.argmax(-1), logits.softmax(-1))


class Method(Protocol):
    """A few-shot classifier from a task to a prediction. It is stateless: the same task gets the same prediction.

    It gets unit vectors, unless it has `any_length = True`.
    """

    @property
    def needs_knowledge(self) -> bool: ...

    def __call__(self, task: Task) -> Prediction: ...
