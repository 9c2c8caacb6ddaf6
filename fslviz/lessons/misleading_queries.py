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
    "Adapted features": ("adapted", {}, "gml"),
    "Raw features": ("raw", {}, "gml"),
    "Adapted, with imbalance": ("adapted", {"imbalance": 0.5}, "pt-map"),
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
            rule = f"PT-MAP aims to give every class the same number of queries: {total} ÷ {len(counts)} = {QUERIES}"
            working = (
                f"The true counts are {', '.join(map(str, counts))}, so equal numbers would misplace at least "
                + " + ".join(f"({extra + QUERIES} − {QUERIES})" for extra in spare)
                + f" = {sum(spare)} queries."
            )
        else:
            vectors, styles = view.vectors(episode.query).numpy(), dataset.domain_of[episode.query]
            cosines, kin, alike = (
                vectors @ vectors.T,
                episode.query_labels[:, None] == episode.query_labels,
                styles[:, None] == styles,
            )
            by_class, by_style = cosines[kin & ~alike].mean(), cosines[alike & ~kin].mean()
            rule = "GML's assumption: queries with a high cosine similarity share a class"
            working = (
                f"The mean cosine similarity is {by_class:z.2f} for queries that share only their class, and "
                f"{by_style:z.2f} for queries that share only their domain. So these queries gather by "
                f"{'class' if by_class > by_style else 'domain'}."
            ).replace("-", "−")
        lead = (
            f"{title_of(method)} gets {result.correct.sum()} of these {total} queries right, and ProtoNet gets "
            f"{alone.correct.sum()}."
        )
        link = link_to("", view, index, settings, methods=",".join(METHODS))
        frames.append(Frame(name, lead, panel("board", episode, result.labels), rule, [working], link))
    hoped, raw = (scores.mean() for scores in runs[:2])
    gain, left = (each["gml"] - each["protonet"] for each in (hoped, raw))
    sketches = evaluate(
        demo.using(space="raw"),
        "protonet,gml",
        EPISODES,
        queries=QUERIES,
        support_domain="sketch",
        query_domain="sketch",
    ).accuracies.mean()
    return Lesson(
        dataset,
        "GML is transductive, and assumes that queries with similar features share a class. With adapted features "
        f"that pays off: GML gets {hoped['gml']:.0f}% right, and ProtoNet {hoped['protonet']:.0f}%. As in lesson 5, "
        "this is this project's variant of GML, not the published one.",
        "In raw features, the domain counts for more than the class. How much of GML's lead is left there?",
        *nearest(left / gain, {"Most of it": 0.9, "About half": 0.5, "Next to none": 0.1}),
        f"GML gets {raw['gml']:.0f}% right, and ProtoNet {raw['protonet']:.0f}%. The lead is lost because the queries "
        "now gather by domain. If every picture is a sketch, the same raw features give GML "
        f"{sketches['gml']:.0f}% and ProtoNet {sketches['protonet']:.0f}%. Unlabelled queries help only while a "
        "method's assumptions hold. Choose “Adapted, with imbalance” to see another assumption fail.",
        "The situation",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy over {EPISODES} episodes",
            "series": [series(title_of(method), [scores[method] for scores in runs]) for method in METHODS],
        },
        "PT-MAP is another transductive method. It assumes that every class has the same number of queries.",
        terms=("transductive", "cosine similarity", "imbalance"),
        start=1,
    )
