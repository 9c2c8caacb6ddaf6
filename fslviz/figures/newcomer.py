"""What the methods make of a picture that has joined an episode."""

from collections.abc import Mapping, Sequence

import numpy as np

from fslviz.analysis.evaluating import LAMS
from fslviz.data.episodes.episode import Episode
from fslviz.figures.closer import Closer
from fslviz.figures.decision import Decision
from fslviz.figures.lam import lam_view
from fslviz.figures.widget import Widget
from fslviz.methods import gpn
from fslviz.methods.gml import GML
from fslviz.workspace import BoundMethod, Workspace


def labels_by_lam(bound: BoundMethod, episode: Episode) -> np.ndarray:
    """Return the queries' labels, with a row for each λ of the slider if the method is GPN, and else one row."""
    if isinstance(bound.method, gpn.GPN):
        return gpn.sweep(bound.task([episode]), LAMS)[:, 0].numpy()
    return bound.predict([episode]).labels.numpy()


def newcomer_view(
    workspace: Workspace,
    episode: Episode,
    methods: Mapping[str, BoundMethod],
    lam: float | str,
    right_before: Mapping[str, Sequence[int]] | None,
) -> Widget:
    """Show each method's verdict on the data set's last picture.

    If that picture is support, `right_before` counts the right queries without it, for each row of `labels_by_lam`.
    """
    image = int(np.argmax(episode.rows == len(workspace.dataset) - 1))
    query, verdicts = image - len(episode.support), []
    for name, bound in methods.items():
        step = None
        if isinstance(bound.method, gpn.GPN):
            labels = labels_by_lam(bound, episode)
            probabilities = gpn.sweep_probabilities(bound.task([episode]), LAMS)[:, 0]
        else:
            if isinstance(bound.method, GML):
                order, prediction = bound.method.in_order(bound.task([episode]))
                step = order[0].tolist().index(query) + 1 if query >= 0 else None
            else:
                prediction = bound.predict([episode])
            labels, probabilities = prediction.labels.numpy(), prediction.probabilities
        answers = [
            {
                "label": int(label),
                "sure": round(float(probabilities[at, max(0, query), label]), 2),
                "right": int((labels[at] == episode.query_labels).sum()),
                "before": right_before and right_before[name][at],
            }
            for at, label in enumerate(labels[:, max(0, query)])
        ]
        verdicts.append({"title": bound.title, "step": step, "answers": answers})
    data = lam_view(workspace, episode, lam).data
    return Widget(
        "newcomer",
        data | {"edited": False, "image": image, "verdicts": verdicts},
        closer=Closer(workspace, tuple(Decision(each, episode) for each in methods.values())),
    )
