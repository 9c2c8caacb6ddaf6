"""`/shift`: maps of the feature space."""

import sys

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.projections import PROJECTIONS
from fslviz.app.component import show_widget
from fslviz.app.controls import menu, switch
from fslviz.app.link import Link
from fslviz.app.shift_measures import measures
from fslviz.app.sidebar import Scene
from fslviz.figures.shift import COLOURINGS, Selection, map_points, shift_map
from fslviz.workspace import Workspace

SCOPES = {"episode": "Episode", "class": "One class", "split": "Whole split"}

_points = st.cache_data(
    show_spinner=False, max_entries=64, hash_funcs={Workspace: lambda workspace: workspace.identity}
)(map_points)


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    workspace, episode, dataset = scene.workspace, scene.episode, scene.workspace.dataset
    split = scene.settings.split if scene.settings else None
    scope = switch(heading, link, "scope", SCOPES) if split else "episode"
    method = switch(heading, link, "projection", PROJECTIONS)
    colour = "domain" if len(dataset.domains) > 1 else "class"
    if split and scope == "class":
        titles = {
            dataset.labels[c]: dataset.titles[c] for c in [*episode.classes, *dataset.classes_in(split)]
        }
        label = menu(heading, link, "class", titles, 160)
        selection = Selection.of_class(dataset, label, episode)
    else:
        if len(dataset.domains) > 1:
            colour = switch(heading, link, "colour", {name: f"By {name}" for name in COLOURINGS})
        selection = (
            Selection.of_split(dataset, split, episode)
            if split and scope == "split"
            else Selection.of_episode(episode)
        )
    # A cached function may not draw the progress bar.
    workspace.using(space=workspace.spaces[0]).prepare(knowledge=scope == "class")
    waiting = f"Computing {PROJECTIONS[method]} of {len(selection.rows):,} images…"
    if method == "umap" and "umap" not in sys.modules:
        waiting += " UMAP compiles itself first, which can take a minute."
    with st.container(key="waiting"), st.spinner(waiting, show_time=True):
        points: dict[str, np.ndarray] = {
            space: _points(workspace.using(space=space), selection.rows, selection.prototype_of, method)
            for space in workspace.spaces
        }
    show_widget(shift_map(workspace, selection, method, colour, points))
    if scene.settings:
        measures(scene, scene.settings, link)
