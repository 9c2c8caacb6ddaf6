"""`/gpn`: everything follows λ."""

import threading
from dataclasses import asdict

import numpy as np
import pandas as pd
import streamlit as st
from cachetools import LRUCache, cached
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.evaluating import accuracy_by_lam
from fslviz.app.link import Link
from fslviz.app.parts.component import Packed, export_button, show_widget
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene
from fslviz.app.work.figures import Figures, figures_of
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.data.names import OWN_PICTURES
from fslviz.figures.lam import lam_view
from fslviz.figures.paths import wordnet_paths
from fslviz.knowledge.wording import phrases_of
from fslviz.workspace import Workspace


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    view, *paths = figures_of(scene, _figures, scene.settings, scene.workspace).figures
    export_button(heading)
    show_widget(view, key="lambda", state=link.figure_state("lam"), exported=True)
    st.container(key="below").subheader("Where does the knowledge come from?", anchor=False)
    if scene.workspace.reads_text:
        _texts_read(scene)
    for figure in paths:
        show_widget(figure)


def _texts_read(scene: Scene) -> None:
    workspace, dataset = scene.workspace, scene.workspace.dataset
    readers = " and ".join(provider.title for provider in workspace.in_use if provider.reads_text)
    st.write(
        plain(f"{readers} reads these texts, and their weighted mean is the class's knowledge prototype.")
    )
    phrases = phrases_of(dataset)
    rows = [(dataset.titles[c], " · ".join(phrases[c]) or "nothing") for c in scene.episode.classes]
    table = pd.DataFrame(rows, columns=["class", "texts"])
    st.dataframe(
        table,
        hide_index=True,
        row_height=76,
        column_config={
            "class": st.column_config.Column(width=130),
            "texts": st.column_config.TextColumn(width=800),
        },
    )
    st.caption(
        "A class can be reworded under Meanings, on the Classify page."
        if scene.data == OWN_PICTURES
        else "A class can be reworded on the Data page."
    )


def _figures(
    workspace: Workspace, episode: Episode, settings: EpisodeSettings | None, whole: Workspace
) -> Figures:
    """With a drawing, `workspace` has only this episode's classes' images."""
    whole.prepare()
    view = lam_view(workspace, episode, many=_many(whole, settings) if settings else None)
    others = [provider for provider in workspace.in_use if not provider.reads_text]
    if workspace.reads_text and all(each.knowledge(workspace.space).isnan().all() for each in others):
        return Figures([Packed.of(view)])
    return Figures([Packed.of(view), Packed.of(wordnet_paths(workspace, episode))])


@cached(LRUCache(64), condition=threading.Condition())
def _many(workspace: Workspace, settings: EpisodeSettings) -> np.ndarray:
    """Fewer episodes when they are large, so that the page stays quick."""
    episodes = min(200, max(20, 100_000 // (settings.size * settings.way)))
    return accuracy_by_lam(workspace, episodes, **asdict(settings))
