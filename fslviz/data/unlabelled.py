"""Join labelled examples and the pictures to classify into one data set with one episode."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from fslviz.data.dataset import ONE_DOMAIN, Dataset, PictureReader, Report
from fslviz.data.episodes.episode import Episode
from fslviz.data.files import Files, Folder, Uploads
from fslviz.data.labels import settle_labels
from fslviz.data.names import OWN_PICTURES, means_no_value, some, value_key
from fslviz.data.readers.folders import image_names, labelled_images
from fslviz.data.readers.layouts import NO_LABEL, Tree, folders_of, in_unlabelled_folder
from fslviz.data.readers.named_tables import pictures_listed
from fslviz.data.survey import picture_reader, settle_scales, survey
from fslviz.data.tables import read_table
from fslviz.data.tables.columns import find_heading, ticks_in
from fslviz.data.tables.seals import typed_labels
from fslviz.errors import FslvizError
from fslviz.outputs import unguarded

NO_EXAMPLES = pd.DataFrame({"name": [], "label": []}, dtype=str)


@dataclass(frozen=True)
class Originals:
    examples: Files | None
    pictures: Files


@dataclass(frozen=True)
class ToClassify:
    dataset: Dataset
    episode: Episode
    originals: Originals | None = None  # None for features


class TableOfExamples(Files):
    """The pictures that a table lists or holds. `examples_in` finds out which of the two it does."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path.parent)
        self.title, self.location = path.name, str(path.resolve())
        self.inner: Files = self.folder

    @property
    def names(self) -> list[str]:
        return []

    def read(self, name: str) -> bytes:
        return self.inner.read(name)

    def stamp(self, name: str) -> str:
        return self.inner.stamp(name)

    def path_of(self, name: str) -> Path | None:
        return self.inner.path_of(name)


def load_unlabelled(
    originals: Originals, classes: Sequence[str] = (), layout: str | None = None
) -> ToClassify:
    report, support = Report(), originals.examples
    listed = examples_in(support, report, layout, {}, classes) if support else NO_EXAMPLES
    return pictures_to_classify(originals, listed, image_names(originals.pictures, report), report, classes)


def examples_in(
    support: Files, report: Report, layout: str | None, columns: Mapping[str, str], classes: Sequence[str]
) -> pd.DataFrame:
    """List the examples by their class folders or by a table. Of fslviz's own table, only a person's labels count."""
    if not isinstance(support, TableOfExamples):
        return labelled_images(
            support, report, layout, columns, lambda names: _by_top_folder(support, names, classes)
        )
    table = read_table(support.folder, support.title, columns.values())
    support.inner, listed = pictures_listed(support.folder, [table], columns, report)
    if not (heading := find_heading(table, "by_person")):
        return listed
    written = table.text(find_heading(table, "label") or heading).map(unguarded)
    trusted = listed["line"].map(ticks_in(table, heading)) | listed["line"].isin(
        typed_labels(table, written).index
    )
    report.notes.append(
        f"{(~trusted).sum():,} rows of {table.name} are guesses, and are not used as examples."
    )
    return listed[trusted]


def pictures_to_classify(
    originals: Originals, listed: pd.DataFrame, names: list[str], report: Report, classes: Sequence[str]
) -> ToClassify:
    """Build the data set and the episode of a classification.

    `listed` has the examples' `name` and `label`, `names` are the queries', and `classes` may have no example.
    """
    support, queries = originals.examples or Uploads({}, ""), originals.pictures
    labelled = settle_labels(listed, report) if len(listed) else listed
    examples = _examples(survey(support, labelled, report), labelled, report)
    labels = class_labels(examples["label"], classes)
    unknown = survey(queries, pd.DataFrame({"name": names}), report).assign(label="")
    if unknown.empty:
        raise FslvizError(f"No picture in {queries.title} can be read: {' is '.join(report.skipped[-1])}.")
    images = pd.concat([examples, unknown] if len(examples) else [unknown], ignore_index=True)
    settle_scales(images, report)
    readers = (
        picture_reader(support, examples["name"].tolist(), examples["digest"].tolist(), report.scales),
        picture_reader(queries, unknown["name"].tolist(), unknown["digest"].tolist(), report.scales),
    )

    def picture(row: int, size: int) -> Image.Image:
        reader, place = (readers[0], row) if row < len(examples) else (readers[1], row - len(examples))
        return reader(place, size)

    # The examples alone set the input size, so that a method can judge each query alone.
    side = int((examples if len(examples) else unknown)["side"].median())
    return replace(as_one_episode(images, labels, report, picture, side), originals=originals)


def class_labels(shown: Iterable[str], named: Sequence[str]) -> list[str]:
    """Return the sorted classes of the examples and the named ones, each once. There must be at least two."""
    labels = set(shown)
    spelled = {value_key(label) for label in labels}
    for name in filter(None, (" ".join(name.split()) for name in named)):
        if means_no_value(name):
            raise FslvizError(f"A class cannot be called {name!r}.")
        if value_key(name) not in spelled:
            spelled.add(value_key(name))
            labels.add(name)
    if len(labels) < 2:
        raise FslvizError(
            f"It takes two or more classes, each with a picture or a name. There is {some([*labels]) or 'none'}."
        )
    return sorted(labels)


def as_one_episode(
    images: pd.DataFrame,
    labels: list[str],
    report: Report,
    picture: PictureReader | None,
    side: int,
    **features: np.ndarray,
) -> ToClassify:
    """Make a data set and its episode from `images`, which has the examples first and then the unlabelled queries."""
    count, images = (
        int(images["label"].ne("").sum()),
        images[["name", "label", "digest"]].assign(domain=ONE_DOMAIN),
    )
    classes = pd.DataFrame({"label": labels, "synset": "", "split": "test"})
    dataset = Dataset(OWN_PICTURES, images, classes, picture, side, report, features)
    rows, ways = np.arange(len(images)), dataset.class_of
    episode = Episode(
        np.arange(len(classes)), rows[:count], ways[:count], rows[count:], ways[count:], dataset=dataset
    )
    return ToClassify(dataset, episode)


def _by_top_folder(support: Files, names: list[str], classes: Sequence[str]) -> Tree:
    """Label each picture by its top folder, below any wrapper folders, however deep in it the picture lies.

    With `classes` that are known by name, one folder is enough, and one of theirs may be empty.
    """
    unlabelled = set(filter(in_unlabelled_folder, names))
    paths = {
        name: name.split("/")[:-1]
        for name in names
        if name not in unlabelled or len(unlabelled) == len(names)
    }
    level = 0
    while len(tops := {parts[level] for parts in paths.values() if len(parts) > level}) == 1:
        level += 1
    if not tops and classes and level:
        level -= 1
        tops = {parts[level] for parts in paths.values() if len(parts) > level}
    if not tops:
        raise FslvizError(f"{support.title} needs two or more class folders, each with a picture.")
    kept = {name: parts for name, parts in paths.items() if len(parts) > level}
    inner = [
        {"/".join(folders_of(n)[-1:]) for n, parts in kept.items() if parts[level] == top} - {top}
        for top in tops
    ]
    if len(shared := set.intersection(*inner)) > 1 and len(tops) > 1:
        raise FslvizError(
            f"In {support.title}, either {some(sorted(tops))} or {some(sorted(shared))} could be the classes. "
            "Keep one level of folders, or give the command --layout class/* or --layout */class."
        )
    wrapper = next(iter(kept.values()))[:level]
    for parts in (folder.split("/") for folder in sorted(support.folders) if folder):
        if (
            parts[:level] == wrapper
            and len(parts) > level
            and parts[level] not in tops
            and not means_no_value(parts[level])
            and value_key(parts[level]) not in map(value_key, classes)
        ):
            raise FslvizError(
                f"The class folder {parts[level]!r} holds no picture. Add one, name the class, or remove it."
            )
    skipped = [
        (name, "not inside a class's folder" if name in paths else NO_LABEL)
        for name in names
        if name not in kept
    ]
    return Tree(
        pd.DataFrame({"name": list(kept), "label": [parts[level] for parts in kept.values()]}),
        "<class>/",
        skipped,
    )


def _examples(images: pd.DataFrame, listed: pd.DataFrame, report: Report) -> pd.DataFrame:
    examples = images.sort_values(["label", "name"]).drop_duplicates(["digest", "label"])
    torn = examples[examples["digest"].duplicated(keep=False)].sort_values("digest", kind="stable")
    if len(torn):
        raise FslvizError(
            f"{some(torn['name'].tolist()[:2])} are the same picture in two classes. Remove one."
        )
    # A class that lost every example must not vanish quietly: its queries would all be mislabelled.
    for name, label in listed.loc[~listed["label"].isin(images["label"]), ["name", "label"]].to_numpy():
        raise FslvizError(
            f"The class {label!r} has no usable example: {name} is {dict(report.skipped)[name]}."
        )
    return examples
