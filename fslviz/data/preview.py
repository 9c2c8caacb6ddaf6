"""Pick a few pictures of a folder to show while all its files are still being checked."""

import pandas as pd

from fslviz.data.dataset import Dataset, Report
from fslviz.data.files import Files, open_files
from fslviz.data.images import is_image
from fslviz.data.labels import settle_labels
from fslviz.data.opening import NAMED, assemble, existing, name_of
from fslviz.data.readers.folders import labelled_images, surveyed
from fslviz.data.survey import count_unchecked
from fslviz.data.tables.columns import parse_columns
from fslviz.errors import FslvizError

_CLASSES, _OF_A_CLASS = 5, 10
# The fixed cost of checking a file, counted in bytes, and the total that takes two or three seconds.
_BYTES_A_FILE, _BYTES_WORTH_WAITING_FOR = 40_000, 200_000_000


def preview_of(data: str, layout: str | None, columns: str | None) -> Dataset | None:
    """Return a small sample of a large folder or zip, or None if the whole opens quickly or the sample fails."""
    path = None if data in NAMED else existing(data, "file or folder")
    if path is None or not (path.is_dir() or path.suffix.lower() == ".zip"):
        return None
    try:
        files, report = open_files(path), Report()
        if not _is_slow_to_check(files, list(filter(is_image, files.names))):
            return None
        images = settle_labels(labelled_images(files, report, layout, parse_columns(columns)), report)
        if not _is_slow_to_check(files, images["name"].tolist()):  # Masks and the like are never checked.
            return None
        return assemble(name_of(data), surveyed(files, _few(images), report))
    except (FslvizError, OSError):
        return None


def _is_slow_to_check(files: Files, names: list[str]) -> bool:
    if len(names) <= 2 * _CLASSES * _OF_A_CLASS:
        return False
    sizes = [len(files.read(name)) for name in names[:: len(names) // 8]]
    return (
        count_unchecked(files, names) * (_BYTES_A_FILE + sum(sizes) / len(sizes)) > _BYTES_WORTH_WAITING_FOR
    )


def _few(images: pd.DataFrame) -> pd.DataFrame:
    """Return a few images of the largest classes. They are test classes if the data names at least two."""
    if "split" in images:
        tested = images[images["split"] == "test"]
        images = (tested if tested["label"].nunique() >= 2 else images).drop(columns="split")
    largest = images["label"].value_counts().index[:_CLASSES]
    shuffled = images[images["label"].isin(largest)].sample(frac=1, random_state=0)
    return shuffled.groupby("label").head(_OF_A_CLASS).sort_index()
