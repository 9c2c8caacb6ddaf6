"""Runs of many episodes, made in the background."""

from collections.abc import Callable, Hashable
from dataclasses import asdict
from typing import TypeVar

from fslviz.analysis.diagnosis import Diagnosis, diagnose
from fslviz.app.sidebar import Scene
from fslviz.app.work.background import when_ready
from fslviz.data.answers import Answers
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.errors import FslvizError

T = TypeVar("T")
_LONG = 30 * 10**6  # episodes × images² × methods. The usual run has 19 million, and takes under 3 s.


def settings_of(scene: Scene) -> EpisodeSettings:
    if scene.settings is None:
        raise FslvizError(
            "This needs many episodes with true labels. Choose a data set other than your own pictures."
        )
    return scene.settings


def over_episodes(
    scene: Scene, methods: list[str], episodes: int, what: Hashable, compute: Callable[[], T]
) -> T | None:
    """`when_ready`, for `what` these methods give on so many of the scene's episodes."""
    workspace, settings = scene.workspace, settings_of(scene)
    bound = workspace.methods(methods).values()
    for method in bound:
        method.prepare()  # Embedding and fitting have a bar that can stop them.
    lam = scene.lam if any(method.has_lam for method in bound) else None
    return when_ready(
        f"Running {episodes:,} episodes…",
        "long runs" if episodes * settings.size**2 * len(methods) > _LONG else "runs",
        (what, workspace, settings, tuple(methods), episodes, lam),
        compute,
        megabytes=2 + 8e-6 * episodes * settings.size * (1 + len(methods)),
    )


def diagnosis_of(scene: Scene, methods: list[str], episodes: int) -> Diagnosis:
    chosen = scene.workspace.methods(methods, lam=scene.lam)
    covered = [len(each.method) for each in chosen.values() if isinstance(each.method, Answers)]
    return diagnose(scene.workspace, chosen, min([episodes, *covered]), **asdict(settings_of(scene)))


def run_of(scene: Scene, methods: list[str], episodes: int) -> Diagnosis | None:
    return over_episodes(scene, methods, episodes, "run", lambda: diagnosis_of(scene, methods, episodes))
