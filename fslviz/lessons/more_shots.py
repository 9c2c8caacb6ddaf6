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
    "Try another backbone": (5, "clip", "raw"),
    "Try removing the shift": (5, None, "by-domain"),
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
            f"GML labels {counts.max()} of the {len(episode.query)} queries "
            f"“{names_of(demo.dataset, episode)[counts.argmax()]}”, and gets {result.correct.sum()} right in all."
        )
        if name.startswith("Try"):
            lead += " This repair works." if mean > REPAIRED * means[0] else " This repair does not work."
        nearer = "its own class's support" if own > others else "sketches of other classes"
        working = (
            f"A query's mean cosine similarity is {own:z.2f} to its own class's support, and {others:z.2f} to sketches "
            f"of other classes. So it is more like {nearer}."
        )
        frames.append(
            Frame(
                name,
                lead,
                panel("board", episode, result.labels),
                "a labelled neighbour is a factor in favour of its own class",
                [working.replace("-", "−")],
                link_to("", view, index, settings, methods=METHOD),
                secret=name.startswith("Try"),
            )
        )
    change = means[1] / means[0]
    return Lesson(
        demo.dataset,
        "Now the support is clipart and the queries are sketches, and the features are raw. Unlike lessons 5 and 6, "
        f"this lesson uses GML as it was published. With one shot it gets {means[0]:.0f}% right, where guessing "
        "gets 20%.",
        "What happens with five shots?",
        ["It does much better", "It does about the same", "It does worse"],
        0 if change > 1.1 else 2 if change < 0.9 else 1,
        f"It gets {means[1]:.0f}%. A sketch's neighbours are mostly other sketches, whatever their class. Once one "
        "class has a labelled sketch, the neighbours follow it, until that class has most of the queries. One shot "
        "does better because GML then begins by giving every class one query. With five shots it skips that step. "
        "Now try the three repairs. Not all of them work.",
        "The run",
        frames,
        {"kind": "bars", "title": f"Accuracy over {EPISODES} episodes", "series": [series("", scores)]},
        "The last two repairs use five shots. The other backbone is CLIP, which was trained on pictures with "
        "captions. To remove the shift, we subtract each domain's offset from its pictures' features. That needs "
        "each picture's domain, but not its class.",
        answer_frame=1,
    )
