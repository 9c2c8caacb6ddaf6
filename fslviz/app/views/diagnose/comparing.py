"""Two runs on the same episodes."""

from contextlib import suppress

import streamlit as st

from fslviz.app.link import Link
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button, menu
from fslviz.app.sidebar import Scene
from fslviz.app.views.diagnose.overview import opener
from fslviz.app.work.runs import run_of
from fslviz.errors import FslvizError
from fslviz.figures import changes
from fslviz.methods import title_of
from fslviz.workspace import Workspace
from fslviz.workspace.binding import parse_features


def comparing(scene: Scene, method: str, methods: list[str], episodes: int, link: Link) -> None:
    workspace, row = scene.workspace, st.container(horizontal=True, vertical_alignment="center")
    others = _rivals(workspace, method, methods, link.wanted("before") or "")
    before = menu(row, link, "before", {name: f"against {title_of(name)}" for name in others}, 300)
    row.caption("**Methods** adds other runs, on any backbone and in any space.", width="content")
    if not (run := run_of(scene, [before, method], episodes)):
        return
    both = run.compare(before, method)
    csv_button(row, "Classes", lambda: both.by_class().reset_index())
    left, right = st.columns([1.15, 1])
    with left:
        show_widget(changes.class_changes(both))
    with right:
        if len(workspace.dataset.domains) > 1:
            show_widget(changes.domain_changes(both))
            csv_button(row, "Domains", lambda: both.by_domains().reset_index())
        show_widget(changes.changed_pictures(both, True, 5), opener(link), key="fixed")
        show_widget(changes.changed_pictures(both, False, 5), opener(link), key="broken")
    show_widget(changes.fallen_episodes(both), opener(link))


def _rivals(workspace: Workspace, method: str, methods: list[str], wanted: str) -> list[str]:
    """Never none. The link may name any run on features that are open, such as the one before a remedy."""
    names, known = list(methods), workspace.providers.known
    if "@" not in method and workspace.method(method).can_rerun:
        names += [f"{method}@{name}" for name in workspace.backbones if workspace.backbones[1:]]
        names += [f"{method}@:{space}" for space in workspace.spaces if space != workspace.space]
    base, _, features = wanted.partition("@")
    with suppress(FslvizError):
        if base in workspace.method_names and known.issuperset(parse_features(features, known)[0]):
            workspace.method(wanted)
            names.append(wanted)
    others = [name for name in dict.fromkeys(names) if name != method]
    return others or [name for name in ("protonet", "gml") if name != method]
