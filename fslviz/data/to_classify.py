"""Read the examples and the queries of `classify`, in any of the forms that it accepts."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from torch import Tensor

from fslviz.data.dataset import Dataset, OwnInputs, Report
from fslviz.data.files import Files, Folder, open_files
from fslviz.data.held_pictures import HeldPictures, is_input, is_picture
from fslviz.data.images import is_image
from fslviz.data.labels import settle_labels
from fslviz.data.opening import PathLike, existing, is_path
from fslviz.data.readers.arrays import checked_features, texts_of
from fslviz.data.readers.folders import image_names
from fslviz.data.readers.in_memory import as_array
from fslviz.data.scientific import Scales
from fslviz.data.tables import SUFFIXES, WORKBOOKS
from fslviz.data.unlabelled import (
    NO_EXAMPLES,
    Originals,
    TableOfExamples,
    ToClassify,
    as_one_episode,
    class_labels,
    examples_in,
    pictures_to_classify,
)
from fslviz.errors import FslvizError, kind_of, require_kind
from fslviz.storage import digest

Examples = PathLike | Image.Image | np.ndarray | Tensor | Iterable[Any] | Mapping[Any, Any]


def load_to_classify(
    support: Any, queries: Any, labels: Any, layout: str | None, columns: Mapping[str, str], names: Any = ()
) -> ToClassify:
    report, files = Report(), None
    support, classes = _without_names(support, labels, names)
    if support is None:
        listed, report.layout = NO_EXAMPLES, "the class names"
    elif is_path(support):
        if labels is not None:
            raise FslvizError(
                "A folder's examples have its labels. Leave out labels=, or give a list of paths."
            )
        files = example_files(support, queries)
        listed = examples_in(files, report, layout, columns, classes)
    else:
        examples, texts = _labelled(support, labels)
        report.layout = "what was handed in"
        if not _are_pictures(examples):
            return _features_to_classify(examples, texts, queries, report, classes)
        files = _held(examples, "example")
        listed = pd.DataFrame({"name": files.names, "label": texts})
    asked, asked_names = _query_files(queries, report)
    given = pictures_to_classify(Originals(files, asked), listed, asked_names, report, classes)
    return _with_own_inputs(given, [files, asked])


def load_new(queries: Any, classes: list[str], side: int, as_features: bool, scales: Scales) -> Dataset:
    """Load pictures or features without examples, for a classifier that is trained already."""
    report = Report(scales=dict(scales))
    if as_features:
        rows = [] if is_path(queries) else _each_of(queries)
        if not rows or _are_pictures(rows):
            raise FslvizError(
                "This classifier learnt from features, so it takes features (queries, dimensions) too."
            )
        vectors = checked_features(as_array(rows, "the queries"), "features", len(rows), "the queries")
        names = [f"query {place}" for place in range(len(rows))]
        images = pd.DataFrame(
            {"name": names, "label": "", "digest": [digest(row.tobytes()) for row in vectors]}
        )
        return as_one_episode(images, classes, report, None, 0, features=vectors).dataset
    files, names = _query_files(queries, report)
    given = pictures_to_classify(Originals(None, files), NO_EXAMPLES, names, report, classes)
    return replace(_with_own_inputs(given, [files]).dataset, side=side)


def _with_own_inputs(given: ToClassify, sides: Sequence[Files | None]) -> ToClassify:
    """Arrange that the user's module gets the given tensors unchanged, if all pictures are such tensors."""
    in_memory = [each for each in sides if isinstance(each, HeldPictures)]
    held = {name: each.held(name) for each in in_memory for name in each.names}
    if len(in_memory) < len(sides) or not all(map(is_input, held.values())):
        return given
    return replace(given, dataset=replace(given.dataset, own_inputs=OwnInputs(held.__getitem__, None, [])))


def example_files(support: PathLike, queries: object) -> Files:
    """Open the examples' folder, zip or table. The queries' folder is left out, as it often lies among the classes."""
    folder = existing(support, "folder of examples")
    if folder.is_file() and folder.name.lower().endswith((*SUFFIXES, *WORKBOOKS)):
        return TableOfExamples(folder)
    return folder_or_zip(folder, existing(queries, "folder of queries") if is_path(queries) else None)


def names_in(text: str) -> list[str]:
    return [name.strip() for name in re.split(r"[,;\n]", text) if name.strip()]


def _without_names(support: Any, labels: Any, names: Any) -> tuple[Any, list[str]]:
    """Separate the examples, which may be None, from the classes that are given by name alone."""
    require_kind(names, str | Iterable, "class names as a list, or with commas between")
    classes = names_in(names) if isinstance(names, str) else [str(name) for name in names]
    if isinstance(support, list | tuple) and labels is None:
        if all(isinstance(each, str) and not is_image(each) for each in support):
            return None, [*support, *classes]
    elif isinstance(support, Mapping):
        bare = [
            label
            for label, each in support.items()
            if each is None or (isinstance(each, list | tuple) and not each)
        ]
        return {label: support[label] for label in support if label not in bare} or None, [
            *map(str, bare),
            *classes,
        ]
    return support, classes


def _labelled(support: Any, labels: Any) -> tuple[list[Any], list[str]]:
    if isinstance(support, Mapping) and {"features", "labels"} <= support.keys():
        support, labels = support["features"], support["labels"]
    elif isinstance(support, Mapping):
        groups = {label: _each_of(examples) for label, examples in support.items()}
        for label in (label for label, examples in groups.items() if not examples):
            raise FslvizError(f"The class {label!r} has no example. Add one, or leave it out.")
        support = [example for examples in groups.values() for example in examples]
        labels = [label for label, examples in groups.items() for _ in examples]
    elif (
        labels is None
        and isinstance(support, tuple)
        and len(support) == 2
        and not _are_pictures([support[0]])
    ):
        support, labels = support
    elif (
        labels is None
        and isinstance(support, list)
        and support
        and all(isinstance(e, tuple) and len(e) > 1 for e in support)
    ):
        support, labels = ([each[place] for each in support] for place in (0, 1))
    if labels is None:
        raise FslvizError(
            "The support is a folder, a dict from each class to its examples, or examples with labels=[...], "
            f"and not {kind_of(support)} alone."
        )
    examples = _each_of(support)
    return examples, texts_of(as_array(labels, "labels"), "labels", len(examples), "classify")


def _each_of(given: Any) -> list[Any]:
    """Return one picture or vector, or any collection of them, as a list."""
    if isinstance(given, pd.DataFrame):
        given = given.to_numpy()
    if _are_pictures([given]):
        return [given]
    if not isinstance(given, Iterable) or isinstance(given, Mapping) or getattr(given, "ndim", 1) == 0:
        raise FslvizError(f"Examples and queries are paths, PIL images or features, not {kind_of(given)}.")
    each = list(given)
    return (
        [given]
        if each
        and (isinstance(each[0], float | int) or getattr(each[0], "ndim", 1) == 0)
        and not is_path(each[0])
        else each
    )


def _are_pictures(examples: list[Any]) -> bool:
    return bool(examples) and (
        is_path(examples[0]) or (is_picture(examples[0]) and getattr(examples[0], "ndim", 3) == 3)
    )


def _held(pictures: list[Any], kind: str) -> HeldPictures:
    """Present a list of pictures as files, each named by its path or else by its place in the list."""
    getters, uses = {}, Counter[str]()
    for place, picture in enumerate(pictures):
        name = os.fspath(picture) if is_path(picture) else f"{kind} {place}"
        uses[name] += 1
        getters[name if uses[name] == 1 else f"{name} ({uses[name]})"] = partial(pictures.__getitem__, place)
    return HeldPictures(getters, f"the {kind} list")


def _query_files(queries: Any, report: Report) -> tuple[Files, list[str]]:
    if is_path(queries):
        path = existing(queries, "folder of queries")
        if path.is_file() and is_image(path.name):
            return Folder(path.parent), [path.name]
        files = folder_or_zip(path)
        return files, image_names(files, report)
    pictures = _each_of(queries)
    if not _are_pictures(pictures):
        raise FslvizError(
            "Unless the examples are features, the queries must be one or more paths or PIL images."
        )
    held = _held(pictures, "query")
    return held, held.names


def folder_or_zip(path: Path, without: Path | None = None) -> Files:
    if not path.is_dir() and path.suffix.lower() != ".zip":
        raise FslvizError(f"{path.name} is neither a folder nor a zip.")
    return open_files(path, without)


def _features_to_classify(
    examples: list[Any], labels: list[str], queries: Any, report: Report, classes: list[str]
) -> ToClassify:
    unknown = _each_of(
        queries["features"] if isinstance(queries, Mapping) and "features" in queries else queries
    )
    if not unknown or _are_pictures(unknown):
        raise FslvizError(
            "The examples are features, so the queries must be features (queries, dimensions) too."
        )
    known, new = (
        checked_features(as_array(each, title), "features", len(each), title)
        for each, title in ((examples, "the examples"), (unknown, "the queries"))
    )
    if known.shape[1] != new.shape[1]:
        raise FslvizError(
            f"The examples have {known.shape[1]:,} dimensions, and the queries {new.shape[1]:,}."
        )
    listed = pd.DataFrame({"name": [f"example {place}" for place in range(len(known))], "label": labels})
    listed = settle_labels(listed, report, one_row_each=False)
    vectors = np.concatenate([known[listed.index], new])
    asked = pd.DataFrame({"name": [f"query {place}" for place in range(len(new))], "label": ""})
    images = pd.concat([listed, asked], ignore_index=True).assign(
        digest=[digest(row.tobytes()) for row in vectors]
    )
    return as_one_episode(images, class_labels(listed["label"], classes), report, None, 0, features=vectors)
