"""Tables that the user names as the data: of pictures' paths, of the pictures themselves, or of vectors."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.files import Files
from fslviz.data.readers import Listing
from fslviz.data.readers.arrays import features_listing
from fslviz.data.readers.combining import listed_images
from fslviz.data.readers.decision import none_there
from fslviz.data.readers.embedded import ParquetPictures
from fslviz.data.readers.folders import surveyed
from fslviz.data.readers.layouts import read_layout
from fslviz.data.readers.locating import Locator
from fslviz.data.readers.manifests import Manifest, read_manifest
from fslviz.data.tables import read_table
from fslviz.data.tables.columns import recognise
from fslviz.data.tables.table import Table
from fslviz.data.tables.vectors import vectors_in
from fslviz.errors import FslvizError


def read_named_table(files: Files, table: Table, columns: Mapping[str, str]) -> Listing:
    """Paths start from where the table is among `files`."""
    if table.pictures:
        return _read_pictures_inside(files, [table], columns)
    report = Report()
    features = {} if table.fault else vectors_in(table, recognise(table, columns), columns.get("features"))
    manifest = _labelled(read_manifest(table, None if features else Locator(files), columns))
    if features:
        rows = manifest.rows.assign(name=manifest.rows["path"]).drop(columns="path").reset_index(drop=True)
        report.layout, report.columns = f"{manifest.describe_labels()} of {table.name}", manifest.columns
        report.groups = manifest.describe_groups()
        return features_listing(rows, features, report, files, table.name)
    if "path" not in manifest.columns.roles:
        raise manifest.unclear(f"No column of {table.name} names pictures or holds vectors.")
    if manifest.found.empty:
        raise none_there(manifest)
    tree = None
    with suppress(FslvizError):  # The labels are settled, and unclear folders only add nothing to them.
        tree = read_layout(manifest.found["name"].unique().tolist(), "")
    return surveyed(files, listed_images([manifest], report, tree), report)


def read_shards(files: Files, columns: Mapping[str, str]) -> Listing | None:
    """A Hugging Face data set as it is downloaded: Parquet files with the pictures inside. None if there are none."""
    tables = [read_table(files, name) for name in files.names if name.lower().endswith(".parquet")]
    if not any(table.pictures for table in tables):
        return None
    return _read_pictures_inside(files, [table for table in tables if table.pictures or table.fault], columns)


def _read_pictures_inside(files: Files, tables: Sequence[Table], columns: Mapping[str, str]) -> Listing:
    manifests = [_labelled(read_manifest(table, None, columns)) for table in tables]
    for manifest in manifests:
        if manifest.columns.roles.get("path") not in manifest.table.pictures:
            raise manifest.unclear(f"The pictures of {manifest.name} are in another column.")
    inside = ParquetPictures(files, {each.name: each.columns.roles["path"] for each in manifests})
    manifests = [replace(each, rows=_named(each, inside)) for each in manifests]
    report = Report()
    return surveyed(inside, listed_images(manifests, report, None), report)


def _named(manifest: Manifest, inside: ParquetPictures) -> pd.DataFrame:
    names = [inside.name_of(manifest.name, line) for line in manifest.rows.index]
    return manifest.rows.assign(name=names, path=names)


def _labelled(manifest: Manifest) -> Manifest:
    if manifest.fault:
        raise manifest.fault
    if manifest.rows.empty:
        raise FslvizError(f"{manifest.name} lists no images.")
    if "label" not in manifest.rows:
        raise manifest.unclear(f"No column of {manifest.name} is plainly labels.")
    return manifest
