"""The pictures that a visitor brings to `/classify`."""

import io
from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.typing import UploadedFile

from fslviz.app.access import VISITOR_MEGABYTES, VISITOR_MEGAPIXELS, VISITOR_PICTURES, on_this_machine
from fslviz.app.callbacks import guarded
from fslviz.app.parts.text import plain
from fslviz.app.visit import visit
from fslviz.data.files import Archive, Files, Uploads
from fslviz.data.images import pixels_in
from fslviz.data.names import some
from fslviz.errors import FslvizError
from fslviz.figures.style import count_of

MAX_UPLOAD_BYTES = 2 * 10**9  # unpacked, for the examples and for the queries
PICTURES = "Pictures, or a zip of them"


def forget_pictures() -> None:
    """Once a job has them, so that they are not mixed into the next one. The examples stay."""
    visit().uploads.pop(f"upload {PICTURES}", None)


def uploader(place: DeltaGenerator, label: str, **options: Any) -> list[UploadedFile]:
    """Streamlit forgets an uploader's files when its page is left. These stay until they are removed."""
    key, kept = f"upload {label}", visit().uploads
    earlier, present = kept.get(key, ([], []))
    if key not in st.session_state:
        earlier = [*earlier, *present]
    options.setdefault("accept_multiple_files", True)
    present = place.file_uploader(label, key=key, **options) or []
    kept[key] = earlier, present
    if earlier:
        text = (
            f"Remove {count_of(len(earlier), 'file')} from before: {some([each.name for each in earlier], 2)}"
        )
        place.button(
            plain(text),
            f"remove {key}",
            on_click=guarded(earlier.clear),
            icon=":material/close:",
            type="tertiary",
        )
    return [*earlier, *present]


def gathered(groups: Sequence[tuple[str, Sequence[UploadedFile]]], title: str) -> Files:
    """Zips are opened in memory. A file that has a different file's name gets a number, so that none is lost."""
    contents: dict[str, bytes] = {}
    total = 0
    for label, uploads in groups:
        for upload in uploads:
            zipped = upload.name.lower().endswith(".zip")
            files = (
                Archive(io.BytesIO(upload.getvalue()), upload.name)
                if zipped
                else Uploads({upload.name: upload.getvalue()}, title)
            )
            for name in files.names:
                # A fraction slash keeps a class such as "cats/dogs" in one folder.
                path = f"{label.replace('/', '∕').lstrip('.')}/{name.rpartition('/')[2]}" if label else name
                try:
                    content = files.read(name)
                except FslvizError as error:
                    raise FslvizError(f"In {upload.name}, {name} is {error}.") from error
                stem, dot, suffix = path.rpartition(".")
                count = 1
                while contents.setdefault(path, content) != content:
                    count += 1
                    path = f"{stem} ({count}){dot}{suffix}"
                total += len(contents[path])
                if not on_this_machine():
                    _require_small(title, total, len(contents), name, contents[path])
                if total > MAX_UPLOAD_BYTES:
                    raise FslvizError(
                        f"Uploads are limited to {MAX_UPLOAD_BYTES // 10**9} GB. Give the folder's path."
                    )
    return Uploads(contents, title)


def _require_small(title: str, total: int, count: int, name: str, content: bytes) -> None:
    if total > VISITOR_MEGABYTES * 10**6 or count > VISITOR_PICTURES:
        raise FslvizError(f"Here {title} are limited to {VISITOR_PICTURES} files and {VISITOR_MEGABYTES} MB.")
    if pixels_in(content) > VISITOR_MEGAPIXELS * 10**6:
        raise FslvizError(
            f"{name} is too large. Here a picture is limited to {VISITOR_MEGAPIXELS} megapixels."
        )
