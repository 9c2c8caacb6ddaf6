"""`/diagnose`: from many episodes to one, its causes, and what would mend it."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.causes import explain
from fslviz.app.link import Link
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button, menu, method_picker, switch
from fslviz.app.sidebar import Scene
from fslviz.app.sidebar.editing import tag_of
from fslviz.app.views.diagnose import overview
from fslviz.app.views.diagnose.comparing import comparing
from fslviz.app.views.diagnose.keeping import keeping
from fslviz.app.views.diagnose.remedies import remedies
from fslviz.app.views.diagnose.what_if import what_if
from fslviz.app.work.background import offer_download, start_download
from fslviz.app.work.runs import diagnosis_of, run_of, settings_of
from fslviz.figures.failures import failure_cards
from fslviz.figures.report import report
from fslviz.methods import title_of

VIEWS = {
    "episodes": "Episodes",
    "confusions": "Confusions",
    "causes": "Causes",
    "remedies": "Remedies",
    "compare": "Compare",
    "why": "Why",
    "what-if": "What if",
}
COUNTS = (100, 300, 1000, 3000)


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    settings_of(scene)  # refuses a visitor's own pictures, before any control is drawn
    workspace = scene.workspace
    view = switch(heading, link, "view", VIEWS)
    place, options = heading.container(width="content"), heading.popover("Methods")
    methods = method_picker(options, link, workspace)
    counts = sorted({*COUNTS, count := link.integer("episodes", 1000, 2, max(COUNTS))})
    menu(options, link, "episodes", {str(n): f"{n:,} episodes" for n in counts}, default=str(count))
    method = menu(place, link, "method", {name: title_of(name) for name in methods}, 135)
    reported = list(dict.fromkeys([method, *methods]))
    key = "report", workspace, scene.settings, *reported, count, scene.lam
    with heading.popover("Keep"):
        keeping(scene, link)
        about = "One page that opens offline. It is made in the background, and kept."
        if st.button("Report on the run", icon=":material/description:", help=about):
            for each in workspace.methods(reported).values():
                each.prepare()  # Embedding and fitting have a bar that can stop them.
            asked = f"{', '.join(map(title_of, reported))} on {count:,} episodes of {scene.data}"
            if any(workspace.method(name).has_lam for name in reported):
                asked += f", with λ = {scene.lam}"
            start_download(key, asked, lambda: report(diagnosis_of(scene, reported, count)))
    with st.container():
        offer_download(key, "report", "report.html")
    whole_run = {"episodes": overview.episodes, "confusions": overview.confusions, "causes": overview.causes}
    if view in whole_run:
        if run := run_of(scene, methods, count):
            whole_run[view](run, method, link)
    elif view == "remedies":
        remedies(scene, method, count, link)
    elif view == "compare":
        comparing(scene, method, methods, count, link)
    elif view == "what-if":
        what_if(scene, method, link)
    else:
        explanation = explain(workspace, scene.episode, workspace.methods([method], lam=scene.lam)[method])
        subject = f"{tag_of(workspace.dataset, scene.episode)} {method}"[:100]
        show_widget(failure_cards(explanation), state=link.figure_state("cause", subject=subject))
        csv_button(st.container(), "Causes", explanation.table)
