"""Lesson 5: how GML spreads labels, and how one mistake spreads."""

from typing import Any

import numpy as np
import torch

from fslviz.analysis.mistakes import labelling_order
from fslviz.lessons.parts import QUERIES, Frame, Lesson, link_to, names_of, nearest, panel, series
from fslviz.methods.gml import BEST
from fslviz.methods.gml.kinds import KINDS
from fslviz.methods.gml.trace import Step
from fslviz.workspace import Workspace

EPISODES, ENDS = 200, 10
RULE = "P(class) = softmax(Σ evidence);   the query whose best class leads most clearly is next"


def build(demo: Workspace) -> Lesson:
    settings: dict[str, Any] = {"queries": QUERIES}
    episodes = [demo.episode(index, **settings) for index in range(EPISODES)]
    task, truths = demo.task(episodes), np.stack([episode.query_labels for episode in episodes])
    order, labels = labelling_order(task, BEST)
    in_order = np.take_along_axis(labels == truths, order, axis=1)
    erring, every = ~in_order.all(1), np.arange(EPISODES)
    firsts, corrections = order[every, in_order.argmin(1)], np.full_like(truths, -1)
    corrections[every, firsts] = truths[every, firsts]
    mended = (
        (BEST.what_if(task, torch.from_numpy(corrections)).labels.numpy() == truths).sum(1)
        - in_order.sum(1)
        - 1
    )
    index = int(mended.argmax())

    episode = episodes[index]
    trace, supports, truth = demo.trace("gml", episode), len(episode.support), episode.query_labels
    queries, names = [step.variable - supports for step in trace.steps], names_of(demo.dataset, episode)
    culprit = next(query for query in queries if trace.labels[query] != truth[query])
    after = demo.trace("gml", episode, corrected=[culprit]).labels
    heirs = [
        query for query in queries if query != culprit and trace.labels[query] != truth[query] == after[query]
    ]
    shown: list[int | None] = [None] * len(queries)

    def frame(number: int, lead: str, working: list[str], focus: int | None) -> Frame:
        link = link_to("gml", demo, index, settings, step=number)
        return Frame(str(number), lead, panel("board", episode, shown, focus=focus), RULE, working, link)

    frames = [
        frame(
            0,
            "No query has a label yet. Drag the step.",
            [
                "Each class's moving centroid begins at the support. Labelled queries then count towards it fully, the "
                "rest in part."
            ],
            None,
        )
    ]
    for number, (query, step) in enumerate(zip(queries, trace.steps, strict=True), start=1):
        shown[query] = step.label
        lead = f"Step {number}: {names[step.label]}, with probability {step.probabilities[step.label]:.0%}."
        if query == culprit:
            lead += (
                f" The first mistake. It counts as evidence all the same, and brings on {len(heirs)} more."
            )
        elif query in heirs:
            lead += f" Inherited: with step {queries.index(culprit) + 1} corrected, this one is right."
        frames.append(frame(number, lead, _sums(step, names), query))
    first, last = (100 * part.mean() for part in (in_order[:, :ENDS], in_order[:, -ENDS:]))
    cost = mended[erring].mean()
    control = 100 * (BEST.without_committing(task).labels.numpy() == truths).mean()
    choices, answer = nearest(
        cost, {"About one, or none": 0.5, "About five": 5, "Most of those that are left": 15}
    )
    return Lesson(
        demo.dataset,
        "Gradual machine learning, GML, does not judge each query alone. It labels one that it is sure "
        "of, adds it to the evidence, and looks again. A label is never taken back, so a wrong one misleads "
        "the rest.",
        "On average, how many more mistakes does its first mistake bring on?",
        choices,
        answer,
        f"{cost:.1f}, because mistakes come late, when little is left to mislead: the first ten labels are "
        f"{first:.0f}% right, the last ten {last:.0f}%. But drag to step {queries.index(culprit) + 1}. That "
        f"mistake brings on {len(heirs)} more, the worst case in {EPISODES} episodes. "
        f"Is the order worth anything? GML gets {100 * in_order.mean():.1f}%. Moving the centroids in the same rounds, "
        f"with no label fixed until the end, gets {control:.1f}%.",
        "Step",
        frames,
        {
            "kind": "lines",
            "title": f"Labels right at each step, over {EPISODES} episodes",
            "axis": "step",
            "first": 1,
            "series": [series("GML", 100 * in_order.T)],
        },
        "A centroid is a mean: of a class's support, or, moving, of all that it holds so far. Neighbours are the most "
        "similar pictures. “Class shares” leans towards classes of equal size. A second network, "
        "DINOv2, is added here.",
    )


def _sums(step: Step, names: list[str]) -> list[str]:
    """For the two likeliest classes: the player's table, with each kind's rows added up."""
    parts: dict[str, np.ndarray] = {}
    for term in step.terms:
        parts[term.kind] = parts.get(term.kind, 0) + term.weights
    lines = []
    for way in np.argsort(-step.probabilities)[:2]:
        terms = "  ".join(
            f"{weights[way]:+z.2f} {KINDS[kind].title.lower()}" for kind, weights in parts.items()
        )
        total = sum(weights[way] for weights in parts.values())
        lines.append(f"{names[way]}:  " + f"{terms}  =  {total:+z.2f}".replace("-", "−"))
    return lines
