"""The controls that choose the episode, on the pages that show one."""

from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.access import on_this_machine
from fslviz.app.link import Link
from fslviz.app.parts.first_look import require_embedded, require_opened
from fslviz.app.parts.styles import with_styles
from fslviz.app.parts.text import plain
from fslviz.app.sidebar.data_picker import data_picker
from fslviz.app.sidebar.drawing import drawing_notice, with_drawing
from fslviz.app.sidebar.editing import edited
from fslviz.app.sidebar.episode_controls import EpisodeControls
from fslviz.app.sidebar.fold import fold_switch, in_view
from fslviz.app.sidebar.models import with_models
from fslviz.app.visit import visit
from fslviz.data.demo import is_demo
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.settings import MAX_SEED, EpisodeSettings
from fslviz.data.names import OWN_PICTURES
from fslviz.features.downloads import work_before
from fslviz.features.poolings import GLOBAL, about_pooling
from fslviz.features.sources import DEFAULT_BACKBONES, DEMO_BACKBONES, LARGER_BACKBONES
from fslviz.features.spaces import space_named
from fslviz.glossary import TERMS
from fslviz.lessons.links import with_lessons_methods
from fslviz.methods.gpn import AUTO, default_lam
from fslviz.workspace import Result, Workspace


@dataclass(frozen=True)
class Scene:
    """What the sidebar chose, for a page to show."""

    data: str  # its name in the registry
    workspace: Workspace
    settings: EpisodeSettings | None  # None for the visitor's own pictures, which are one fixed episode
    episode: Episode
    lam: float | str
    drawn: Episode  # before any edits
    all_backbones: tuple[str, ...]
    with_drawing: tuple[Workspace, Episode] | None = None
    index: int = 0  # the episode's number

    @property
    def on_show(self) -> tuple[Workspace, Episode]:
        """For the figures of this one episode."""
        return self.with_drawing or (self.workspace, self.episode)


def run_at(lam: float | str, workspace: Workspace, method: str, episode: Episode) -> Result:
    """With that λ, if the method has one."""
    return workspace.methods([method], lam=lam)[method].run(episode)


def sidebar(link: Link, outsiders: bool) -> Scene:
    """Only the board shows `outsiders`."""
    button, own = st.sidebar.container(), visit().own_pictures
    data = data_picker(link)
    with st.sidebar:
        index = link.integer("episode", 0, 0, MAX_SEED)
        new_episode_button(button, link, width="stretch", disabled=data == OWN_PICTURES)
        if own and data == OWN_PICTURES:
            whole = own[0]  # with any model that labelled them
            fold_switch()
            workspace, episode = _feature_controls(link, whole), own[1]
            return Scene(
                data,
                workspace,
                None,
                episode,
                _lam(link, workspace, len(episode.support) / len(episode.classes)),
                episode,
                whole.backbones,
            )
        workspace = whole = with_models(link, require_opened(data, index))
        top, version = st.container(), workspace.dataset.fingerprint[:6]
        if link.just_opened and link.wanted("data") and link.wanted("version") not in (None, version):
            top.warning("The data has changed since this link was made, so it shows other images now.")
        link.show("version", version)
        shape = st.container()  # It comes first, but found styles depend on the features.
        fold_switch()
        further = st.container()
        workspace = _feature_controls(link, workspace)
        require_embedded(data, workspace, index)
        workspace = with_lessons_methods(with_styles(workspace), link.wanted("methods"))
        with shape:
            controls = EpisodeControls(link, workspace, outsiders, further)
        seed = link.integer("seed", 0, 0, MAX_SEED)
        numbers = st.container(horizontal=True)
        if in_view(seed, 0):
            numbers.number_input("Seed", 0, MAX_SEED, help=TERMS["seed"], **link.control("seed", seed))
        if in_view(index, 0):
            about = (
                "This is the episode's number among those that `fslviz evaluate` draws with these settings."
            )
            numbers.number_input("Episode", 0, MAX_SEED, help=about, **link.control("episode", index))
        settings = controls.settings(seed)
        episode = workspace.sampler(settings)[index]
        if episode.capped:
            controls.notes.append(
                "A class has too few images for its share, so the queries are more even than drawn."
            )
        for note in controls.notes:
            st.caption(plain(note))
        with top:
            shown = edited(link, workspace.dataset, episode)
            if private := with_drawing(workspace, shown):
                drawing_notice()
    lam = _lam(link, workspace, settings.shot)
    return Scene(
        data, workspace, settings, shown, lam, episode, offered_backbones(link, whole), private, index
    )


def new_episode_button(place: DeltaGenerator, link: Link, **looks: Any) -> None:
    place.button(
        "New episode",
        type="primary",
        icon=":material/casino:",
        on_click=link.want,
        args=("episode", (link.integer("episode", 0, 0, MAX_SEED) + 1) % (MAX_SEED + 1)),
        **looks,
    )


def offered_backbones(link: Link, workspace: Workspace) -> tuple[str, ...]:
    """The demo has CLIP's features too. A remedy may bring in another preset, but a visitor starts no long work."""
    dataset = workspace.dataset
    if workspace.models or dataset.features:
        return workspace.backbones
    linked = link.wanted_among(
        "backbone", [*dict.fromkeys([*DEMO_BACKBONES, *DEFAULT_BACKBONES, *LARGER_BACKBONES])]
    )
    more = [name for name in linked if name not in workspace.backbones]
    more = [
        name
        for name in more
        if on_this_machine() or not work_before(workspace.providers[name].source, dataset)
    ]
    return tuple(
        dict.fromkeys(
            [*workspace.backbones, *more, *(["clip"] if (is_demo(dataset) and not dataset.synthetic) else [])]
        )
    )


def _feature_controls(link: Link, workspace: Workspace) -> Workspace:
    offered = offered_backbones(link, workspace)
    backbones = link.wanted_among("backbone", offered) or list(workspace.backbones)
    link.show("backbone", ",".join(backbones))
    if in_view({*backbones}, {*workspace.backbones}):
        st.pills(
            "Backbones",
            offered,
            selection_mode="multi",
            format_func=lambda name: plain(workspace.title_of(name)),
            help=TERMS["backbone"],
            width="stretch",
            # Switching off the last one leaves it on.
            **link.control("backbone", backbones, encode=lambda names: ",".join(names or backbones)),
        )
    workspace = workspace.using(backbones)
    space = link.choice("space", workspace.spaces, workspace.space)
    if in_view(space, workspace.space):
        spaces = {name: space_named(name) for name in workspace.spaces}
        st.pills(
            "Feature space",
            list(spaces),
            required=True,
            format_func=lambda name: spaces[name].title,
            help="\n\n".join(
                [TERMS["feature space"], *(f"**{each.title}**: {each.about}" for each in spaces.values())]
            ),
            width="stretch",
            **link.control("space", space),
        )
    return _pooling_control(link, workspace.using(space=space))


def _pooling_control(link: Link, workspace: Workspace) -> Workspace:
    """A visitor is offered only what needs no further embedding."""
    may_pool = on_this_machine() or workspace.pooling != GLOBAL
    options = [AUTO, *workspace.poolings] if may_pool else [GLOBAL]
    chosen = link.wanted_among("pooling", options) or workspace.pooling.split(",")
    pooling = AUTO if AUTO in chosen else ",".join(chosen)
    if pooling != workspace.pooling:
        link.show("pooling", pooling)
    if in_view(pooling, workspace.pooling) and (
        (workspace.poolings[1:] and options[1:]) or pooling != GLOBAL
    ):
        st.selectbox(
            "Pooling",
            list(dict.fromkeys([*options, pooling])),
            format_func=lambda name: name.replace(",", " + "),
            help="\n\n".join([TERMS["pooling"], *(f"**{name}**: {about_pooling(name)}" for name in options)]),
            **link.control("pooling", pooling),
        )
    return workspace if pooling == workspace.pooling else workspace.using(pooling=pooling)


def _lam(link: Link, workspace: Workspace, shot: float) -> float | str:
    """Until the user chooses one, λ is estimated if there is text knowledge, and else follows the shots."""
    if link.wanted("lam") in (None, AUTO):
        link.show("lam", AUTO)  # A number in the link would count as chosen after a reload.
        return AUTO if workspace.reads_text else default_lam(shot)
    return link.number("lam", default_lam(shot), 0, 1, digits=2)
