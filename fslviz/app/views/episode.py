"""`/`: the episode in pictures."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.component import show_widget
from fslviz.app.link import Link
from fslviz.app.sidebar import Scene
from fslviz.app.text import plain
from fslviz.errors import FslvizError
from fslviz.figures.board import episode_board


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    workspace, episode = scene.workspace, scene.episode
    results = [workspace.run("protonet", episode), workspace.run("gml", episode)]
    try:
        results.insert(1, workspace.run("gpn", episode, lam=scene.lam))
    except FslvizError as error:  # Only GPN needs the text model, and the others are still worth seeing.
        st.warning(plain(f"GPN is left out. {error}"))
    show_widget(episode_board(workspace, episode, *results))
