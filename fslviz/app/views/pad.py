"""The Draw view of `/`: a pad, beside what the methods make of the picture on it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import streamlit as st

from fslviz.analysis.heat.seeing import embedder_of
from fslviz.app.link import Link
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene
from fslviz.app.sidebar.drawing import take_drawing
from fslviz.app.sidebar.editing import tag_of
from fslviz.app.visit import visit
from fslviz.data.answers import Answers
from fslviz.data.episodes.files import episode_of
from fslviz.features.downloads import download_notice
from fslviz.figures.newcomer import labels_by_lam, newcomer_view
from fslviz.figures.style import class_styles
from fslviz.figures.widget import Widget
from fslviz.workspace import BoundMethod, Workspace
from fslviz.workspace.joining import prepare_for_pictures


def pad(scene: Scene, methods: list[str], link: Link) -> None:
    workspace, episode = scene.workspace, scene.episode
    with st.empty():
        if notice := download_notice(map(embedder_of, workspace.in_use)):
            st.info(plain(f"The pad runs the networks on your drawing. {notice}"), icon=":material/download:")
        try:
            prepare_for_pictures(workspace)
        finally:
            st.empty()
    left, right = st.columns([1, 2.4])
    with left:
        data = {
            "classes": class_styles(workspace.dataset, episode.classes),
            "key": tag_of(workspace.dataset, episode),
            "removed": visit().removed_drawing,
        }
        show_widget(Widget("pad", data), take_drawing)
    with right:
        if not (scene.with_drawing and (drawing := visit().drawing)):
            st.write(
                "Draw one of the episode's classes, or add a photo of one. It joins the episode with each stroke."
            )
            st.caption(
                "As a query, the methods must label it. As support, it replaces an example of its class. It then shows "
                "on the other pages too. Only you see it, and the server keeps nothing."
            )
            return
        private, joined = scene.with_drawing
        joined = replace(joined, outsiders=joined.outsiders[:0])
        # Answers from elsewhere, and methods that are tied to other features, cannot take a new picture.
        able = [
            name
            for name in methods
            if not isinstance(dict(workspace.own_methods_by_name).get(name), BoundMethod | Answers)
        ]
        bound = private.methods(able or ["protonet"], lam=scene.lam)
        rows = tuple(episode.support.tolist()), tuple(episode.query.tolist())
        before = {name: _right(workspace, *rows, name) for name in bound} if drawing.as_support else None
        show_widget(newcomer_view(private, joined, bound, scene.lam, before), state=link.figure_state("lam"))


@lru_cache(64)
def _right(workspace: Workspace, support: tuple[int, ...], query: tuple[int, ...], method: str) -> list[int]:
    """Without the drawing, which stays the same from stroke to stroke."""
    episode = episode_of(workspace.dataset, np.array(support), np.array(query), edited=False)
    return (labels_by_lam(workspace.method(method), episode) == episode.query_labels).sum(1).tolist()
