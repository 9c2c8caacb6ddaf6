"""Maps of the feature space, two spaces side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fslviz.analysis.projections import neighbour_agreement, project
from fslviz.analysis.shift import sample_rows
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.errors import require_choice, require_kind
from fslviz.features.spaces import space_named
from fslviz.figures.layout import fit_to, spread
from fslviz.figures.style import image_payload
from fslviz.figures.widget import Widget
from fslviz.workspace import Workspace, require_workspace

MAX_POINTS = 1_500
MAX_PICTURES = 110  # up to this many, each point is drawn as its picture
CANVAS = (500, 450)
PICTURE_SIZE = 25
COLOURINGS = ("domain", "class")


@dataclass(frozen=True)
class Selection:
    """The images that `shift_map` maps. Beyond 1,500, a sample of them."""

    # Tuples, so that a selection can key a cache.
    rows: tuple[int, ...]
    classes: tuple[int, ...]  # in the order of their colours
    available: int  # images before sampling down to MAX_POINTS
    supports: int = 0  # this many of the first rows are support images
    prototype_of: int | None = None  # the class whose knowledge prototype is mapped too
    edited: bool = False

    @classmethod
    def of_episode(cls, episode: Episode) -> "Selection":
        """An episode's support and queries."""
        rows = tuple(episode.rows.tolist())
        return cls(
            rows, tuple(episode.classes.tolist()), len(rows), len(episode.support), edited=episode.edited
        )

    @classmethod
    def of_class(cls, dataset: Dataset, label: str, episode: Episode | None = None) -> "Selection":
        """One class, with its knowledge prototype. It keeps the colour that it has in `episode`."""
        require_choice("class", label, dataset.labels)
        class_id = dataset.labels.index(label)
        rows = dataset.pool(class_id)
        return cls(_sample(rows), _coloured([class_id], episode), len(rows), prototype_of=int(class_id))

    @classmethod
    def of_split(cls, dataset: Dataset, split: str, episode: Episode | None = None) -> "Selection":
        """All the classes of a split."""
        rows = dataset.rows_in(split)
        return cls(_sample(rows), _coloured(dataset.classes_in(split).tolist(), episode), len(rows))


def _sample(rows: np.ndarray) -> tuple[int, ...]:
    return tuple(sample_rows(rows, MAX_POINTS).tolist())


def _coloured(classes: list[int], episode: Episode | None) -> tuple[int, ...]:
    """An episode's classes come first, and so keep their colours."""
    return tuple(dict.fromkeys([*([] if episode is None else episode.classes.tolist()), *classes]))


def map_points(
    workspace: Workspace,
    rows: tuple[int, ...],
    prototype_of: int | None,
    method: str,
    perplexity: float | None = None,
) -> np.ndarray:
    """Places on `CANVAS` for the rows, and last for the knowledge prototype if there is one."""
    vectors = workspace.unit_vectors(np.array(rows)).numpy()
    known = None if prototype_of is None else workspace.knowledge_direction(prototype_of)
    if known is not None:
        vectors = np.concatenate([vectors, known.numpy()[None]])
    return fit_to(project(vectors, method, perplexity=perplexity), CANVAS, margin=26).astype(float)


def _uncovered(points: np.ndarray, selection: Selection) -> np.ndarray:
    """Where pictures are drawn, nudge them apart. The support and the prototype are drawn larger."""
    if len(selection.rows) > MAX_PICTURES:
        return points
    sizes = np.full(points.shape, PICTURE_SIZE + 5.0)
    sizes[: selection.supports] *= 1.45
    sizes[len(selection.rows) :] *= 1.45
    return spread(points, sizes, CANVAS)


def shift_map(
    workspace: Workspace,
    selection: Selection | Episode,
    method: str = "tsne",
    colour: str = "domain",
    points: dict[str, np.ndarray] | None = None,
    spaces: Sequence[str] | None = None,
) -> Widget:
    """Map images in the raw space beside the workspace's.

    Args:
        workspace: From `open`. If its space is raw, the second is its default one.
        selection: An episode, or a `Selection`.
        method: `tsne`, `umap` or `pca`.
        colour: `domain` or `class`.
        points: Places by space, for a caller that has kept them.
        spaces: Any two others to put side by side, such as `("aligned", "by-domain")`.

    Returns:
        A `Widget`.
    """
    require_workspace(workspace)
    require_kind(selection, Selection | Episode, "an episode or a Selection")
    require_choice("colouring", colour, COLOURINGS)
    if isinstance(selection, Episode):
        selection = Selection.of_episode(selection)
    data = image_payload(workspace.dataset, selection.classes, selection.rows, selection.edited)
    panels = []
    for space in workspace.side_by_side(spaces):
        view = workspace.using(space=space)
        places = points[space] if points else map_points(view, selection.rows, selection.prototype_of, method)
        places = _uncovered(places, selection).round(1)
        shares = _agreement(view, selection)
        panels.append(
            {
                "space": space,
                "title": space_named(space).title,
                "about": space_named(space).about,
                "points": places.tolist(),
                "shares": shares,
            }
        )
    data |= {
        "panels": panels,
        "colour": colour,
        "canvas": CANVAS,
        "pictureSize": PICTURE_SIZE if len(selection.rows) <= MAX_PICTURES else None,
        "supports": selection.supports,
        "prototype": len(places) > len(selection.rows),
        "available": selection.available,
        "lead": _lead(panels),
    }
    return Widget("map", data, height=720)


def _agreement(workspace: Workspace, selection: Selection) -> dict[str, tuple[float, float]]:
    """For domain and class, where there is more than one: (share of neighbours alike, share by chance)."""
    rows, dataset = np.array(selection.rows), workspace.dataset
    vectors = workspace.unit_vectors(rows).numpy()
    groups = {"domain": dataset.domain_of[rows], "class": dataset.class_of[rows]}
    shares = {
        name: neighbour_agreement(vectors, of)
        for name, of in groups.items()
        if len(set(of)) > 1 and of.min() >= 0
    }
    return {name: (round(share, 2), round(chance, 2)) for name, (share, chance) in shares.items()}


def _lead(panels: list[dict[str, Any]]) -> str:
    def shares(name: str) -> str:
        first, *others = (f"{panel['shares'][name][0]:.0%}" for panel in panels)
        return (
            f"{first} of the time {panels[0]['space']} and {others[0]} {panels[1]['space']}"
            if others
            else f"{first} of the time"
        )

    clauses = [f"its {name} {shares(name)}" for name in panels[0]["shares"]]
    if not clauses:
        return "Images that lie close together look alike to the backbones."
    return f"An image's nearest neighbours share {', and '.join(clauses)}."
