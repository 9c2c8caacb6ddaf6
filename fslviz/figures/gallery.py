"""Classified pictures, the most doubtful first."""

import numpy as np

from fslviz.figures.style import cast, count_of
from fslviz.figures.widget import Widget
from fslviz.workspace import Result, Workspace

PAGE = 120
DOUBTFUL_BELOW = 0.6


def by_doubt(result: Result) -> np.ndarray:
    """Positions of the queries, from the least probable label to the most."""
    return np.argsort(result.probabilities[np.arange(len(result.labels)), result.labels], kind="stable")


def doubt_gallery(workspace: Workspace, result: Result, page: int = 0) -> Widget:
    episode, order = result.episode, by_doubt(result)
    shown = order[page * PAGE : (page + 1) * PAGE]
    doubtful = int((result.probabilities.max(1) < DOUBTFUL_BELOW).sum())
    data = cast(workspace.dataset, episode.classes, episode.query[shown]) | {
        "labels": result.labels[shown].tolist(),
        "probabilities": result.probabilities[shown].astype(float).round(3).tolist(),
        "counts": np.bincount(result.labels, minlength=len(episode.classes)).tolist(),
        "doubtfulBelow": DOUBTFUL_BELOW,
        "lead": f"{result.title} labelled {count_of(len(order), 'picture')}, {doubtful or 'none'} of them with "
        f"a probability under {DOUBTFUL_BELOW:.0%}. The most doubtful come first.",
    }
    return Widget("gallery", data, height=560)
