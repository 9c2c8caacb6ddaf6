"""The pages, and moving between them."""

from dataclasses import dataclass

import streamlit as st


@dataclass(frozen=True)
class Page:
    title: str
    icon: str
    question: str
    sidebar: bool = True


PAGES = {  # by path, which is also the module in views/. The first is at `/`.
    "episode": Page("Episode", "grid_view", "What is this episode, and who gets it right?"),
    "gpn": Page("GPN", "tune", "What does knowledge add?"),
    "gml": Page("GML", "hub", "How does the labelling spread?"),
    "shift": Page("Shift", "scatter_plot", "How far apart are the domains?"),
    "diagnose": Page("Diagnose", "troubleshoot", "Why wrong?"),
    "data": Page("Data", "folder_open", "What is in this data set?"),
    "classify": Page("Classify", "label", "What is in my pictures?", sidebar=False),
    "train": Page("Train", "model_training", "What does training add?"),
    "learn": Page("Learn", "school", "Seven short lessons", sidebar=False),
}


def go_to(view: str) -> None:
    st.switch_page(st.session_state["pages"][view])
