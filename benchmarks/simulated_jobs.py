"""Folders to label, cut from a labelled data set, with the truth that a simulated person answers from."""

from dataclasses import dataclass, replace

import numpy as np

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

    def begin(self, method: str = "mixture", best_space: bool = True) -> Classification:
        return begin(self.workspace, self.episode, None, method, best_space)

    def answers(self, files: list[str]) -> dict[str, str | None]:
        names = self.workspace.dataset.images["name"].iloc[self.episode.query].tolist()
        labels = [*self.workspace.dataset.labels, None]
        return {name: labels[self.truth[names.index(name)]] for name in files}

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
) -> Job:
    """If the classes have too few pictures, the job is smaller. Only the first `present` classes have any."""
    dataset = source.providers.dataset
    classes, others = np.split(rng.permutation(dataset.classes_in("test")), [way])
    pools = [rng.permutation(dataset.pool(each)) for each in classes]
    inside = rng.permutation(np.concatenate([pool[shot:] for pool in pools[:present]]))
    inside = inside[: max(1, round(pictures * (1 - outsiders)))]
    outside = rng.permutation(np.concatenate([inside[:0], *map(dataset.pool, others)]))
    queries = rng.permutation(
        np.concatenate([inside, outside[: round(len(inside) * outsiders / (1 - outsiders))]])
    )
    rows = np.concatenate([*(pool[:shot] for pool in pools), queries])
    ways = np.full(len(dataset.labels), -1)
    ways[classes] = np.arange(way)
    truth, count, part = ways[dataset.class_of[rows]], way * shot, dataset.only(rows)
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
    return Job(workspace_of(part, source.backbones), episode, truth[count:])
