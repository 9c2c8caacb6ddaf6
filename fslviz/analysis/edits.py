"""Edit an episode's support set. The queries never change, so that results before and after can be compared."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.settings import MAX_SEED
from fslviz.errors import FslvizError, require_choice, require_kind, require_range
from fslviz.workspace import AnyMethod, Workspace, require_workspace

CANDIDATES = 40
_FEWEST_SPARE = 3


def unused(
    dataset: Dataset, episode: Episode, way: int, domain: str | None = None, keep_support: bool = False
) -> np.ndarray:
    """Return the rows of a class's images that could join the support, because they share no group with a query.

    The present support images are left out, unless `keep_support` is set.
    """
    pool = dataset.pool(episode.classes[way], domain)
    pool = pool[
        ~np.isin(dataset.group_of[pool], dataset.group_of[np.append(episode.query, episode.outsiders)])
    ]
    return (
        pool
        if keep_support
        else pool[~np.isin(dataset.original_of(pool), dataset.original_of(episode.support))]
    )


def _require_editable(dataset: Dataset, episode: Episode) -> None:
    require_kind(dataset, Dataset, "workspace.dataset")
    require_kind(episode, Episode, "an episode, from workspace.episode()")
    if episode.dataset and not dataset.has_same_images(episode.dataset):
        raise FslvizError(f"This episode is of other data ({episode.dataset.name}) than {dataset.name}.")


def with_support_image(dataset: Dataset, episode: Episode, row: int, replacing: int | None = None) -> Episode:
    """Add an image to its class's support, or swap it for one that is there.

    Args:
        dataset: `workspace.dataset`.
        episode: It is left as it is.
        row: Of the new image, in `dataset.images`.
        replacing: The row of a support image of the same class.

    Returns:
        The changed `Episode`, marked as edited.
    """
    _require_editable(dataset, episode)
    require_range("An image's row", row, 0, len(dataset) - 1)
    ways = np.flatnonzero(episode.classes == dataset.class_of[row])
    name = dataset.images["name"].iat[row]
    if not len(ways) or row not in unused(dataset, episode, ways[0]):
        raise FslvizError(
            f"{name} is in the episode already, or is in a query's group, or is of none of its classes."
        )
    support, labels = episode.support.copy(), episode.support_labels
    if replacing is None:
        at = np.flatnonzero(labels == ways[0])[-1] + 1
        support, labels = np.insert(support, at, row), np.insert(labels, at, ways[0])
    elif replacing in support[labels == ways[0]]:
        support[support == replacing] = row
    else:
        raise FslvizError(f"{name} can only replace a support image of its own class.")
    return replace(episode, support=support, support_labels=labels, edited=True)


def with_support_domain(dataset: Dataset, episode: Episode, domain: str, seed: int = 0) -> Episode:
    """Redraw an episode's support from one domain.

    Args:
        dataset: `workspace.dataset`.
        episode: Its queries stay.
        domain: One of `dataset.domains`.
        seed: Of the draw.

    Returns:
        The changed `Episode`, marked as edited.
    """
    _require_editable(dataset, episode)
    require_kind(seed, Integral, "a whole number as seed")
    require_range("seed", seed, 0, MAX_SEED)
    require_choice("domain", domain, dataset.domains)
    (moved,) = redrawn(dataset, episode, 1, seed, dataset.domains.index(domain))
    stuck = moved.support[dataset.domain_of[moved.support] != dataset.domains.index(domain)]
    if len(stuck):
        label = dataset.labels[dataset.class_of[stuck[0]]]
        raise FslvizError(
            f"Class {label!r} has too few images in {domain!r} apart from these queries and their groups."
        )
    return moved


def redrawn(
    dataset: Dataset, episode: Episode, count: int, seed: int, domain: int | None = None, borrow: bool = False
) -> list[Episode]:
    """Return `count` copies of the episode with a redrawn support, from `domain` or else from each image's own.

    Where the queries leave a class too few, `borrow` lets those queries serve as support as well. Without it,
    or with no image at all to be had, the support image stays.
    """
    supports = np.tile(episode.support, (count, 1))
    domains = dataset.domain_of[episode.support] if domain is None else np.full(len(episode.support), domain)
    for way, own in sorted(set(zip(episode.support_labels, domains, strict=True))):
        places, name = (
            np.flatnonzero((episode.support_labels == way) & (domains == own)),
            dataset.domains[own],
        )
        pool = unused(dataset, episode, way, name)
        if borrow and len(pool) < len(places) + _FEWEST_SPARE:
            pool = dataset.pool(episode.classes[way], name)
        elif len(pool) < len(places):
            pool = unused(dataset, episode, way, name, keep_support=True)
        places = places[: len(pool)]
        # One pass through the shuffled pool after another, so that few redraws still cover it evenly.
        turns = np.arange(count * len(places)).reshape(count, -1)
        supports[:, places] = np.random.default_rng([seed, way, own]).permutation(pool)[
            turns % max(1, len(pool))
        ]
    return [replace(episode, support=support, edited=True) for support in supports]


def suggest_support(
    workspace: Workspace, episode: Episode, method: AnyMethod, way: int, replacing: int | None = None
) -> pd.DataFrame:
    """Rank images to add to a class's support, or to swap in. The ranking uses the queries' true labels.

    Args:
        workspace: From `open`.
        episode: The episode to mend.
        method: As for `Workspace.method`.
        way: The class's position in `episode.classes`.
        replacing: The row of the support image to swap out. Without it, images are added.

    Returns:
        Up to 40 images, best first: `row`, and the `gain` in queries that are right.
    """
    require_workspace(workspace)
    dataset, bound = workspace.dataset, workspace.method(method)
    _require_editable(dataset, episode)
    episode.require_no_outsiders()
    require_range("way", way, 0, len(episode.classes) - 1)
    rows = np.random.default_rng(0).permutation(unused(dataset, episode, way))
    rows = rows[: max(4, min(CANDIDATES, 600_000 // len(episode.rows) ** 2))]
    trials = [with_support_image(dataset, episode, row, replacing) for row in rows]
    right = (
        (bound.predict(trials).labels.numpy() == episode.query_labels).sum(1) if trials else np.empty(0, int)
    )
    gains = right - bound.run(episode).correct.sum()
    return pd.DataFrame({"row": rows, "gain": gains}).sort_values("gain", ascending=False, kind="stable")
