"""The interfaces of a feature provider and of a feature space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.features.pooled import Pooled
from fslviz.features.sources import Source


class Provider(Protocol):
    """One set of features for one data set. Everything is computed when it is first asked for."""

    dataset: Dataset

    @property
    def title(self) -> str: ...

    @property
    def key(self) -> str:
        """A cache key that is equal for providers that give the same results."""

    @property
    def embedded(self) -> bool:
        """Whether the untransformed features are already in memory."""

    @property
    def has_adapter(self) -> bool: ...

    @property
    def reads_text(self) -> bool:
        """Whether the class knowledge comes from a text encoder that reads the class names."""

    @property
    def source(self) -> Source: ...

    def learnt_from_imagenet(self, space: str) -> bool:
        """Return whether ImageNet's classifier weights were among the GCN's training targets."""

    def knowledge_at_hand(self, space: str) -> bool:
        """Return whether the class knowledge is available without a download or a long fit."""

    def with_classes(self, dataset: Dataset) -> "Provider":
        """Return a provider for the same images with other senses or wordings. Features are not computed again."""

    @property
    def pooled(self) -> Pooled | None:
        """The source together with all its poolings, or None if it gives only the global vector."""

    def pooling(self, name: str) -> "Provider":
        """Return the provider for one of the poolings. For `global`, that is this provider."""

    def given(self) -> Tensor:
        """Return the untransformed features, (images, dimensions)."""

    def centre(self) -> Tensor:
        """Return the vector that the raw space subtracts from the unit features."""

    def adapter(self) -> Tensor:
        """Return the adapter's matrix W for the adapted space, if the provider `has_adapter`."""

    def features(self, space: str) -> Tensor:
        """Return the features in `space`, as (images, dimensions)."""

    def knowledge(self, space: str) -> Tensor:
        """Return GPN's knowledge prototypes, (classes, dimensions). A class without one has NaN."""

    def notes(self, space: str, knowledge: bool) -> list[str]:
        """Return notes on anything unexpected about the features and, with `knowledge`, the knowledge prototypes."""

    def leakage_warnings(self, space: str, split: str, knowledge: bool) -> list[str]:
        """Return warnings about what the provider has learnt from the very classes of `split`."""


Placing = Callable[[Tensor, int | None], Tensor]
"""A function that transforms new features into a space. It also gets the row of their original picture, or None."""


@dataclass(frozen=True)
class Space:
    """A transform of a provider's features. Each file of `features/spaces` defines one, as `SPACE`."""

    name: str
    about: str
    transform: Callable[[Provider], Tensor]
    # Names the data that the space uses beyond the episode, as a phrase that follows "uses".
    uses: Callable[[Provider], str]
    # Why the space is unavailable, if it is.
    refusal: Callable[[Sequence[Provider]], str | None] = lambda providers: None
    # Maps knowledge prototypes from the space of centred unit vectors into this space.
    place_knowledge: Callable[[Provider, Tensor], Tensor] = lambda provider, prototypes: prototypes
    # Notes on what the transform did. They may be as slow as the transform.
    notes: Callable[[Provider], list[str]] = lambda provider: []
    unit_length: bool = True
    # The same transform for the untouched features of pictures that are not in the data set.
    for_new_pictures: Callable[[Provider], Placing] = field(kw_only=True)
    plain_name: str = field(default="", kw_only=True)  # for the screen, where `name` would say too little

    @property
    def title(self) -> str:
        return self.plain_name or self.name
