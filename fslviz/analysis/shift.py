"""Shift, measured in the feature space, and what it does to accuracy."""

from dataclasses import asdict, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fslviz.analysis.evaluation import episode_chunks, evaluate
from fslviz.analysis.projections import neighbour_agreement
from fslviz.data.episodes import EpisodeSettings, query_limit, shot_limit
from fslviz.methods.task import Method
from fslviz.workspace import Workspace

MOST_IMAGES = 1_500  # of a split; more are sampled
MOST_DOMAINS = 8  # in the accuracy matrix, whose cost grows as their square


def kernel(cosines: Tensor) -> Tensor:
    """The Gaussian exp(−‖a − b‖²) of unit vectors. One fixed width keeps all spaces comparable."""
    return (2 * cosines - 2).exp()


def mmd(first: Tensor, second: Tensor) -> float:
    """Maximum mean discrepancy, as the root of its unbiased square. About zero for one distribution."""

    def within(vectors: Tensor) -> Tensor:
        return (kernel(vectors @ vectors.T).sum() - len(vectors)) / (len(vectors) * (len(vectors) - 1))

    return float((within(first) + within(second) - 2 * kernel(first @ second.T).mean()).clamp(min=0).sqrt())


def shift_measures(workspace: Workspace, split: str = "test") -> pd.DataFrame:
    """A row for each backbone and space. Shares are in percent, and the last row is what chance would give.

    `same domain` and `same class` count an image's five nearest neighbours. `domain probe` is the balanced
    accuracy of a linear classifier of domains, on classes that it was not fitted on.
    """
    dataset = workspace.dataset
    rows = sample_rows(dataset.rows_in(split), MOST_IMAGES)
    domains, classes = dataset.domain_of[rows], dataset.class_of[rows]
    present = np.flatnonzero(np.bincount(domains) > 1)
    table, chance = {}, {}
    for backbone, space in product(workspace.backbones, reversed(workspace.spaces)):
        vectors, row = workspace.using([backbone], space).vectors(rows), {}
        for name, groups in (("same domain", domains), ("same class", classes)):
            if len(set(groups)) > 1:
                row[name], chance[name] = (
                    100 * share for share in neighbour_agreement(vectors.numpy(), groups)
                )
        if len(present) > 1 and len(set(classes)) > 1:
            row["domain probe"], chance["domain probe"] = (
                _probe(vectors, domains, classes),
                100 / len(set(domains)),
            )
        for first, second in combinations(present[:MOST_DOMAINS], 2):
            name = f"MMD {dataset.domains[first]} ↔ {dataset.domains[second]}"
            row[name], chance[name] = mmd(vectors[domains == first], vectors[domains == second]), 0.0
        table[f"{workspace.title_of(backbone)}, {space}"] = row
    return pd.DataFrame.from_dict(table | {"by chance": chance}, orient="index")


def _probe(vectors: Tensor, domains: np.ndarray, classes: np.ndarray) -> float:
    """Ridge regression onto the domains, fitted on half of the classes and tried on the other half, both ways."""
    _, domains = np.unique(domains, return_inverse=True)
    targets = torch.eye(domains.max() + 1)[domains]
    weights = torch.from_numpy(len(domains) / np.bincount(domains)[domains] / targets.shape[1]).float()[
        :, None
    ]
    inputs = torch.nn.functional.pad(vectors, (0, 1), value=1)
    half = torch.from_numpy(np.unique(classes, return_inverse=True)[1] % 2 == 0)
    guesses = torch.empty(len(domains), dtype=torch.long)
    for fitted in (half, ~half):
        x = inputs[fitted]
        solution = x.T @ torch.linalg.solve(x @ x.T + torch.diag(1 / weights[fitted, 0]), targets[fitted])
        guesses[~fitted] = (inputs[~fitted] @ solution).argmax(1)
    return float(100 * (weights[:, 0] * (guesses == torch.from_numpy(domains))).mean())


def domain_matrix(
    workspace: Workspace, method: str | Method, episodes: int = 200, **settings: Any
) -> pd.DataFrame:
    """Accuracy for each pair of domains: `support, query, queries, accuracy, ci95`.

    Every pair gets the same number of queries, the most that all can give. A pair that cannot be drawn is NaN.
    """
    dataset, base = workspace.dataset, EpisodeSettings(**settings)
    pairs = list(product(dataset.domains[:MOST_DOMAINS], dataset.domains[:MOST_DOMAINS]))
    limits = {
        pair: query_limit(dataset, base.split, *pair, base.shot).most
        for pair in pairs
        if shot_limit(dataset, base.split, *pair).most >= base.shot
    }
    queries = min([base.queries, *limits.values()])
    rows = []
    for support, query in pairs:
        scores = [np.nan, np.nan]
        if (support, query) in limits:
            drawn = asdict(replace(base, support_domain=support, query_domain=query, queries=queries))
            methods = method if isinstance(method, str) else {"method": method}
            scores = (
                evaluate(workspace, methods, episodes, **drawn)
                .summary()[["accuracy", "ci95"]]
                .iloc[0]
                .tolist()
            )
        rows.append([support, query, queries, *scores])
    return pd.DataFrame(rows, columns=["support", "query", "queries", "accuracy", "ci95"])


def episode_shift(workspace: Workspace, episodes: int = 1000, **settings: Any) -> pd.DataFrame:
    """For each episode, the MMD `within` it (support against queries) and `between` it and the train images.

    Neither uses a label. These are the plain, biased estimates, so compare them only at one episode size.
    """
    chosen = EpisodeSettings(**settings)
    train_rows = sample_rows(workspace.dataset.rows_in("train"), 256)
    train = workspace.vectors(train_rows) if len(train_rows) else None
    parts = []
    for chunk in episode_chunks(workspace, chosen, episodes):
        task = workspace.task(chunk)
        alike = kernel(task.gram())
        signs = torch.tensor([1 / task.n_support] * task.n_support + [-1 / task.n_query] * task.n_query)
        squares = {"within": (alike @ signs) @ signs}
        if train is not None:
            rows, places = np.unique([episode.rows for episode in chunk], return_inverse=True)
            to_train = (
                kernel(workspace.vectors(rows) @ train.T).mean(1)[places.reshape(len(chunk), -1)].mean(1)
            )
            squares["between"] = alike.mean((1, 2)) + kernel(train @ train.T).mean() - 2 * to_train
        parts.append(
            pd.DataFrame({name: square.clamp(min=0).sqrt().numpy() for name, square in squares.items()})
        )
    return pd.concat(parts, ignore_index=True).rename_axis("episode")


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
