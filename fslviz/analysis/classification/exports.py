"""Export a classification as a manifest, or as a copy in class folders. The originals are only read."""

import io
import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from fslviz import outputs
from fslviz.analysis.classification.answers import Said
from fslviz.analysis.classification.overwriting import require_no_answer_lost
from fslviz.data.files import Files, Folder
from fslviz.data.images import is_image
from fslviz.data.opening import PathLike
from fslviz.data.tables.seals import sealed
from fslviz.data.unlabelled import Originals
from fslviz.errors import FslvizError, require_kind
from fslviz.progress import progress
from fslviz.storage import scratch_folder

OUTSIDERS_FOLDER = "_unlabeled"
_LONGEST_NAME = 200  # bytes, of the 255 that file systems allow
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # by Windows


@dataclass(frozen=True)
class Sorted:
    originals: Originals | None
    examples: pd.DataFrame  # name, label, by_person, digest, and the label's `origin`
    pictures: pd.DataFrame  # the same columns. A picture of no class has no label.

    def sides(self) -> list[tuple[Files, pd.DataFrame]]:
        if self.originals is None:
            raise FslvizError(
                "Only pictures can be copied or listed in a manifest. For features, use table()."
            )
        sides = (self.originals.examples, self.examples), (self.originals.pictures, self.pictures)
        return [(files, table.fillna({"label": ""})) for files, table in sides if files]


def manifest(done: Sorted) -> pd.DataFrame:
    """Return the table of paths and labels. Pictures without a path are listed by name; such examples are left out."""
    parts = []
    for files, table in done.sides():
        paths = [files.path_of(name) for name in table["name"]]
        if all(paths) or (done.originals and files is done.originals.pictures):
            parts.append(
                table.assign(
                    path=[str(path or name) for path, name in zip(paths, table["name"], strict=True)]
                )
            )
    table = pd.concat(parts).drop_duplicates("path", ignore_index=True)
    digests = sealed(*(table[each].tolist() for each in ("digest", "label", "origin")))
    return table[["path", "label", "by_person"]].assign(digest=digests)


def save_manifest(done: Sorted, path: PathLike) -> None:
    table = manifest(done)
    require_no_answer_lost(path, outputs.MANIFEST, Said.of(table).answers, done.originals)
    outputs.write_table(table, path, outputs.MANIFEST)


def require_new_folder(folder: PathLike, originals: Originals | None) -> Path:
    """Return the copy's path, or raise an error unless it is a new or empty folder outside the originals.

    Call it before long work too, so that a refusal comes early.
    """
    require_kind(folder, str | os.PathLike, "the path of a new folder")
    target = Path(os.path.realpath(Path(folder).expanduser()))
    for files in (originals.examples, originals.pictures) if originals else ():
        if type(files) is Folder and target.is_relative_to(files.root):
            raise FslvizError(
                f"{folder} is inside {files.title}, whose pictures would then be there twice. Choose another place."
            )
    try:
        if target.exists() and not (target.is_dir() and not any(target.iterdir())):
            raise FslvizError(f"{folder} exists. The copy goes into a new or empty folder.")
    except OSError as error:
        raise FslvizError(f"Cannot write {folder}: {error.strerror or error}.") from error
    return target


def copy_to(done: Sorted, folder: PathLike) -> None:
    """Copy the examples and pictures into class folders. They appear in `folder` only once all are copied."""
    target = require_new_folder(folder, done.originals)
    try:
        with scratch_folder(target) as scratch:
            copy = scratch / "copy"
            for name, content in _in_class_folders(done):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(content)
            if target.exists():  # It stays, as a shell may be standing in it.
                for child in list(copy.iterdir()):
                    shutil.move(child, target)
            else:
                copy.rename(target)
    except OSError as error:
        raise FslvizError(f"Cannot write {folder}: {error.strerror or error}.") from error


def zipped(done: Sorted) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, picture in _in_class_folders(done):
            archive.writestr(name, picture)
    return content.getvalue()


def _in_class_folders(done: Sorted) -> Iterator[tuple[str, bytes]]:
    sides, taken = done.sides(), dict[str, int]()

    def free(name: str, suffix: str = "") -> str:
        """Reserve and return an unused name. Letter case is ignored, as it is by some file systems."""
        found = name + suffix
        while (key := found.casefold()) in taken:
            taken[(name + suffix).casefold()] += 1
            found = f"{name} ({taken[(name + suffix).casefold()]}){suffix}"
        taken[key] = 1
        return found

    folders = {"": free(OUTSIDERS_FOLDER)}
    with progress("Copying", sum(len(table) for _, table in sides), "picture") as advance:
        for files, table in sides:
            for name, label in zip(table["name"], table["label"], strict=True):
                try:
                    content = files.read(name)
                except FslvizError as error:
                    raise FslvizError(f"{name} is now {error}.") from error
                if label not in folders:
                    folders[label] = free(_file_name(label))
                path = PurePosixPath(name.replace("\\", "/"))
                # A picture from memory has no file name, and is held as one of these two formats.
                stem, suffix = (
                    (path.stem, path.suffix)
                    if is_image(name)
                    else (path.name, ".bmp" if content[:2] == b"BM" else ".tif")
                )
                yield free(f"{folders[label]}/{_file_name(stem)}", suffix), content
                advance(1)


def _file_name(text: str) -> str:
    """Return the text as a file name that is valid on every system and is not a hidden file's."""
    name = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", text.replace("/", "∕")).strip(". ")
    name = name.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")
    return f"{name}_" if not name or _RESERVED.fullmatch(name) else name
