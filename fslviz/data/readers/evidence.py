"""Gather the class folders and the tables of a folder or a zip, before deciding which gives the labels."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from fslviz.data.files import Files
from fslviz.data.images import is_image
from fslviz.data.names import split_mentioned, words_in
from fslviz.data.readers.layouts import Tree
from fslviz.data.readers.locating import Locator
from fslviz.data.readers.manifests import Manifest, read_manifest
from fslviz.data.tables import SUFFIXES, WORKBOOKS, read_table
from fslviz.data.tables.columns import find_heading
from fslviz.errors import FslvizError

_LABEL_WORDS = {
    "label",
    "labels",
    "manifest",
    "metadata",
    "annotation",
    "annotations",
    "truth",
    "groundtruth",
    "gt",
}
_RUN_WORDS = {"log", "logs", "history", "metrics", "results"}  # `train_log.csv` is no list of pictures.
_GLANCE = 32_000  # the bytes that are read to judge whether a table is about the pictures


@dataclass(frozen=True, eq=False)
class FolderContents:
    title: str
    names: list[str]  # of the pictures
    tree: Tree | FslvizError  # what the folders make of them, or why they give no classes
    manifests: list[Manifest]  # every table that names some of them, or is called as if it did


def gather(
    files: Files, names: list[str], read_tree: Callable[[], Tree], given: Mapping[str, str]
) -> FolderContents:
    try:
        tree: Tree | FslvizError = read_tree()
    except FslvizError as error:
        tree = error
    locator, manifests = Locator(files, names), []
    for name in _tables_among(files.names, names):
        glanced = read_manifest(read_table(files, name, given.values(), _GLANCE), locator, {})
        roles = glanced.columns.roles
        if (
            len(glanced.found)
            or is_called_manifest(name)
            or name.lower().endswith(WORKBOOKS)
            or ("path" in roles and ("label" in roles or not isinstance(tree, Tree)))
            or (given.get("path") and find_heading(glanced.table, given["path"]))
        ):
            manifests.append(read_manifest(read_table(files, name, given.values()), locator, given))
    return FolderContents(files.title, names, tree, manifests)


def is_called_manifest(name: str) -> bool:
    stem = posixpath.splitext(posixpath.basename(name))[0]
    words = set(words_in(stem))
    return bool(words & _LABEL_WORDS or (split_mentioned(stem) and not words & _RUN_WORDS))


def _tables_among(names: list[str], pictures: list[str]) -> list[str]:
    """Return the files that could be manifests. A single picture's caption or boxes are left out."""
    sidecars = {posixpath.splitext(posixpath.basename(name))[0] for name in pictures}
    tables = []
    for name in (name for name in names if name.lower().endswith((*SUFFIXES, *WORKBOOKS))):
        stem, suffix = posixpath.splitext(posixpath.basename(name))
        unlikely = suffix.lower() in (".txt", ".json") and stem in sidecars
        if not is_image(stem) and (not unlikely or is_called_manifest(name)):
            tables.append(name)
    return tables
