"""A job's labels as files, and answers from a file."""

import streamlit as st

from fslviz.analysis.classification import Classification
from fslviz.analysis.classification.answers import Said
from fslviz.analysis.classification.session import LabellingSession
from fslviz.app.access import on_this_machine
from fslviz.app.parts.controls import csv_button
from fslviz.app.parts.text import plain
from fslviz.data.files import Folder, Uploads
from fslviz.data.names import some
from fslviz.errors import FslvizError
from fslviz.figures.style import count_of


def exports(session: LabellingSession, done: Classification) -> None:
    popover = st.popover("Export", icon=":material/folder_copy:", key="exports", on_change="rerun")
    if not popover.open:
        return
    with popover, st.container(width=340, gap="xsmall"):
        csv_button(st.container(), "Manifest", done.manifest)
        st.download_button(
            "Classifier",
            lambda: done.classifier().to_bytes(),
            "classifier.safetensors",
            help="One file that labels later pictures, with fslviz classify FILE PICTURES or fslviz.load_classifier.",
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
        )
        if not isinstance(session.job.originals().pictures, Folder):  # A folder may not fit in memory.
            st.download_button(
                "Class folders, as a zip",
                done.zipped,
                "labelled.zip",
                icon=":material/download:",
                type="tertiary",
                on_click="ignore",
            )
        try:
            if on_this_machine():
                with st.form("copy", border=False):
                    folder = st.text_input(
                        "Copy into class folders in", placeholder="The path of a new folder"
                    )
                    if st.form_submit_button("Copy") and folder.strip():
                        done.copy_to(folder.strip())
                        st.success(plain(f"Copied to {folder}. The originals are as they were."))
            about = "A Labels CSV from before, or any table with the columns file and label."
            upload = st.file_uploader("Answers from a table", help=about, key=f"answers {session.job.id}")
            if upload:
                _import(
                    session, Said.in_file(Uploads({upload.name: upload.getvalue()}, "the table"), upload.name)
                )
        except FslvizError as error:
            st.warning(plain(str(error)))


def _import(session: LabellingSession, said: Said) -> None:
    if not said.answers:
        raise FslvizError("This table holds no answer of a person's. Write yours into its column answer.")
    new = session.unknown_classes(said)
    if new:
        st.warning(
            plain(
                f"The table names {some(new, 6)}, and the job has no such class. Correct the table, or add them."
            )
        )
    if st.button("Add these classes, and take its answers" if new else "Take its answers"):
        taken, lapsed = session.record_table(said, new)
        gone = f" {lapsed:,} more are for pictures that are gone or have changed." if lapsed else ""
        st.toast(f"Took {count_of(taken, 'answer')}.{gone}")
        st.rerun()
