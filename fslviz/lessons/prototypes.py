"""Lesson 1: an episode, and nearest prototypes."""

from dataclasses import replace

import numpy as np

from fslviz.analysis.evaluating import evaluate
from fslviz.data.episodes.episode import Episode
from fslviz.lessons.parts import EPISODES, Frame, Lesson, distances, link_to, names_of, nearest, panel, series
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
        weights, label = np.exp(-TEMPERATURE * (gaps[focus] - gaps[focus].min())), result.labels[focus]
        working = [
            "For the marked query, d² = "
            + ",  ".join(f"{d:.2f} to {n}" for d, n in zip(gaps[focus], names, strict=True)),
            f"With the nearest as 1, P({names[label]}) = 1 ÷ ({' + '.join(f'{w:.2f}' for w in weights)}) = "
            f"{result.probabilities[focus, label]:.0%}",
        ]
        frames.append(
            Frame(
                str(shot),
                f"Each query takes the class of its nearest prototype. That gets {result.correct.sum()} of "
                f"{SHOWN} right.",
                panel("table", episode, result.labels, distances=gaps.round(2).tolist(), focus=focus),
                f"prototype = mean of a class's support;   P(class) ∝ exp(−{TEMPERATURE:g} · d²(query, prototype))",
                working,
                link_to("", demo, index, {"shot": shot}, methods="protonet"),
            )
        )
    choices, answer = nearest(
        means[0], {"About 20%, by luck": 20, "About 45%": 45, "About 70%": 70, "About 95%": 95}
    )
    return Lesson(
        demo.dataset,
        "An episode is a small test. It gives a few labelled examples, the support, of classes that the model was "
        "never taught. Unlabelled pictures, the queries, must be sorted among them. Try it: pick a cell in each row.",
        "A network turns each picture into a vector, its features. With one example of each of five classes, how "
        "often is a query nearest to the right one?",
        choices,
        answer,
        f"{means[0]:.0f}%, and {means[-1]:.0f}% with ten examples. One picture is a poor guess at where its "
        "class lies. The mean of several, the prototype, cancels their quirks.",
        "Examples a class (shots)",
        frames,
        {
            "kind": "lines",
            "title": f"Accuracy over {EPISODES} episodes",
            "axis": "shots",
            "series": [series("ProtoNet", scores)],
        },
        f"d² is the squared distance between two vectors, and the {TEMPERATURE:g} only sharpens the softmax. This "
        "method is called ProtoNet. Its network, a ResNet-18, was tuned to these three styles on other classes.",
        quiz=True,
    )


def _growing(demo: Workspace, index: int) -> list[Episode]:
    """One episode's first few queries, with more and more support."""
    episodes = [demo.episode(index, shot=shot) for shot in SHOTS]
    first = episodes[0]
    kept = np.flatnonzero(~np.isin(first.query, episodes[-1].support))[:SHOWN]
    return [
        replace(each, query=first.query[kept], query_labels=first.query_labels[kept]) for each in episodes
    ]
