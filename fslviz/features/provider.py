"""What a workspace asks of whatever gives it features, and what a feature space is."""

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
        """Equal for providers that give the same results."""

    @property
    def embedded(self) -> bool:
        """Its untouched features are in memory."""

    @property
    def has_adapter(self) -> bool: ...

    @property
    def reads_text(self) -> bool:
        """Its knowledge is a text encoder's reading of the class names."""

    @property
    def source(self) -> Source: ...

    def learnt_from_imagenet(self, space: str) -> bool:
        """Its GCN had ImageNet's classifier rows among its targets."""

    def knowledge_at_hand(self, space: str) -> bool:
        """Its knowledge needs neither a download nor a long fit."""

    def with_classes(self, dataset: Dataset) -> "Provider":
        """For the same images with other senses or wordings. Features are not computed again."""

    @property
    def pooled(self) -> Pooled | None:
        """Its source with all its poolings, or None if it has only the global vector."""

    def pooling(self, name: str) -> "Provider":
        """The provider of one of its poolings. That of `global` is itself."""

    def given(self) -> Tensor:
        """The features untouched, (images, dimensions)."""

    def centre(self) -> Tensor:
        """The origin of the raw space."""

    def adapter(self) -> Tensor:
        """The W of the adapted space, if it `has_adapter`."""

    def features(self, space: str) -> Tensor:
        """(images, dimensions)"""

    def knowledge(self, space: str) -> Tensor:
        """GPN's knowledge prototypes, (classes, dimensions). A class without one has NaN."""

    def notes(self, space: str, knowledge: bool) -> list[str]:
        """What a user would not expect of it. With `knowledge`, of its knowledge prototypes too."""

    def leakage_warnings(self, space: str, split: str, knowledge: bool) -> list[str]:
        """What it has learnt from the very classes that episodes of `split` are drawn from."""


Placing = Callable[[Tensor, int | None], Tensor]
"""From untouched features, and the row of the picture that they are versions of, if any, to features in a space."""


@dataclass(frozen=True)
class Space:
    """A transform of a provider's features. Each file of `features/spaces` defines one, as `SPACE`."""

    name: str
    about: str
    transform: Callable[[Provider], Tensor]
    uses: Callable[[Provider], str]  # beyond the episode, in words that follow "uses"
    refusal: Callable[[Sequence[Provider]], str | None] = lambda providers: None  # why it cannot be had
    # From knowledge prototypes among centred unit vectors to where they lie in this space.
    place_knowledge: Callable[[Provider, Tensor], Tensor] = lambda provider, prototypes: prototypes
    notes: Callable[[Provider], list[str]] = (
        lambda provider: []
    )  # what it did. They may take the transform's work.
    unit_length: bool = True
    # The same transform for the untouched features of pictures that are not in the data set.
    for_new_pictures: Callable[[Provider], Placing] = field(kw_only=True)
