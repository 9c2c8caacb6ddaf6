"""Training batches. Each is a pure function of (recipe, step, process), so that a run can resume exactly."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.framing import ONE_SQUARE, squares
from fslviz.training.draws import draw_one
from fslviz.training.recipes import Recipe

_KEPT_BYTES = 1_500_000_000  # the size of the cache of decoded pictures


@dataclass(frozen=True)
class Batch:
    """The images of one step. An episode's images cycle through the classes: shot by shot, then query by query."""

    inputs: Tensor  # uint8 pictures (images, size, size, 3), or frozen features (images, dimensions)
    classes: Tensor  # places among the train classes: of the episode's ways, or of each image

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.inputs.to(device), self.classes.to(device))


class Batches:
    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        features: Tensor | None,
        decoders: Executor,
        process: int = 0,
        processes: int = 1,
        steps: str = ONE_SQUARE,
    ) -> None:
        self._dataset, self._recipe, self._features, self._decoders = dataset, recipe, features, decoders
        self._process, self._processes, self._steps = process, processes, steps
        self._train = dataset.classes_in("train")
        self._rows = np.concatenate([dataset.pool(class_id) for class_id in self._train])
        self._size = size = recipe.size or 1
        # A strong crop may take a small part, so it starts from more pixels where there are some.
        self._side = max(size, min(2 * size, dataset.side)) if recipe.augment == "strong" else size
        self._decoded = lru_cache(_KEPT_BYTES // (4 * self._side**2))(self._decode)
        self._order = lru_cache(2)(self._shuffled)

    def __getitem__(self, step: int) -> Batch:
        rng, recipe = np.random.default_rng([self._recipe.seed, step, self._process]), self._recipe
        if recipe.batch:
            rows = self._of_epoch(step, recipe.batch)
            classes = self._dataset.class_of[rows]
        else:
            assert recipe.way and recipe.shot and recipe.queries
            # Alignment needs a second task, whose labels play no part.
            tasks = [
                draw_one(self._dataset, "train", recipe.way, recipe.shot, recipe.queries, rng)
                for _ in range(1 if recipe.align_weight is None else 2)
            ]
            classes, rows = tasks[0][0], np.concatenate([rows.ravel() for _, rows in tasks])
        return Batch(self.inputs(rows, rng), torch.from_numpy(np.searchsorted(self._train, classes)))

    def inputs(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> Tensor:
        """Return the rows' frozen features or pictures. Pictures are augmented only if `rng` is given."""
        if self._features is not None:
            return self._features[rows]
        streams: Sequence[np.random.Generator | None] = rng.spawn(len(rows)) if rng else [None] * len(rows)
        return torch.from_numpy(np.stack(list(self._decoders.map(self._pixels, rows.tolist(), streams))))

    def _of_epoch(self, step: int, batch: int) -> np.ndarray:
        """Return this process's share of the rows for a step, going through one shuffled epoch after another."""
        places = np.arange(step * batch, (step + 1) * batch)[self._process :: self._processes]
        return np.array([self._order(place // len(self._rows))[place % len(self._rows)] for place in places])

    def _shuffled(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([epoch, self._recipe.seed, 0, 1]).permutation(self._rows)

    def _decode(self, row: int, side: int) -> Image.Image:
        assert self._dataset.picture
        (square,) = squares(self._dataset.picture(row, side), side, self._steps)
        return square

    def _pixels(self, row: int, rng: np.random.Generator | None) -> np.ndarray:
        if rng is None or self._recipe.augment == "none":
            return np.asarray(self._decoded(row, self._size))
        picture = self._decoded(row, self._side)
        picture = ImageOps.mirror(picture) if rng.random() < 0.5 else picture
        if self._recipe.augment == "strong":
            return np.asarray(_recoloured(_resized_part(picture, self._size, rng), rng))
        return _shifted(np.asarray(picture), rng)


def _shifted(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shift the picture at random by up to an eighth, repeating its edges. Objects keep their test-time size."""
    size = len(pixels)
    down, right = rng.integers(-(size // 8), size // 8 + 1, 2)
    places = np.arange(size)
    return pixels[(places + down).clip(0, size - 1)][:, (places + right).clip(0, size - 1)]


def _resized_part(picture: Image.Image, size: int, rng: np.random.Generator) -> Image.Image:
    """Take a random resized crop: from 8% of the area to all of it, with an aspect ratio from 3:4 to 4:3."""
    area, shape = rng.uniform(0.08, 1), np.exp(rng.uniform(-1, 1) * np.log(4 / 3))
    extent = picture.width * np.sqrt([area * shape, area / shape]).clip(max=1)
    corner = rng.random(2) * (picture.width - extent)
    (left, top), (right, bottom) = corner, (corner + extent).clip(max=picture.width)
    return picture.resize((size, size), Image.Resampling.BILINEAR, (left, top, right, bottom))


def _recoloured(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    for quality in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = quality(picture).enhance(rng.uniform(0.6, 1.4))
    return picture
