"""The two feature spaces. Vectors in both have unit length."""

from torch import Tensor
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset

SPACES = ("adapted", "raw")


def spaces_of(dataset: Dataset) -> tuple[str, ...]:
    """The spaces that a data set can have, the default first."""
    return SPACES if dataset.trainable else ("raw",)


def centre_of(features: Tensor) -> Tensor:
    return normalize(features, dim=-1).mean(0)


def to_raw(features: Tensor, centre: Tensor) -> Tensor:
    return normalize(normalize(features, dim=-1) - centre, dim=-1)


def to_adapted(raw: Tensor, adapter: Tensor) -> Tensor:
    return normalize(raw + raw @ adapter, dim=-1)
