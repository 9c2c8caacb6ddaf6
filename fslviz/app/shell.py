"""What every page shares: navigation, the sidebar, progress, and the way a user's mistake is shown."""

from functools import partial
from importlib import import_module

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app import WEB, address_bar
from fslviz.app.link import Link
from fslviz.app.pages import PAGES, path_of
from fslviz.app.parts.invitation import invitation, invitation_button
from fslviz.app.parts.presenting import presentation_button, presenting
from fslviz.app.parts.text import plain
from fslviz.app.parts.welcome import welcome
from fslviz.app.visit import visit
from fslviz.app.work.background import page_jobs
from fslviz.app.work.cores import use_cores
from fslviz.app.work.foreground import working
from fslviz.data.names import OWN_PICTURES
from fslviz.errors import FslvizError


def run() -> None:
    st.set_page_config(
        page_title="fslviz", page_icon=WEB / "logo.svg", layout="wide", initial_sidebar_state=280
    )
    st.logo(str(WEB / "wordmark.svg"), icon_image=str(WEB / "logo.svg"), size="large")
    pages = [
        st.Page(
            partial(_page, view),
            title=page.title,
            icon=f":material/{page.icon}:",
            url_path=view,
            default=view == "episode",
            help=page.about or page.question,
        )
        for view, page in PAGES.items()
    ]
    chosen, unseen = st.navigation(pages, position="top"), st.container(key="unseen-app")
    with unseen:
        st.html(WEB / "shell.css")
        address_bar.listen()
    if next_page := visit().next_page:
        address_bar.send(unseen, page=path_of(next_page))
        visit().next_page = None
    else:
        chosen.run()


def _page(view: str) -> None:
    with st.container(key="unseen-page"):
        link, whole = Link(view), False
        on_show = presenting(link)
    with st.container(key="above"):
        if view == "episode" and not on_show:
            welcome(link)
    row = st.container(horizontal=True, vertical_alignment="center", key="heading")
    heading = row.container(horizontal=True, vertical_alignment="center")
    if view != "learn":  # which has a title for each lesson
        heading.subheader(PAGES[view].question, anchor=False, help=PAGES[view].about, width="stretch")
    invited = invitation_button(row)
    presentation_button(row, link, on_show)
    with page_jobs():
        try:
            with working():
                whole = _body(view, link, heading)
        except FslvizError as error:
            st.warning(plain(str(error)))
    link.finish(whole)
    if invited:
        invitation(link)


def _body(view: str, link: Link, heading: DeltaGenerator) -> bool:
    """False if the page could not yet show what the link asks for."""
    # torch takes seconds to import, so the frame goes out first.
    from fslviz.app.parts.first_look import Unfinished, first_look
    from fslviz.app.sidebar import new_episode_button, sidebar

    use_cores(0)
    visit().pictured = None
    if link.wanted("data") == OWN_PICTURES and not visit().own_pictures and view != "classify":
        import_module("fslviz.app.views.classify").restore_own_pictures(link)
    show = import_module(f"fslviz.app.views.{view}").show
    if not PAGES[view].about_an_episode:
        show(link, heading)
        return True
    try:
        scene = sidebar(link, outsiders=view == "episode")
    except Unfinished as unfinished:
        first_look(unfinished)
        return False
    if scene.settings and view != "diagnose":  # The style sheet shows it while the sidebar is hidden.
        new_episode_button(heading, link, key="next episode")
    visit().pictured = scene.on_show[0]
    show(scene, link, heading)
    split = scene.settings.split if scene.settings else "test"
    notes = scene.workspace.notes(knowledge=view in ("episode", "gpn"), split=split)
    for note in dict.fromkeys([*notes, *scene.workspace.leakage_warnings(split)]):  # Any page may run GPN.
        st.sidebar.caption(plain(note))
    return True
