"""Heat maps as figures: the evidence for one class against another, over the query's picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from fslviz.analysis.heat.evidence import contrasted
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.names import some
from fslviz.errors import FslvizError, kind_of, require_count
from fslviz.figures.closer import download_for
from fslviz.figures.decision import Decision
from fslviz.figures.style import image_payload
from fslviz.figures.widget import Widget
from fslviz.workspace import Workspace, require_workspace
from fslviz.workspace.binding import AnyMethod


@dataclass(frozen=True, eq=False, repr=False)
class HeatMap(Widget):
    """What `heat_map` returns. It is a `Widget`.

    Attributes:
        values: The evidence in each cell of a grid over the whole picture, (rows, columns). It is positive where the
            picture speaks for `label`.
        score: The score of `label`, less that of `against` or the mean of the others.
        terms: How `score` adds up. `patches` is the sum of the part of `values` that is exact. `whole_picture` comes
            from the vectors that are mapped by occlusion. `rest` is all else, such as the prototypes' lengths.
    """

    values: np.ndarray = field(kw_only=True)
    score: float = field(kw_only=True)
    terms: dict[str, float] = field(kw_only=True)


def heat_map(
    workspace: Workspace,
    episode: Episode,
    query: int,
    method: AnyMethod = "protonet",
    label: int | str | None = None,
    against: int | str | None = None,
    **options: Any,
) -> HeatMap:
    """Show where in a query's picture the evidence for a class lies.

    It runs the backbones on the picture, and so downloads them if they are not there yet.

    Args:
        workspace: From `open`.
        episode: The episode.
        query: A position among the episode's queries.
        method: As for `Workspace.method`.
        label: The class that the evidence is for, by its name or its position in the episode. The default is the
            class that the method gives.
        against: The class that it is set against. The default is the mean of all the others.
        **options: Of the method, such as `lam=0.3`.

    Returns:
        A `HeatMap`.
    """
    require_workspace(workspace)
    workspace.require_own([episode])
    require_count("The query's position", query, 0, len(episode.query) - 1)
    dataset, (way, other) = (
        workspace.dataset,
        (_way(workspace.dataset, episode, each) for each in (label, against)),
    )
    row = int(episode.query[query])
    decision = Decision(workspace.method(method, **options), episode.mixed())
    place = decision.query_at(row) or 0
    heat = decision.heat(place)
    linear, ways = heat.evidence.linear, len(episode.classes)
    way = int(linear.labels[linear.setting]) if way is None else way
    names = [dataset.titles[each] for each in episode.classes]
    if way == other:
        raise FslvizError(
            f"The evidence is for {names[way]} already. Give another class as against, or another label."
        )

    def chosen(rows: np.ndarray) -> np.ndarray:
        return contrasted(rows, linear.mixes[linear.setting].numpy(), ways, way, other)

    score = float(contrasted(linear.scores[linear.setting].numpy(), np.ones(1), ways, way, other))
    terms = {"patches": float(chosen(heat.exact).sum()), "whole_picture": float(chosen(heat.unsplit))}
    terms["rest"] = score - sum(terms.values())
    rival = "the other classes" if other is None else f"“{names[other]}”"
    data = image_payload(dataset, episode.classes, [row], episode.edited) | {
        "lead": f"Orange parts of the picture speak for “{names[way]}”, and blue parts for {rival}.",
        "heat": {str(row): [decision.carried(place, heat, [way] if other is None else [way, other])]},
        "label": way,
        "against": other,
        "score": round(score, 2),
    }
    return HeatMap("heat", data, 560, values=chosen(heat.maps), score=score, terms=terms)


def _way(dataset: Dataset, episode: Episode, given: int | str | None) -> int | None:
    if given is None:
        return None
    if isinstance(given, str):
        for names in (dataset.labels, dataset.titles):
            if given in (own := [names[each] for each in episode.classes]):
                return own.index(given)
        raise FslvizError(f"The episode has no class {given!r}. Its classes are {some(own)}.")
    if not isinstance(given, Integral):
        raise FslvizError(
            f"A class is given by its name or its position in the episode, not {kind_of(given)}."
        )
    require_count("A class's position", given, 0, len(episode.classes) - 1)
    return int(given)


def carrying(widget: Widget, rows: Iterable[int]) -> Widget:
    """Put the maps of these pictures into the figure, so that they show offline. If there can be none, it says why."""
    if not widget.closer:
        return widget
    heat: dict[str, list[dict[str, Any]]] = {}
    try:
        for row in map(int, rows):
            for decision in widget.closer.deciding(row):
                if download_for(decision):
                    raise FslvizError(
                        "This page has no heat maps, because the backbones had not been downloaded when it was made."
                    )
                heat.setdefault(str(row), []).append(decision.carried(decision.query_at(row) or 0))
    except FslvizError as error:
        return replace(widget, data=widget.data | {"noHeat": str(error)})
    return replace(widget, data=widget.data | {"heat": heat})
