"""Lesson 4: λ, from zero-shot to ProtoNet."""

from typing import Any

import numpy as np

from fslviz.analysis.evaluating import LAMS, accuracy_by_lam
from fslviz.lessons.parts import EPISODES, QUERIES, Frame, Lesson, distances, link_to, names_of, panel, series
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
            0: " That is zero-shot: no picture is used.",
            1: " That is ProtoNet: no knowledge is used.",
        }.get(int(lam), "")
        frames.append(
            Frame(
                f"{lam:g}",
                f"At λ = {lam:g}, {result.correct.sum()} of {len(episode.query)} are right."
                + role * (lam in (0, 1)),
                panel("board", episode, result.labels, focus=focus),
                "prototype = λ · support mean + (1 − λ) · knowledge prototype",
                [
                    f"For the marked query, ‖query − ({lam:g} · example + {1 - lam:.2g} · knowledge)‖² = "
                    f"{gaps[truth]:.2f} for its own class, {names[truth]}, and {gaps[rival]:.2f} for "
                    f"{names[rival]}"
                ],
                link_to("gpn", demo, index, settings, lam=lam),
            )
        )
    best_one, best_five = (lams[scores.mean(1).argmax()] for scores in (one, five))
    return Lesson(
        demo.dataset,
        "A model that has learnt where cats lie, and that a dog is kin to a cat, can guess where dogs lie without "
        "seeing one. That guess is the knowledge prototype. It is rough, but the same in every episode. The method "
        "GPN mixes it with the support's mean, which gets the weight λ.",
        "With one example a class there is a best λ. With five examples, is the best λ…",
        ["Lower: more knowledge", "The same", "Higher: more support"],
        1 + int(np.sign(best_five - best_one)),
        f"It goes from {best_one:g} to {best_five:g}. A mean of five strays less than one example does, "
        f"and the guess is no better than before. At λ = {lams[usual]:g} this episode gains "
        f"{gains[index]:.0f} percentage points over ProtoNet, and the average one {gains.mean():.1f}.",
        "λ",
        frames,
        {
            "kind": "lines",
            "title": f"Accuracy over {EPISODES} episodes",
            "axis": "λ",
            "series": [series("1 shot", one), series("5 shots", five)],
        },
        "GPN is Graph Prototypical Networks. It takes kinship from WordNet, a dictionary that links each noun to its "
        "broader ones. Zero-shot means with no example at all. The features are lesson 1's.",
        start=len(lams) - 1,
    )
