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
        mixed = f"{lam:g} · support picture + {1 - lam:g} · knowledge prototype"
        return Frame(
            name,
            lead,
            panel("duel", episode, labels, distances=gaps.round(2).tolist(), anchored=method == "gpn"),
            f"prototype = {mixed if method == 'gpn' else 'support picture'};   d² = ‖query − prototype‖²",
            [
                f"d² is {gaps[0, truth]:.2f} to {right} and {gaps[0, 1 - truth]:.2f} to {wrong}, so the answer is "
                f"{names[labels[0]]}."
            ],
            link_to("gpn" if method == "gpn" else "", demo, index, SETTINGS, methods="protonet,gpn"),
        )

    one_style = SETTINGS | {"queries": 10, "support_domain": style, "query_domain": style}
    frames = [
        frame(
            "One domain",
            f"All three pictures are from the {style} domain, and the query is nearer to the picture of its own class.",
            matched,
            "protonet",
        ),
        frame(
            "Shifted",
            f"Now the {right} in the support is from the {other} domain. The query is nearer to the {wrong}, "
            "which shares its domain.",
            shifted,
            "protonet",
        ),
        frame(
            "Shifted, with knowledge",
            "Each support picture is averaged with its class's knowledge prototype, and the answer is right again.",
            shifted,
            "gpn",
        ),
    ]
    frames[0] = replace(
        frames[0], link=link_to("", demo, index, one_style), link_title="Explore episodes like it"
    )
    length = float(demo.task([shifted], knowledge=True).knowledge_prototypes()[0][0, 0].norm())
    choices, answer = nearest(
        scores[1].mean(),
        {
            "Less than half of the time": 35,
            "About two times in three": 65,
            "Nearly always": 95,
        },
    )
    return Lesson(
        dataset,
        "Our pictures come from three domains: clipart, icons and sketches. The query here has the class of "
        "one support picture, and the domain of the other. So the support of its own class is shifted away from it.",
        "In such cases, how often is the query nearer to the support picture of its own class?",
        choices,
        answer,
        f"It is nearer to its own class only {scores[1].mean():.0f}% of the time, which is worse than guessing. When "
        f"all three pictures share a domain, the figure is {scores[0].mean():.0f}%. So in these features, the "
        "domain counts for more than the class. A knowledge prototype does not depend on which support picture "
        "was drawn. Averaging each support picture with one raises the accuracy under shift to "
        f"{scores[2].mean():.0f}%.",
        "The episode",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy on such queries in {EPISODES:,} episodes",
            "series": [series("", scores)],
        },
        "These are ResNet-18's raw features. Raw means not adapted: the backbone was trained only on photographs. "
        f"This knowledge prototype is {length:.1f} times as long as a picture's features, so adding it makes both "
        "distances larger. Only which of them is smaller matters.",
        terms=("domain", "shift", "WordNet", "knowledge prototype"),
        start=1,
    )


def _by_episode(right: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Percent, for each episode that has such queries: those of one episode are not independent."""
    counts = among.sum(1)
    return 100 * (right & among).sum(1)[counts > 0] / counts[counts > 0]
