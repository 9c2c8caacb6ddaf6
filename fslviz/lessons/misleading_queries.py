"""Lesson 6: queries that gather by domain, and uneven query sets."""

from typing import Any

import numpy as np

from fslviz.analysis.evaluating import evaluate
from fslviz.lessons.parts import QUERIES, Frame, Lesson, link_to, nearest, panel, series
from fslviz.methods import title_of
from fslviz.workspace import Workspace

EPISODES = 200
METHODS = ("protonet", "gml", "pt-map")
SITUATIONS: dict[
    str, tuple[str, dict[str, Any], str]
] = {  # the space, the settings, and the method on the board
    "As hoped": ("adapted", {}, "gml"),
    "Style shows": ("raw", {}, "gml"),
    "Uneven classes": ("adapted", {"imbalance": 0.5}, "pt-map"),
}


def build(demo: Workspace) -> Lesson:
    dataset, frames, runs = demo.dataset, [], []
    for name, (space, changes, method) in SITUATIONS.items():
        view, settings = demo.using(space=space), dict[str, Any](queries=QUERIES, **changes)
        runs.append(scores := evaluate(view, METHODS, EPISODES, **settings).accuracies)
        index = int((scores - scores.mean())[["protonet", method]].abs().sum(axis=1).idxmin())
        episode = view.episode(index, **settings)
        result, alone, total = view.run(method, episode), view.run("protonet", episode), len(episode.query)
        if changes:
            counts = np.bincount(episode.query_labels, minlength=len(episode.classes))
            spare = [count - QUERIES for count in counts if count > QUERIES]
            rule = f"PT-MAP shares the queries out evenly: {total} ÷ {len(counts)} = {QUERIES} for each class"
            working = (
                f"The true counts are {', '.join(map(str, counts))}, so exactly even shares would misplace at least "
                + " + ".join(f"({extra + QUERIES} − {QUERIES})" for extra in spare)
                + f" = {sum(spare)}"
            )
        else:
            vectors, styles = view.vectors(episode.query).numpy(), dataset.domain_of[episode.query]
            cosines, kin, alike = (
                vectors @ vectors.T,
                episode.query_labels[:, None] == episode.query_labels,
                styles[:, None] == styles,
            )
            by_class, by_style = cosines[kin & ~alike].mean(), cosines[alike & ~kin].mean()
            rule = (
                "a class draws a query by their likeness: the mean cosine to all that the class holds so far"
            )
            working = (
                f"Same class in another style: {by_class:.2f}.   Same style in another class: {by_style:.2f}.   "
                f"So the pictures gather by {'class' if by_class > by_style else 'style'}."
            ).replace("-", "−")
        lead = (
            f"{title_of(method)} gets {result.correct.sum()} of {total} here, and ProtoNet "
            f"{alone.correct.sum()}."
        )
        link = link_to("", view, index, settings, methods=",".join(METHODS))
        frames.append(Frame(name, lead, panel("board", episode, result.labels), rule, [working], link))
    hoped, raw = (scores.mean() for scores in runs[:2])
    gain, left = (each["gml"] - each["protonet"] for each in (hoped, raw))
    return Lesson(
        dataset,
        "ProtoNet judges each query alone. GML also uses the other queries, and assumes that pictures which look "
        "alike share a class. On features that were tuned to play down style, that pays: GML gets "
        f"{hoped['gml']:.0f}% right, and ProtoNet {hoped['protonet']:.0f}%.",
        "On the network's untuned features, in which style shows, how much of GML's lead is left?",
        *nearest(left / gain, {"Most of it": 0.9, "Next to none": 0.1, "About half": 0.5}),
        f"GML gets {raw['gml']:.0f}% right, and ProtoNet {raw['protonet']:.0f}%. Pictures now look alike by style, so "
        "a class fills up with one style. Unlabelled data is only as good as what is assumed of it. See “Uneven "
        "classes” for another assumption that fails.",
        "The situation",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy over {EPISODES} episodes",
            "series": [series(title_of(method), [scores[method] for scores in runs]) for method in METHODS],
        },
        "PT-MAP is a rival of GML's that also assumes classes of equal size. The cosine of two vectors is 1 if they "
        "point the same way, and 0 if they have nothing in common.",
        start=1,
    )
