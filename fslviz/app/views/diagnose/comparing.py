"""Two runs on the same episodes."""

from contextlib import suppress
from dataclasses import asdict

import streamlit as st

from fslviz.analysis.comparison import Comparison
from fslviz.analysis.diagnosis import diagnose
from fslviz.app.link import Link
from fslviz.app.parts import earlier_run
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button, menu
from fslviz.app.parts.remedying import can_edit_classes
from fslviz.app.sidebar import Scene
from fslviz.app.views.diagnose.overview import opener
from fslviz.app.work.runs import diagnosis_of, over_episodes, run_of, settings_of
from fslviz.errors import FslvizError
from fslviz.figures import changes
from fslviz.methods import title_of
from fslviz.workspace import Workspace
from fslviz.workspace.binding import parse_features

_APPLIED = "remedy"


def comparing(scene: Scene, method: str, methods: list[str], episodes: int, link: Link) -> None:
    workspace, row = scene.workspace, st.container(horizontal=True, vertical_alignment="center")
    titles = {
        name: title_of(name) for name in _rivals(workspace, method, methods, link.wanted("before") or "")
    }
    link.keep("before_run")
    applied = link.wanted("before_run")
    titles = ({_APPLIED: "the run before the remedy"} if applied else {}) | titles
    before = menu(row, link, "before", {name: f"against {title}" for name, title in titles.items()}, 300)
    row.caption("**Methods** adds other runs, on any backbone and in any space.", width="content")
    if applied and before == _APPLIED:
        both = _against_earlier(scene, method, episodes, applied)
    else:
        run = run_of(scene, [before, method], episodes)
        both = run.compare(before, method) if run else None
    if not both:
        return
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
    for column, fixed in zip(st.columns(2), (True, False), strict=True):
        if pair := changes.changed_heat(both, fixed):
            with column:
                show_widget(pair, key="fixed" if fixed else "broken")
    show_widget(changes.fallen_episodes(both), opener(link))


def _against_earlier(scene: Scene, method: str, episodes: int, text: str) -> Comparison | None:
    before, settings = earlier_run.from_text(
        text, scene.workspace, settings_of(scene), can_edit_classes(scene)
    )
    before.prepare()  # Embedding and fitting have a bar that can stop them.

    def compare() -> Comparison:
        after = diagnosis_of(scene, [method], episodes)
        earlier = diagnose(scene.workspace, before, len(after.episodes), **asdict(settings))
        return Comparison((earlier, before.name), (after, method))

    return over_episodes(scene, [method], episodes, ("against", text), compare)


def _rivals(workspace: Workspace, method: str, methods: list[str], wanted: str) -> list[str]:
    """Never none. The link may name any run on features that are open."""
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
