"""Image files in a folder or a zip, labelled by their folders or by the tables beside them."""

import posixpath
import re

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.files import Files
from fslviz.data.images import is_image
from fslviz.data.names import name_key, some
from fslviz.data.readers import Listing
from fslviz.data.readers.layouts import folders_of, has_class_folders, read_layout
from fslviz.data.readers.manifests import SUFFIXES, content_of, read_manifests, split_of_file
from fslviz.data.survey import picture_reader, survey
from fslviz.errors import FslvizError


def read_files(files: Files, layout: str | None = None) -> Listing:
    report = Report()
    names = image_names(files, report)
    others = [name for name, _ in report.skipped]
    split_tables = [name for name in others if split_of_file(name)]
    tables = split_tables or [name for name in others if name.lower().endswith((".csv", ".tsv", ".parquet"))]
    manifest = (
        None if layout or split_tables else next((t for t in tables if _relabels(files, t, names)), None)
    )
    if manifest:
        tables = [manifest]
    if not manifest and (has_class_folders(names) or (layout and any(map(folders_of, names)))):
        images = read_layout(names, files.title, report, layout)
        used = (
            split_tables if "split" not in images and _add_splits(images, files, split_tables, report) else []
        )
    elif split_tables or len(tables) == 1:
        images, used = read_manifests(files, tables, report), tables
        listed = {*images["name"], *(name for name, _ in report.skipped)}
        report.skipped += [
            (name, f"not listed in {', '.join(tables)}") for name in names if name not in listed
        ]
    elif tables:
        raise FslvizError(
            f"{files.title} has no class folders, and several tables: {some(tables)}. Name the manifest."
        )
    else:
        raise FslvizError(
            f"The images in {files.title} are not sorted into two or more class folders. "
            "Make a folder for each class, or name a manifest with the columns path and label."
        )
    report.skipped = [(name, reason) for name, reason in report.skipped if name not in used]
    return surveyed(files, images, report)


def _relabels(files: Files, table: str, names: list[str]) -> bool:
    """The table is a manifest of most of the images, and says more than their folders do."""
    try:
        listed = read_manifests(files, [table], Report())
    except FslvizError:
        return False
    if 2 * listed["name"].nunique() <= len(names):
        return False
    rows = zip(listed["name"], listed["label"], strict=True)
    agrees = all(name_key(label) in map(name_key, folders_of(name)[-1:]) for name, label in rows)
    return not agrees or not {"domain", "split", "synset"}.isdisjoint(listed.columns)


def read_manifest(files: Files, name: str) -> Listing:
    report = Report()
    return surveyed(files, read_manifests(files, [name], report), report)


def image_names(files: Files, report: Report) -> list[str]:
    """All other files go into the report. Refuses if there is no image."""
    names = []
    for name in files.names:
        printable = name.encode(errors="replace").decode()
        if printable != name:
            report.skipped.append((printable, "its name is not valid Unicode"))
        elif is_image(name):
            names.append(name)
        else:
            report.skipped.append((name, "not an image file"))
    if not names:
        others = [name for name, _ in report.skipped]
        holds = f"holds no images, only {some(others)}" if others else "is empty"
        manifest = any(name.lower().endswith((*SUFFIXES, ".npz", ".zip")) for name in others)
        way_out = (
            "To open one of those files, name it."
            if manifest
            else "Name a folder of JPEG, PNG or other pictures."
        )
        raise FslvizError(f"{files.title} {holds}. {way_out}")
    return names


def surveyed(files: Files, images: pd.DataFrame, report: Report) -> Listing:
    return Listing(
        survey(files, images, report),
        report,
        lambda kept: picture_reader(files, kept["name"].tolist(), kept["digest"].tolist()),
    )


def _add_splits(images: pd.DataFrame, files: Files, tables: list[str], report: Report) -> bool:
    """Use train, val and test tables whose lines begin with a class or a path, if they share out the classes."""
    keys = images["label"].map(name_key)
    classes, found = set(keys), set()
    for name in tables:
        for line in content_of(files, name).decode("utf-8-sig", errors="replace").splitlines():
            cell = re.split(r"[,;\t]", line)[0].strip('" ').replace("\\", "/")
            key = name_key(posixpath.basename(posixpath.dirname(cell)) or cell)
            if key in classes:
                found.add((key, split_of_file(name)))
    if len(dict(found)) != len(found) or len(found) != len(classes):
        if tables:
            report.notes.append(f"{some(tables)} do not put each class in one split, and were not used.")
        return False
    images["split"] = keys.map(dict(found))
    report.layout += f", split by {', '.join(map(posixpath.basename, tables))}"
    return True
