"""`/shift`: maps of the feature space."""

from functools import partial

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.projections import PROJECTIONS, is_warm
from fslviz.app.link import Link
from fslviz.app.parameters import Parameter
from fslviz.app.parts.component import export_button, show_widget
from fslviz.app.parts.controls import menu, switch
from fslviz.app.parts.styles import styles_need_no_embedding
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene
from fslviz.app.views.shift.measures import measures
from fslviz.app.work.background import when_ready
from fslviz.errors import FslvizError
from fslviz.features.spaces import space_named
from fslviz.figures.found_styles import style_gallery
from fslviz.figures.shift import COLOURINGS, MAX_PICTURES, Selection, map_points, shift_map
from fslviz.storage import key_of
from fslviz.workspace import Workspace

SCOPES = {"episode": "Episode", "class": "Class", "split": "Split"}

_PATIENCE = 0.6  # seconds, in which t-SNE maps an ordinary episode twice


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    workspace, episode, dataset = scene.workspace, scene.episode, scene.workspace.dataset
    mapped = workspace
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
        if split and scope == "split":
            selection = Selection.of_split(dataset, split, episode)
        else:
            mapped, selection = scene.on_show[0], Selection.of_episode(scene.on_show[1])
    options, perplexity = heading.popover("Spaces"), None
    spaces = _spaces(options, link, workspace)
    if method == "tsne":
        titles = {each: f"Perplexity: {each}" for each in ("auto", "3", "10", "30", "50")}
        perplexity = (
            None if (chosen := menu(options, link, "perplexity", titles)) == "auto" else float(chosen)
        )
    for space in spaces:
        workspace.using(space=space).prepare(knowledge=scope == "class")
    points, place, remark = None, st.container(), st.container(key="waiting")
    if method != "pca":
        waiting = f"This is PCA. {PROJECTIONS[method]} of {len(selection.rows):,} images is on its way…"
        if method == "umap" and not is_warm(method):
            waiting += " It compiles itself first, which can take a minute."
        patience = _PATIENCE * (is_warm(method) and len(selection.rows) <= MAX_PICTURES)
        # The identity, and no workspace, so that the key holds on to nobody's uploads.
        key = mapped.identity, spaces, selection, method, perplexity
        compute = partial(_points, mapped, spaces, selection, method, perplexity)
        try:
            with remark:
                points = when_ready(waiting, method, key, compute, patience, megabytes=0.2, bar=False)
        except FslvizError as error:
            st.warning(plain(f"{error} This is PCA."))
    figure = shift_map(mapped, selection, method if points else "pca", colour, points, spaces)
    export_button(heading)
    state = link.figure_state("lasso", subject=key_of(mapped.dataset.fingerprint, selection.rows))
    with place:
        show_widget(figure, state=state, exported=True)
    if "aligned" in spaces or dataset.find_styles:
        st.container(key="styles found").subheader("Which styles were found?", anchor=False)
        show_widget(style_gallery(workspace), key="found styles")
    if scene.settings:
        measures(scene, scene.settings, link, spaces)


def _spaces(place: DeltaGenerator, link: Link, workspace: Workspace) -> tuple[str, ...]:
    """Raw, beside the sidebar's space or else the first that does something about shift."""
    remedies = [
        space
        for space in workspace.spaces
        if space not in ("raw", "given") and (space != "aligned" or styles_need_no_embedding(workspace))
    ]
    other = next(iter(remedies), "raw") if workspace.space == "raw" else workspace.space
    chosen = []
    sides: dict[Parameter, tuple[str, str]] = {"left_space": ("Left", "raw"), "right_space": ("Right", other)}
    for name, (side, default) in sides.items():
        titles = {space: f"{side}: {space_named(space).title}" for space in workspace.spaces}
        chosen.append(menu(place, link, name, titles, default=default))
        if link.just_opened and chosen[-1] == default:  # so that it goes on following the sidebar
            link.forget(name)
    return workspace.side_by_side(chosen)


def _points(
    workspace: Workspace, spaces: tuple[str, ...], selection: Selection, method: str, perplexity: float | None
) -> dict[str, np.ndarray]:
    return {
        space: map_points(
            workspace.using(space=space), selection.rows, selection.prototype_of, method, perplexity
        )
        for space in spaces
    }
