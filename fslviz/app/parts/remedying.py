"""Remedies in the app: their search, applying one, and the line that tells of one."""

import threading
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import streamlit as st
from cachetools import LRUCache, cached
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.evaluating import evaluate
from fslviz.analysis.remedies import Remedies
from fslviz.analysis.remedies.results import Proposal
from fslviz.analysis.uncertainty import plus_minus
from fslviz.app.access import on_this_machine
from fslviz.app.datasets import DATASETS
from fslviz.app.link import Link
from fslviz.app.pages import go_to
from fslviz.app.parts import earlier_run
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene
from fslviz.app.work.background import when_idle
from fslviz.app.work.runs import settings_of
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.workspace import Workspace, sense_edits

WORTH_TELLING = 5  # points
_HINT_EPISODES, _MOST_IMAGES_TO_HINT = 60, 200


def search_of(scene: Scene, method: str, episodes: int) -> Remedies:
    scene.workspace.method(method).prepare()  # Embedding and fitting have a bar that can stop them.
    return _search(scene.workspace, settings_of(scene), method, scene.lam, episodes)


@cached(LRUCache(12), lock=threading.Lock())
def _search(
    workspace: Workspace, settings: EpisodeSettings, method: str, lam: float | str, episodes: int
) -> Remedies:
    """Visitors share it, and see it fill in."""
    return Remedies(
        workspace.methods([method], lam=lam)[method], workspace.episodes(episodes, **asdict(settings))
    )


def can_edit_classes(scene: Scene) -> bool:
    return on_this_machine() and DATASETS.request_of(scene.data) is not None


def apply(remedy: Proposal, found: Remedies, scene: Scene, link: Link) -> None:
    """Set the sidebar to the remedy, and show its run. Compare then sets it against the run that it mends."""
    run, dataset = remedy.run, scene.workspace.dataset
    senses = [each for each in run.senses if each not in found.run.senses]
    wordings = [each for each in run.wordings if each not in found.run.wordings]
    if (senses or wordings) and can_edit_classes(scene) and (request := DATASETS[scene.data].request):
        edits = sense_edits(request.data)
        for label, synset in senses:
            edits.set(label, synset, dataset.classes["synset"].iat[dataset.labels.index(label)])
        for label, text in wordings:
            edits.reword(label, text)
        DATASETS.workspace(scene.data, afresh=True)
    shown = link.wanted_among("methods", scene.workspace.method_names) or scene.workspace.default_methods
    wanted: dict[Any, object] = run.link()
    wanted |= {
        "methods": ",".join(dict.fromkeys([*shown, str(wanted["method"])])),
        "view": "episodes",
        "images": None,
        "before": None,
        "before_run": earlier_run.as_text(found.run, dataset, [label for label, _ in (*senses, *wordings)]),
    }
    link.want_all(wanted)


def remedy_hint(place: DeltaGenerator, scene: Scene, methods: list[str], link: Link) -> None:
    """One line, once a quick search has found what costs no labels and gains much on the best of the methods."""
    workspace, settings = scene.workspace, scene.settings
    if settings is None or settings.size > _MOST_IMAGES_TO_HINT or not methods:
        return
    settings = replace(settings, seed=0)  # so that a class shares one search

    def tell(found: Remedies) -> None:
        for best in (each for each in found if each.gain > max(WORTH_TELLING, each.ci95_data)):
            about = f"Against {found.start.title}, over {_HINT_EPISODES} episodes: "
            about += f"{best.gain:.1f}{plus_minus(best.ci95, best.ci95_data)}. This opens the remedies."
            line = plain(f"+{best.gain:.0f} points: {best.name}")
            if st.button(line, "remedy hint", plain(about), type="tertiary", icon=":material/lightbulb:"):
                link.want_all({"view": "remedies", "method": found.start.name})
                go_to("diagnose")

    with place.container(width="content", key="hint"):
        when_idle(
            ("hint", workspace, settings, *methods, scene.lam),
            partial(_quick_search, workspace, settings, methods, scene.lam),
            tell,
        )


def _quick_search(
    workspace: Workspace, settings: EpisodeSettings, methods: list[str], lam: float | str
) -> Remedies:
    bound, episodes = (
        workspace.methods(methods, lam=lam),
        workspace.episodes(_HINT_EPISODES, **asdict(settings)),
    )
    run = evaluate(workspace, bound, episodes, keep_queries=True)
    best = max(bound, key=lambda name: run.scores(name).mean())
    return Remedies(bound[best], episodes, (run, best)).search(only_best_free=True)
