"""A data set: one table of images, one of classes, and a way to reach the pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from PIL import Image

from fslviz.data.images import data_uri, square
from fslviz.errors import require_choice
from fslviz.storage import digest

SPLITS = ("train", "val", "test")
THUMBNAIL_PIXELS = 96

PictureReader = Callable[[int, int], Image.Image]
"""(row, least size in pixels) to the picture."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images are named by their row in `images`, classes by their row in `classes`."""

    name: str
    images: pd.DataFrame  # name, label, domain, digest
    classes: pd.DataFrame  # label, synset, split
    picture: PictureReader
    side: int  # the typical picture's shorter side, in pixels

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        size = f"{len(self):,} images, {len(self.labels)} classes"
        return f"Dataset({self.name!r}: {size}, domains {self.domains})"

    @cached_property
    def labels(self) -> list[str]:
        return self.classes["label"].tolist()

    @cached_property
    def domains(self) -> list[str]:
        return sorted(self.images["domain"].unique())

    @cached_property
    def class_of(self) -> np.ndarray:
        """For each image, its row in `classes`."""
        return pd.Index(self.labels).get_indexer(self.images["label"])

    @cached_property
    def domain_of(self) -> np.ndarray:
        """For each image, its place in `domains`."""
        return pd.Index(self.domains).get_indexer(self.images["domain"])

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any image, label, domain or split."""
        images = self.images[["digest", "label", "domain"]].to_csv(lineterminator="\n")
        return digest((images + self.classes[["label", "split"]].to_csv(lineterminator="\n")).encode())

    def classes_in(self, split: str) -> np.ndarray:
        require_choice("split", split, SPLITS)
        return self._classes_by_split[split]

    def rows_in(self, split: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.class_of, self.classes_in(split)))

    def pool(self, class_id: int, domain: str | None = None) -> np.ndarray:
        """The images of a class that episodes draw from, in one domain or in all."""
        return self._pools.get((class_id, domain), np.empty(0, dtype=np.int64))

    def thumbnail(self, row: int) -> str:
        """A small square picture, as a data URI."""
        return _thumbnail(self, int(row))

    @cached_property
    def _classes_by_split(self) -> dict[str, np.ndarray]:
        return {split: np.flatnonzero(self.classes["split"] == split) for split in SPLITS}

    @cached_property
    def _pools(self) -> dict[tuple[int, str | None], np.ndarray]:
        table = pd.DataFrame({"class": self.class_of, "domain": self.images["domain"].to_numpy()})
        # One of each set of identical images, so that none can be both support and query.
        table = table[~self.images["digest"].duplicated().to_numpy()]
        rows = table.index.to_numpy()
        mixed = {(class_id, None): found for class_id, found in table.groupby("class").indices.items()}
        return {
            key: rows[found] for key, found in (mixed | table.groupby(["class", "domain"]).indices).items()
        }


@lru_cache(maxsize=20_000)
def _thumbnail(dataset: Dataset, row: int) -> str:
    return data_uri(square(dataset.picture(row, THUMBNAIL_PIXELS), THUMBNAIL_PIXELS))
