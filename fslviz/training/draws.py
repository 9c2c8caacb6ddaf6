"""One-shot episodes with mixed domains, drawn in bulk for training and for choosing on val."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.methods.task import Method, Task


@dataclass(frozen=True)
class Draws:
    classes: Tensor  # (episodes, ways)
    rows: Tensor  # (episodes, 1 + queries, ways): the support image, then the queries

    def accuracy(self, method: Method, features: Tensor, knowledge: Tensor | None = None) -> float:
        """In percent. `features` has a row for each image, `knowledge` one for each class."""
        way = self.classes.shape[1]
        labels = torch.arange(way)
        correct = []
        for classes, rows in zip(self.classes.split(32), self.rows.split(32), strict=True):
            known = None if knowledge is None else (knowledge[classes],)
            task = Task((features[rows.flatten(1)],), labels.expand(len(rows), way), way, known)
            correct.append(method(task).labels.view(len(rows), -1, way) == labels)
        return 100 * torch.cat(correct).float().mean().item()


def draw(dataset: Dataset, split: str, episodes: int, way: int, queries: int, seed: int) -> Draws:
    """Queries may repeat, so a class of two images can take part. None is its own support."""
    rng = np.random.default_rng([seed, episodes, way])
    class_ids = dataset.classes_in(split)
    pools = [dataset.pool(class_id) for class_id in class_ids]
    sizes = np.array([len(pool) for pool in pools])
    chosen = rng.random((episodes, len(pools))).argsort(1)[:, None, :way]  # (episodes, 1, ways)
    support = rng.integers(sizes[chosen])
    offsets = rng.integers(1, sizes[chosen], (episodes, queries, chosen.shape[-1]))
    places = np.concatenate([support, (support + offsets) % sizes[chosen]], axis=1)
    rows = np.concatenate(pools)[(sizes.cumsum() - sizes)[chosen] + places]
    return Draws(torch.from_numpy(class_ids[chosen[:, 0]]), torch.from_numpy(rows))


def validation_draws(dataset: Dataset, seed: int) -> Draws:
    return draw(dataset, "val", episodes=400, way=5, queries=10, seed=seed)
