"""An episode's figures, kept for every visitor."""

import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache, cached

from fslviz.app.access import on_this_machine
from fslviz.app.parts.component import Packed
from fslviz.app.sidebar import Scene
from fslviz.app.work.background import ahead_of_time
from fslviz.data.episodes.episode import Episode
from fslviz.workspace import Workspace

_BYTES_KEPT = 80 * 10**6
_MOST_IMAGES_AHEAD = 200  # in an episode that is made before it is asked for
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
    made = _shared(make, scene.workspace, scene.episode, *options)
    # A class's server has no time to spare, and a large episode would hold up other clicks.
    if on_this_machine() and not made.failures and scene.settings.size <= _MOST_IMAGES_AHEAD:
        workspace, settings, index = scene.workspace, scene.settings, scene.index + 1
        ahead_of_time(
            (make, workspace, settings, index, options),
            lambda: _shared(make, workspace, workspace.sampler(settings)[index], *options),
        )
    return made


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
