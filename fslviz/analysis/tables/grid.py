"""Run methods over a grid of settings, to fill sweeps, the domain matrix and the papers' tables."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from fslviz.analysis.evaluating import evaluate
from fslviz.data.dataset import Dataset, Domains
from fslviz.data.episodes.limits import Limit, query_limit, shot_limit
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.errors import FslvizError
from fslviz.progress import listening, progress
from fslviz.storage import caching
from fslviz.tensor_files import load_tensors, save_tensors
from fslviz.workspace import AnyMethod, BoundMethod, Workspace

_THIN_SHARE = 1 / 3  # A class or a cell is thin if it gives under this share of the usual queries.


class Cell(NamedTuple):
    way: int
    shot: int
    support_domain: Domains
    query_domain: Domains


class Scores(NamedTuple):
    accuracies: np.ndarray  # in each episode
    ci95_data: float


@dataclass(frozen=True)
class Grid:
    """The episode settings of each cell of a table. All but thin cells get the same number of queries."""

    workspace: Workspace  # Its split does not have the `thin_classes`.
    cells: dict[Cell, EpisodeSettings]
    fewer_queries: dict[Cell, str]  # the thin cells, each with the reason
    left_out: dict[Cell, str]  # the cells that cannot be drawn, each with the reason
    thin_classes: list[str]

    @classmethod
    def of(
        cls, workspace: Workspace, base: EpisodeSettings, cells: Sequence[Cell], of_domains: bool
    ) -> "Grid":
        """Plan the cells. Only a grid `of_domains` leaves out cells or classes that have too few images."""
        dataset, thin_classes = workspace.dataset, list[str]()
        if of_domains and cells:
            largest = replace(
                base, way=max(cell.way for cell in cells), shot=max(cell.shot for cell in cells)
            )
            dataset, thin_classes = without_thin_classes(dataset, largest)
        limits, left_out = dict[Cell, Limit](), {}
        for cell in cells:
            shots = shot_limit(dataset, base.split, cell.support_domain, cell.query_domain)
            if of_domains and shots.most < cell.shot:
                left_out[cell] = shots.reason
            else:
                limits[cell] = query_limit(
                    dataset, base.split, cell.support_domain, cell.query_domain, cell.shot
                )
        counts = [min(base.queries, limit.most) for limit in limits.values()]
        common = min((n for n in counts if not of_domains or n >= _THIN_SHARE * max(counts)), default=0)
        return cls(
            replace(workspace, dataset=dataset),
            {
                cell: replace(base, **cell._asdict(), queries=max(1, min(limit.most, common)))
                for cell, limit in limits.items()
            },
            {cell: limit.reason for cell, limit in limits.items() if limit.most < common},
            left_out,
            thin_classes,
        )

    @property
    def queries(self) -> int:
        """The number of queries a class in the cells that are not thin."""
        return max(settings.queries for settings in self.cells.values())

    def scores(
        self, methods: Mapping[str, BoundMethod], episodes: int, folder: Path | None = None
    ) -> dict[Cell, dict[str, Scores]]:
        """Measure each method's accuracy in each episode of each cell."""
        for name, method in methods.items():
            if not method.can_rerun:
                raise FslvizError(f"Each cell needs a run of its own, and {name} cannot be run again.")
            method.prepare()
        scores = {}
        with (
            progress("Filling the table", len(self.cells), "cell") as advance,
            listening(lambda *_: advance(0)),
        ):
            for cell, settings in self.cells.items():
                scores[cell] = scores_of(self.workspace, methods, episodes, folder, **asdict(settings))
                advance(1)
        return scores


def cells_of_pairs(shapes: Sequence[tuple[int, int]], domains: Sequence[str]) -> list[Cell]:
    """For each (way, shot), pair every domain with every domain, itself included."""
    return [Cell(*shape, *pair) for shape in shapes for pair in product(domains, domains)]


def scores_of(
    workspace: Workspace,
    methods: Mapping[Any, AnyMethod],
    episodes: int,
    folder: Path | None,
    **settings: Any,
) -> dict[Any, Scores]:
    """Measure each method's accuracy in each episode. Scores are cached in `folder`, so that a table can resume."""
    drawn, found, paths = workspace.episodes(episodes, **settings), {}, {}
    for label, method in methods.items() if folder else ():
        if folder and (key := workspace.method(method).key(drawn)):
            paths[label] = folder / f"{key}.safetensors"
            with suppress(OSError, FslvizError):  # Missing or damaged scores are measured again.
                tensors = load_tensors(paths[label])[0]
                found[label] = Scores(tensors["accuracies"].numpy(), tensors["ci95_data"].item())
    if missing := {str(label): label for label in methods if label not in found}:
        run = evaluate(workspace, {name: methods[label] for name, label in missing.items()}, drawn)
        for name, accuracies in run.accuracies.items():
            scores = found[missing[name]] = Scores(accuracies.to_numpy(), run.summary()["ci95_data"][name])
            if missing[name] in paths:
                with caching():
                    save_tensors(
                        paths[missing[name]],
                        {key: torch.tensor(each) for key, each in scores._asdict().items()},
                    )
    return {label: found[label] for label in methods}


def stock_of(dataset: Dataset, split: str) -> np.ndarray:
    """Count the images that episodes can draw, (classes of the split, domains)."""
    counts = [
        [len(dataset.pool(c, domain)) for domain in dataset.domains] for c in dataset.drawn_classes(split)
    ]
    return np.array(counts, dtype=int).reshape(-1, len(dataset.domains))


def without_thin_classes(dataset: Dataset, settings: EpisodeSettings) -> tuple[Dataset, list[str]]:
    """Take out of the split the classes that, in most domains, give far fewer queries than the median one."""
    classes, spare = dataset.drawn_classes(settings.split), stock_of(dataset, settings.split) - settings.shot
    if len(classes) <= settings.way:
        return dataset, []
    usual = np.minimum(np.median(spare, axis=0), settings.queries)
    thin = classes[2 * (spare < _THIN_SHARE * usual)[:, usual > 0].sum(1) > (usual > 0).sum()]
    if not len(thin) or len(classes) - len(thin) < settings.way:
        return dataset, []
    table = dataset.classes.copy()
    table.loc[thin, "split"] = ""
    return replace(dataset, classes=table), [dataset.titles[class_id] for class_id in thin]
