"""Lesson 6: queries that gather by domain, and uneven query sets."""

from typing import Any

import numpy as np

from fslviz.analysis.evaluation import evaluate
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
            f"{title_of(method)} gets {result.correct.sum()} of {total} here. Judging each alone gets "
            f"{alone.correct.sum()}."
        )
        link = link_to("", view, index, settings, methods=",".join(METHODS))
        frames.append(Frame(name, lead, panel("board", episode, result.labels), rule, [working], link))
    hoped, raw, uneven = (scores.mean() - scores["protonet"].mean() for scores in runs)
    return Lesson(
        dataset,
        "GML, and another method called PT-MAP, use the unlabelled queries too. Both assume that alike "
        "pictures share a class. PT-MAP also insists on classes of equal size. On features adapted to play "
        f"down style, GML gains {hoped['gml']:.0f} points over ProtoNet, which judges each query alone.",
        "On raw features, in which style shows, how much of that gain is left?",
        *nearest(raw["gml"] / hoped["gml"], {"Most of it": 0.9, "Next to none": 0.1, "About half": 0.5}),
        (
            f"It goes from {hoped['gml']:+.1f} to {raw['gml']:+.1f}: classes tend to fill up with one style, though "
            "GML first plays down what looks like style. "
            f"Uneven classes take PT-MAP's gain from {hoped['pt-map']:+.1f} to {uneven['pt-map']:+.1f}, and "
            f"that of GML, which only leans towards equal sizes, to {uneven['gml']:+.1f}. Unlabelled data is "
            "as good as what is assumed of it."
        ).replace(" -", " −"),
        "The situation",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy over {EPISODES} episodes",
            "series": [series(title_of(method), [scores[method] for scores in runs]) for method in METHODS],
        },
        "The features are ResNet-18's and DINOv2's, side by side.",
        start=1,
    )
