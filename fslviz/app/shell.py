"""What every page shares: navigation, the sidebar, progress, and the way a user's mistake is shown."""

from functools import partial
from importlib import import_module

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app import WEB
from fslviz.app.access import on_this_machine
from fslviz.app.link import Link
from fslviz.app.pages import PAGES
from fslviz.app.parts.presenting import presentation_button, presenting
from fslviz.app.parts.text import plain
from fslviz.app.work.cores import use_cores
from fslviz.app.work.foreground import working
from fslviz.errors import FslvizError

_ABOUT_ONE_EPISODE = ("episode", "gpn", "gml", "shift")


def run() -> None:
    st.set_page_config(
        page_title="fslviz", page_icon=WEB / "logo.svg", layout="wide", initial_sidebar_state=280
    )
    st.logo(str(WEB / "wordmark.svg"), icon_image=str(WEB / "logo.svg"), size="large")
    st.html(WEB / "shell.css")
    st.session_state["pages"] = pages = {
        view: st.Page(
            partial(_page, view),
            title=page.title,
            icon=f":material/{page.icon}:",
            url_path=view,
            default=view == "episode",
            help=page.question,
        )
        for view, page in PAGES.items()
    }
    st.navigation(list(pages.values()), position="top").run()


def _page(view: str) -> None:
    link = Link()
    with st.container(key="styles"):
        on_show = presenting(link)
    row = st.container(horizontal=True, vertical_alignment="center", key="heading")
    heading = row.container(horizontal=True, vertical_alignment="center")
    if view != "learn":  # which has a title for each lesson
        heading.subheader(PAGES[view].question, anchor=False, width="stretch")
    presentation_button(row, link, on_show)
    try:
        with working():
            _body(view, link, heading, on_show)
    except FslvizError as error:
        st.warning(plain(str(error)))
    link.publish()


def _body(view: str, link: Link, heading: DeltaGenerator, on_show: bool) -> None:
    # torch takes seconds to import, so the frame goes out first.
    from fslviz.app.sidebar import new_episode_button, sidebar
    from fslviz.storage import SEALED

    use_cores(0)
    if not on_this_machine():
        SEALED.set()
    if not PAGES[view].sidebar:
        import_module(f"fslviz.app.views.{view}").show(link, heading)
        return
    scene = sidebar(link, embeds=view in (*_ABOUT_ONE_EPISODE, "diagnose"), outsiders=view == "episode")
    if on_show and scene.settings and view in _ABOUT_ONE_EPISODE:
        new_episode_button(heading, link, key="presented episode")
    import_module(f"fslviz.app.views.{view}").show(scene, link, heading)
    split = scene.settings.split if scene.settings else "test"
    notes = scene.workspace.notes(knowledge=view in ("episode", "gpn"), split=split)
    for note in dict.fromkeys([*notes, *scene.workspace.flattery(split)]):  # Any page may run GPN.
        st.sidebar.caption(plain(note))
