"""Lesson 2: the GPN paper's Figure 1, with real pictures."""

from dataclasses import replace
from typing import Any

import numpy as np

from fslviz.analysis.edits import with_support_domain
from fslviz.analysis.evaluating import evaluate
from fslviz.data.episodes.episode import Episode
from fslviz.lessons.parts import Frame, Lesson, distances, link_to, names_of, nearest, panel, series
from fslviz.methods.gpn import default_lam, prototypes
from fslviz.workspace import Workspace

EPISODES = 1000
SETTINGS: dict[str, Any] = {"way": 2}


def build(demo: Workspace) -> Lesson:
    demo, dataset, lam = demo.using("resnet18", "raw"), demo.dataset, default_lam(1)
    run = evaluate(demo, "protonet,gpn", EPISODES, keep_queries=True, **SETTINGS)
    support, queries = run.supports.rows.reshape(EPISODES, 1, -1), run.queries.rows.reshape(EPISODES, -1, 1)
    own = dataset.class_of[support] == dataset.class_of[queries]  # (episodes, queries, 2)
    styled = dataset.domain_of[support] == dataset.domain_of[queries]
    alike, lured = styled.all(-1), (styled != own).all(-1)
    plain, knowing = (
        run.answers(name)[0].reshape(EPISODES, -1) == dataset.class_of[queries[..., 0]]
        for name in ("protonet", "gpn")
    )
    scores = [
        _by_episode(right, among) for right, among in ((plain, alike), (plain, lured), (knowing, lured))
    ]

    # Of the queries that show all three panels of the figure, the one whose mistake is of middling confidence.
    cases, sureness = np.argwhere(lured & ~plain & knowing), run.answers("protonet")[1].reshape(EPISODES, -1)
    middle = np.median(sureness[lured & ~plain])
    for index, query in sorted(cases.tolist(), key=lambda case: abs(sureness[*case] - middle)):
        whole = demo.episode(index, **SETTINGS)
        shifted = replace(whole, query=whole.query[[query]], query_labels=whole.query_labels[[query]])
        style = dataset.domains[dataset.domain_of[shifted.query[0]]]
        truth = shifted.query_labels[0]
        redrawn = with_support_domain(dataset, shifted, style).support
        matched = replace(
            shifted, support=np.where(shifted.support_labels == truth, redrawn, shifted.support)
        )
        if demo.run("protonet", matched).correct[0]:
            break
    names = names_of(dataset, shifted)
    right, wrong = names[truth], names[1 - truth]
    other = dataset.domains[dataset.domain_of[shifted.support[truth]]]

    def frame(name: str, lead: str, episode: Episode, method: str) -> Frame:
        moved = prototypes(demo.task([episode], knowledge=True), lam)[0][0] if method == "gpn" else None
        gaps, labels = distances(demo, episode, moved), demo.run(method, episode).labels
        target = f"({lam:g} · example + {1 - lam:g} · hint)" if method == "gpn" else "example"
        comparison = f"{gaps[0, truth]:.2f} {'<' if labels[0] == truth else '>'} {gaps[0, 1 - truth]:.2f}"
        return Frame(
            name,
            lead,
            panel("duel", episode, labels, distances=gaps.round(2).tolist(), anchored=method == "gpn"),
            f"choose the class with the least d² = ‖query − {target}‖²",
            [f"d²({right}) against d²({wrong}):  {comparison},  so the answer is {names[labels[0]]}"],
            link_to("gpn" if method == "gpn" else "", demo, index, SETTINGS, methods="protonet,gpn"),
        )

    one_style = SETTINGS | {"queries": 10, "support_domain": style, "query_domain": style}
    frames = [
        frame(
            "One style",
            f"All three pictures are in the {style} style, and only the class tells them apart.",
            matched,
            "protonet",
        ),
        frame(
            "Shifted",
            f"The {right} example is in the {other} style. The {wrong} shares the query's, and wins.",
            shifted,
            "protonet",
        ),
        frame(
            "Shifted, with a hint",
            "A hint is a vector that stands for the class in no style at all. Each example is averaged with one.",
            shifted,
            "gpn",
        ),
    ]
    frames[0] = replace(
        frames[0], link=link_to("", demo, index, one_style), link_title="Explore tasks like it"
    )
    length = float(demo.task([shifted], knowledge=True).knowledge_prototypes()[0][0, 0].norm())
    choices, answer = nearest(
        scores[1].mean(),
        {
            "Less often than by a coin": 35,
            "More often than not": 65,
            "Nearly always: class matters most": 95,
        },
    )
    return Lesson(
        dataset,
        "Pictures come in styles, or domains: clipart, icons, sketches. Here the query has the class of one example, "
        "and the style of the other. The network is a ResNet-18 as it comes, trained on photographs.",
        "In such tasks, how often is the query nearer to the example of its own class?",
        choices,
        answer,
        f"{scores[1].mean():.0f}% of the time, against {scores[0].mean():.0f}% when all three share a style. "
        "The vector records the style more strongly than the class. Such a mismatch between examples and queries "
        f"is called data shift. A hint that has no style lifts it to {scores[2].mean():.0f}%.",
        "The task",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy on such queries in {EPISODES:,} episodes",
            "series": [series("", scores)],
        },
        f"d² is squared distance. The hint is made from the class's name: lesson 4 shows how. It is {length:.1f} "
        "times as long as a picture's vector, so both distances grow. What counts is which is less.",
        start=1,
    )


def _by_episode(right: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Percent, for each episode that has such queries: those of one episode are not independent."""
    counts = among.sum(1)
    return 100 * (right & among).sum(1)[counts > 0] / counts[counts > 0]
