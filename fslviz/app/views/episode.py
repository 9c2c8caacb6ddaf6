"""`/`: the episode in pictures."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.component import show_widget
from fslviz.app.link import Link
from fslviz.app.sidebar import Scene
from fslviz.app.text import plain
from fslviz.errors import FslvizError
from fslviz.figures.board import episode_board
from fslviz.methods import METHODS, option_names

DEFAULT_METHODS = ["protonet", "gpn", "gml"]


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    wanted = (link.wanted("methods") or "").split(",")
    methods = [name for name in METHODS if name in wanted] or DEFAULT_METHODS
    link.show("methods", ",".join(methods))
    heading.popover("Methods", icon=":material/checklist:").pills(
        "Methods to compare",
        list(METHODS),
        selection_mode="multi",
        format_func=lambda name: METHODS[name].title,
        width=420,
        **link.control("methods", methods, encode=lambda names: ",".join(names or methods)),
    )
    workspace, episode = scene.workspace, scene.episode
    workspace.prepare(knowledge=False)
    results = []
    for name in methods:
        try:
            results.append(
                workspace.run(name, episode, **({"lam": scene.lam} if "lam" in option_names(name) else {}))
            )
        except (
            FslvizError
        ) as error:  # Only knowledge needs the text model, and the others are still worth seeing.
            st.warning(plain(f"{METHODS[name].title} is left out. {error}"))
    show_widget(episode_board(workspace, episode, *results))
