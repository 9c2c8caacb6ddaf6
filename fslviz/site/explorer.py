"""The explorer's four figures of an episode, without the app."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np

from fslviz.analysis.evaluating import accuracy_by_lam
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.data.episodes.shares import checked_imbalance
from fslviz.errors import FslvizError
from fslviz.figures.board import episode_board
from fslviz.figures.heat import carrying
from fslviz.figures.lam import lam_view
from fslviz.figures.player import gml_player
from fslviz.figures.shift import Selection, map_points, shift_map
from fslviz.figures.style import picture_of
from fslviz.figures.widget import Widget
from fslviz.lessons import shipped_demo
from fslviz.lessons.links import with_lessons_methods
from fslviz.workspace import Workspace

VIEWS = {
    "board": ("Episode", "Who gets it right?"),
    "gpn": ("GPN", "What does knowledge add?"),
    "gml": ("GML", "How does the labelling spread?"),
    "shift": ("Shift", "How far apart are the domains?"),
}
_AVERAGED = 200  # episodes, in the λ view's grey curve
_IN_THE_FIGURE = ("lam", "step")
_MOST_IMAGES = 200


@dataclass(frozen=True)
class Explorer:
    workspace: Workspace
    settings: EpisodeSettings
    methods: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # of the maps, by their names in a link

    def __post_init__(self) -> None:
        if self.settings.size > _MOST_IMAGES:
            raise FslvizError(
                f"A site's episodes hold at most {_MOST_IMAGES} images, not {self.settings.size:,}."
            )

    @cached_property
    def _many(self) -> np.ndarray:
        return accuracy_by_lam(self.workspace, _AVERAGED, **asdict(self.settings))

    def figure(self, view: str, index: int, mapped: int = 0) -> Widget:
        """Return one view of an episode, with the heat maps of `mapped` queries. ProtoNet's mistakes come first."""
        episode, figure = self.workspace.sampler(self.settings)[index], self._figure(view, index)
        wrong_first = np.argsort(self.workspace.run("protonet", episode).correct, kind="stable")
        return carrying(figure, episode.query[wrong_first[:mapped]])

    def _figure(self, view: str, index: int) -> Widget:
        workspace, options = self.workspace, self.options
        episode = workspace.sampler(self.settings)[index]
        if view == "board":
            return episode_board(
                workspace, episode, *(each.run(episode) for each in workspace.methods(self.methods).values())
            )
        if view == "gpn":
            return lam_view(workspace, episode, many=self._many)
        if view == "gml":
            return gml_player(workspace, episode)
        spaces = workspace.side_by_side([options["left_space"]] if "left_space" in options else None)
        selection, method = Selection.of_episode(episode), options.get("projection", "tsne")
        perplexity = float(options.get("perplexity", 0)) or None
        points = {
            space: map_points(workspace.using(space=space), selection.rows, None, method, perplexity)
            for space in spaces
        }
        colour = options.get("colour", "domain" if workspace.dataset.domains[1:] else "class")
        return shift_map(workspace, selection, method, colour, points, spaces)

    def examples(self, index: int) -> list[dict[str, Any]]:
        """Return the picture and class name of one support image of each class."""
        dataset, episode = self.workspace.dataset, self.workspace.sampler(self.settings)[index]
        firsts = episode.support[np.unique(episode.support_labels, return_index=True)[1]]
        return [
            {"src": picture_of(dataset, row), "name": dataset.titles[dataset.class_of[row]]} for row in firsts
        ]


def linked_view(link: str) -> tuple[str, str, Callable[[], tuple[str, Widget]]]:
    """Parse a lesson's link into the app. Return a key, the figure's state, and a function for its title and figure."""
    view, query = urlsplit(link).path.removeprefix("./") or "board", dict(parse_qsl(urlsplit(link).query))
    state = {name: query.pop(name) for name in _IN_THE_FIGURE if name in query}

    def make() -> tuple[str, Widget]:
        workspace = with_lessons_methods(
            shipped_demo().using(query["backbone"], query["space"]), query.get("methods")
        )
        settings: dict[str, Any] = {name: int(query[name]) for name in ("way", "shot", "queries", "seed")}
        settings |= {name: query.get(name) for name in ("support_domain", "query_domain")}
        settings["imbalance"] = None if query["imbalance"] == "0" else checked_imbalance(query["imbalance"])
        explorer = Explorer(workspace, EpisodeSettings(**settings), query.get("methods"), query)
        return VIEWS[view][1], explorer.figure(view, int(query["episode"]))

    return f"{view}?{urlencode(query)}", urlencode(state), make
