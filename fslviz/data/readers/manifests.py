"""Tables of `path, label`, and image lists of `path label` lines."""

import posixpath
import re
from contextlib import suppress

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.files import Files
from fslviz.data.images import is_image
from fslviz.data.names import split_named
from fslviz.data.readers.layouts import read_layout
from fslviz.data.tables import read_table, text_of
from fslviz.errors import FslvizError

SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list", ".parquet")
_LIST_LINE = re.compile(r'"?(.+?\.[A-Za-z]{3,4})"?[\s,;]+"?([^,;]*?)"?')


def read_manifests(files: Files, names: list[str], report: Report) -> pd.DataFrame:
    """The images' `name`, `label` and optional columns. Of several manifests, each is named for its split."""
    tables = []
    for name in names:
        table = _parse(files, name)
        if len(names) > 1 and "split" not in table:
            table["split"] = split_of_file(name)
        tables.append(_located(files, name, table, report))
    images = pd.concat(tables, ignore_index=True).fillna("")
    report.layout = f"the images listed in {', '.join(map(posixpath.basename, names))}"
    return _with_folder_names(images, report)


def split_of_file(name: str) -> str | None:
    stem, suffix = posixpath.splitext(posixpath.basename(name))
    return split_named(stem) if suffix.lower() in SUFFIXES else None


def content_of(files: Files, name: str) -> bytes:
    try:
        return files.read(name)
    except FslvizError as error:
        raise FslvizError(f"{name} is {error}.") from error


def _parse(files: Files, name: str) -> pd.DataFrame:
    content = content_of(files, name)
    table = read_table(content, name, required=("path", "label"))
    if table is None and not name.lower().endswith(".parquet"):
        table = _image_list(text_of(content, name), name)
    if table is None:
        raise FslvizError(
            f"{name} has neither the columns path and label nor lines of the form 'path label'."
        )
    if table.empty:
        raise FslvizError(f"{name} lists no images.")
    return table


def _image_list(text: str, name: str) -> pd.DataFrame | None:
    lines = {
        number: line.strip() for number, line in enumerate(text.splitlines(), start=1) if line.strip(" \t,;")
    }
    matches = {number: _LIST_LINE.fullmatch(line.rstrip(" \t,;")) for number, line in lines.items()}
    rows = {number: match.groups() for number, match in matches.items() if match and is_image(match[1])}
    if not rows:
        return None
    first = min(rows)
    for number, line in lines.items():
        title = number < first and not re.search(r"[/\\]\S+\s+\S", line)
        numbers = number in rows and re.fullmatch(
            r"\d+(\s+\d+)+", rows[number][1]
        )  # more columns, not a name
        if numbers or not (number in rows or title or line.startswith("#")):
            raise FslvizError(
                f"{name}, line {number}: {line[:80]!r} is not an image's path and then its label. "
                "For more columns, use a CSV with a header."
            )
    return pd.DataFrame(list(rows.values()), list(rows), ["path", "label"])


def locate(files: Files, paths: list[str], beside: str) -> list[str | None]:
    """The files that `paths` mean. They may start from the manifest's folder, its parent, or `images` in either."""
    folder = posixpath.dirname(beside)
    bases = [posixpath.join(folder, step) for step in ("", "images", "..", "../images")]
    sample = paths[:: max(1, len(paths) // 200)]
    base = max(
        bases, key=lambda base: sum(files.find(posixpath.join(base, path)) is not None for path in sample)
    )
    return [files.find(posixpath.join(base, path)) if path else None for path in paths]


def _located(files: Files, manifest: str, table: pd.DataFrame, report: Report) -> pd.DataFrame:
    table = table.assign(name=locate(files, table["path"].tolist(), manifest))
    if table["name"].isna().all():
        raise FslvizError(
            f"None of the files in {manifest} is there, {table['path'].iloc[0]!r} for one. "
            "Paths must be absolute, or start from the manifest's folder."
        )
    faults = {"no such file": table["name"].isna(), "no label": table["label"] == ""}
    if "domain" in table:
        faults["no domain"] = table["domain"] == ""
    usable = pd.Series(True, table.index)
    for fault, rows in faults.items():
        report.skipped += [
            (path, f"{fault} ({manifest}, line {line})")
            for line, path in table["path"][rows & usable].items()
        ]
        usable &= ~rows
    return table[usable].drop(columns="path")


def _with_folder_names(images: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Where labels are numbers and each has a folder to itself, the folders name the classes and domains."""
    if not images["label"].str.isdecimal().all():
        return images
    folder = images["name"].map(lambda name: posixpath.basename(posixpath.dirname(name)))
    pairs = len(set(zip(images["label"], folder, strict=True)))
    if not 1 < pairs == images["label"].nunique() == folder.nunique():
        return images
    images = images.assign(label=folder, number=images["label"])
    report.notes.append("The labels are numbers, so the classes take their folders' names.")
    with suppress(FslvizError):  # The labels are settled; folders that are unclear only give no domains.
        layout = read_layout(images["name"].unique().tolist(), "", Report())
        if "domain" in layout and "domain" not in images and len(layout) == images["name"].nunique():
            images["domain"] = images["name"].map(layout.set_index("name")["domain"])
    return images
