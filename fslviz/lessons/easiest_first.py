"""Lesson 5: how GML spreads labels, and how one mistake spreads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fslviz.analysis.mistakes import labelling_order
from fslviz.lessons.parts import (
    QUERIES,
    Frame,
    Lesson,
    link_to,
    names_of,
    nearest,
    panel,
    points_ahead,
    series,
)
from fslviz.methods.gml import BEST, OurGML
from fslviz.methods.gml.graph import FactorGraph, LabellingStep
from fslviz.methods.gml.kinds import KINDS
from fslviz.methods.gml.trace import Step
from fslviz.methods.protonet import ProtoNet
from fslviz.methods.task import Task
from fslviz.workspace import Workspace

EPISODES = 200
RULE = "a class's score = the sum of its factors;   probabilities = softmax(scores)"


@dataclass(frozen=True)
class InGivenOrder(OurGML):
    """Our GML, made to label the queries in `order` (episodes, queries) instead of easiest first."""

    order: Tensor = field(kw_only=True)

    def choices(self, graph: FactorGraph) -> Iterator[LabellingStep]:
        steps_a_round = -(-graph.remaining // self.constants.rounds)
        for step, queries in enumerate(self.order.T):
            if step % steps_a_round == 0:
                self._next_round(graph)
            due = one_hot(graph.task.n_support + queries, graph.labelled.shape[1]).bool()
            choice = graph.least_entropy(due, due, 1)
            yield choice
            if (step + 1) % steps_a_round:
                graph.tell_neighbours(choice)
            graph.commit(choice)


def mistakes_caused(task: Task, truths: np.ndarray, queries: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give one query of each episode the label in `labels`, and count the mistakes that this adds among the others."""
    every, forced = np.arange(len(truths)), np.full_like(truths, -1)
    forced[every, queries] = labels
    added = np.subtract(
        BEST.what_if(task, torch.from_numpy(forced)).labels.numpy() != truths,
        BEST(task).labels.numpy() != truths,
        dtype=int,
    )
    return added.sum(1) - added[every, queries]


def build(demo: Workspace) -> Lesson:
    settings: dict[str, Any] = {"queries": QUERIES}
    episodes = [demo.episode(index, **settings) for index in range(EPISODES)]
    task, truths = demo.task(episodes), np.stack([episode.query_labels for episode in episodes])
    order, labels = labelling_order(task, BEST)
    in_order = np.take_along_axis(labels == truths, order, axis=1)
    erring, every = ~in_order.all(1), np.arange(EPISODES)
    firsts, easiest = order[every, in_order.argmin(1)], order[:, 0]
    mended = -mistakes_caused(task, truths, firsts, truths[every, firsts])
    planted = mistakes_caused(task, truths, easiest, (truths[every, easiest] + 1) % task.n_way)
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
            "No query has a label yet. Drag the slider to see GML label them.",
            ["At each step, GML labels the query whose most probable class leads most clearly."],
            None,
        )
    ]
    for number, (query, step) in enumerate(zip(queries, trace.steps, strict=True), start=1):
        shown[query] = step.label
        lead = (
            f"At step {number}, GML labels the marked query “{names[step.label]}”, with a probability of "
            f"{step.probabilities[step.label]:.0%}."
        )
        if query == culprit:
            lead += f" This is its first mistake, and it causes {len(heirs)} more."
        elif query in heirs:
            lead += f" This mistake goes away if step {queries.index(culprit) + 1} is corrected."
        frames.append(frame(number, lead, _sums(step, names), query))
    cost = mended[erring].mean()
    shuffled = InGivenOrder(order=torch.from_numpy(np.random.default_rng(0).permuted(order, axis=1)))
    usual = 100 * in_order.mean(1)
    at_random, at_once, alone = (
        100 * (method(task).labels.numpy() == truths).mean(1)
        for method in (shuffled, BEST.without_committing, ProtoNet())
    )
    choices, answer = nearest(
        cost, {"About one, or none": 0.5, "About five": 5, "Most of those that are left": 15}
    )
    return Lesson(
        demo.dataset,
        "ProtoNet judges each query alone, but GML uses the queries that it has labelled as evidence. It never takes "
        "a label back, so a mistake can mislead it later. This lesson uses this project's variant of GML, not the "
        "published one. In the variant, unlabelled queries also count, by their probabilities.",
        "On average, how many more mistakes does GML's first mistake cause?",
        choices,
        answer,
        f"It causes {cost:.1f}, and a wrong label that we plant at the very first step causes only "
        f"{planted.mean():.1f}. The episode shown is the worst of {EPISODES}: see step {queries.index(culprit) + 1}. "
        f"Is the order worth anything? Only a little. Easiest first gets {usual.mean():.1f}% right, which is "
        f"{points_ahead(usual, at_random)} more than a random order. Fixing no label until the end still gets "
        f"{at_once.mean():.1f}%, while ProtoNet gets {alone.mean():.1f}%.",
        "Step",
        frames,
        {
            "kind": "lines",
            "title": f"Labels right at each step, over {EPISODES} episodes",
            "axis": "step",
            "first": 1,
            "series": [series("GML", 100 * in_order.T)],
        },
        "The support centroid is ProtoNet's prototype, and the moving centroid is a mean that also takes in the "
        "queries. Neighbours are the pictures most like the query. Class shares depends on how many queries each "
        "class has. The adapted features of two backbones are used, ResNet-18 and DINOv2.",
        terms=("GML", "factor"),
    )


def _sums(step: Step, names: list[str]) -> list[str]:
    """Add up the factors of the two most probable classes, with one number for each kind of factor."""
    parts: dict[str, np.ndarray] = {}
    for term in step.terms:
        parts[term.kind] = parts.get(term.kind, 0) + term.weights
    lines = []
    for way in np.argsort(-step.probabilities)[:2]:
        values = _rounded_to_add_up(np.array([weights[way] for weights in parts.values()]))
        terms = "  ".join(
            f"{value:+z.2f} {KINDS[kind].title.lower()}" for kind, value in zip(parts, values, strict=True)
        )
        lines.append(f"{names[way]}:  " + f"{terms}  =  {values.sum():+z.2f}".replace("-", "−"))
    return lines


def _rounded_to_add_up(values: np.ndarray) -> np.ndarray:
    """Round to hundredths, up or down, so that the rounded values add up to the rounded sum."""
    hundredths = 100 * values.astype(float)
    rounded = np.floor(hundredths)
    rounded[np.argsort(rounded - hundredths)[: round(hundredths.sum() - rounded.sum())]] += 1
    return rounded / 100
