"""`/`: the episode in pictures."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.link import Link
from fslviz.app.parts.component import Packed, show_widget
from fslviz.app.parts.controls import method_picker, switch
from fslviz.app.parts.remedying import remedy_hint
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene, run_at
from fslviz.app.views.pad import pad
from fslviz.app.work.figures import Figures, figures_of
from fslviz.data.episodes.episode import Episode
from fslviz.errors import FslvizError
from fslviz.figures.board import episode_board
from fslviz.methods import title_of
from fslviz.workspace import Workspace


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    hint, modes = heading.container(width="content"), heading.container(width="content")
    methods = method_picker(heading.popover("Methods", icon=":material/checklist:"), link, scene.workspace)
    if scene.settings and switch(modes, link, "mode", {"board": "Board", "draw": "Draw"}) == "draw":
        try:
            return pad(scene, methods, link)
        except FslvizError as error:
            st.info(plain(f"Drawing is not possible now. {error}"), icon=":material/draw:")
    made = figures_of(scene, _board, tuple(methods), scene.lam)
    for failure in made.failures:
        st.warning(plain(failure))
    show_widget(made.figures[0])
    if not made.failures and not len(scene.episode.outsiders):
        remedy_hint(hint, scene, [name for name in methods if scene.workspace.method(name).can_rerun], link)


def _board(workspace: Workspace, episode: Episode, methods: tuple[str, ...], lam: float | str) -> Figures:
    workspace.prepare(knowledge=False)
    results, failures = [], []
    for name in methods:
        try:
            results.append(run_at(lam, workspace, name, episode))
        except FslvizError as error:
            # Only knowledge needs the text model, and the others are still worth seeing.
            failures.append(f"{title_of(name)} is left out. {error}")
    return Figures([Packed.of(episode_board(workspace, episode, *results))], tuple(failures))
