"""Read torch and Hugging Face data sets by the items that they return, whatever their class."""

import copy
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, dropwhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, Subset

from fslviz.data.dataset import OwnInputs, Report
from fslviz.data.files import Folder
from fslviz.data.held_pictures import HeldPictures, is_input, is_picture, is_vector, spread
from fslviz.data.images import could_be_picture, is_image
from fslviz.data.names import some, split_named
from fslviz.data.readers import Listing
from fslviz.data.readers.arrays import features_listing
from fslviz.data.readers.folders import surveyed
from fslviz.data.readers.manifests import read_manifest
from fslviz.data.tables.records import picture_bytes, table_of
from fslviz.data.tables.vectors import vectors_in
from fslviz.errors import FslvizError, kind_of
from fslviz.progress import progress
from fslviz.storage import key_of

_TITLE = "the Dataset"
_PLACES = ("image", "label", "domain")  # of an item that is a tuple
_PICTURE_KEYS = ("image", "img", "pixel_values")  # These keys are preferred to those of masks and the like.
_PLAIN_LOADERS = ("default_loader", "pil_loader")
_MOST_DOMAINS_SHARE = 0.5  # A third value that differs for most items is an index or a path, and no domain.


@dataclass(frozen=True)
class _Item:
    cells: dict[str, Any]  # all but the picture
    names: dict[str, dict[int, Any]]  # of the classes, by cell and number
    picture: Callable[[], Any] | None  # before any transform
    final: Callable[[], Any]  # what the user's data set gives in the picture's place
    transform: Any
    path: str | None = None
    on_disk: bool = False  # The picture is that file, as it is.


def read_items(parts: Mapping[str, Any], role: str | None, columns: Mapping[str, str]) -> Listing:
    """Read one or more data sets as one listing. If `role` is given, their names become domains or splits."""
    items, owners, indices = [], [], []
    with progress("Reading the Dataset", sum(map(len, parts.values())), "image") as advance:
        for name, part in parts.items():
            for index, item in enumerate(_items(part, range(len(part)), columns)):
                items.append(item)
                owners.append(name)
                indices.append(index)
                advance(1)
    if not items:
        raise FslvizError("The Dataset is empty.")
    rows, features, report = _labelled(items, columns)
    if role:
        rows[role] = [split_named(name) if role == "split" else name for name in owners]
        report.layout += f", and {role}s from the dict's keys"
    width = len(str(max(indices)))
    rows["name"] = [
        f"{owner}/{index:0{width}}".lstrip("/") for owner, index in zip(owners, indices, strict=True)
    ]
    if features:
        listing = features_listing(rows.assign(name=""), features, report, Folder(Path.cwd()), _TITLE)
        return replace(listing, images=listing.images.assign(name=rows["name"]))
    if lacking := next((item for item in items if not item.picture), None):
        held = ", ".join(f"{key} ({kind_of(value)})" for key, value in list(lacking.cells.items())[:8])
        raise FslvizError(f"The Dataset's items hold neither a picture nor a vector, only {held}.")
    return _pictures_listing(items, rows if len(parts) > 1 else rows.assign(index=indices), report, role)


def _pictures_listing(items: list[_Item], rows: pd.DataFrame, report: Report, role: str | None) -> Listing:
    samples = list({id(item.transform): item for item in items}.values())  # one for each transform
    texts, gives_inputs = {repr(item.transform) for item in samples}, is_input(items[0].final())
    # All of torchvision's `Lambda`s have the same repr, so equal reprs prove nothing for them.
    alike = len(samples) == 1 or (len(texts) == 1 and "lambda" not in str(texts).lower())
    # A transform that makes a domain, as in rotated MNIST, or that gives a picture, is part of the picture.
    if not (gives_inputs and (alike or role == "split")) and all(
        is_picture(each.final()) for each in samples
    ):
        items = [
            replace(item, picture=item.final, on_disk=False) if item.transform else item for item in items
        ]
    paths, location = [item.path for item in items if item.path], None
    on_disk = all(item.on_disk for item in items)
    if on_disk or len(set(paths)) == len(items):
        root = os.path.commonpath([os.path.dirname(path) for path in paths])  # noqa: PTH120
        rows["name"] = [Path(path).relative_to(root).as_posix() for path in paths]
        location = key_of(root) if on_disk else None
    by_name = dict(zip(rows["name"], items, strict=True))
    files = HeldPictures(
        {name: item.picture for name, item in by_name.items() if item.picture}, _TITLE, location
    )
    for name in spread(files.names):
        if files.read(name) != files.read(name):
            raise FslvizError("The Dataset gives another picture each time. Switch off its augmentation.")
    listing = surveyed(files, rows, report)
    if gives_inputs:
        transforms = [item.transform for item in samples]
        one = transforms[0] if alike else None
        listing.own_inputs = OwnInputs(lambda name: by_name[name].final(), one, transforms)
    return listing


def _labelled(
    items: list[_Item], columns: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[str, np.ndarray], Report]:
    cells = pd.DataFrame(_with_class_names(items), dtype=object)
    if "domain" in cells and cells["domain"].astype(str).nunique() > _MOST_DOMAINS_SHARE * len(cells):
        cells = cells.rename(columns={"domain": "value 3"})
    table = table_of(cells, _TITLE)
    manifest = read_manifest(table, None, {**columns, "path": ""})
    if manifest.fault:
        raise manifest.fault
    if "label" not in manifest.rows:
        raise FslvizError(
            "The Dataset's items must be (image, label), (image, label, domain), or dicts with a label. "
            f"Name it as in columns='label=KEY'. They have {some(table.headings, 8) or 'only a picture'}."
        )
    wanted = columns.get("features")
    features, used = (
        vectors_in(table, manifest.columns, wanted) if wanted or not items[0].picture else ({}, [])
    )
    rows = manifest.rows.drop(columns=["path", "name"]).reset_index(drop=True)
    layout, parts = f"{manifest.describe_labels()} of {_TITLE}", manifest.parts(vectors=used)
    return rows, features, Report(layout, groups=manifest.describe_groups(), parts=parts)


def _with_class_names(items: list[_Item]) -> list[dict[str, Any]]:
    """Return the items' cells with names for class numbers. A list of names that lacks some number is not used."""

    def numbered(item: _Item) -> Iterator[tuple[str, int, dict[int, Any]]]:
        for key, names in item.names.items():
            if isinstance(number := item.cells.get(key), int) and number >= 0:
                yield key, number, names

    unfit = {id(names) for item in items for _, number, names in numbered(item) if number not in names}
    return [
        item.cells | {key: str(names[n]) for key, n, names in numbered(item) if id(names) not in unfit}
        for item in items
    ]


def _items(data: Any, indices: Any, columns: Mapping[str, str]) -> Iterator[_Item]:
    """Yield a data set's items. Wrappers are unwrapped, so an `ImageFolder` in one still gives paths and names."""
    if type(data) is Subset:
        yield from _items(data.dataset, [int(data.indices[index]) for index in indices], columns)
        return
    if type(data) is ConcatDataset:
        parts: list[Any] = data.datasets
        every = [item for part in parts for item in _items(part, range(len(part)), columns)]
        yield from (every[index] for index in indices)
        return
    transform, bare = getattr(data, "transform", None), data
    if callable(transform) and "transform" in getattr(data, "__dict__", {}):
        bare = copy.copy(data)
        bare.transform = None
    lists_files = type(data).__getitem__.__qualname__ == "DatasetFolder.__getitem__"  # torchvision's
    names = _class_names(data, lists_files)
    # Then no picture need be opened to learn a label.
    on_disk = (
        lists_files and not data.target_transform and getattr(data.loader, "__name__", "") in _PLAIN_LOADERS
    )
    for index in indices:
        path = os.path.abspath(data.samples[index][0]) if lists_files else None  # noqa: PTH100 (links stay)
        if on_disk:
            label, final = _cell(data.samples[index][1]), partial(_field, data, index, "image")
            yield _Item({"label": label}, names, partial(str, path), final, transform, path, on_disk)
            continue
        try:
            fields = _fields(bare[index])
        except (TypeError, AttributeError):  # It cannot do without its transform.
            fields, bare = _fields(data[index]), data
        holding = [key for key, value in fields.items() if _holds_picture(value)]
        holding.sort(key=lambda key: (isinstance(fields[key], str), key not in _PICTURE_KEYS))
        key = columns.get("path") or next(iter(holding), None)
        if key is not None and key not in fields:
            raise FslvizError(f"The Dataset's items have no {key!r}, only {some(list(fields), 8)}.")
        if key is None and "image" in fields:  # a vector in the picture's place
            fields["features"] = _fields(data[index])["image"] if bare is not data else fields["image"]
            del fields["image"]
        cells: dict[str, Any] = {
            name: "a picture" if name in holding else _cell(value)
            for name, value in fields.items()
            if name != key
        }
        if isinstance(label := cells.get("label"), np.ndarray) and label.sum() == label.max() == 1:
            cells["label"] = int(label.argmax())  # one-hot
        headings, third = getattr(data, "metadata_fields", None), cells.get("domain", "")
        if headings and np.size(third) == len(headings):  # as WILDS has them
            cells = dict(zip(headings, np.ravel(cells.pop("domain")).tolist(), strict=True)) | cells
        elif isinstance(third, Mapping):
            cells = {str(name): _cell(value) for name, value in cells.pop("domain").items()} | cells
        elif isinstance(third, np.ndarray | list | tuple) or "domain" in holding:  # a box or a mask, say
            cells["value 3"] = cells.pop("domain")
        picture = None if key is None else partial(_field, bare, index, key)
        # Hugging Face's `set_transform` usually puts the tensor beside the picture.
        final = partial(_field, data, index, "pixel_values" if "pixel_values" in holding else key or "")
        yield _Item(cells, names, picture, final, transform if bare is not data else None, path)


def _fields(item: object) -> dict[str, Any]:
    if isinstance(item, Mapping):
        return {str(key): value for key, value in item.items()}
    if isinstance(item, tuple | list):  # It may start with its index.
        places = chain(_PLACES, (f"value {place}" for place in count(len(_PLACES) + 1)))
        return dict(zip(places, dropwhile(lambda value: isinstance(value, int), item), strict=False))
    raise FslvizError(
        f"The Dataset's items must be (image, label), (image, label, domain) or dicts, not {kind_of(item)}."
    )


def _field(data: Any, index: int, key: str) -> Any:
    value = _fields(data[index])[key]
    return (picture_bytes(value) or value.get("path")) if isinstance(value, Mapping) else value


def _holds_picture(value: object) -> bool:
    """Return whether a value is a picture, its path, its bytes, or Hugging Face's undecoded form of one."""
    undecoded = isinstance(value, Mapping) and {"bytes", "path"} <= value.keys()
    is_path = isinstance(value, str | Path) and is_image(str(value)) and os.path.isfile(value)  # noqa: PTH113
    return is_picture(value) or undecoded or is_path or (isinstance(value, bytes) and could_be_picture(value))


def _class_names(data: Any, lists_files: bool) -> dict[str, dict[int, Any]]:
    """Return the class names by field and number.

    They come from Hugging Face's `ClassLabel`s, WILDS' `metadata_map`, or torchvision's `classes` if there is no
    `target_transform`.
    """
    features = getattr(data, "features", None)
    if isinstance(features, Mapping):
        names = {key: dict(enumerate(each.names)) for key, each in features.items() if hasattr(each, "names")}
        return {"labels": names["label"]} | names if "label" in names else names  # as transformers call it
    names = {key: dict(enumerate(each)) for key, each in (getattr(data, "metadata_map", None) or {}).items()}
    names |= {"label": names["y"]} if "y" in names else {}
    classes: Any = getattr(data, "classes", None)
    if not isinstance(classes, list | tuple | np.ndarray) or getattr(data, "target_transform", None):
        return names
    numbers = getattr(data, "class_to_idx", None) or {}
    pairs = set(numbers.items() if set(numbers) == set(classes) else zip(classes, count()))
    if lists_files:  # The samples themselves show which folder got which number.
        own = {
            (Path(os.path.relpath(path, data.root)).parts[0], int(number)) for path, number in data.samples
        }
        folders = {folder for folder, _ in own}
        pairs = own if len(own) == len(folders) and folders <= set(classes) else pairs
    by_number = defaultdict(list)
    for name, number in sorted(pairs, key=str):
        by_number[number].append(str(name))
    return names | {"label": {number: " or ".join(own) for number, own in by_number.items()}}


def _cell(value: Any) -> Any:
    if isinstance(value, Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        return value.item()
    return value.ravel() if is_vector(value) else value
