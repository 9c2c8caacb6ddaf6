"""Read the images in a folder or a zip, labelled by their folders or by the tables beside them."""

import posixpath
import re
from collections.abc import Callable, Mapping

import pandas as pd

from fslviz.data.copies import with_copies_marked
from fslviz.data.dataset import Report
from fslviz.data.files import Files
from fslviz.data.images import is_image
from fslviz.data.labels import settle_labels
from fslviz.data.names import some
from fslviz.data.readers import Listing
from fslviz.data.readers.decision import decide
from fslviz.data.readers.evidence import gather
from fslviz.data.readers.layouts import Tree, either_level, parse_layout, read_layout
from fslviz.data.readers.masks import masks_among
from fslviz.data.survey import picture_reader, settle_scales, survey
from fslviz.data.tables import SUFFIXES
from fslviz.errors import FslvizError

NOT_AN_IMAGE = "not an image file"
_COMPARED, _VERSIONS = (
    40,
    0.4,
)  # pictures of each of two folders, and the share that may be versions of each other


def read_files(files: Files, layout: str | None, columns: Mapping[str, str]) -> Listing:
    report = Report()
    images = labelled_images(files, report, layout, columns)
    if not layout and (guessed := re.match(r"the folders (\S*<domain>\S*)/", report.layout)):
        _require_different_pictures(files, images, re.sub("[<>]", "", guessed[1]))
    return surveyed(files, images, report)


def _require_different_pictures(files: Files, images: pd.DataFrame, layout: str) -> None:
    """Raise an error if the inner folders seem to hold versions of the same pictures, and so may not be classes.

    File names are compared everywhere, and pixels only in the first outer folder.
    """
    first = images[images["domain"] == images["domain"].iat[0]]
    stems = images["name"].map(lambda name: posixpath.splitext(posixpath.basename(name))[0])
    across = images.groupby(stems)[["domain", "label"]].transform("nunique")
    repeated = ((across["label"] > 1) & (across["domain"] == 1)).mean() > _VERSIONS
    few = first[first["label"].isin(first["label"].unique()[:2])].groupby("label").head(_COMPARED)
    few = with_copies_marked(files, survey(files, few, Report()).assign(label="", own=few["label"]))
    shared = [
        few.groupby(each)["own"].transform("nunique").gt(1) & few[each].ne("")
        for each in ("original", "turned")
    ]
    if repeated or (shared[0] | shared[1]).mean() > _VERSIONS:
        raise either_level(files.title, sorted(set(images["domain"])), sorted(set(images["label"])), layout)


def labelled_images(
    files: Files,
    report: Report,
    layout: str | None,
    columns: Mapping[str, str],
    read_tree: Callable[[list[str]], Tree] | None = None,
) -> pd.DataFrame:
    """Return the table of labelled images. `read_tree` replaces the usual reading of folders if `layout` is None."""
    names = image_names(files, report, keep_folders="domain" in parse_layout(layout or "class"))
    read = read_tree if read_tree and not layout else lambda names: read_layout(names, files.title, layout)
    images = decide(gather(files, names, lambda: read(names), columns), report, layout, columns)
    used = set(report.tables)
    report.skipped = [(name, reason) for name, reason in report.skipped if name not in used]
    return images


def image_names(files: Files, report: Report, keep_folders: bool = False) -> list[str]:
    """Return the images' names, and report masks and other files as skipped. Raise an error if there is no image."""
    names = []
    for name in files.names:
        printable = name.encode(errors="replace").decode()
        if printable != name:
            report.skipped.append((printable, "its name is not valid Unicode"))
        elif is_image(name):
            names.append(name)
        else:
            report.skipped.append((name, NOT_AN_IMAGE))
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
    masks = masks_among(files, names, keep_folders)
    report.skipped += [(name, "the mask of another image") for name in sorted(masks)]
    return [name for name in names if name not in masks]


def surveyed(files: Files, images: pd.DataFrame, report: Report) -> Listing:
    whole = survey(files, settle_labels(images, report), report)
    settle_scales(whole, report)
    return Listing(
        with_copies_marked(files, whole.drop(columns="depth")),
        report,
        lambda kept: picture_reader(files, kept["name"].tolist(), kept["digest"].tolist(), report.scales),
    )
