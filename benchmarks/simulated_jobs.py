"""Folders to label, cut from a labelled data set, with the truth that a simulated person answers from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL.Image import Image

from fslviz.analysis.classification.opening import begin
from fslviz.analysis.classification.state import Classification
from fslviz.data.dataset import ONE_DOMAIN
from fslviz.data.episodes.episode import Episode
from fslviz.knowledge.senses import with_edits
from fslviz.workspace import Workspace, workspace_of


@dataclass(frozen=True)
class Job:
    workspace: Workspace  # of this folder alone, so that styles are found in it and not in the whole data set
    episode: Episode
    truth: np.ndarray  # of each query: its class's place, or −1
    later: tuple[list[Image], list[str]] | None = None  # further pictures of the source, and their labels

    def begin(self, method: Any = "mixture", best_space: bool = True) -> Classification:
        return begin(self.workspace, self.episode, None, method, best_space)

    def answers(self, files: list[str] | None = None) -> dict[str, str | None]:
        names = self.workspace.dataset.images["name"].iloc[self.episode.query].tolist()
        labels = [*self.workspace.dataset.labels, None]
        every = {name: labels[way] for name, way in zip(names, self.truth, strict=True)}
        return every if files is None else {name: every[name] for name in files}

    def error(self, done: Classification) -> float:
        """The percentage of the insiders whose label is wrong."""
        return float(100 * (done.result.labels != self.truth)[self.truth >= 0].mean())


def draw_job(
    source: Workspace,
    rng: np.random.Generator,
    pictures: int = 300,
    outsiders: float = 0.2,
    way: int = 5,
    shot: int = 1,
    present: int | None = None,
    wrong_names: bool = False,
    shift: tuple[str, str] | None = None,
    held_out: float = 0.0,
) -> Job:
    """If the classes have too few pictures, the job is smaller. Only the first `present` classes have any.

    `shift` names the domain of the examples and that of the pictures. No picture is of an example's group.
    About the share `held_out` of the pictures is kept back as `later`, in whole groups.
    """
    dataset = source.providers.dataset
    classes, others = np.split(rng.permutation(dataset.classes_in("test")), [way])
    pools = [rng.permutation(dataset.pool(each)) for each in classes]
    of_examples, of_pictures = (
        [dataset.domain_names.to_numpy() == name for name in shift]
        if shift
        else np.ones((2, len(dataset)), dtype=bool)
    )
    examples = np.concatenate([pool[of_examples[pool]][:shot] for pool in pools])
    of_pictures &= ~np.isin(dataset.group_of, dataset.group_of[examples])
    inside = rng.permutation(np.concatenate([pool[of_pictures[pool]] for pool in pools[:present]]))
    kept_back = dataset.group_of[inside[: round(held_out * min(pictures, len(inside)))]]
    is_later = np.isin(dataset.group_of[inside], kept_back)
    later, inside = inside[is_later], inside[~is_later]
    inside = inside[: max(1, round(pictures * (1 - outsiders)))]
    outside = rng.permutation(np.concatenate([inside[:0], *map(dataset.pool, others)]))
    queries = rng.permutation(
        np.concatenate([inside, outside[: round(len(inside) * outsiders / (1 - outsiders))]])
    )
    rows = np.concatenate([examples, queries])
    ways = np.full(len(dataset.labels), -1)
    ways[classes] = np.arange(way)
    truth, count, part = ways[dataset.class_of[rows]], len(examples), dataset.only(rows)
    images = part.images.assign(
        label=part.images["label"].where(np.arange(len(rows)) < count, ""), domain=ONE_DOMAIN
    )
    part = replace(part, images=images, classes=dataset.classes.iloc[classes].reset_index(drop=True))
    if wrong_names:
        part = with_edits(
            part,
            {},
            dict(zip(part.labels, rng.choice(dataset.titles, way, replace=False).tolist(), strict=True)),
        )
    places = np.arange(len(rows))
    episode = Episode(
        np.arange(way), places[:count], truth[:count], places[count:], np.full(len(queries), -1)
    )
    assert dataset.picture
    shown = [dataset.picture(row, 448) for row in later], dataset.images["label"].iloc[later].tolist()
    return Job(workspace_of(part, source.backbones), episode, truth[count:], shown if held_out else None)
