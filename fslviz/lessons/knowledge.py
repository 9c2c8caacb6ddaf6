"""Lesson 4: λ, from zero-shot to ProtoNet."""

from typing import Any

import numpy as np

from fslviz.analysis.evaluating import LAMS, accuracy_by_lam
from fslviz.lessons.parts import (
    EPISODES,
    QUERIES,
    Frame,
    Lesson,
    distance_from_centre,
    distances,
    link_to,
    names_of,
    panel,
    series,
)
from fslviz.methods.gpn import default_lam, prototypes
from fslviz.workspace import Workspace

EVERY = 5  # of the hundredths of λ
RANK = 0.75  # of the episode shown, by what knowledge gains in it


def build(demo: Workspace) -> Lesson:
    demo, settings = demo.using("resnet18"), dict[str, Any](queries=QUERIES)
    lams = [round(lam, 2) for lam in LAMS[::EVERY].tolist()]
    one, five = (accuracy_by_lam(demo, EPISODES, shot=shot, **settings)[::EVERY] for shot in (1, 5))
    usual = lams.index(default_lam(1))
    gains = one[usual] - one[-1]
    index = int(np.argsort(gains, kind="stable")[int(RANK * EPISODES)])
    episode = demo.episode(index, **settings)
    results = [demo.run("gpn", episode, lam=lam) for lam in lams]
    mended = results[usual].correct & ~results[-1].correct
    focus = int(
        (mended * results[-1].probabilities.max(1)).argmax()
    )  # the clearest mistake that knowledge mends
    names, task = names_of(demo.dataset, episode), demo.task([episode], knowledge=True)
    truth, rival, frames = episode.query_labels[focus], results[-1].labels[focus], []
    for lam, result in zip(lams, results, strict=True):
        gaps = distances(demo, episode, prototypes(task, lam)[0][0])[focus]
        role = {
            0.0: " No support picture is used, which is called zero-shot classification.",
            1.0: " No knowledge is used, so this is ProtoNet.",
        }.get(lam, "")
        frames.append(
            Frame(
                f"{lam:g}",
                f"At λ = {lam:g}, GPN gets {result.correct.sum()} of {len(episode.query)} queries right.{role}",
                panel("board", episode, result.labels, focus=focus),
                "prototype = λ · mean of the support + (1 − λ) · knowledge prototype",
                [
                    f"For the marked query, with prototypes of {lam:g} · support + {1 - lam:.2g} · knowledge, d² is "
                    f"{gaps[truth]:.2f} to its own class, {names[truth]}, and {gaps[rival]:.2f} to {names[rival]}."
                ],
                link_to("gpn", demo, index, settings, lam=lam),
            )
        )
    best_one, best_five = (lams[scores.mean(1).argmax()] for scores in (one, five))
    return Lesson(
        demo.dataset,
        "Suppose that we know where the features of cats lie, and WordNet says that dogs are related to cats. Then we "
        "can guess where dogs lie without seeing one. That guess is the knowledge prototype. It is rough, but it is "
        "the same in every episode. GPN mixes it with the mean of the support.",
        "With one shot, some value of λ gives the best accuracy. Where is the best λ with five shots?",
        ["Lower, for more knowledge", "At the same value", "Higher, for more support"],
        1 + int(np.sign(best_five - best_one)),
        f"The best λ moves from {best_one:g} to {best_five:g}. The support has become a better guide: the squared "
        f"distance from its mean to the class's centre falls from {distance_from_centre(demo, 1):.2f} to "
        f"{distance_from_centre(demo, 5):.2f}. The knowledge prototype is no better than before, as the two curves "
        f"show at λ = 0. With one shot and λ = {lams[usual]:g}, GPN is {gains.mean():.1f} percentage points ahead of "
        f"ProtoNet on average, and {gains[index]:.0f} ahead in this episode.",
        "λ",
        frames,
        {
            "kind": "lines",
            "title": f"Accuracy over {EPISODES} episodes",
            "axis": "λ",
            "series": [series("1 shot", one), series("5 shots", five)],
        },
        "GPN stands for Graph Prototypical Networks. The episode shown has one shot. The features are ResNet-18's "
        "adapted features, as in lesson 1.",
        terms=("GPN", "λ"),
        start=len(lams) - 1,
    )
