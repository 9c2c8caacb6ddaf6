"""Heat maps as figures: the evidence for one class against another, over the query's picture."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from fslviz.analysis.heat import Heat, heat_of
from fslviz.analysis.heat.evidence import contrasted
from fslviz.analysis.heat.geometry import picture_of
from fslviz.analysis.heat.matches import place_vectors
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.images import data_uri
from fslviz.data.names import some
from fslviz.errors import FslvizError, kind_of, require_count
from fslviz.figures.style import class_styles, image_payload
from fslviz.figures.widget import Widget
from fslviz.workspace import BoundMethod, Workspace, require_workspace
from fslviz.workspace.binding import AnyMethod
from fslviz.workspace.workspace import BoundTrace

_QUERY_PIXELS, _EXAMPLE_PIXELS = 512, 160  # along the longer side
_EXAMPLES_A_CLASS, _MOST_CLASSES_CARRIED = 2, 6

_WHAT = {
    "prototypes": "The map shows what each part of the picture adds to {title}'s score.",
    "gpn": "The map shows what each part of the picture adds to {title}'s score at this λ.",
    "centroids": "The map shows what each part of the picture adds to the centroid factors at step {step}, "
    "when {title} labels it.",
    "stand-in": "fslviz cannot split {title}'s own scores over a picture. The map explains a linear classifier "
    "that was fitted to the support and to {title}'s own answers in this episode.",
}


@dataclass(frozen=True, eq=False)
class Decision:
    """A method's run on an episode, whose queries can be mapped."""

    method: BoundMethod
    episode: Episode
    title: str = ""  # in place of the method's
    trace: BoundTrace | None = None

    @property
    def name(self) -> str:
        return self.title or self.method.title

    def query_at(self, row: int) -> int | None:
        places = np.flatnonzero(self.episode.query == row)
        return int(places[0]) if len(places) else None

    def heat(self, query: int) -> Heat:
        return heat_of(self.method, self.episode, query, self.trace)

    def payload(self, query: int, heat: Heat) -> dict[str, Any]:
        """What `heat-maps.js` replays: a map for each class, from which any two can be set against each other."""
        dataset, linear, ways = self.method.workspace.dataset, heat.evidence.linear, len(self.episode.classes)
        maps, count = heat.maps.copy(), ways * linear.mixes.shape[1]
        blocks = maps[:count].reshape(-1, ways, *maps.shape[1:])
        blocks -= blocks.mean(
            1, keepdims=True
        )  # Only differences are shown, and these then keep their digits.
        scales = np.abs(maps).max((1, 2)) + 1e-12
        return {
            "title": self.name,
            "kind": linear.kind,
            "about": _about(self.method.title, heat),
            "src": whole_picture(dataset, self.episode.query[query], _QUERY_PIXELS),
            "classes": class_styles(dataset, self.episode.classes),
            "shape": maps.shape[1:],
            "maps": _packed(maps / scales[:, None, None]),
            "scales": [float(f"{each:.4g}") for each in scales],
            "exact": _rounded(heat.exact.sum((1, 2))) if heat.sources["exact"] else None,
            "unsplit": _rounded(heat.unsplit) if heat.unsplit.any() else None,
            "mixes": _rounded(linear.mixes.numpy()),
            "scores": _rounded(linear.scores.numpy()),
            "labels": linear.labels.tolist(),
            "setting": linear.setting,
            "neighbour": linear.neighbour
            and {"row": int(self.episode.rows[linear.neighbour[0]]), "vote": round(linear.neighbour[1], 3)},
        }

    def matches(self, query: int, ways: Sequence[int], more: Sequence[int] = ()) -> dict[str, Any]:
        """Support pictures of the classes `ways`, and the rows `more`, with vectors that match their places to the
        query's.
        """
        episode, dataset = self.episode, self.method.workspace.dataset
        shown: list[tuple[int, int | None]] = [
            (int(row), way)
            for place, way in enumerate(dict.fromkeys(ways))
            for row in episode.support[episode.support_labels == way][: _EXAMPLES_A_CLASS if place < 2 else 1]
        ]
        shown += [(row, None) for row in more]
        rows = [int(episode.query[query]), *(row for row, _ in shown)]
        title, grids = place_vectors(self.method.workspace, rows)
        own, *others = ({"shape": grid.shape, "vectors": _packed(grid)} for grid in grids)
        examples = [
            places | {"row": row, "way": way, "src": whole_picture(dataset, row, _EXAMPLE_PIXELS)}
            for (row, way), places in zip(shown, others, strict=True)
        ]
        return {"by": title, "query": own, "examples": examples}

    def carried(self, query: int, heat: Heat | None = None, first: Sequence[int] = ()) -> dict[str, Any]:
        """`payload` with its `matches`, for a page that cannot ask for more. The classes `first` get most examples."""
        heat = heat or self.heat(query)
        payload, linear, truth = (
            self.payload(query, heat),
            heat.evidence.linear,
            self.episode.query_labels[query],
        )
        likeliest = linear.scores[linear.setting].argsort(descending=True)[:_MOST_CLASSES_CARRIED].tolist()
        ways = [*first, int(linear.labels[linear.setting]), *([int(truth)] if truth >= 0 else []), *likeliest]
        neighbours = [payload["neighbour"]["row"]] if payload["neighbour"] else []
        return payload | {"matches": self.matches(query, ways, neighbours)}


def whole_picture(dataset: Dataset, row: int, pixels: int) -> str:
    """A data URI of the picture in its own shape, no larger than `pixels`."""
    picture = picture_of(dataset, int(row), pixels).copy()
    picture.thumbnail((pixels, pixels))
    return data_uri(picture, quality=85)


def _about(title: str, heat: Heat) -> str:
    linear, (exact, occluded) = (
        heat.evidence.linear,
        (" and ".join(heat.sources[each]) for each in ("exact", "occluded")),
    )
    sentences = [_WHAT[linear.kind].format(title=title, step=linear.step)]
    if exact:
        sentences.append(f"What is pooled from the patches of {exact} is split over them exactly.")
    if occluded:
        sentences.append(
            f"The whole-picture vector of {occluded} is mapped by occlusion: each region is hidden in turn, "
            "and the falls in the score are scaled to add up to that vector's term."
        )
    elif heat.unsplit.any():
        sentences.append("The whole-picture vectors have too little weight here to be mapped.")
    return " ".join(sentences)


def _packed(values: np.ndarray) -> str:
    """Values from −1 to 1, as signed bytes in base64."""
    return b64encode(np.rint(127 * values).astype(np.int8).tobytes()).decode()


def _rounded(values: np.ndarray) -> list[Any]:
    return values.astype(float).round(3).tolist()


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
