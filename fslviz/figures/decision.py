"""A method's decision about an episode's queries, and the data from which a figure draws its heat maps."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fslviz.analysis.heat import Heat, heat_of
from fslviz.analysis.heat.geometry import picture_of
from fslviz.analysis.heat.matches import place_vectors
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.images import data_uri
from fslviz.figures.style import class_styles
from fslviz.workspace import BoundMethod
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
