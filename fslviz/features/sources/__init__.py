"""The sources of untransformed features.

To add a kind of source, add a file here with a `find` function and a `RANK`, which is its turn to be asked.
"""

from typing import Protocol

from torch import Tensor, nn

from fslviz.data.dataset import Dataset
from fslviz.data.demo import is_demo
from fslviz.data.framing import TILED, WHOLE
from fslviz.features.discovery import ranked_modules
from fslviz.features.embedding import Inputs

DEFAULT_BACKBONES, DEMO_BACKBONES = ("dinov2", "clip"), ("resnet18", "dinov2")
LARGER_BACKBONES = ("dinov2@336", "dinov2-base")  # which remedies offer in place of DINOv2-S


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def key(self) -> str:
        """A cache key that covers the weights and the preprocessing, or else the feature values."""

    @property
    def identity(self) -> str:
        """A key that covers everything that the source gives. It can replace `key` where that needs a download."""

    @property
    def has_maps(self) -> bool:
        """Whether `network(with_maps=True)` also returns inner feature maps, which poolings need."""

    def features(self, dataset: Dataset) -> Tensor:
        """Return the data set's features, as (images, dimensions)."""

    def inputs(self, dataset: Dataset) -> Inputs:
        """Return a function from an image's row to the network's input for that image."""

    def network(self) -> nn.Module:
        """Return the network, which maps a batch of `inputs` to their features."""

    def classifier_rows(self) -> Tensor | None:
        """Return the weights (1000, dimensions) of an ImageNet-1K classifier on these features, if there is one."""


def find_source(dataset: Dataset, name: str, steps: str = WHOLE) -> Source:
    """Return the source of features called `name`, or raise an error. `steps` says how pictures are framed."""
    steps = TILED if steps == WHOLE and is_demo(dataset) else steps
    return next(filter(None, (kind.find(dataset, name, steps) for kind in ranked_modules(__name__))))


def default_sources(dataset: Dataset) -> list[str]:
    return list(dataset.features or (DEMO_BACKBONES if is_demo(dataset) else DEFAULT_BACKBONES))
