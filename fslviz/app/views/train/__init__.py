"""`/train`: start, watch and stop a run, and load what has been saved."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.access import on_this_machine
from fslviz.app.link import Link
from fslviz.app.parts.text import plain
from fslviz.app.shelf import SHELF
from fslviz.app.sidebar import Scene
from fslviz.app.sidebar.models import choose_models, known_folders
from fslviz.app.views.train import jobs
from fslviz.app.views.train.form import training_form
from fslviz.app.views.train.listing import listing
from fslviz.app.views.train.watching import watch
from fslviz.errors import FslvizError
from fslviz.training.saved.library import load_model, remember

_NOTHING_YET = (
    "No model is saved yet, so every page uses the quick fit: one layer that adapts a fixed backbone's "
    "features, and a graph network (GCN) for GPN's knowledge. Start a recipe: its loss and accuracy appear "
    "here as it trains, and it goes on if you close this page."
)


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    folders = known_folders()
    running = [folder for folder in folders.values() if jobs.is_running(folder)]
    if on_this_machine():
        with heading.popover("Open a model", icon=":material/folder_open:"):
            _open_form(link)
        left, right = st.columns([1, 2.3], gap="medium")
        with left, st.container(key="form"):
            if scene.data in SHELF.requests:
                training_form(link, SHELF.workspace(scene.data), SHELF.requests[scene.data], bool(running))
            elif scene.settings:
                st.write("This data lives in your Python process. Train on it there, with `fslviz.train`.")
            else:
                st.write(
                    "Training needs many labelled classes. Choose a data set other than your own pictures."
                )
    else:
        st.caption("Training is for the machine that serves this app.")
        right = st.container()
    with right:
        if not folders:
            st.info(
                _NOTHING_YET
                if on_this_machine() and scene.data in SHELF.requests
                else "No saved model is offered here."
            )
            return
        names = {folder: name for name, folder in folders.items()}
        watched = next(each for each in (st.session_state.get("watched"), *running, *names) if each in names)
        with st.container(key="watched"):
            watch(names[watched], watched)
        listing(link, folders, bool(running))


def _open_form(link: Link) -> None:
    with st.form("open model", border=False, width=380):
        path = st.text_input("Folder", placeholder="A folder that fslviz train wrote")
        if st.form_submit_button("Load") and path.strip():
            try:
                model = load_model(path)
            except FslvizError as error:
                st.warning(plain(str(error)))
                return
            remember(model.folder)
            choose_models(link, [name for name, folder in known_folders().items() if folder == model.folder])
            st.session_state["watched"] = model.folder
            st.rerun()
