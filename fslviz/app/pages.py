"""The pages, and moving between them."""

from dataclasses import dataclass

import streamlit as st

from fslviz.app.visit import visit
from fslviz.glossary import TERMS


@dataclass(frozen=True)
class Page:
    title: str
    icon: str
    question: str
    about_an_episode: bool = True  # so that the sidebar chooses one
    terms: tuple[str, ...] = ()  # of the glossary, which a newcomer needs for this page

    @property
    def about(self) -> str | None:
        return " ".join(TERMS[term] for term in self.terms) or None


PAGES = {  # by path, which is also the module in views/. The first is at `/`.
    "episode": Page(
        "Episode", "grid_view", "Which method gets this episode right?", terms=("episode", "support", "query")
    ),
    "gpn": Page("GPN", "tune", "What does knowledge add?", terms=("GPN", "knowledge prototype")),
    "gml": Page("GML", "hub", "How does the labelling spread?", terms=("GML", "factor")),
    "shift": Page("Shift", "scatter_plot", "How far apart are the domains?", terms=("domain", "shift")),
    "diagnose": Page("Diagnose", "troubleshoot", "Why is it wrong?"),
    "data": Page("Data", "folder_open", "What is in this data set?", False),
    "classify": Page("Classify", "label", "What is in my pictures?", False),
    "train": Page("Train", "model_training", "What does training add?", False),
    "learn": Page("Learn", "school", "Short lessons", False),
}


def path_of(view: str) -> str:
    return "" if view == next(iter(PAGES)) else view


def go_to(view: str) -> None:
    """End this run. The next one tells the browser to open that page."""
    visit().next_page = view
    st.rerun()
