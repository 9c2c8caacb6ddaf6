"""What shift costs: accuracy for each pair of support and query domain."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import normalize

from fslviz.analysis.evaluation import evaluate
from fslviz.analysis.shift import sample_rows
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.data.episodes.settings import EpisodeOptions, EpisodeSettings
from fslviz.errors import FslvizError, require_choice, require_kind
from fslviz.progress import progress
from fslviz.workspace import AnyMethods, BoundMethod, Workspace, require_workspace

MOST_DOMAINS = 20  # in the matrix of the app and the report
CELLS_IN_FULL = 64  # More cells than this share out the episodes of so many.
_FEWEST_EPISODES = 10
_THIN_SHARE = 1 / 3  # A class or a pair is thin if it gives under this share of the usual queries.
_IMAGES_TO_RANK_BY = 100  # of each domain


def domain_matrix(
    workspace: Workspace,
    method: AnyMethods = "protonet",
    episodes: int = 200,
    domains: Sequence[str] | None = None,
    **settings: Unpack[EpisodeOptions],
) -> pd.DataFrame:
    """Measure accuracy for each pair of support and query domain.

    Pairs get the same number of queries, but for those that can give under a third of it.

    Args:
        workspace: From `open`.
        method: One or several, as for `evaluate`.
        episodes: For each pair.
        domains: Those to pair. The default is all.
        **settings: `EpisodeSettings`.

    Returns:
        A row for each pair: `support, query, queries, accuracy, ci95`, and for several methods, `method`. A pair
        that cannot be drawn is NaN. `attrs` has `episodes`, `queries_asked`, and the classes `left_out` as thin in
        most domains. `domain_grid` draws it.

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
    for name in (name for name, each in methods.items() if not each.can_rerun):
        raise FslvizError(f"Each pair of domains needs a run of its own, and {name} cannot be run again.")
    dataset, left_out = _without_thin_classes(workspace.dataset, base)
    queries = _queries_by_pair(dataset, base, [d for d in _drawable_domains(dataset, base) if d in domains])
    view, scores = replace(workspace, dataset=dataset), {}
    with progress("Pairs of domains", len(queries), "pair") as advance:
        for (support, query), count in queries.items():
            drawn = asdict(replace(base, support_domain=support, query_domain=query, queries=count))
            for row in evaluate(view, methods, episodes, **drawn).summary().itertuples():
                scores[row.Index, support, query] = count, row.accuracy, row.ci95
            advance(1)
    rows = [(*cell, *scores.get(cell, (0, np.nan, np.nan))) for cell in product(methods, domains, domains)]
    matrix = pd.DataFrame(rows, columns=["method", "support", "query", "queries", "accuracy", "ci95"])
    matrix = matrix if len(methods) > 1 else matrix.drop(columns="method")
    matrix.attrs = {"episodes": episodes, "queries_asked": base.queries, "left_out": left_out}
    matrix.attrs["methods"] = list(methods)
    return matrix


def bounded_domain_matrix(
    workspace: Workspace, method: BoundMethod, episodes: int, **settings: Any
) -> pd.DataFrame:
    """`domain_matrix` in a time that does not grow with the domains: fewer episodes, then the hardest domains."""
    base, domains = EpisodeSettings(**settings), workspace.dataset.domains
    chosen_as = None
    if len(domains) > MOST_DOMAINS:
        dataset = _without_thin_classes(workspace.dataset, base)[0]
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


def _stock(dataset: Dataset, split: str) -> np.ndarray:
    """Images (classes of the split, domains)."""
    counts = [[len(dataset.pool(c, domain)) for domain in dataset.domains] for c in dataset.classes_in(split)]
    return np.array(counts, dtype=int).reshape(-1, len(dataset.domains))


def _drawable_domains(dataset: Dataset, settings: EpisodeSettings) -> list[str]:
    stock = _stock(dataset, settings.split)
    return [
        domain
        for domain, counts in zip(dataset.domains, stock.T, strict=True)
        if counts.size and counts.all()
    ]


def _without_thin_classes(dataset: Dataset, settings: EpisodeSettings) -> tuple[Dataset, list[str]]:
    """Takes out of the split the classes that, in most domains, give far fewer queries than the median one."""
    classes, spare = dataset.classes_in(settings.split), _stock(dataset, settings.split) - settings.shot
    if len(classes) <= settings.way:
        return dataset, []
    usual = np.minimum(np.median(spare, axis=0), settings.queries)
    thin = classes[2 * (spare < _THIN_SHARE * usual)[:, usual > 0].sum(1) > (usual > 0).sum()]
    if not len(thin) or len(classes) - len(thin) < settings.way:
        return dataset, []
    table = dataset.classes.copy()
    table.loc[thin, "split"] = ""
    return replace(dataset, classes=table), [dataset.titles[class_id] for class_id in thin]


def _queries_by_pair(
    dataset: Dataset, settings: EpisodeSettings, domains: list[str]
) -> dict[tuple[str, str], int]:
    """Queries a class for each usable pair: equal, so that cells compare, unless a pair is too thin."""
    limits = {
        pair: min(settings.queries, query_limit(dataset, settings.split, *pair, settings.shot).most)
        for pair in product(domains, domains)
        if shot_limit(dataset, settings.split, *pair).most >= settings.shot
    }
    most = max(limits.values(), default=0)
    common = min((limit for limit in limits.values() if limit >= _THIN_SHARE * most), default=0)
    return {pair: min(limit, common) for pair, limit in limits.items()}


def _hardest(workspace: Workspace, domains: list[str], split: str) -> list[str]:
    """The `MOST_DOMAINS` whose images are, on average, least nearer to their class's mean than to another's."""
    dataset, classes = workspace.dataset, workspace.dataset.classes_in(split)
    means = normalize(torch.stack([workspace.unit_vectors(dataset.pool(c)).mean(0) for c in classes]), dim=-1)

    def margin(domain: str) -> float:
        rows = sample_rows(np.concatenate([dataset.pool(c, domain) for c in classes]), _IMAGES_TO_RANK_BY)
        cosines = workspace.unit_vectors(rows) @ means.T
        own = torch.from_numpy(dataset.class_of[rows, None] == classes)
        return float((cosines[own] - cosines.masked_fill(own, -1).amax(1)).mean())

    return sorted(sorted(domains, key=margin)[:MOST_DOMAINS], key=domains.index)
