"""Shared code for the experiments. Models and scores are saved under keys of their inputs, so that a run resumes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fslviz.analysis.tables.grid import scores_of
from fslviz.analysis.tables.table import Line, ResultTable
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.data.episodes.sets import MAX_EPISODES
from fslviz.data.targets import with_target
from fslviz.errors import FslvizError, require_range
from fslviz.features.sources import find_source
from fslviz.features.sources.weights import is_weights_file
from fslviz.knowledge.senses import nodes_of
from fslviz.progress import tell
from fslviz.storage import cache_key
from fslviz.training.recipes import recipe_for
from fslviz.training.saved.model import Model
from fslviz.training.train import train_model
from fslviz.workspace import AnyMethod, Workspace, workspace_of

QUERIES = 15


@dataclass(frozen=True)
class Lab:
    opened: Workspace  # with no target applied
    folder: Path
    episodes: int = 1000
    seeds: int = 3
    steps: int | None = None
    end_to_end: bool = False
    target: str | None = None
    source: Workspace | None = None  # the other data set of GML's Table 3
    space: str | None = None  # the space that the user asked for, if any

    def __post_init__(self) -> None:
        require_range("episodes", self.episodes, 2, MAX_EPISODES)
        require_range("seeds", self.seeds, 1, 100)

    @cached_property
    def workspace(self) -> Workspace:
        opened = self.opened
        if self.target is None:
            return opened
        return self.on(
            with_target(opened.dataset, self.target), list(opened.models), opened.backbones, opened.space
        )

    def on(
        self,
        dataset: Dataset,
        models: list[Model],
        backbones: tuple[str, ...] | None = None,
        space: str | None = None,
    ) -> Workspace:
        return workspace_of(dataset, backbones, space, self.opened.providers.vectors, models or None, "skip")

    def trained(self, dataset: Dataset, name: str, **changes: Any) -> Model:
        changes["steps"] = None if name == "quick" else self.steps
        recipe, vectors = recipe_for(name, dataset, **changes), self.opened.providers.vectors
        given = [
            each.strip() for each in recipe.backbone.split(",") if recipe.frozen or is_weights_file(each)
        ]
        sources = [find_source(dataset, each).identity for each in given]
        key = cache_key(dataset.draws_key, nodes_of(dataset), vectors.key, asdict(recipe), sources)
        folder = self.folder / ".work" / f"{name}-{key[:12]}"
        lines = tell if self.end_to_end else lambda line: None  # Frozen runs are many and short.
        model = train_model(dataset, vectors, name, folder, changes, resume=True, tell=lines)
        if model is None:
            raise FslvizError("reproduce runs as one process. Start it without a launcher.")
        return model

    def scores(
        self,
        workspace: Workspace,
        methods: Mapping[Any, AnyMethod],
        episodes: int | None = None,
        **settings: Any,
    ) -> dict[Any, np.ndarray]:
        """Return each method's accuracy in each episode."""
        scores = scores_of(workspace, methods, episodes or self.episodes, self.folder / ".work", **settings)
        return {label: each.accuracies for label, each in scores.items()}

    def fill(
        self,
        outcome: ResultTable,
        workspace: Workspace,
        methods: Mapping[Line, AnyMethod],
        columns: Mapping[str, Mapping[str, Any]],
    ) -> None:
        """Score each line of a table in each column's episodes."""
        for column, settings in columns.items():
            for (group, row), scores in self.scores(workspace, methods, **settings).items():
                outcome.add(group, row, column, scores)

    def protocol(
        self, workspace: Workspace, columns: Mapping[str, Mapping[str, int]], *more: str
    ) -> list[str]:
        """Return the sentences that describe the protocol above a table."""
        counts = sorted({settings["queries"] for settings in columns.values()})
        queries = f"{counts[0]}" + (f" to {counts[-1]}" if counts[1:] else "")
        target = f", in the domain {workspace.dataset.target}" if workspace.dataset.target else ""
        return [
            f"{self.opened.dataset.describe()}.",
            f"Accuracy in percent on {self.episodes:,} episodes of test classes{target}, with {queries} "
            "queries a class.",
            *more,
        ]

    def features_of(self, workspace: Workspace, joint: str = " + ") -> str:
        names = joint.join(map(workspace.title_of, workspace.backbones))
        return f"{'Model' if workspace.models else 'Frozen'} {names}, {workspace.space} space."


def shapes(dataset: Dataset, ways: tuple[int, ...] = (5,)) -> dict[str, dict[str, int]]:
    """Return, by title, the papers' episode shapes that the test classes can fill, each with up to 15 queries."""
    classes, found = len(dataset.drawn_classes("test")), {}
    for way in (way for way in ways if way <= classes):
        for shot in (1, 5):
            if shot <= shot_limit(dataset, "test", None, None).most:
                queries = min(QUERIES, query_limit(dataset, "test", None, None, shot).most)
                found[f"{way}-way {shot}-shot"] = {"way": way, "shot": shot, "queries": queries}
    if not found:
        raise FslvizError(
            f"The papers' episodes take five test classes, and {dataset.name} has {classes} to use."
        )
    return found
