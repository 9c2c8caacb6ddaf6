"""Labelled examples and new pictures to classify, as one data set and its one episode."""

import numpy as np
import pandas as pd
from PIL import Image

from fslviz.data.dataset import ONE_DOMAIN, Dataset, Report
from fslviz.data.episodes import Episode
from fslviz.data.files import Files
from fslviz.data.names import respellings, some
from fslviz.data.readers.folders import image_names, read_files
from fslviz.data.survey import picture_reader, survey
from fslviz.errors import FslvizError

NAME = "your pictures"


def load_unlabelled(support: Files, queries: Files, only: str | None = None) -> tuple[Dataset, Episode]:
    """`support` has a folder for each class. Every image in `queries`, or the one called `only`, is a query."""
    listing = read_files(support)
    report, examples = listing.report, _examples(listing.images, listing.report, support.title)
    names = [only] if only else image_names(queries, report)
    unknown = survey(queries, pd.DataFrame({"name": names}), report).assign(label="")
    if unknown.empty:
        raise FslvizError(f"No picture in {queries.title} can be read: {' is '.join(report.skipped[-1])}.")
    images = pd.concat([examples, unknown], ignore_index=True)[["name", "label", "digest"]].assign(
        domain=ONE_DOMAIN
    )
    readers = (
        listing.pictures(examples),
        picture_reader(queries, unknown["name"].tolist(), unknown["digest"].tolist()),
    )

    def picture(row: int, size: int) -> Image.Image:
        reader, place = (readers[0], row) if row < len(examples) else (readers[1], row - len(examples))
        assert reader
        return reader(place, size)

    classes = pd.DataFrame({"label": sorted(set(examples["label"])), "synset": "", "split": "test"})
    # The support alone sets the input size, so that a query's answer never depends on the other queries.
    dataset = Dataset(NAME, images, classes, picture, int(examples["side"].median()), report)
    rows, labels, count = np.arange(len(images)), dataset.class_of, len(examples)
    return dataset, Episode(
        np.arange(len(classes)), rows[:count], labels[:count], rows[count:], labels[count:]
    )


def _examples(images: pd.DataFrame, report: Report, title: str) -> pd.DataFrame:
    spellings = respellings(images["label"])
    examples = images.assign(label=[spellings.get(label, label) for label in images["label"]])
    examples = examples.sort_values(["label", "name"]).drop_duplicates(["digest", "label"])
    torn = examples[examples["digest"].duplicated(keep=False)].sort_values("digest", kind="stable")
    if len(torn):
        raise FslvizError(
            f"{some(torn['name'].tolist()[:2])} are the same picture in two classes. Remove one."
        )
    # A class that lost every example must not vanish quietly: its queries would all be mislabelled.
    folders = {name.rpartition("/")[0] for name in images["name"]}
    parents = {folder.rpartition("/")[0] for folder in folders}
    for name, reason in report.skipped:
        folder = name.rpartition("/")[0]
        if (
            folder
            and folder not in folders
            and folder not in parents
            and folder.rpartition("/")[0] in parents
        ):
            raise FslvizError(f"The class folder {folder!r} has no usable example: {name} is {reason}.")
    if examples["label"].nunique() < 2:
        raise FslvizError(f"{title} needs two or more class folders, each with a picture.")
    return examples
