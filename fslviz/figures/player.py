"""The GML player: a trace, made ready to replay."""

from dataclasses import replace
from typing import Any

import numpy as np

from fslviz.analysis.mistakes import swayed_by_mistakes
from fslviz.data.episodes.episode import Episode
from fslviz.errors import require_kind
from fslviz.figures.closer import Closer
from fslviz.figures.decision import Decision
from fslviz.figures.factor_graph import factor_graph
from fslviz.figures.style import image_payload
from fslviz.figures.widget import Widget
from fslviz.methods.gml.kinds import KINDS
from fslviz.methods.gml.trace import Fit, NeighbourVote, Step, Trace
from fslviz.workspace import Workspace, require_workspace
from fslviz.workspace.workspace import BoundTrace

MOST_POINTS = 600  # in one sigmoid's plot; a larger episode shows a fixed sample


def gml_player(
    workspace: Workspace,
    episode: Episode,
    trace: BoundTrace | None = None,
    step: int | None = None,
    hide_truth: bool = False,
) -> Widget:
    """Replay GML's labelling of an episode, step by step.

    Args:
        workspace: From `open`.
        episode: The episode.
        trace: From `Workspace.trace` on it. The default is that of `gml`.
        step: Where to start.
        hide_truth: Do not mark the wrong labels.

    Returns:
        A `Widget`.
    """
    require_workspace(workspace)
    workspace.require_own([episode])
    require_kind(trace, BoundTrace | None, "a trace, from workspace.trace()")
    trace = trace or workspace.trace("gml", episode)
    state = {"truth": "hidden" if hide_truth else "shown"} | ({} if step is None else {"step": step})
    player = replay(episode, trace)
    return replace(player, data=player.data | consequences(episode, trace) | {"state": state})


def consequences(episode: Episode, trace: BoundTrace) -> dict[str, Any]:
    """The part that takes reruns. The app sends it after the rest."""
    supports, swayed = len(episode.support), swayed_by_mistakes(trace.method, episode, trace)
    return {
        "swayed": {
            supports + query: [[supports + other, label] for other, label in changes.items()]
            for query, changes in swayed.items()
        }
    }


def replay(episode: Episode, trace: BoundTrace) -> Widget:
    bound, workspace, supports = trace.method, trace.method.workspace, len(episode.support)
    data = image_payload(workspace.dataset, episode.classes, episode.rows, episode.edited)
    fits = {id(each.fits): each.fits for each in trace.steps if each.fits}
    places = {key: place for place, key in enumerate(fits)}
    # A what-if keeps the real run's layout, so that nothing jumps when one is tried.
    real = bound.run(episode).labels if trace.uses_true_labels else trace.labels
    data |= {
        "supports": supports,
        "graph": factor_graph(np.concatenate([episode.support_labels, real]), trace.edges, data["classes"]),
        "backbones": [workspace.title_of(name) for name in workspace.backbones],
        "kinds": {
            name: {"title": kind.title, "about": kind.about, "toClass": kind.to_class}
            for name, kind in KINDS.items()
        },
        "choice": workspace.describe_choice(episode),
        "soft": trace.soft,
        "even": trace.even,
        "clustered": trace.clustered,
        "recentred": trace.recentred,
        "flattened": trace.flattened,
        "backboneWeights": None if trace.backbone_weights is None else _rounded(trace.backbone_weights, 2),
        "funnel": {name: getattr(bound.method, name) for name in ("m", "n", "labels_per_step")},
        "steps": [_step(each) | {"fit": places.get(id(each.fits))} for each in trace.steps],
        "swayed": {},
        "uncorrected": int((real == episode.query_labels).sum()) if trace.uses_true_labels else None,
    }
    data |= _sigmoids(list(fits.values()), trace, len(episode.classes))
    return Widget("player", data, 760, Closer(workspace, (Decision(bound, episode, trace=trace),)))


def _votes(step: Step, weights: np.ndarray) -> list[tuple[int, float]]:
    """For each backbone: the class that its own terms favour, and the softmax of their sum there."""
    owners = np.array([-1 if term.backbone is None else term.backbone for term in step.terms])
    logits = (np.arange(owners.max() + 1)[:, None] == owners) @ weights
    sure = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
    return list(zip(logits.argmax(1).tolist(), sure.round(2).tolist(), strict=True))


def _workings(step: Step) -> dict[str, list[float]]:
    """By "kind backbone": the x, θ and weight of the factor for the label given, or of the strongest neighbour."""
    workings = {
        f"{term.kind} {term.backbone}": [term.x[step.label], term.theta[step.label], term.weights[step.label]]
        for term in step.terms
        if term.x is not None and term.theta is not None
    }
    for link in sorted(filter(_counts, step.links), key=lambda link: link.weight):
        workings[f"knn {link.backbone}"] = [link.similarity, link.theta, link.weight]
    return dict(zip(workings, _rounded(np.array(list(workings.values())), 3), strict=True))


def _counts(link: NeighbourVote) -> bool:
    """A neighbour that is not evidence yet decides nothing."""
    return link.labelled or any(link.membership.tolist())


def _step(step: Step) -> dict[str, Any]:
    weights = np.array([term.weights for term in step.terms], dtype=float)
    return {
        "variable": step.variable,
        "label": step.label,
        "turn": step.turn,
        "seed": step.seed,
        "corrected": step.corrected,
        "probabilities": _rounded(step.probabilities),
        "entropy": round(step.entropy, 4),
        "terms": [
            {"kind": term.kind, "backbone": term.backbone, "weights": row}
            for term, row in zip(step.terms, _rounded(weights, 3), strict=True)
        ],
        "total": _rounded(weights.sum(0)),
        "votes": _votes(step, weights),
        "workings": _workings(step),
        "supported": step.supported.tolist(),
        "promising": step.promising.tolist(),
        "links": [
            {
                "other": link.other,
                "weight": round(link.weight, 3),
                "labelled": link.labelled,
                "label": int(link.membership.argmax()),
            }
            for link in filter(_counts, step.links)
        ],
    }


def _sigmoids(history: list[list[Fit]], trace: Trace, ways: int) -> dict[str, Any]:
    """Each round's curves, and the x of their evidence. An x that has not moved is sent once."""
    tables: list[Any] = []
    latest: dict[str, tuple[np.ndarray, int]] = {}

    def table_of(fit: Fit) -> int | None:
        if fit.x is None:
            return None
        x = fit.x[..., : max(1, MOST_POINTS // ways)]  # the support, and some of the shuffled queries
        if fit.kind not in latest or not np.array_equal(latest[fit.kind][0], x):
            latest[fit.kind] = x, len(tables)
            tables.append(_rounded(x, 2))
        return latest[fit.kind][1]

    fits = [
        [
            {"kind": fit.kind, "table": table_of(fit)}
            | {name: _rounded(getattr(fit, name), 3) for name in ("strength", "tau", "alpha")}
            for fit in in_round
        ]
        for in_round in history
    ]
    every = max(1, len(trace.edges) // (2 * MOST_POINTS))
    edges = zip(trace.edges[::every].tolist(), _rounded(trace.similarities[::every], 2), strict=True)
    return {"fits": fits, "tables": tables, "pairs": [[*edge, x] for edge, x in edges]}


def _rounded(values: np.ndarray, digits: int = 4) -> list[Any]:
    return values.astype(float).round(digits).tolist()
