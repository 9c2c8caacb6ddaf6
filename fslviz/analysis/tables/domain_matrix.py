"""Measure what domain shift costs, as the accuracy for each pair of support and query domain."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import normalize

from fslviz.analysis.shift import sample_rows
from fslviz.analysis.tables.grid import Grid, cells_of_pairs, stock_of, without_thin_classes
from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.settings import EpisodeOptions, EpisodeSettings
from fslviz.errors import require_choice, require_kind
from fslviz.workspace import AnyMethods, BoundMethod, Workspace, require_workspace

MOST_DOMAINS = 20  # the most domains in the matrix of the app and the report
CELLS_IN_FULL = 64  # A matrix with more cells shares out the episodes of this many.
_FEWEST_EPISODES = 10
_IMAGES_TO_RANK_BY = 100  # of each domain


def domain_matrix(
    workspace: Workspace,
    method: AnyMethods = "protonet",
    episodes: int = 200,
    domains: Sequence[str] | None = None,
    **settings: Unpack[EpisodeOptions],
) -> pd.DataFrame:
    """Measure accuracy for each pair of support and query domain.

    It is the sweep over pairs of domains, with each domain paired with itself too. All pairs get the same number of
    queries, except those that can give under a third of it.

    Args:
        workspace: From `open`.
        method: One or several, as for `evaluate`.
        episodes: For each pair.
        domains: Those to pair. The default is all.
        **settings: `EpisodeSettings`.

    Returns:
        A row for each pair: `support, query, queries, accuracy, ci95, ci95_data`, and for several methods, `method`.
        A pair that cannot be drawn is NaN. `attrs` has `episodes`, `queries_asked`, and the classes `left_out` as
        thin in most domains. `domain_grid` draws it.

    Example:
        >>> fslviz.domain_matrix(fslviz.open("demo"), "protonet,gpn", episodes=5).groupby("method").size().to_dict()
        {'gpn': 9, 'protonet': 9}
    """
    require_workspace(workspace)
    base, domains = EpisodeSettings.of(settings), workspace.dataset.domains if domains is None else domains
    require_kind(domains, list | tuple, "a list of domains")
    for domain in domains:
        require_choice("domain", domain, workspace.dataset.domains)
    methods = workspace.methods(method)
    cells = cells_of_pairs([(base.way, base.shot)], domains)
    grid = Grid.of(workspace, base, cells, of_domains=True)
    scores = {
        (name, cell.support_domain, cell.query_domain): (
            grid.cells[cell].queries,
            *mean_and_interval(accuracies),
            ci95_data,
        )
        for cell, by_method in grid.scores(methods, episodes).items()
        for name, (accuracies, ci95_data) in by_method.items()
    }
    rows = [
        (*cell, *scores.get(cell, (0, np.nan, np.nan, np.nan))) for cell in product(methods, domains, domains)
    ]
    matrix = pd.DataFrame(
        rows, columns=["method", "support", "query", "queries", "accuracy", "ci95", "ci95_data"]
    )
    matrix = matrix if len(methods) > 1 else matrix.drop(columns="method")
    matrix.attrs = {"episodes": episodes, "queries_asked": base.queries, "left_out": grid.thin_classes}
    matrix.attrs["methods"] = list(methods)
    return matrix


def bounded_domain_matrix(
    workspace: Workspace, method: BoundMethod, episodes: int, **settings: Any
) -> pd.DataFrame:
    """Run `domain_matrix` in bounded time: with many domains, use fewer episodes and only the hardest domains."""
    base, domains = EpisodeSettings(**settings), workspace.dataset.domains
    chosen_as = None
    if len(domains) > MOST_DOMAINS:
        dataset = without_thin_classes(workspace.dataset, base)[0]
        domains, chosen_as = _drawable_domains(dataset, base), "that have every class"
        if len(domains) > MOST_DOMAINS:
            view = replace(method.workspace, dataset=dataset)
            domains, chosen_as = (
                _hardest(view, domains, base.split),
                "whose images lie nearest to wrong classes",
            )
    shared = episodes * CELLS_IN_FULL // max(1, len(domains) ** 2)
    matrix = domain_matrix(
        workspace, method, min(episodes, max(_FEWEST_EPISODES, shared)), domains, **settings
    )
    matrix.attrs["chosen_as"] = chosen_as
    return matrix


def _drawable_domains(dataset: Dataset, settings: EpisodeSettings) -> list[str]:
    stock = stock_of(dataset, settings.split)
    return [
        domain
        for domain, counts in zip(dataset.domains, stock.T, strict=True)
        if counts.size and counts.all()
    ]


def _hardest(workspace: Workspace, domains: list[str], split: str) -> list[str]:
    """Return the `MOST_DOMAINS` domains whose images have the least margin between their class's mean and another's."""
    dataset, classes = workspace.dataset, workspace.dataset.drawn_classes(split)
    means = normalize(torch.stack([workspace.unit_vectors(dataset.pool(c)).mean(0) for c in classes]), dim=-1)

    def margin(domain: str) -> float:
        rows = sample_rows(np.concatenate([dataset.pool(c, domain) for c in classes]), _IMAGES_TO_RANK_BY)
        cosines = workspace.unit_vectors(rows) @ means.T
        own = torch.from_numpy(dataset.class_of[rows, None] == classes)
        return float((cosines[own] - cosines.masked_fill(own, -1).amax(1)).mean())

    return sorted(sorted(domains, key=margin)[:MOST_DOMAINS], key=domains.index)
