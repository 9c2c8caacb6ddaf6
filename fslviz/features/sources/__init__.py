"""Where untouched features come from. A file here with a `find` and a `RANK`, its turn to be asked, is one more."""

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
        """Covers the weights and the preprocessing, or the values."""

    @property
    def identity(self) -> str:
        """Covers all that it gives. It may stand for `key` where that would need a download."""

    @property
    def has_maps(self) -> bool:
        """Its `network(with_maps=True)` gives some layers' maps after the features, so that it can be pooled."""

    def features(self, dataset: Dataset) -> Tensor:
        """(images, dimensions)"""

    def inputs(self, dataset: Dataset) -> Inputs:
        """What its network takes of each image."""

    def network(self) -> nn.Module:
        """From a batch of `inputs` to their features."""

    def classifier_rows(self) -> Tensor | None:
        """The weights of an ImageNet-1K classifier on these features, (1000, dimensions), if there is one."""


def find_source(dataset: Dataset, name: str, steps: str = WHOLE) -> Source:
    """`steps` say how pictures are framed. The last kind refuses a name that it does not know."""
    steps = TILED if steps == WHOLE and is_demo(dataset) else steps
    return next(filter(None, (kind.find(dataset, name, steps) for kind in ranked_modules(__name__))))


def default_sources(dataset: Dataset) -> list[str]:
    return list(dataset.features or (DEMO_BACKBONES if is_demo(dataset) else DEFAULT_BACKBONES))
