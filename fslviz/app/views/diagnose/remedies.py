"""What would mend the run, and which labels look wrong."""

import streamlit as st

from fslviz.analysis.remedies.search import USUAL_EPISODES
from fslviz.analysis.suspects import suspect_labels
from fslviz.app.callbacks import guarded
from fslviz.app.link import Link
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button
from fslviz.app.parts.remedying import apply, can_edit_classes, search_of
from fslviz.app.sidebar import Scene
from fslviz.app.work.background import when_ready
from fslviz.figures.remedy_list import fewer_episodes_note, remedy_list, suspect_strip


def remedies(scene: Scene, method: str, episodes: int, link: Link) -> None:
    found = search_of(scene, method, min(episodes, USUAL_EPISODES))

    def show(searching: bool) -> None:
        if report := show_widget(remedy_list(found, searching, can_edit_classes(scene))):
            for each in (each for each in (*found, *found.offered) if each.name == report["pick"]):
                # During the search this runs in a fragment, outside the page's own `except`.
                guarded(apply)(each, found, scene, link)
                st.rerun()

    with st.container():
        if when_ready(
            "Trying remedies…", "remedies", found, found.search, meanwhile=lambda: show(True), megabytes=20
        ):
            show(False)
            if note := fewer_episodes_note(found, episodes):
                st.caption(note)
            csv_button(st.container(), "Remedies", found.table)
        else:
            return
    workspace = scene.workspace
    st.container(key="below").subheader("Which labels look wrong?", anchor=False)
    suspects = when_ready("Looking…", "remedies", ("suspects", workspace), lambda: suspect_labels(workspace))
    if suspects is not None:
        show_widget(suspect_strip(workspace.dataset, suspects), key="suspects")
        csv_button(st.container(), "Suspects", lambda: suspects.drop(columns="row"))
