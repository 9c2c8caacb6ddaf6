"""Plant a fault in real episodes, and count how often it is named first for the queries that it broke.

python benchmarks/planted.py demo
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np

from common import open_data, parser_for, print_table
from fslviz.analysis import causes
from fslviz.analysis.causes import Explanation, explain
from fslviz.analysis.edits import unused, with_support_domain, with_support_image
from fslviz.data.episodes.episode import Episode
from fslviz.training.quick.fit import QuickFit
from fslviz.workspace import Workspace

EPISODES = 40


def swapped_domain(workspace: Workspace, episode: Episode, method: str) -> Explanation:
    dataset = workspace.dataset
    moved = with_support_domain(dataset, episode, dataset.domains[0])
    return explain(
        workspace, with_support_image(dataset, episode, moved.support[0], episode.support[0]), method
    )


def outlier_support(workspace: Workspace, episode: Episode, method: str) -> Explanation:
    pool = unused(workspace.dataset, episode, 0, workspace.dataset.domains[-1])
    vectors = workspace.vectors(pool)
    oddest = pool[int((vectors @ vectors.mean(0)).argmin())]
    return explain(
        workspace, with_support_image(workspace.dataset, episode, oddest, episode.support[0]), method
    )


def wrong_sense(workspace: Workspace, episode: Episode, method: str) -> Explanation:
    """Two classes get each other's knowledge prototype."""
    real = QuickFit.knowledge

    def swapped(fit: QuickFit, space: str) -> Any:
        prototypes = real(fit, space).clone()
        prototypes[episode.classes[:2]] = prototypes[episode.classes[[1, 0]]]
        return prototypes

    with mock.patch.object(QuickFit, "knowledge", swapped):
        return explain(workspace, episode, method)


def forced_mistake(workspace: Workspace, episode: Episode, method: str) -> Explanation:
    first = workspace.trace(method, episode).steps[0]
    query = first.variable - len(episode.support)
    found = explain(workspace, episode, method, forced={query: (first.label + 1) % len(episode.classes)})
    return replace(found, failures=[failure for failure in found.failures if failure.query != query])


PLANTS: list[tuple[Callable[[Workspace, Episode, str], Explanation], str, str, str]] = [
    (swapped_domain, "protonet", "raw", causes.DOMAIN),
    (swapped_domain, "protonet", "adapted", causes.DOMAIN),
    (outlier_support, "protonet", "adapted", causes.UNLUCKY),
    (wrong_sense, "gpn", "adapted", causes.KNOWLEDGE),
    (forced_mistake, "gml", "adapted", causes.INHERITED),
]

if __name__ == "__main__":
    for opened in map(open_data, parser_for(__doc__).parse_args().data):
        rows, domain = [], opened.dataset.domains[-1]
        for plant, name, space, cause in PLANTS:
            view, counts, won = opened.using(space=space), Counter[str](), []
            for index in range(EPISODES):
                clean = view.episode(index, support_domain=domain, query_domain=domain)
                was_right = view.run(name, clean).correct
                chief = Counter(
                    f.causes[0].name for f in plant(view, clean, name).failures if was_right[f.query]
                )
                counts += chief
                won += [top == cause for top, _ in chief.most_common(1)]
            shares = (
                f"{counts[cause] / counts.total():.0%} of {counts.total()}",
                f"{np.mean(won):.0%} of {len(won)}",
            )
            rows.append([plant.__name__.replace("_", " "), f"`{name}`, {space}", *shares])
        print_table(["Fault", "Method", "First, by query", "Commonest, by episode"], rows)
