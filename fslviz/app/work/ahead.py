"""An episode's figures, kept for every visitor. While the server is quiet, the next episode's are made ahead."""

import math
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache, cached

from fslviz.app.parts.component import Packed
from fslviz.app.sidebar import Scene
from fslviz.app.work import foreground
from fslviz.app.work.cores import use_cores
from fslviz.app.work.turns import in_turn
from fslviz.data.episodes import Episode
from fslviz.errors import FslvizError
from fslviz.workspace import Workspace

_BYTES_KEPT = 40 * 10**6
_MOST_IMAGES_AHEAD = 200


@dataclass(frozen=True)
class Figures:
    figures: list[Packed]
    failures: tuple[str, ...] = ()  # of parts that are left out

    @property
    def size(self) -> float:
        """Too large to keep if anything failed, so that it is tried again."""
        return math.inf if self.failures else sum(len(figure.text) for figure in self.figures)


Make = Callable[..., Figures]
"""A pure function of a workspace, an episode and any options."""


def figures_of(scene: Scene, make: Make, *options: Hashable, ahead: bool = True) -> Figures:
    workspace, settings = scene.workspace, scene.settings
    if settings is None:  # A visitor's own pictures are not for sharing.
        return make(workspace, scene.episode, *options)
    made = _shared(make, workspace, scene.episode, *options)

    def make_next() -> None:
        use_cores(0)
        with in_turn(background=True), suppress(FslvizError):  # The click itself will tell of it.
            _shared(make, workspace, workspace.sampler(settings)[scene.following], *options)

    if ahead and settings.size <= _MOST_IMAGES_AHEAD and not made.failures:
        foreground.when_quiet(make_next)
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
