"""An episode's figures, kept for every visitor."""

import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache, cached

from fslviz.app.parts.component import Packed
from fslviz.app.sidebar import Scene
from fslviz.data.episodes.episode import Episode
from fslviz.workspace import Workspace

_BYTES_KEPT = 80 * 10**6
_HELD = 3  # bytes for each of a figure's characters, with what its supplement holds on to


@dataclass(frozen=True)
class Figures:
    figures: list[Packed]
    failures: tuple[str, ...] = ()  # of parts that are left out
    supplement: Callable[[], dict[str, Any]] = (
        dict  # to the first figure's data, made once that is on its way
    )

    @property
    def size(self) -> float:
        """Too large to keep if anything failed, so that it is tried again."""
        return math.inf if self.failures else _HELD * sum(len(figure.text) for figure in self.figures)


Make = Callable[..., Figures]
"""A pure function of a workspace, an episode and any options."""


def figures_of(scene: Scene, make: Make, *options: Hashable) -> Figures:
    if scene.settings is None or scene.with_drawing:  # A visitor's own pictures are not for sharing.
        return make(*scene.on_show, *options)
    return _shared(make, scene.workspace, scene.episode, *options)


def _key(make: Make, workspace: Workspace, episode: Episode, *options: Hashable) -> Hashable:
    images = (
        episode.classes.tobytes(),
        episode.support.tobytes(),
        episode.mixed().query.tobytes(),
        episode.edited,
    )
    return make, workspace, images, options


@cached(LRUCache(_BYTES_KEPT, lambda made: made.size), _key, condition=threading.Condition())
def _shared(make: Make, workspace: Workspace, episode: Episode, *options: Hashable) -> Figures:
    return make(workspace, episode, *options)
