"""Classified pictures, the most doubtful first."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fslviz.errors import require_kind
from fslviz.figures.style import count_of, image_payload
from fslviz.figures.widget import Widget
from fslviz.workspace import Result, Workspace

PAGE = 120
DOUBTFUL_BELOW = 0.6
_LIKELIEST = 4


def sureness(result: Result) -> np.ndarray:
    """For each query, the probability that its label is right, or if it is set aside, that it is of no class."""
    of_label = result.probabilities[np.arange(len(result.labels)), result.labels]
    return (
        of_label
        if result.belongs is None
        else np.where(result.aside, 1 - result.belongs, result.belongs * of_label)
    )


def by_doubt(result: Result) -> np.ndarray:
    """Positions of the queries, from the least sure to the most."""
    return np.argsort(sureness(result), kind="stable")


def cards_of(
    workspace: Workspace, result: Result, places: Sequence[int], more_rows: Sequence[int] = ()
) -> dict[str, Any]:
    """What `gallery.js` shows of the queries at `places`. The images of `more_rows` follow theirs."""
    episode, sure = result.episode, sureness(result)
    cards = []
    for place in places:
        own = result.probabilities[place]
        others = [
            way for way in np.argsort(-own, kind="stable")[: _LIKELIEST + 1] if way != result.labels[place]
        ]
        cards.append(
            {
                "likeliest": [
                    [int(way), round(float(own[way]), 3)]
                    for way in [result.labels[place], *others][:_LIKELIEST]
                ],
                "belongs": None if result.belongs is None else round(float(result.belongs[place]), 3),
                "aside": bool(result.aside[place]),
                "sure": round(float(sure[place]), 3),
            }
        )
    rows = [*episode.query[np.asarray(places, dtype=int)], *more_rows]
    counts = np.bincount(result.labels[~result.aside], minlength=len(episode.classes))
    return image_payload(workspace.dataset, episode.classes, rows) | {
        "cards": cards,
        "counts": counts.tolist(),
        "asideCount": int(result.aside.sum()),
        "doubtfulBelow": DOUBTFUL_BELOW,
    }


def doubt_gallery(workspace: Workspace, result: Result, page: int = 0) -> Widget:
    """Show classified pictures, the most doubtful first. Those of none of the classes follow, as a group.

    Args:
        workspace: `Classification.workspace`.
        result: `Classification.result`.
        page: Of 120 pictures each.

    Returns:
        A `Widget`.
    """
    require_kind(workspace, Workspace, "the .workspace of what fslviz.classify returns")
    require_kind(result, Result, "the .result of what fslviz.classify returns")
    require_kind(page, Integral, "a whole number as page")
    order, aside = by_doubt(result), result.aside
    shown = order[np.argsort(aside[order], kind="stable")][page * PAGE : (page + 1) * PAGE]
    doubtful = int((sureness(result) < DOUBTFUL_BELOW).sum())
    lead = (
        f"{result.title} sorted {count_of(len(order), 'picture')}, {doubtful or 'none'} of them with "
        f"a probability under {DOUBTFUL_BELOW:.0%}. The most doubtful come first."
    )
    return Widget("gallery", cards_of(workspace, result, shown.tolist()) | {"lead": lead}, height=560)
