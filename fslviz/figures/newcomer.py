"""What the methods make of a picture that has joined an episode."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fslviz.data.episodes.episode import Episode
from fslviz.figures.closer import Closer
from fslviz.figures.heat import Decision
from fslviz.figures.lam import lam_view
from fslviz.figures.widget import Widget
from fslviz.methods.gml import GML
from fslviz.workspace import BoundMethod, Workspace


def newcomer_view(
    workspace: Workspace,
    episode: Episode,
    methods: Mapping[str, BoundMethod],
    lam: float | str,
    right_before: Mapping[str, int] | None,
) -> Widget:
    """The picture is the data set's last. If it is support, `right_before` has each method's count without it."""
    image = int(np.argmax(episode.rows == len(workspace.dataset) - 1))
    query, verdicts = image - len(episode.support), []
    for name, bound in methods.items():
        verdict: dict[str, Any] = {
            "title": bound.title,
            "step": None,
            "before": right_before and right_before[name],
        }
        if isinstance(bound.method, GML):
            order, prediction = bound.method.in_order(bound.task([episode]))
            verdict["step"] = order[0].tolist().index(query) + 1 if query >= 0 else None
        else:
            prediction = bound.predict([episode])
        labels = prediction.labels[0].numpy()
        label, sure = labels[max(0, query)], prediction.probabilities[0, max(0, query)]
        right = int((labels == episode.query_labels).sum())
        verdicts.append(verdict | {"label": int(label), "sure": round(float(sure[label]), 2), "right": right})
    data = lam_view(workspace, episode, lam).data
    return Widget(
        "newcomer",
        data | {"edited": False, "image": image, "verdicts": verdicts},
        closer=Closer(workspace, tuple(Decision(each, episode) for each in methods.values())),
    )
