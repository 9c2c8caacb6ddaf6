"""What a job starts from: examples, class names or both, and the pictures to label."""

import streamlit as st
from streamlit.typing import UploadedFile

from fslviz.analysis.classification.jobs import Job, stored_jobs
from fslviz.app.access import VISITOR_MEGABYTES, on_this_machine
from fslviz.app.views.classify.uploads import PICTURES, gathered, uploader
from fslviz.app.visit import visit
from fslviz.data.files import Files
from fslviz.data.opening import existing
from fslviz.data.to_classify import example_files, folder_or_zip, names_in
from fslviz.data.unlabelled import Originals
from fslviz.errors import FslvizError
from fslviz.figures.style import count_of

BY_CLASS, FOLDER, ZIP, PATH, NAMES = "Class by class", "A folder", "A zip", "A path", "Names alone"

Groups = list[tuple[str, list[UploadedFile]]]


def job_form() -> Job | None:
    """The job, once the visitor asks for it."""
    left, right = st.columns([3, 2], gap="medium")
    groups: Groups = []
    examples_path, names = "", list[str]()
    with left:
        st.write("**1. Classes**: a few examples of each, or only its name")
        ways = [BY_CLASS, FOLDER, ZIP, *([PATH] if (on_this_machine()) else []), NAMES]
        way_in = st.segmented_control(
            "Examples",
            ways,
            default=BY_CLASS,
            required=True,
            label_visibility="collapsed",
            key="way in",
            persist_state="session",
        )
        if way_in == BY_CLASS:
            groups = _class_by_class()
        elif way_in == FOLDER:
            groups = [
                (
                    "",
                    uploader(
                        left, "A folder with a folder for each class", accept_multiple_files="directory"
                    ),
                )
            ]
        elif way_in == ZIP:
            zips = uploader(left, "One zip of class folders, or one zip for each class", type="zip")
            groups = [(each.name[: -len(".zip")], [each]) for each in zips] if zips[1:] else [("", zips)]
        elif way_in == PATH:
            examples_path = _text("Path of the examples", "A folder or zip with a folder for each class")
        if way_in != BY_CLASS:
            names = names_in(
                _text(
                    "Class names" if way_in == NAMES else "More classes, by name alone",
                    "cat, dog, garden chair",
                )
            )
    with right:
        st.write("**2. Pictures to label**")
        if not on_this_machine():
            st.caption(
                f"Only you see them, and the server does not keep them. After {VISITOR_MEGABYTES} MB in all, "
                "uploads fail with code 413 until you reload the page."
            )
        uploads = uploader(right, PICTURES)
        path = _text("Or their path", "A folder or zip on this machine") if on_this_machine() else ""
        if not st.button("Classify", type="primary", width="stretch"):
            return None
    if bool(uploads) == bool(path):
        raise FslvizError("Give uploads or a path, not both." if path else "Add the pictures to label.")
    for name, files in groups if way_in == BY_CLASS else ():
        if not name:
            raise FslvizError(f"Give a name to the class of {files[0].name}.")
        names += [name] if (not files) else []
    pictures = (
        folder_or_zip(existing(path, "folder of pictures"))
        if path
        else gathered([("", uploads)], "the pictures to label")
    )
    examples: Files | None = None
    if examples_path:
        examples = example_files(examples_path, path or None)
    elif any(files for _, files in groups):
        examples = gathered(groups, "the examples")
    elif not names:
        return _last_job_on(pictures)
    title = (
        pictures.location
        or f"{count_of(len(pictures.names), 'upload')}, such as {next(iter(pictures.names), '')}"
    )
    return Job.of(Originals(examples, pictures), names, title, on_this_machine())


def _last_job_on(pictures: Files) -> Job:
    """A folder's path alone goes on with its job."""
    for job in stored_jobs()[0] if pictures.location else ():
        if job.has("pictures", pictures):
            return job.with_pictures(pictures)
    raise FslvizError("Give two or more classes, each with examples or a name.")


def _text(label: str, example: str, **looks: str) -> str:
    return st.text_input(
        label, placeholder=example, key=f"form {label}", persist_state="session", **looks
    ).strip()  # type: ignore[call-overload]


def _class_by_class() -> Groups:
    groups = []
    for place in range(visit().class_rows):
        name_column, files_column = st.columns([1, 2], vertical_alignment="center")
        with name_column:
            name = _text(f"Name of class {place + 1}", "Class name", label_visibility="collapsed")
        files = uploader(files_column, f"Examples of class {place + 1}", label_visibility="collapsed")
        if name or files:
            groups.append((name, files))
    more = visit(), "class_rows", visit().class_rows + 1
    st.button("Add a class", icon=":material/add:", type="tertiary", on_click=setattr, args=more)
    return groups
