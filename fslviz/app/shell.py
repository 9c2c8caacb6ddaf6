"""What every page shares: navigation, the sidebar, and the way a user's mistake is shown."""

from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from fslviz.app.link import Link
from fslviz.app.text import plain
from fslviz.errors import FslvizError

HERE = Path(__file__).parent
PAGES = {  # module in views/: (path, title, icon, question)
    "episode": ("", "Episode", "grid_view", "What is this episode, and who gets it right?"),
    "gpn": ("gpn", "GPN", "tune", "What does knowledge add?"),
    "gml": ("gml", "GML", "hub", "How does the labelling spread?"),
    "shift": ("shift", "Shift", "scatter_plot", "How far apart are the domains?"),
}


def run() -> None:
    st.set_page_config(
        page_title="fslviz", page_icon=HERE / "logo.svg", layout="wide", initial_sidebar_state=280
    )
    st.logo(str(HERE / "wordmark.svg"), icon_image=str(HERE / "logo.svg"), size="large")
    st.html(HERE / "shell.css")
    pages = [
        st.Page(
            partial(_page, view),
            title=title,
            icon=f":material/{icon}:",
            url_path=path or view,
            default=not path,
            help=question,
        )
        for view, (path, title, icon, question) in PAGES.items()
    ]
    st.navigation(pages, position="top").run()


def _page(view: str) -> None:
    link = Link()
    heading = st.container(horizontal=True, vertical_alignment="center", key="heading")
    heading.subheader(PAGES[view][3], anchor=False, width="stretch")
    try:
        from fslviz.app.sidebar import sidebar  # torch takes seconds to import, so the frame goes out first

        import_module(f"fslviz.app.views.{view}").show(sidebar(link), link, heading)
    except FslvizError as error:
        st.warning(plain(str(error)))
    link.publish()
