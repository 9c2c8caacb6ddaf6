"""The GML player: a trace, made ready to replay."""

from typing import Any

import numpy as np

from fslviz.data.episodes import Episode
from fslviz.figures.factor_graph import factor_graph
from fslviz.figures.style import cast
from fslviz.figures.widget import Widget
from fslviz.methods.gml.trace import Step, Trace
from fslviz.workspace import Workspace

KINDS = {
    "ccd": ("Support centroid", "A CCD factor: how close the image is to the mean of each class's support."),
    "following": (
        "Moving centroid",
        "A CCD factor: how close the image is to all that each class holds so far.",
    ),
    "knowledge": ("Knowledge", "A CCD factor: how close the image is to where WordNet expects each class."),
    "knn": ("Labelled neighbours", "KNN factors: each labelled neighbour adds its weight to its own class."),
    "soft knn": (
        "Other neighbours",
        "KNN factors: each unlabelled neighbour splits its weight by its probabilities.",
    ),
    "shares": ("Class shares", "A pull towards the classes that hold few queries so far."),
}


def gml_player(
    workspace: Workspace, episode: Episode, trace: Trace | None = None, step: int | None = None
) -> Widget:
    """Replays `trace`, by default that of `gml`, from `step` or from the first."""
    trace = trace or workspace.trace("gml", episode)
    data = cast(workspace.dataset, episode.classes, episode.rows)
    labels = np.concatenate([episode.support_labels, np.zeros(len(episode.query), dtype=int)])
    for each in trace.steps:
        labels[each.variable] = each.label
    data |= {
        "supports": len(episode.support),
        "graph": factor_graph(labels, trace.edges, data["classes"]),
        "backbones": [workspace.title_of(name) for name in workspace.backbones],
        "kinds": KINDS,
        "soft": any(term.kind in ("following", "soft knn") for term in trace.steps[-1].terms),
        "steps": [_step(each) for each in trace.steps],
        "state": {} if step is None else {"step": step},
    }
    return Widget("player", data, height=720)


def _step(step: Step) -> dict[str, Any]:
    return {
        "variable": step.variable,
        "label": step.label,
        "seed": step.seed,
        "probabilities": _rounded(step.probabilities),
        "entropy": round(step.entropy, 4),
        "terms": [
            {"kind": t.kind, "backbone": t.backbone, "weights": _rounded(t.weights)} for t in step.terms
        ],
        "total": _rounded(np.sum([term.weights for term in step.terms], axis=0)),
        "links": [
            {
                "other": link.other,
                "backbone": link.backbone,
                "similarity": round(link.similarity, 2),
                "weight": round(link.weight, 3),
                "labelled": link.labelled,
                "label": int(link.membership.argmax()),
            }
            for link in step.links
            if link.membership.any()  # a neighbour that does not count yet decides nothing
        ],
    }


def _rounded(values: np.ndarray) -> list[float]:
    return values.astype(float).round(4).tolist()
