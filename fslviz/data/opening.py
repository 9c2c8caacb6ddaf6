"""From whatever the user names as DATA to a data set."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fslviz.data.classes import class_table
from fslviz.data.dataset import ONE_DOMAIN, Dataset, Report
from fslviz.data.demo import load_demo
from fslviz.data.files import Folder, open_files
from fslviz.data.images import is_image
from fslviz.data.names import respellings, some
from fslviz.data.readers import Listing, arrays, cifar, folders, manifests
from fslviz.data.synthetic import parse_synthetic, with_synthetic_domains
from fslviz.errors import FslvizError
from fslviz.storage import cache_dir

PathLike = str | os.PathLike[str]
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
    (".xls", ".xlsx", ".ods", ".numbers"): "is a workbook. Save it as CSV UTF-8",
}


def load_dataset(
    data: PathLike, classes: PathLike | None = None, layout: str | None = None, synthetic: str | None = None
) -> Dataset:
    """Senses that the data does not give are left blank."""
    strengths = parse_synthetic(synthetic or "")
    table = None if classes is None else existing(classes, "class table")
    try:
        if data == "demo" and table is None:
            dataset = load_demo()
        else:
            dataset = assemble(name_of(data), _read(data, layout), table)
    except OSError as error:
        raise FslvizError(f"Cannot use {error.filename or data}: {error.strerror or error}.") from error
    return with_synthetic_domains(dataset, strengths) if strengths else dataset


def existing(path: PathLike, kind: str) -> Path:
    """Also as pasted from a file manager, in quotes."""
    found = os.path.expanduser(os.fspath(path).strip().strip("\"'"))  # noqa: PTH111 (it never raises)
    for candidate in (os.fspath(path), found):
        if os.path.exists(candidate):  # noqa: PTH110 (nor does this)
            return Path(candidate)
    raise FslvizError(f"There is no {kind} at {os.fspath(path)!r}. Check the path.")


def name_of(data: PathLike) -> str:
    if data in NAMED:
        return str(data)
    path = existing(data, "file or folder").resolve()
    return path.name if path.is_dir() else path.stem


def _read(data: PathLike, layout: str | None) -> Listing:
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
        return folders.read_files(open_files(path), layout)
    if suffix == ".npz":
        return arrays.read_features(path)
    if suffix in manifests.SUFFIXES:
        return folders.read_manifest(Folder(path.parent), path.name)
    fault = next((fault for suffixes, fault in _REFUSED.items() if suffix in suffixes), None)
    kinds = "a folder, a zip, a manifest (.csv, .parquet, .txt) or a features file (.npz)"
    raise FslvizError(f"{path.name} {fault or f'is {_kind_of(path)}, and DATA must be {kinds}'}.")


def _kind_of(path: Path) -> str:
    return "one picture" if is_image(path.name) else "of an unknown kind"


def assemble(name: str, listing: Listing, classes: Path | None = None) -> Dataset:
    report, images = listing.report, listing.images
    images = images.assign(domain=images.get("domain", ONE_DOMAIN))
    for column in ("label", "domain"):
        spellings = respellings(images[column])
        if spellings:
            images[column] = images[column].map(spellings).fillna(images[column])
            rare, usual = next(iter(spellings.items()))
            report.notes.append(f"Spellings of one {column} are read as one, as {rare!r} is with {usual!r}.")
    if not listing.features:  # so that the order of a manifest's lines makes no difference
        images = images.sort_values(["name", "label"], kind="stable")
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
    dataset = Dataset(
        name,
        images[["name", "label", "domain", "digest"]].reset_index(drop=True),
        table,
        listing.pictures(images),
        int(images["side"].median()),
        report,
    )
    return replace(dataset, features={key: array[images.index] for key, array in listing.features.items()})


def _without_tiny_classes(images: pd.DataFrame, report: Report) -> pd.DataFrame:
    """A class needs one image for the support and another for a query."""
    different = (~images["digest"].duplicated()).groupby(images["label"]).transform("sum")
    tiny = images[different < 2]
    if len(tiny):
        report.skipped += [(name, "its class has fewer than two images of its own") for name in tiny["name"]]
        report.notes.append(
            f"Left out, with fewer than two images of their own: {some(sorted(set(tiny['label'])))}."
        )
    return images[different >= 2]
