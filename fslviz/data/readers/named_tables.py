"""Read a table that the user names as the data. It holds pictures' paths, the pictures themselves, or vectors."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.files import Files
from fslviz.data.names import split_mentioned
from fslviz.data.readers import Listing
from fslviz.data.readers.arrays import features_listing
from fslviz.data.readers.combining import listed_images
from fslviz.data.readers.decision import no_files_found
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
    """Read a table of vectors, pictures or paths. Paths are relative to the table's place among `files`."""
    report = Report()
    headings, features = list[str](), dict[str, np.ndarray]()
    if not (table.fault or table.pictures):
        features, headings = vectors_in(table, recognise(table, columns), columns.get("features"))
    if not features:
        return surveyed(*pictures_listed(files, [table], columns, report), report)
    manifest = _labelled(read_manifest(table, None, columns))
    rows = manifest.rows.assign(name=manifest.rows["path"]).drop(columns="path").reset_index(drop=True)
    report.layout, report.columns = f"{manifest.describe_labels()} of {table.name}", manifest.columns
    report.groups, report.parts = manifest.describe_groups(), manifest.parts(vectors=headings)
    return features_listing(rows, features, report, files, table.name)


def pictures_listed(
    files: Files, tables: Sequence[Table], columns: Mapping[str, str], report: Report
) -> tuple[Files, pd.DataFrame]:
    """Return the files and the labelled images of one table of paths, or of several tables that hold pictures."""
    if any(table.pictures for table in tables):
        manifests = [_labelled(read_manifest(table, None, columns)) for table in tables]
        for manifest in (
            each for each in manifests if each.columns.roles.get("path") not in each.table.pictures
        ):
            raise manifest.unclear(f"The pictures of {manifest.name} are in another column.")
        inside = ParquetPictures(files, {each.name: each.columns.roles["path"] for each in manifests})
        images = listed_images([replace(each, rows=_named(each, inside)) for each in manifests], report, None)
        return inside, images if "domain" in {*images, *columns} else _with_shards_as_domains(images, report)
    manifest, tree = _labelled(read_manifest(tables[0], Locator(files), columns)), None
    if "path" not in manifest.columns.roles:
        raise manifest.unclear(f"No column of {manifest.name} names pictures or holds vectors.")
    if manifest.found.empty:
        raise no_files_found(manifest)
    with suppress(FslvizError):  # The labels are settled, and unclear folders only add nothing to them.
        tree = read_layout(manifest.found["name"].unique().tolist(), "")
    return files, listed_images([manifest], report, tree)


def read_shards(files: Files, columns: Mapping[str, str]) -> Listing | None:
    """Read a downloaded Hugging Face data set, whose Parquet files hold the pictures. Return None if none does."""
    tables = [read_table(files, name) for name in files.names if name.lower().endswith(".parquet")]
    if not any(table.pictures for table in tables):
        return None
    report, shards = Report(), [table for table in tables if table.pictures or table.fault]
    report.skipped = [
        (name, "not a shard of the data set")
        for name in sorted({*files.names} - {each.name for each in shards})
    ]
    return surveyed(*pictures_listed(files, shards, columns, report), report)


def _with_shards_as_domains(images: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Add domains from the shards' paths, in which Hugging Face puts a config or split such as `photo` or `sketch`."""
    parts = {
        name: re.sub(r"[-_.]?(\d{5}-of-.*|\d*)\.parquet$", "", name).split("/")
        for name in images["table"].unique()
    }
    common = set.intersection(*map(set, parts.values()))
    names = {
        name: "/".join(each for each in own if each and each not in common and not split_mentioned(each))
        for name, own in parts.items()
    }
    domains = images["table"].map(names)
    if "" in names.values() or domains.groupby(images["label"]).nunique().max() < 2:
        return images
    report.layout += ", and domains from the shards' names"
    return images.assign(domain=domains)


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
