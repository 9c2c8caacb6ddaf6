"""Lesson 1: an episode, and nearest prototypes."""

from dataclasses import replace

import numpy as np

from fslviz.analysis.evaluating import evaluate
from fslviz.data.episodes.episode import Episode
from fslviz.lessons.parts import (
    EPISODES,
    Frame,
    Lesson,
    distance_from_centre,
    distances,
    link_to,
    names_of,
    nearest,
    panel,
    series,
)
from fslviz.methods.protonet import TEMPERATURE
from fslviz.workspace import Workspace

SHOTS = (1, 2, 3, 5, 10)
SHOWN, SEARCHED = 6, 60


def build(demo: Workspace) -> Lesson:
    demo = demo.using("resnet18")
    scores = np.array(
        [evaluate(demo, "protonet", EPISODES, shot=shot).accuracies["protonet"] for shot in SHOTS]
    )
    means = scores.mean(1)

    def unusual(index: int) -> float:
        return float(
            np.abs([demo.run("protonet", each).accuracy for each in _growing(demo, index)] - means).sum()
        )

    index = min(range(SEARCHED), key=unusual)
    episodes = _growing(demo, index)
    results = [demo.run("protonet", episode) for episode in episodes]
    focus, frames = int((results[-1].correct & ~results[0].correct).argmax()), []
    for shot, episode, result in zip(SHOTS, episodes, results, strict=True):
        gaps, names = distances(demo, episode), names_of(demo.dataset, episode)
        frames.append(
            Frame(
                str(shot),
                f"Each query takes the class of its nearest prototype, and {result.correct.sum()} of these "
                f"{SHOWN} are right.",
                panel("table", episode, result.labels, distances=gaps.round(2).tolist(), focus=focus),
                f"prototype = mean of a class's support;   probabilities = softmax(−{TEMPERATURE:g} · d²)",
                _softmax_worked(gaps[focus], names),
                link_to("", demo, index, {"shot": shot}, methods="protonet"),
            )
        )
    choices, answer = nearest(
        means[0], {"About 20%, by luck": 20, "About 45%": 45, "About 70%": 70, "About 95%": 95}
    )
    return Lesson(
        demo.dataset,
        "This is one episode of few-shot classification. The top row is its support, with one picture of each of five "
        "classes. The other pictures are queries. Try it yourself first: in each row, pick the query's class.",
        "ProtoNet gives each query the class whose prototype is nearest to the query's features. With one shot, "
        "how often is it right?",
        choices,
        answer,
        f"It is right {means[0]:.0f}% of the time with one shot, and {means[-1]:.0f}% with ten. One picture is a "
        "poor estimate of its class's centre, which is the mean of all the class's pictures. The squared distance "
        f"from the prototype to that centre averages {distance_from_centre(demo, SHOTS[0]):.2f} with one shot, and "
        f"{distance_from_centre(demo, SHOTS[-1]):.2f} with ten. Add shots, and watch the distances change.",
        "Shots",
        frames,
        {
            "kind": "lines",
            "title": f"Accuracy over {EPISODES} episodes",
            "axis": "shots",
            "series": [series("ProtoNet", scores)],
        },
        f"d² is the squared distance from a query's features to a prototype. Multiplying it by {TEMPERATURE:g} makes "
        "the softmax sharper, and changes no answer. The backbone is ResNet-18. Its features are adapted, which means "
        "that they were trained further on pictures like these, but of other classes.",
        terms=(
            "few-shot classification",
            "episode",
            "support",
            "query",
            "shot",
            "backbone",
            "features",
            "prototype",
            "ProtoNet",
        ),
        quiz=True,
    )


def _softmax_worked(gaps: np.ndarray, names: list[str]) -> list[str]:
    """Work out one query's softmax. Each line uses the rounded numbers before it, so a reader can check it."""
    gaps, label = gaps.round(3), gaps.argmin()
    weights = np.exp(-TEMPERATURE * (gaps - gaps[label])).round(3)
    return [
        "For the marked query, d² is "
        + ", ".join(f"{gap:.3f} to {name}" for gap, name in zip(gaps, names, strict=True))
        + ".",
        f"Each class gets the weight exp(−{TEMPERATURE:g} · (d² − {gaps[label]:.3f})), so P({names[label]}) = "
        f"1 ÷ ({' + '.join(f'{weight:.3f}' for weight in weights)}) = {1 / weights.sum():.0%}.",
    ]


def _growing(demo: Workspace, index: int) -> list[Episode]:
    """One episode's first few queries, with more and more support."""
    episodes = [demo.episode(index, shot=shot) for shot in SHOTS]
    first = episodes[0]
    kept = np.flatnonzero(~np.isin(first.query, episodes[-1].support))[:SHOWN]
    return [
        replace(each, query=first.query[kept], query_labels=first.query_labels[kept]) for each in episodes
    ]
