"""The lower half of `/shift`: shift in numbers, and what it costs."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from fslviz.analysis.shift import episode_shift, shift_measures
from fslviz.analysis.tables.domain_matrix import CELLS_IN_FULL, bounded_domain_matrix
from fslviz.app.link import Link
from fslviz.app.pages import go_to
from fslviz.app.parts.component import Packed, show_widget
from fslviz.app.parts.controls import csv_button, menu, offered_methods
from fslviz.app.sidebar import Scene
from fslviz.app.work.background import when_ready
from fslviz.app.work.runs import diagnosis_of, over_episodes
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.figures import charts, grids
from fslviz.methods import title_of

MATRIX_EPISODES, SCATTER_EPISODES = 100, 300


def measures(scene: Scene, settings: EpisodeSettings, link: Link, spaces: tuple[str, ...]) -> None:
    workspace = scene.workspace
    st.container(key="below").subheader("How large is the shift?", anchor=False)
    whole = workspace.using(space="raw"), settings.split, spaces
    with st.container():  # so that the menu below keeps its place, and stays open, when this fills in
        table = when_ready("Measuring…", "runs", ("measures", whole), lambda: shift_measures(*whole), 0)
        if table is not None:
            show_widget(grids.measures_grid(table), key="measures")
            csv_button(st.container(), "Measures", lambda: table.rename_axis("features").reset_index())

    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.subheader("What does it cost?", anchor=False, width="content")
    rerunnable = [name for name in offered_methods(link, workspace) if workspace.method(name).can_rerun]
    method = menu(heading, link, "method", {name: title_of(name) for name in rerunnable})
    pairs = min(CELLS_IN_FULL, len(workspace.dataset.domains) ** 2)
    episodes = SCATTER_EPISODES + MATRIX_EPISODES * pairs * (pairs > 1)
    costs = over_episodes(scene, [method], episodes, "costs", lambda: _costs(scene, settings, method))
    for title, (figure, numbers) in (costs or {}).items():
        csv_button(heading, title, numbers.copy)
        if report := show_widget(figure, key=title):
            shown = (
                link.wanted_among("methods", offered_methods(link, workspace)) or workspace.default_methods
            )
            link.want_all({"episode": report["pick"], "methods": ",".join(dict.fromkeys([*shown, method]))})
            go_to("episode")


def _costs(scene: Scene, settings: EpisodeSettings, method: str) -> dict[str, tuple[Packed, pd.DataFrame]]:
    workspace, costs = scene.workspace, {}
    run = diagnosis_of(scene, [method], SCATTER_EPISODES)
    if len(workspace.dataset.domains) > 1:
        matrix = bounded_domain_matrix(workspace, run.methods[method], MATRIX_EPISODES, **asdict(settings))
        costs["Domains"] = Packed.of(grids.domain_grid(workspace.dataset, matrix, method)), matrix
    shifts = episode_shift(run.methods[method].workspace, SCATTER_EPISODES, **asdict(settings))
    chart = charts.shift_charts(shifts, run.accuracies[method], method)
    return costs | {"Episodes": (Packed.of(chart), shifts.join(run.accuracies).reset_index())}
