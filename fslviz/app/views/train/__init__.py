"""`/train`: start, watch and stop a run, and load what has been saved."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.access import on_this_machine
from fslviz.app.datasets import DATASETS
from fslviz.app.link import Link
from fslviz.app.parts.text import plain
from fslviz.app.sidebar.data_picker import data_picker
from fslviz.app.sidebar.models import choose_models, known_folders
from fslviz.app.views.train import jobs
from fslviz.app.views.train.form import training_form
from fslviz.app.views.train.listing import listing
from fslviz.app.views.train.watching import watch
from fslviz.app.visit import visit
from fslviz.data.names import OWN_PICTURES
from fslviz.errors import FslvizError
from fslviz.training.saved.library import load_model, remember

_NOTHING_YET = (
    "No model is saved yet, so every page uses the quick fit: one layer that adapts a fixed backbone's "
    "features, and a graph network (GCN) for GPN's knowledge. Start a recipe: its loss and accuracy appear "
    "here as it trains, and it goes on if you close this page."
)


def show(link: Link, heading: DeltaGenerator) -> None:
    folders = known_folders()
    for name in [name for name, folder in folders.items() if jobs.cleared_if_empty(folder)]:
        st.toast(plain(f"{name} was stopped before it had anything to save, and is no longer listed."))
        del folders[name]
    running = [folder for folder in folders.values() if jobs.is_running(folder)]
    link.keep("model", "seen_classes")
    if on_this_machine():
        with heading.popover("Open a model", icon=":material/folder_open:"):
            _open_form(link)
        left, right = st.columns([1, 2.3], gap="medium")
        with left, st.container(key="form"):
            _form(link, bool(running))
    else:
        st.caption("Training is for the machine that serves this app.")
        right = st.container()
    with right:
        if not folders:
            st.info(_NOTHING_YET if on_this_machine() else "No saved model is offered here.")
            return
        names = {folder: name for name, folder in folders.items()}
        watched = next(each for each in (visit().watched, *running, *names) if each and each in names)
        with st.container(key="watched"):
            watch(names[watched], watched)
        listing(link, folders, bool(running))


def _form(link: Link, busy: bool) -> None:
    """The models are worth listing even if the data does not open."""
    try:
        name = data_picker(link)
        if request := DATASETS.request_of(name):
            training_form(link, DATASETS.workspace(name), request, busy)
        elif name == OWN_PICTURES:
            st.write("Training needs many labelled classes. Choose a data set other than your own pictures.")
        else:
            st.write("This data lives in your Python process. Train on it there, with `fslviz.train`.")
    except FslvizError as error:
        st.warning(plain(str(error)))
        link.keep("data", "source")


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
            visit().watched = model.folder
            st.rerun()
