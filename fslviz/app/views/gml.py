"""`/gml`: the labelling, step by step."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.component import show_widget
from fslviz.app.link import Link
from fslviz.app.sidebar import Scene
from fslviz.figures.player import gml_player
from fslviz.methods import METHODS
from fslviz.methods.gml import GML


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    presets = [name for name, entry in METHODS.items() if isinstance(entry.method, GML)]
    preset = link.choice("preset", presets)
    heading.segmented_control(
        "Preset",
        presets,
        format_func=lambda name: METHODS[name].title,
        required=True,
        label_visibility="collapsed",
        **link.control("preset", preset),
    )
    trace = scene.workspace.trace(preset, scene.episode)
    step = st.query_params.get("step", "") if link.just_opened else ""
    show_widget(
        gml_player(scene.workspace, scene.episode, trace, int(step[:9]) if step.isdecimal() else None)
    )
