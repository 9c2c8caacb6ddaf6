"""`/learn`: short lessons. They always use the demo set, so this page has no sidebar."""

from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.link import Link
from fslviz.app.parts.component import export_button, show_widget
from fslviz.app.work.background import when_ready
from fslviz.errors import FslvizError
from fslviz.lessons import LESSONS, WITH_UMAP, lesson

_TITLES = list(LESSONS.values())


def show(link: Link, heading: DeltaGenerator) -> None:
    number = link.integer("lesson", 1, 1, len(LESSONS))
    heading.subheader(f"{number}. {_TITLES[number - 1]}", anchor=False, width="stretch")
    remark = heading.container(width=150)
    heading.segmented_control(
        "Lesson",
        range(1, len(LESSONS) + 1),
        required=True,
        label_visibility="collapsed",
        **link.control("lesson", number),
    )
    last = number == len(LESSONS)
    about = None if last else _TITLES[number]
    heading.button(
        "Next",
        help=about,
        icon=":material/arrow_forward:",
        disabled=last,
        on_click=link.want,
        args=("lesson", number + 1),
    )
    search = partial(lesson, number, umap=False)
    with st.container(key="waiting"):
        widget = when_ready("Searching real episodes for an example…", "lessons", number, search, bar=False)
    if widget is None:
        return
    if number == WITH_UMAP:
        whole = None
        with remark, suppress(FslvizError):  # The lesson stands without it.
            whole = when_ready("UMAP is on its way…", "umap", "lesson", partial(lesson, number), bar=False)
        widget = whole or widget
    state = link.figure_state("choice", "frame", "picks", subject=str(number))
    show_widget(widget, key="lesson", state=state, exported=True)
    export_button(heading)
