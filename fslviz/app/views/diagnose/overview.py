"""The run as a whole: its ranked episodes, and its confusions."""

from functools import partial
from typing import Any

import streamlit as st

from fslviz.analysis.causes import HOW_FOUND, causes_of
from fslviz.analysis.diagnosis import Diagnosis
from fslviz.app.link import Link
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button, menu
from fslviz.app.work.background import when_ready
from fslviz.figures import charts, failures, grids, practical
from fslviz.methods import title_of

_SEARCHING = "Looking for causes…"


def episodes(run: Diagnosis, method: str, link: Link) -> None:
    dataset = run.workspace.dataset
    above, row = st.container(), st.container(horizontal=True, vertical_alignment="center")
    others = {name: f"against {title_of(name)}" for name in run.methods if name != method}
    against = menu(row, link, "against", others, 168) if others else None
    orders = {"worst": "worst first"} | ({"disagree": "disagreement"} if others else {})
    disagree = menu(row, link, "order", orders, 150) == "disagree"
    classes = {dataset.labels[c]: dataset.titles[c] for c in run.episodes.classes}
    possible = causes_of(run.methods[method])
    label = menu(row, link, "with_class", {"": "any class"} | classes, 125)
    sides = {"support": "support from", "mistakes": "mistakes mostly in"} if len(dataset.domains) > 1 else {}
    domains = {
        f"{side}:{name}": f"{words} {dataset.domain_title(name)}"
        for side, words in sides.items()
        for name in dataset.domains
    }
    side, _, domain = menu(row, link, "with_domain", {"": "any domain"} | domains, 215).partition(":")
    cause = menu(row, link, "with_cause", {"": "any cause"} | dict(zip(possible, possible, strict=True)), 175)
    with above:
        show_widget(charts.accuracy_charts(run, method, against), opener(link))
    filters = {"label": label, "cause": cause, "domain" if side == "support" else "mistakes_in": domain}
    chosen = {name: value for name, value in filters.items() if value}
    rank = partial(run.ranking, method, against if disagree else None, **chosen)
    key = run, rank.args, *chosen.items()
    ranking = when_ready(_SEARCHING, "causes", key, rank, megabytes=10) if cause else rank()
    if ranking is None:
        return
    csv_button(row, "Ranking", ranking.reset_index)
    if cause:
        st.caption(
            f"The first {run.affordable()} episodes of the ranking were searched. In those below, this cause leads."
        )
    show_widget(failures.ranked_episodes(run, ranking), opener(link))


def confusions(run: Diagnosis, method: str, link: Link) -> None:
    confusion = run.confusion(method)
    worst, labels = grids.worst_confusion(confusion), list(confusion.index)
    truth, label = link.choice("cell_truth", labels, worst[0]), link.choice("cell_label", labels, worst[1])

    def choose(state: dict[str, Any]) -> None:
        link.want_all({"cell_truth": state["pick"][0], "cell_label": state["pick"][1]})

    left, right = st.columns([1.75, 1])
    with left:
        show_widget(grids.confusion_grid(run.workspace.dataset, confusion, (truth, label)), choose)
        row = st.container(horizontal=True)
        csv_button(row, "Confusions", lambda: confusion.stack().rename("queries").reset_index())
        csv_button(row, "Classes", lambda: run.per_class(method).reset_index())
        csv_button(row, "Harmful support", lambda: run.harmful_support(method).drop(columns="row"))
    with right:
        show_widget(failures.cell_strip(run, truth, label, method, count=8), opener(link), key="cell")
        show_widget(failures.harmful_strip(run, method, count=8), opener(link), key="harmful")
        st.caption("Click a cell for its pictures, and a picture for an episode that has it.")
    _reliability(run, method, link)


def _reliability(run: Diagnosis, method: str, link: Link) -> None:
    st.container(key="below").subheader("How far can its labels be trusted?", anchor=False)
    left, right = st.columns([1, 1.3])
    with left:
        show_widget(practical.metrics_grid(run, method), key="metrics")
    with right:
        if diagram := practical.reliability_diagram(run, method):
            show_widget(diagram, key="reliability")
    if run.has_curves(method):
        dataset, row = run.workspace.dataset, st.container(horizontal=True, vertical_alignment="center")
        classes = {dataset.labels[each]: f"Find {dataset.titles[each]}" for each in run.episodes.classes}
        positive = menu(
            row, link, "positive", classes, 220, run.confusion(method).sum(axis=1).idxmin(), "Class to find"
        )
        recall = link.integer("recall", practical.USUAL_RECALL, 1, 100)
        row.slider("Wanted recall, %", 1, 100, width=260, **link.control("recall", recall))
        csv_button(row, "Curve", lambda: run.curve(positive, method))
        show_widget(practical.two_class_charts(run, method, positive, recall), key="curves")


def causes(run: Diagnosis, method: str, link: Link) -> None:
    count = partial(run.cause_counts, run.episodes.indices[: run.affordable()], method)
    counts = when_ready(_SEARCHING, "causes", (run, method), count, megabytes=10)
    if counts is None:
        return
    show_widget(grids.causes_grid(counts, method))
    st.caption(HOW_FOUND)
    csv_button(st.container(), "Causes by episode", counts.reset_index)


def opener(link: Link) -> Any:
    def open_episode(state: dict[str, Any]) -> None:
        link.want_all({"episode": state["pick"], "images": None, "view": "why"})

    return open_episode
