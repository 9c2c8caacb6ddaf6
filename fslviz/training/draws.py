"""Draw episodes with mixed domains, for training and validation. Small classes repeat their images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.methods import gpn
from fslviz.methods.task import Method, Task

VAL_EPISODES, VAL_WAY, VAL_QUERIES = 400, 5, 10


@dataclass(frozen=True)
class Draws:
    classes: Tensor  # (episodes, ways)
    rows: Tensor  # (episodes, shot + queries, ways): the support, then the queries
    shot: int = 1

    def accuracy(self, method: Method, features: Tensor, knowledge: Tensor | None = None) -> float:
        """Return a method's accuracy in percent. `features` has a row for each image, `knowledge` one a class."""
        return self._percent([method(task).labels for task in self._tasks(features, knowledge)]).item()

    def accuracy_by_scale(self, features: Tensor, directions: Tensor, scales: Sequence[float]) -> Tensor:
        """Return GPN's accuracy in percent with the unit `directions` scaled to each length in `scales`."""
        lam, lengths = gpn.default_lam(self.shot), torch.tensor(scales).view(-1, 1, 1, 1)
        tasks = self._tasks(features, directions)
        return self._percent([gpn.scores(task, lam, lengths).argmax(-1) for task in tasks])

    def _tasks(self, features: Tensor, knowledge: Tensor | None) -> Iterator[Task]:
        way = self.classes.shape[1]
        support = torch.arange(way).repeat(self.shot)
        for classes, rows in zip(self.classes.split(32), self.rows.split(32), strict=True):
            known = None if knowledge is None else (knowledge[classes],)
            yield Task((features[rows.flatten(1)],), support.expand(len(rows), -1), way, known)

    def _percent(self, labels: list[Tensor]) -> Tensor:
        """Return the accuracy of predicted labels, which come in batches of (..., episodes, queries)."""
        truth = torch.arange(self.classes.shape[1]).repeat(self.rows.shape[1] - self.shot)
        return 100 * (torch.cat(labels, dim=-2) == truth).double().mean((-2, -1))


def draw(dataset: Dataset, split: str, episodes: int, way: int, queries: int, seed: int) -> Draws:
    """Draw many one-shot episodes at once. Queries may repeat, but never equal their class's support image."""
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


def draw_one(
    dataset: Dataset, split: str, way: int, shot: int, queries: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw one episode as classes (ways,) and rows (shot + queries, ways). No image is both support and query."""
    classes, columns = rng.permutation(dataset.classes_in(split))[:way], []
    for pool in map(dataset.pool, classes):
        chosen = rng.choice(pool, min(len(pool), shot + queries), replace=False)
        supports = min(shot, len(pool) - 1)
        columns.append([*np.resize(chosen[:supports], shot), *np.resize(chosen[supports:], queries)])
    return classes, np.array(columns).T


def validation_draws(dataset: Dataset, seed: int, shot: int = 1) -> Draws:
    if shot == 1:
        return draw(dataset, "val", VAL_EPISODES, VAL_WAY, VAL_QUERIES, seed)
    rng = np.random.default_rng(seed)
    drawn = [draw_one(dataset, "val", VAL_WAY, shot, VAL_QUERIES, rng) for _ in range(VAL_EPISODES)]
    classes, rows = (torch.from_numpy(np.stack(part)) for part in zip(*drawn, strict=True))
    return Draws(classes, rows, shot)
