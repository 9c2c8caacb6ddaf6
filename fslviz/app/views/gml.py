"""`/gml`: the labelling, step by step."""

from functools import cache, partial
from typing import Any, get_args

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.link import Link
from fslviz.app.parameters import PlayerOptions
from fslviz.app.parts.component import Packed, export_button, send_supplement, show_widget
from fslviz.app.parts.controls import switch
from fslviz.app.sidebar import Scene
from fslviz.app.sidebar.editing import tag_of
from fslviz.app.work.figures import Figures, figures_of
from fslviz.data.episodes.episode import Episode
from fslviz.figures.player import consequences, replay
from fslviz.methods import METHODS, title_of
from fslviz.methods.gml import GML, WITH_KNOWLEDGE
from fslviz.methods.gml.kinds import FACTORS, KINDS
from fslviz.workspace import Workspace

NUMBERS: dict[PlayerOptions, tuple[str, int, str]] = {  # option: (label, most, meaning)
    "k": ("k", 30, "Neighbours of an image, for each backbone."),
    "m": ("m", 1000, "Candidates kept by evidential support."),
    "n": ("n", 1000, "Of those, candidates kept by approximate entropy."),
    "labels_per_step": ("Labels per step", 1000, "At most m and n."),
}
PLAYER_OPTIONS: tuple[PlayerOptions, ...] = get_args(PlayerOptions)


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    presets = [name for name, entry in METHODS.items() if isinstance(entry.method, GML)]
    preset = switch(
        heading, link, "preset", {name: title_of(name) for name in presets}, resets=PLAYER_OPTIONS
    )
    with heading.popover("Options", icon=":material/settings:"):
        options = _options(link, METHODS[preset].method)
    workspace, episode = scene.on_show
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
    else:
        link.forget("what_if")

    def on_report(report: dict[str, Any]) -> None:
        wanted = [] if report["correct"] is None else [*corrected, report["correct"]]
        link.want("what_if", f"{tag}:{','.join(map(str, wanted))}")

    made = figures_of(scene, _player, preset, tuple(corrected), *options.items())
    state = link.figure_state("step", "truth", "tab", "speed", subject=f"{tag} {preset}")
    export_button(heading)
    show_widget(made.figures[0], on_report, "gml", state, exported=True)
    send_supplement(made.figures[0], made.supplement())


def _player(
    workspace: Workspace, episode: Episode, preset: str, corrected: tuple[int, ...], *options: tuple[str, Any]
) -> Figures:
    trace = workspace.trace(preset, episode, corrected, **dict(options))
    player = Packed.of(replay(episode, trace))
    return Figures([player], supplement=cache(partial(consequences, episode, trace)))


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
        format_func=lambda name: KINDS[name].switch,
        **link.control(
            "factors", factors, encode=lambda names: ",".join(names if set(names) - {"shares"} else factors)
        ),
    )
    st.caption("Switch a backbone off in the sidebar to run on the other alone.")
    # A factor that the preset lacks comes in at the strength that it has in our best one.
    return options | {
        name: (getattr(preset, name) or getattr(WITH_KNOWLEDGE, name)) * (name in factors) for name in FACTORS
    }
