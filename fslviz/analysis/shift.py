"""Measure domain shift in the feature space."""

from collections.abc import Sequence
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fslviz.analysis.projections import neighbour_agreement
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.settings import EpisodeOptions
from fslviz.features.poolings import AUTO, GLOBAL
from fslviz.features.spaces import space_named
from fslviz.workspace import AnyEpisodes, Workspace, require_workspace

MOST_IMAGES = 1_500  # the most images of a split that are used; a larger split is sampled
# The fewest images of each domain in that sample, so that a small domain does not drop out.
FEWEST_OF_A_DOMAIN = 10
MOST_TOPPED_UP = 200  # the most domains that are guaranteed those images
MOST_PAIRS = 2_000  # the most pairs of domains that get a column in `shift_measures`


def kernel(cosines: Tensor) -> Tensor:
    """Compute the Gaussian kernel exp(−‖a − b‖²) of unit vectors. One fixed width keeps all spaces comparable."""
    return (2 * cosines - 2).exp()


def mmd(vectors: Tensor, groups: np.ndarray) -> Tensor:
    """Compute the maximum mean discrepancy (MMD) between each two groups, as the root of its unbiased square.

    `groups` numbers them from 0, and each needs two vectors. About zero for one distribution.
    """
    members = torch.eye(groups.max() + 1, dtype=torch.float64)[groups]  # (vectors, groups)
    sizes, sums = members.sum(0), members.T @ kernel(vectors @ vectors.T).double() @ members
    within = (sums.diagonal() - sizes) / (sizes * (sizes - 1))
    return (within[:, None] + within - 2 * sums / sizes.outer(sizes)).clamp(min=0).sqrt()


def shift_measures(
    workspace: Workspace, split: str = "test", spaces: Sequence[str] | None = None
) -> pd.DataFrame:
    """Measure how far apart the domains are, for each backbone, in the raw space and in the workspace's.

    Args:
        workspace: From `open`. If its space is raw, the second is its default one.
        split: Whose images to measure.
        spaces: Others to measure in.

    Returns:
        A row for each backbone and space, and a last one for chance. `same domain` and `same class` are the percent
        of an image's five nearest neighbours that share it. `domain probe` is the balanced accuracy of a linear
        classifier of domains, on classes that it was not fitted on. Each pair of domains has a column `MMD a ↔ b`.
        Beyond 2,000 pairs, those furthest apart do, and `attrs["pairs"]` counts them all.
    """
    require_workspace(workspace)
    dataset = workspace.dataset
    rows = _sample_of_every_domain(dataset, split)
    domains, classes = dataset.domain_of[rows], dataset.class_of[rows]
    present = np.flatnonzero(np.bincount(domains) > 1)
    paired, (first, second) = np.isin(domains, present), np.triu_indices(len(present), 1)
    table, distances, chance = {}, {}, {}
    for backbone, space in product(workspace.backbones, workspace.side_by_side(spaces)):
        if space not in workspace.using([backbone]).spaces:
            continue
        vectors, row = workspace.using([backbone], space).unit_vectors(rows), {}
        title = f"{workspace.title_of(backbone)}, {space_named(space).title}"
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
        if len(present) > 1:
            distances[title] = mmd(
                vectors[torch.from_numpy(paired)], np.searchsorted(present, domains[paired])
            )[first, second]
        table[title] = row
    if distances:
        furthest = torch.stack(list(distances.values())).amax(0).argsort(descending=True)[:MOST_PAIRS]
        for pair in sorted(furthest.tolist()):
            name = f"MMD {dataset.domains[present[first[pair]]]} ↔ {dataset.domains[present[second[pair]]]}"
            chance[name] = 0.0
            for title, row in table.items():
                row[name] = float(distances[title][pair])
    measures = pd.DataFrame.from_dict(table | {"by chance": chance}, orient="index")
    measures.attrs = {"pairs": len(first), "unmeasured_domains": len(dataset.domains) - len(present)}
    return measures


def _sample_of_every_domain(dataset: Dataset, split: str) -> np.ndarray:
    shuffled = pd.Series(np.random.default_rng(0).permutation(dataset.rows_in(split)))
    domains = pd.Series(dataset.domain_of[shuffled])
    largest = domains.value_counts().index[:MOST_TOPPED_UP]
    topping_up = domains.isin(largest) & (domains.groupby(domains).cumcount() < FEWEST_OF_A_DOMAIN)
    return np.sort(shuffled[(shuffled.index < MOST_IMAGES) | topping_up])


def _probe(vectors: Tensor, domains: np.ndarray, classes: np.ndarray) -> float:
    """Return the balanced accuracy of a ridge classifier of domains, cross-validated over two halves of the classes."""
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


def episode_shift(
    workspace: Workspace, episodes: AnyEpisodes = 1000, **settings: Unpack[EpisodeOptions]
) -> pd.DataFrame:
    """Measure the shift in each episode, without labels.

    Args:
        workspace: From `open`.
        episodes: As for `Workspace.episodes`.
        **settings: `EpisodeSettings`.

    Returns:
        A row for each episode: the MMD `within` it (support against queries), and `between` it and any train
        images. These are the plain, biased estimates, so compare them only at one episode size.
    """
    require_workspace(workspace)
    chosen = workspace.episodes(episodes, **settings)
    # Episodes can be compared only on the same features, and `auto` gives each its own.
    if workspace.pooling == AUTO:
        workspace = workspace.using(pooling=GLOBAL)
    train_rows = sample_rows(workspace.dataset.rows_in("train"), 256)
    train = workspace.unit_vectors(train_rows) if len(train_rows) else None
    parts = []
    for chunk in chosen.chunks():
        task = workspace.task(chunk).normalised()
        alike = kernel(task.gram())
        signs = torch.tensor([1 / task.n_support] * task.n_support + [-1 / task.n_query] * task.n_query)
        squares = {"within": (alike @ signs) @ signs}
        if train is not None:
            rows, places = np.unique([episode.rows for episode in chunk], return_inverse=True)
            to_train = (
                kernel(workspace.unit_vectors(rows) @ train.T).mean(1)[places.reshape(len(chunk), -1)].mean(1)
            )
            squares["between"] = alike.mean((1, 2)) + kernel(train @ train.T).mean() - 2 * to_train
        parts.append(
            pd.DataFrame({name: square.clamp(min=0).sqrt().numpy() for name, square in squares.items()})
        )
    return pd.concat(parts).set_axis(pd.Index(chosen.indices, name="episode"))


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """Return a sorted sample of at most `most` of the rows, which is the same every time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
