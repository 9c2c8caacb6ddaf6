"""An open job: its controls, and the view in which the answers are given."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.classification import DEFAULT_METHOD, Classification
from fslviz.analysis.classification.session import LabellingSession
from fslviz.app.callbacks import guarded
from fslviz.app.link import Link
from fslviz.app.open_job import Inside, OpenJob
from fslviz.app.pages import go_to
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button, menu
from fslviz.app.parts.sense_editor import sense_editor
from fslviz.app.parts.text import plain
from fslviz.app.sidebar.episode_controls import MOST_QUERIES, MOST_SHOT, MOST_WAY
from fslviz.app.sidebar.models import with_models
from fslviz.app.views.classify.exporting import exports
from fslviz.app.views.gml import PLAYER_OPTIONS
from fslviz.app.visit import visit
from fslviz.data.episodes.episode import Episode
from fslviz.data.names import OWN_PICTURES
from fslviz.errors import FslvizError
from fslviz.figures.gallery import sureness
from fslviz.figures.labelling import ASIDE, DOUBTFUL, GOALS, USUAL_GOAL, labelling_view
from fslviz.figures.style import count_of
from fslviz.methods import entry_of, title_of
from fslviz.methods.gml import GML
from fslviz.methods.gpn import AUTO
from fslviz.workspace import Workspace

_DELETED = (
    "This job was deleted in another tab. Its answers are still here, and your next one stores them again."
)
_LAMS = (AUTO, *(f"{tenths / 10:g}" for tenths in range(11)))


def answering(opened: OpenJob, link: Link, heading: DeltaGenerator, close: Callable[[], None]) -> None:
    session = opened.session
    with st.sidebar:
        workspace = with_models(link, opened.workspace)
    titles = {name: title_of(name) for name in workspace.method_names}
    method, lam = menu(heading, link, "classifier", titles, 140, DEFAULT_METHOD), AUTO
    if workspace.method(method).has_lam:
        lam = menu(heading, link, "classifier_lam", {each: f"λ: {each}" for each in _LAMS}, 110, label="λ")
    tools = heading.container(horizontal=True, vertical_alignment="center", width="content")
    heading.button("Other pictures", icon=":material/restart_alt:", on_click=guarded(close))
    for reason in filter(
        None, [opened.fault, _DELETED if session.job.deleted else "", *session.refusals_to_tell()]
    ):
        st.warning(plain(reason))
    try:
        start = opened.start(
            workspace, None if method == DEFAULT_METHOD else method, None if lam == AUTO else float(lam)
        )
    except FslvizError as error:
        st.warning(plain(f"{error} These are the labels of {titles[DEFAULT_METHOD]}."))
        start, method = opened.start(workspace, None, None), DEFAULT_METHOD
    done = session.classification(start)
    group = link.choice("group", [DOUBTFUL, ASIDE, *map(str, range(len(done.episode.classes)))])
    page = link.integer("page", 1, 1, 10**6) - 1
    goal = link.choice("goal", GOALS, USUAL_GOAL)

    def on_report(state: dict[str, Any]) -> None:
        opened.fault = ""
        try:
            for event in state["events"] if state["job"] == session.job.id else ():
                session.record(event)
        except FslvizError as error:  # The page keeps them, and sends them again.
            opened.fault = str(error)
        if "goal" in state:
            link.want("goal", state["goal"])
        if "group" in state:
            link.want("group", state["group"])
            link.want("page", int(state["page"]) + 1)

    show_widget(labelling_view(session, done, group, page, goal, opened.large_picture), on_report)
    with tools:
        _meanings(session, done)
        _look_inside(session, start, done, link, lam)
        exports(session, done)
        csv_button(tools, "Labels", done.table, primary=True)
    _notes(session, done, workspace.method(method).needs_knowledge)


def _meanings(session: LabellingSession, done: Classification) -> None:
    popover = st.popover("Meanings", icon=":material/dictionary:", key="meanings", on_change="rerun")
    if popover.open:
        with popover, st.container(width=320):
            sense_editor(
                done.workspace.dataset,
                session.job.id,
                done.workspace.reads_text,
                session.progress.senses,
                lambda label, synset, _: session.record_meaning("senses", label, synset),
                partial(session.record_meaning, "wordings"),
            )


def as_episode(done: Classification) -> tuple[Workspace, Episode]:
    """The examples and answers as support, and the most doubtful of the other pictures as queries."""
    (workspace, episode), result = done.unanswered(), done.result
    shown = np.sort(
        np.argsort(sureness(result)[~done.by_person & ~result.aside], kind="stable")[:MOST_QUERIES]
    )
    return workspace, replace(episode, query=episode.query[shown], query_labels=episode.query_labels[shown])


def fits_an_episode(done: Classification) -> bool:
    """Whether the job has a query, and support for every class, but no more support than the pages can show."""
    result = done.result
    known = np.concatenate([done.episode.support_labels, result.labels[done.by_person & ~result.aside]])
    open_ones = ~done.by_person & ~result.aside
    return (
        len(known) <= MOST_WAY * MOST_SHOT
        and len(set(known)) >= len(done.episode.classes)
        and bool(open_ones.any())
    )


def _look_inside(
    session: LabellingSession, start: Classification, done: Classification, link: Link, lam: str
) -> None:
    """The other pages get this job with this method's settings, and follow its later answers."""
    job, result = session.job, done.result
    open_ones = ~done.by_person & ~result.aside
    with st.popover("Look inside", icon=":material/hub:"):
        if not fits_an_episode(done):
            st.caption(
                "The λ view and the GML player need a picture that is still to be labelled, and an example or an "
                f"answer for every class. They take up to {MOST_WAY * MOST_SHOT} of those."
            )
            return
        most = f"{MOST_QUERIES:,} most doubtful" if open_ones.sum() > MOST_QUERIES else "other"
        st.caption(
            f"With your examples and answers as the support, and the {most} pictures that belong as queries."
        )
        entry = entry_of(result.method)
        preset = result.method if entry and isinstance(entry.method, GML) else "gml"
        for view, label, icon in (
            ("gpn", "Open in the λ view", "tune"),
            ("gml", "Open in the GML player", "hub"),
        ):
            if st.button(label, icon=f":material/{icon}:"):
                lasts = job.folder and not done.workspace.models
                visit().inside = inside = Inside(
                    session, start, f"{job.id}:{result.method}" if lasts else None
                )
                link.want("pictures", inside.pictures)
                link.want_all(dict.fromkeys([*PLAYER_OPTIONS, "source", "backbone", "space", "pooling"]))
                link.want_all({"data": OWN_PICTURES, "preset": preset, "lam": None if lam == AUTO else lam})
                go_to(view)


def _notes(session: LabellingSession, done: Classification, knowledge: bool) -> None:
    job, entry = session.job, entry_of(done.result.method)
    together = " It uses the pictures together." if (entry and entry.transductive) else ""
    notes = [
        f"{done.result.title} runs on {done.workspace.describe_features()}.{together}",
        *(note for note in done.workspace.notes(knowledge) if note not in done.misread_names),
        f"Your answers are kept in {job.folder}."
        if job.folder
        else "The server keeps nothing. This tab keeps your answers for the same pictures, as does the Labels CSV.",
    ]
    if session.lapsed:
        notes.append(
            f"{count_of(session.lapsed, 'answer is', 'answers are')} kept for pictures that are gone or have changed."
        )
    if job.damaged_lines:
        notes.append(f"{count_of(job.damaged_lines, 'line')} of its log could not be read.")
    st.caption(plain(" ".join(notes)))
    if done.skipped:
        with st.expander(f"Skipped ({len(done.skipped):,})"):
            st.write("\n".join(f"- {plain(f'{name}: {reason}')}" for name, reason in done.skipped[:200]))
