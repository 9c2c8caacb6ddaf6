"""Save and load an episode as a small JSON file. Images are identified by content, so none can be substituted."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.settings import MAX_EPISODE_IMAGES
from fslviz.data.names import some
from fslviz.data.opening import PathLike, existing
from fslviz.errors import FslvizError
from fslviz.outputs import EPISODE, write_text
from fslviz.storage import FORMAT_VERSION

MAX_BYTES = 10**7


@dataclass(frozen=True)
class SavedEpisode:
    episode: Episode
    view: dict[str, str]  # the app's link when it was saved: backbones, space, λ and so on


def episode_json(dataset: Dataset, episode: Episode, view: dict[str, str] | None = None) -> str:
    def images(rows: np.ndarray) -> list[list[str]]:
        return dataset.images[["name", "label", "digest"]].iloc[rows].to_numpy().tolist()

    content = {
        "format_version": FORMAT_VERSION,
        "data": dataset.name,
        "edited": episode.edited,
        "view": view or {},
    }
    return json.dumps(content | {"support": images(episode.support), "query": images(episode.query)})


def parse_episode(dataset: Dataset, content: bytes, name: str) -> SavedEpisode:
    try:
        if len(content) > MAX_BYTES:
            raise ValueError
        saved: dict[str, Any] = json.loads(content)
        newer = saved["format_version"] > FORMAT_VERSION
        if not newer:
            sides = [
                [(str(n), str(label), str(digest)) for n, label, digest in saved[side]]
                for side in ("support", "query")
            ]
            source, edited, view = (
                saved["data"],
                bool(saved["edited"]),
                {k: str(v) for k, v in saved["view"].items()},
            )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FslvizError(f"{name} is damaged, or is not an episode saved by fslviz.") from error
    if newer:
        raise FslvizError(f"{name} was written by a newer fslviz. Upgrade to open it.")
    first = dataset.images.drop_duplicates("digest")
    rows = dict(zip(zip(first["label"], first["digest"], strict=True), first.index, strict=True))
    gone = [image for side in sides for image, *key in side if tuple(key) not in rows]
    if gone:
        raise FslvizError(
            f"The data has changed since {name} was saved from {source!r}: in {dataset.name!r}, "
            f"{some(gone)} cannot be found with the same content and class. Open the data as it was."
        )
    support, query = (
        np.array([rows[label, digest] for _, label, digest in side], dtype=int) for side in sides
    )
    return SavedEpisode(episode_of(dataset, support, query, edited), view)


def episode_of(
    dataset: Dataset, support: np.ndarray, query: np.ndarray, edited: bool, index: int | None = None
) -> Episode:
    """Build an episode from the rows of its support and queries. Classes are ordered as they occur in the support."""
    rows = np.concatenate([support, query])
    if len(query) and len(rows) <= MAX_EPISODE_IMAGES and rows.min() >= 0 and rows.max() < len(dataset):
        classes = list(dict.fromkeys(dataset.class_of[support]))
        apart = set(dataset.digests[support]).isdisjoint(dataset.digests[query])
        if len(classes) > 1 and apart and set(dataset.class_of[query]) <= set(classes):
            labels = np.array([classes.index(class_id) for class_id in dataset.class_of[rows]])
            return Episode(
                np.array(classes),
                support,
                labels[: len(support)],
                query,
                labels[len(support) :],
                edited=edited,
                dataset=dataset,
                index=index,
            )
    raise FslvizError(
        "These images are no episode: it needs two classes, support for each, and other images as queries."
    )


def save_episode(dataset: Dataset, episode: Episode, path: PathLike) -> None:
    write_text(episode_json(dataset, episode), path, EPISODE)


def load_episode(dataset: Dataset, path: PathLike) -> Episode:
    with existing(path, "saved episode").open("rb") as file:
        return parse_episode(dataset, file.read(MAX_BYTES + 1), Path(path).name).episode
