"""Lesson 8: under a shift, the paper's GML does worse with five shots than with one."""

from typing import Any

import numpy as np

from fslviz.analysis.evaluating import evaluate
from fslviz.lessons.parts import Frame, Lesson, link_to, names_of, panel, series
from fslviz.workspace import Workspace

EPISODES, QUERIES, METHOD = 60, 8, "gml-paper"
ATTEMPTS: dict[str, tuple[int, str | None, str]] = {  # shots, one backbone alone, and the space
    "1 shot": (1, None, "raw"),
    "5 shots": (5, None, "raw"),
    "Try 10 shots": (10, None, "raw"),
    "Try another network": (5, "clip", "raw"),
    "Try removing the style": (5, None, "by-domain"),
}
REPAIRED = 1.5  # times the one-shot accuracy


def build(demo: Workspace) -> Lesson:
    views, scores = [], []
    for shot, backbone, space in ATTEMPTS.values():
        settings: dict[str, Any] = {
            "shot": shot,
            "queries": QUERIES,
            "support_domain": "clipart",
            "query_domain": "sketch",
        }
        views.append((view := demo.using(backbone, space), settings))
        scores.append(evaluate(view, METHOD, EPISODES, **settings).accuracies[METHOD].to_numpy())
    means = np.mean(scores, axis=1)
    index, frames = int(np.abs(scores - means[:, None]).sum(0).argmin()), []
    for name, (view, settings), mean in zip(ATTEMPTS, views, means, strict=True):
        episode = view.episode(index, **settings)
        result, vectors = view.run(METHOD, episode), view.vectors(episode.rows).numpy()
        counts, supports = np.bincount(result.labels), len(episode.support)
        cosines = vectors[supports:] @ vectors.T
        own = cosines[:, :supports][episode.query_labels[:, None] == episode.support_labels].mean()
        others = cosines[:, supports:][episode.query_labels[:, None] != episode.query_labels].mean()
        lead = (
            f"“{names_of(demo.dataset, episode)[counts.argmax()]}” takes {counts.max()} of the "
            f"{len(episode.query)} queries. Over all classes, {result.correct.sum()} are right."
        )
        if name.startswith("Try"):
            lead += " Repaired!" if mean > REPAIRED * means[0] else " That is no repair."
        stronger = "its own examples pull" if own > others else "any sketch that has a label pulls"
        working = (
            f"To the examples of its own class: {own:.2f}.   To sketches of other classes: {others:.2f}.  "
            f" So {stronger} harder."
        )
        frames.append(
            Frame(
                name,
                lead,
                panel("board", episode, result.labels),
                "a query is pulled by what resembles it: the mean cosine",
                [working.replace("-", "−")],
                link_to("", view, index, settings, methods=METHOD),
                secret=name.startswith("Try"),
            )
        )
    change = means[1] / means[0]
    return Lesson(
        demo.dataset,
        "The examples are clipart, and the queries are sketches. With one example of each class, GML as it was "
        f"published gets {means[0]:.0f}% right, where guessing gets 20%.",
        "What happens with five examples of each class?",
        ["It does much better", "About the same", "It does worse"],
        0 if change > 1.1 else 2 if change < 0.9 else 1,
        f"It gets {means[1]:.0f}%. Any sketch resembles other sketches more than clipart. So the first class to get a "
        "sketch draws the next, and swallows them all. With one shot, GML begins by giving every class a sketch. "
        "With five it skips that. Now repair it. Not every try works.",
        "The run",
        frames,
        {"kind": "bars", "title": f"Accuracy over {EPISODES} episodes", "series": [series("", scores)]},
        "The cosine of two vectors is 1 if they point the same way. The other network is CLIP. To remove the style, "
        "the offset between clipart and sketches is subtracted from the vectors, which takes no class labels.",
        answer_frame=1,
    )
