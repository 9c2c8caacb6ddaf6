"""Open whatever the user names as DATA as a data set."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import pandas as pd

from fslviz.data.classes import class_table
from fslviz.data.dataset import ONE_DOMAIN, Dataset, Report, drawable
from fslviz.data.demo import load_demo
from fslviz.data.files import Folder, open_files
from fslviz.data.groups import notes_on_groups
from fslviz.data.images import is_image
from fslviz.data.labels import where
from fslviz.data.names import OWN_DATA, some
from fslviz.data.readers import Listing, arrays, cifar, folders, in_memory, named_tables
from fslviz.data.synthetic import parse_synthetic, with_synthetic_domains
from fslviz.data.tables import SUFFIXES, WORKBOOKS, read_table
from fslviz.data.tables.columns import parse_columns
from fslviz.errors import FslvizError, kind_of, require_kind
from fslviz.storage import cache_dir

PathLike = str | os.PathLike[str]
Data: TypeAlias = PathLike | Mapping[str, Any] | pd.DataFrame | in_memory.Items
NAMED = ("demo", "cifar100")

_REFUSED = {
    (
        ".pkl",
        ".pickle",
        ".pt",
        ".pth",
        ".joblib",
        ".plk",
    ): "is a pickle, which fslviz never loads because it can "
    "run code. Save its arrays with numpy.savez(path, features=..., labels=...)",
    (".npy",): "holds one array. Save features and labels together with numpy.savez",
    (".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar"): "is not a zip. Unpack it and name the folder",
    WORKBOOKS: "is a workbook. Save it as CSV UTF-8",
}


def load_dataset(
    data: Data,
    classes: PathLike | None = None,
    layout: str | None = None,
    synthetic: str | None = None,
    columns: str | Mapping[str, str] | None = None,
) -> Dataset:
    """Open a named data set, a path, or data in memory. Senses that the data does not give are left blank."""
    require_kind(synthetic, str | None, "synthetic domains as in 'blur,noise:0.3'")
    require_kind(layout, str | None, "a layout as in 'domain/class'")
    strengths, roles = parse_synthetic(synthetic or ""), parse_columns(columns)
    if is_path(data) and data in NAMED and roles:
        raise FslvizError(f"{data} has no columns to choose among. Leave out --columns.")
    table = None if classes is None else existing(classes, "class table")
    try:
        if not is_path(data):
            if layout:
                raise FslvizError("A layout is for a folder's path. Open the folder itself, or leave it out.")
            dataset = assemble(OWN_DATA, in_memory.read(data, roles), table)
        elif data == "demo" and table is None:
            dataset = load_demo()
        else:
            dataset = assemble(name_of(data), _read(data, layout, roles), table)
    except OSError as error:
        raise FslvizError(
            f"Cannot use {error.filename or kind_of(data)}: {error.strerror or error}."
        ) from error
    return with_synthetic_domains(dataset, strengths) if strengths else dataset


def is_path(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike)


def existing(path: PathLike, kind: str) -> Path:
    """Return the path, or raise an error if nothing is there. Quotes, as a file manager pastes them, are allowed."""
    if not is_path(path):
        raise FslvizError(f"A {kind} is given by its path, not as {kind_of(path)}.")
    found = os.path.expanduser(os.fspath(path).strip().strip("\"'"))  # noqa: PTH111 (it never raises)
    for candidate in (os.fspath(path), found):
        if os.path.exists(candidate):  # noqa: PTH110 (nor does this)
            return Path(candidate)
    raise FslvizError(f"There is no {kind} at {os.fspath(path)!r}. Check the path.")


def absolute(path: str) -> str:
    """Return the resolved path. A data set's name, or a path at which nothing exists, is returned unchanged."""
    try:
        return path if path in NAMED else str(existing(path, "file or folder").resolve())
    except FslvizError:
        return path


def name_of(data: PathLike) -> str:
    if data in NAMED:
        return str(data)
    path = existing(data, "file or folder").resolve()
    return path.name if path.is_dir() else path.stem


def _read(data: PathLike, layout: str | None, columns: Mapping[str, str]) -> Listing:
    if data == "demo":
        demo = load_demo()
        images = demo.images.merge(demo.classes, on="label", how="left").assign(side=demo.side)
        picture = demo.picture
        assert picture
        return Listing(images, demo.report, lambda kept: lambda row, size: picture(kept.index[row], size))
    if data == "cifar100":
        return cifar.read_cifar100(cache_dir() / "downloads", download=True)
    path = existing(data, "file or folder")
    suffix = path.suffix.lower()
    for root in (path, path.resolve().parent):
        if (root / cifar.FOLDER).is_dir() and (root is path or path.resolve().name == cifar.FOLDER):
            return cifar.read_cifar100(root, download=False)
    if path.is_dir() or suffix == ".zip":
        files = open_files(path)
        # A card beside the shards may have a picture or two of its own.
        shards = sum(map(is_image, files.names)) < 4 and named_tables.read_shards(files, columns)
        return shards or folders.read_files(files, layout, columns)
    if suffix == ".npz":
        return arrays.read_features(path, columns)
    if suffix in SUFFIXES:
        files = Folder(path.parent)
        return named_tables.read_named_table(files, read_table(files, path.name, columns.values()), columns)
    fault = next((fault for suffixes, fault in _REFUSED.items() if suffix in suffixes), None)
    kinds = "a folder, a zip, a table (.csv, .parquet, .jsonl, .txt) or a features file (.npz)"
    raise FslvizError(f"{path.name} {fault or f'is {_kind_of_file(path)}, and DATA must be {kinds}'}.")


def _kind_of_file(path: Path) -> str:
    return "one picture" if is_image(path.name) else "of an unknown kind"


def assemble(name: str, listing: Listing, classes: Path | None = None) -> Dataset:
    report, images = listing.report, listing.images
    images = images.assign(domain=images.get("domain", ONE_DOMAIN))
    if not listing.features:  # so that the order of a manifest's lines makes no difference
        images = images.sort_values(["name", "label"], kind="stable")
    _note_files_in_two_classes(images, report)
    images = _without_tiny_classes(images, report)
    if images["label"].nunique() < 2:
        skipped = (
            f" The first of {len(report.skipped):,} skipped is {': '.join(report.skipped[0])}."
            if report.skipped
            else ""
        )
        raise FslvizError(
            f"{name} needs two or more classes, each with two or more different images.{skipped}"
        )
    table = class_table(images, report, classes)
    images = images[images["label"].isin(table["label"])]
    if not listing.features:
        images = images.drop_duplicates("name")
    dataset = Dataset(
        name,
        images.filter(
            ["name", "label", "domain", "group", "digest", "original", "turned", "index"]
        ).reset_index(drop=True),
        table,
        listing.pictures(images),
        int(images["side"].median()),
        report,
        own_inputs=listing.own_inputs,
    )
    report.notes += notes_on_groups(dataset)
    return replace(dataset, features={key: array[images.index] for key, array in listing.features.items()})


def _note_files_in_two_classes(images: pd.DataFrame, report: Report) -> None:
    said = images.drop_duplicates(["digest", "label"])
    torn = said[said["digest"].duplicated(keep=False)].sort_values("digest", kind="stable")
    if len(torn):
        first, second = (f"{row['name']} ({row['label']})" for _, row in torn[:2].iterrows())
        report.notes.append(
            f"Pictures that are in two classes stay out of episodes: {torn['digest'].nunique():,}, "
            f"such as {first} and {second}."
        )


def _without_tiny_classes(images: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Leave out classes with fewer than two different images, as one is needed for the support and one for a query."""
    different = drawable(images.assign(domain=ONE_DOMAIN)).groupby(images["label"]).transform("sum")
    tiny = images[different < 2]
    if len(tiny):
        report.skipped += [(name, "its class has fewer than two images of its own") for name in tiny["name"]]
        report.notes.append(
            f"Left out, with fewer than two images of their own: {some(sorted(set(tiny['label'])))}. "
            f"See {where(tiny.iloc[0])}."
        )
    return images[different >= 2]
