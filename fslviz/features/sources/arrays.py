"""Features that came with the data."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

import numpy as np
import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError, require_choice
from fslviz.tensor_files import tensors_digest

RANK = 1


@dataclass(frozen=True, eq=False)
class OwnFeatures:
    name: str
    array: np.ndarray = field(repr=False)

    @property
    def title(self) -> str:
        return self.name

    @cached_property
    def key(self) -> str:
        """A digest of the values. The data set's digests cover its arrays together, but not their names."""
        return tensors_digest({"features": torch.from_numpy(self.array)})

    @property
    def identity(self) -> str:
        return self.key

    @property
    def has_maps(self) -> bool:
        return False

    def features(self, dataset: Dataset) -> Tensor:
        return torch.from_numpy(self.array)

    def inputs(self, dataset: Dataset) -> NoReturn:
        self.network()

    def network(self) -> NoReturn:
        raise FslvizError(
            f"{self.title} is an array of ready features, so no network can take a new picture."
        )

    def classifier_rows(self) -> None:
        return None


def find(dataset: Dataset, name: str, steps: str) -> OwnFeatures | None:
    if not dataset.features:
        return None
    require_choice("array of features called", name, dataset.features)
    return OwnFeatures(name, dataset.features[name])
