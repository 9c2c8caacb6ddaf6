"""The pages, and moving between them."""

from dataclasses import dataclass

import streamlit as st

from fslviz.app.visit import visit


@dataclass(frozen=True)
class Page:
    title: str
    icon: str
    question: str
    about_an_episode: bool = True  # so that the sidebar chooses one


PAGES = {  # by path, which is also the module in views/. The first is at `/`.
    "episode": Page("Episode", "grid_view", "What is this episode, and who gets it right?"),
    "gpn": Page("GPN", "tune", "What does knowledge add?"),
    "gml": Page("GML", "hub", "How does the labelling spread?"),
    "shift": Page("Shift", "scatter_plot", "How far apart are the domains?"),
    "diagnose": Page("Diagnose", "troubleshoot", "Why wrong?"),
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
