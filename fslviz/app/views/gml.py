"""`/gml`: the labelling, step by step."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.link import Link
from fslviz.app.parts.component import Packed, export_button, show_widget
from fslviz.app.parts.controls import switch
from fslviz.app.sidebar import Scene
from fslviz.app.sidebar.editing import tag_of
from fslviz.app.work.ahead import Figures, figures_of
from fslviz.data.episodes import Episode
from fslviz.figures.player import gml_player
from fslviz.methods import METHODS, title_of
from fslviz.methods.gml import GML, WITH_KNOWLEDGE
from fslviz.methods.gml.engine import FACTORS
from fslviz.workspace import Workspace

NUMBERS = {  # option: (label, most, meaning)
    "k": ("k", 30, "Neighbours of an image, for each backbone."),
    "m": ("m", 1000, "Candidates kept by evidential support."),
    "n": ("n", 1000, "Of those, candidates kept by approximate entropy."),
    "labels_per_step": ("Labels per step", 1000, "At most m and n."),
}
PLAYER_OPTIONS = (*NUMBERS, "factors")  # in the link
FACTOR_TITLES = dict(
    zip(
        FACTORS,
        ("Support centroid", "Neighbours", "Moving centroid", "Knowledge", "Class shares"),
        strict=True,
    )
)


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    presets = [name for name, entry in METHODS.items() if isinstance(entry.method, GML)]
    preset = switch(
        heading, link, "preset", {name: title_of(name) for name in presets}, resets=PLAYER_OPTIONS
    )
    with heading.popover("Options", icon=":material/settings:"):
        options = _options(link, METHODS[preset].method)
    workspace, episode = scene.workspace, scene.episode
    # Corrections belong to one episode, and lapse with it.
    tag = tag_of(workspace.dataset, episode)
    owner, _, listed = (link.wanted("what_if") or "").partition(":")
    queries = (
        {str(query): query for query in range(len(episode.query))}
        if owner == tag and episode.labelled
        else {}
    )
    corrected = sorted({queries[text] for text in listed.split(",") if text in queries})
    if corrected:
        link.show("what_if", f"{tag}:{','.join(map(str, corrected))}")

    def on_report(state: dict[str, Any]) -> None:
        wanted = [] if state["correct"] is None else [*corrected, state["correct"]]
        link.want("what_if", f"{tag}:{','.join(map(str, wanted))}")
        st.session_state["replay from"] = state["step"]

    step = st.session_state.pop("replay from", None)
    if link.just_opened and st.query_params.get("step", "").isdecimal():
        step = int(st.query_params["step"][:9])
    hidden = link.just_opened and st.query_params.get("truth") == "hidden"
    made = figures_of(scene, _player, preset, tuple(corrected), *options.items(), ahead=not corrected)
    player = made.figures[0].at(
        truth="hidden" if hidden else "shown", **{} if step is None else {"step": step}
    )
    export_button(heading)
    show_widget(player, on_report, exported="gml")


def _player(
    workspace: Workspace, episode: Episode, preset: str, corrected: tuple[int, ...], *options: tuple[str, Any]
) -> Figures:
    trace = workspace.trace(preset, episode, corrected, **dict(options))
    return Figures([Packed.of(gml_player(workspace, episode, trace))])


def _options(link: Link, preset: GML) -> dict[str, Any]:
    options: dict[str, Any] = {}
    with st.container(horizontal=True, width=520):
        for name, (label, most, meaning) in NUMBERS.items():
            most = min(options["m"], options["n"]) if name == "labels_per_step" else most
            options[name] = link.integer(name, getattr(preset, name), 1, most)
            st.number_input(label, 1, most, help=meaning, width=118, **link.control(name, options[name]))
    factors = link.wanted_among("factors", FACTORS)
    if not set(factors) - {"shares"}:  # which alone cannot tell one class from another
        factors = [name for name in FACTORS if getattr(preset, name)]
    link.show("factors", ",".join(factors))
    st.pills(
        "Factors",
        FACTORS,
        selection_mode="multi",
        format_func=FACTOR_TITLES.__getitem__,
        **link.control(
            "factors", factors, encode=lambda names: ",".join(names if set(names) - {"shares"} else factors)
        ),
    )
    st.caption("Switch a backbone off in the sidebar to run on the other alone.")
    # A factor that the preset lacks comes in at the strength that it has in our best one.
    return options | {
        name: (getattr(preset, name) or getattr(WITH_KNOWLEDGE, name)) * (name in factors) for name in FACTORS
    }
