"""Image files in a folder or a zip, labelled by their folders or by the tables beside them."""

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
from fslviz.data.readers.layouts import Tree, parse_layout, read_layout
from fslviz.data.survey import picture_reader, survey
from fslviz.data.tables import SUFFIXES
from fslviz.errors import FslvizError

NOT_AN_IMAGE = "not an image file"
_MASK_FOLDER = re.compile(r"(?:^|/)(masks?|segmentations?)/", re.IGNORECASE)


def read_files(files: Files, layout: str | None, columns: Mapping[str, str]) -> Listing:
    report = Report()
    return surveyed(files, labelled_images(files, report, layout, columns), report)


def labelled_images(
    files: Files,
    report: Report,
    layout: str | None,
    columns: Mapping[str, str],
    read_tree: Callable[[list[str]], Tree] | None = None,
) -> pd.DataFrame:
    """`read_tree` replaces the usual reading of folders, unless there is a `layout`."""
    if layout:
        parse_layout(layout)
    names = image_names(files, report)
    names = names if layout else _without_masks(names, report)
    read = read_tree if read_tree and not layout else lambda names: read_layout(names, files.title, layout)
    images = decide(gather(files, names, lambda: read(names), columns), report, layout, columns)
    used = set(report.tables)
    report.skipped = [(name, reason) for name, reason in report.skipped if name not in used]
    return images


def _without_masks(names: list[str], report: Report) -> list[str]:
    """A folder such as CUB's `segmentations`, which repeats the files of the folder `images` beside it."""
    stems, masks = {posixpath.splitext(name)[0] for name in names}, set()
    for name in names:
        if (found := _MASK_FOLDER.search(stem := posixpath.splitext(name)[0])) and (
            f"{stem[: found.start(1)]}images{stem[found.end(1) :]}" in stems
        ):
            masks.add(name)
    report.skipped += [(name, "the mask of another image") for name in sorted(masks)]
    return [name for name in names if name not in masks]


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
    return names


def surveyed(files: Files, images: pd.DataFrame, report: Report) -> Listing:
    whole = survey(files, settle_labels(images, report), report)
    return Listing(
        with_copies_marked(files, whole),
        report,
        lambda kept: picture_reader(files, kept["name"].tolist(), kept["digest"].tolist()),
    )
