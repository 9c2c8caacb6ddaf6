"""The episodes on which constants are ablated and fitted: several spaces and backbones, and several kinds in each."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from common import batches, open_data, open_untrained
from fslviz.data.episodes.limits import query_limit, way_limit
from fslviz.workspace import Workspace

WRONG_NAMES = "wrong names"


@dataclass
class Case:
    view: str  # the data, backbones and space
    kind: str  # of episode
    workspace: Workspace
    settings: dict[str, Any]

    def accuracies(self, methods: list[Any], episodes: int, seed: int) -> np.ndarray:
        """In percent, (methods, episodes)."""
        knowledge, hits = methods[0].needs_knowledge, []
        for task, truth in batches(self.workspace, episodes, knowledge, seed=seed, **self.settings):
            if WRONG_NAMES in self.kind:
                task = replace(task, knowledge=tuple(k.roll(1, dims=1) for k in task.knowledge_prototypes()))
            hits.append(
                torch.stack([self.workspace.method(method)(task).labels == truth for method in methods])
            )
        return 100 * torch.cat(hits, 1).numpy().mean(2)


def cases_of(data: list[str], adapted: Collection[str], knowledge: bool) -> list[Case]:
    """On val classes, or on all the classes of data without a class table. `knowledge` adds cases for names."""
    cases = []
    for each in data:
        for workspace, split in _views(each, each in adapted, knowledge):
            view = f"{Path(each).stem}, `{','.join(workspace.backbones)}`, {workspace.space}"
            for kind, settings in _kinds(workspace, knowledge and workspace.reads_text):
                domains = settings.get("support_domain"), settings.get("query_domain")
                queries = min(15, query_limit(workspace.dataset, split, *domains, 5).most)
                way = min(5, way_limit(workspace.dataset, split).most)
                cases.append(
                    Case(view, kind, workspace, {"split": split, "way": way, "queries": queries} | settings)
                )
    return cases


def _views(data: str, in_every_space: bool, knowledge: bool) -> Iterator[tuple[Workspace, str]]:
    untrained = open_untrained(data, "val", "raw")
    yield untrained, "test"
    if in_every_space:
        for space in ("aligned", "given") if knowledge else ("aligned",):
            yield untrained.using(space=space), "test"
        trained = open_data(data)
        yield from ((trained.using(space=space), "val") for space in ("adapted", "raw", "given"))


def _kinds(workspace: Workspace, wrong_names: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "1-shot, 2 queries", {"queries": 2}
    for shot in (1, 5):
        yield f"{shot}-shot, even", {"shot": shot}
        yield f"{shot}-shot, uneven", {"shot": shot, "imbalance": 2}
        if wrong_names:
            yield f"{shot}-shot, {WRONG_NAMES}", {"shot": shot}
        for support, query in pairwise(workspace.dataset.domains if workspace.space == "raw" else ()):
            yield (
                f"{shot}-shot, {support} to {query}",
                {"shot": shot, "support_domain": support, "query_domain": query},
            )
