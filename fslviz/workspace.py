"""A data set with its features and model: what the app, the command line and notebooks open."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fslviz.data import episode_files
from fslviz.data.dataset import Dataset
from fslviz.data.episodes import Episode, EpisodeSampler, EpisodeSettings
from fslviz.data.opening import NAMED, PathLike, existing, load_dataset
from fslviz.errors import FslvizError, require_choice, require_range
from fslviz.features.sources import default_sources, find_source
from fslviz.features.spaces import SPACES, spaces_of
from fslviz.knowledge.glove import Glove
from fslviz.knowledge.senses import SenseEdits, with_senses
from fslviz.knowledge.vectors import NodeVectors, Sentences
from fslviz.methods import find_method, title_of
from fslviz.methods.gml import GML, Trace
from fslviz.methods.task import Method, Prediction, Task, joined
from fslviz.storage import key_of
from fslviz.training.account import account_of_knowledge, account_of_space
from fslviz.training.quickfit import QuickFit


@dataclass(frozen=True, eq=False)
class Result:
    """What one method made of one episode."""

    method: str
    episode: Episode
    labels: np.ndarray  # (queries,), positions in the episode's classes
    probabilities: np.ndarray  # (queries, ways)
    options: dict[str, Any]  # those that were changed from the method's defaults

    @classmethod
    def of(cls, method: str, episode: Episode, prediction: Prediction, **options: Any) -> "Result":
        return cls(
            method, episode, prediction.labels[0].numpy(), prediction.probabilities[0].numpy(), options
        )

    @property
    def title(self) -> str:
        return title_of(self.method)

    @property
    def correct(self) -> np.ndarray:
        return self.labels == self.episode.query_labels

    @property
    def accuracy(self) -> float:
        """In percent; NaN if the truth is unknown."""
        return 100 * float(self.correct.mean()) if self.episode.labelled else math.nan

    def __repr__(self) -> str:
        if not self.episode.labelled:
            return f"Result({self.title}: {len(self.labels)} queries)"
        edited = ", on an edited episode" if self.episode.edited else ""
        return f"Result({self.title}: {self.correct.sum()} of {len(self.labels)} queries right{edited})"


class _Fits:
    """The quick fits of one data set, shared by every workspace derived from the same `open`."""

    def __init__(self, dataset: Dataset, vectors: NodeVectors) -> None:
        self._dataset, self.vectors = dataset, vectors
        self._fits: dict[str, QuickFit] = {}
        self._lock = threading.Lock()

    def __getitem__(self, backbone: str) -> QuickFit:
        with self._lock:
            if backbone not in self._fits:
                self._fits[backbone] = QuickFit(
                    self._dataset, find_source(self._dataset, backbone), self.vectors
                )
            return self._fits[backbone]


@dataclass(frozen=True)
class Workspace:
    """A data set seen through some backbones, in one feature space."""

    dataset: Dataset
    backbones: tuple[str, ...]
    space: str
    fits: _Fits = field(repr=False)

    def __post_init__(self) -> None:
        require_choice("space", self.space, SPACES)
        if self.space not in self.spaces:
            raise FslvizError(
                f"{self.dataset.name} has too few classes to train an adapter on. Use the raw space."
            )
        if not self.backbones:
            raise FslvizError("Name at least one backbone.")
        for backbone in self.backbones:
            self.fits[backbone]  # refuses an unknown name now, not in the middle of a run

    @property
    def identity(self) -> str:
        """Equal for workspaces that give the same results: a key for caches."""
        return key_of(self.space, [self.fits[name].inputs("knowledge") for name in self.backbones])

    def using(self, backbones: str | Iterable[str] | None = None, space: str | None = None) -> "Workspace":
        """The same data through other backbones, or in another space. Nothing is computed twice."""
        names = self.backbones if backbones is None else _names(backbones)
        return replace(self, backbones=names, space=space or self.space)

    @property
    def spaces(self) -> tuple[str, ...]:
        return spaces_of(self.dataset)

    def title_of(self, backbone: str) -> str:
        return self.fits[backbone].backbone.title

    def notes(self, knowledge: bool = True) -> list[str]:
        """What is in use, where that is not what one would expect."""
        fits = [self.fits[name] for name in self.backbones]
        about_gpn = account_of_knowledge(self.dataset, fits, self.space) if knowledge else []
        return account_of_space(self.dataset) + about_gpn

    def prepare(self, knowledge: bool = True) -> None:
        """Do now the embedding and fitting that would otherwise wait for its first use."""
        for backbone in self.backbones:
            self.fits[backbone].features(self.space)
        for backbone in self.backbones if knowledge else ():
            self.fits[backbone].stage("knowledge")

    def episode(self, index: int = 0, **settings: Any) -> Episode:
        """Episode `index` of the run with these `EpisodeSettings`."""
        return EpisodeSampler(self.dataset, EpisodeSettings(**settings))[index]

    def task(self, episodes: Sequence[Episode], knowledge: bool = False) -> Task:
        """Equally sized episodes as a method may see them."""
        rows = torch.from_numpy(np.stack([episode.rows for episode in episodes]))
        classes = torch.from_numpy(np.stack([episode.classes for episode in episodes]))
        fits = [self.fits[backbone] for backbone in self.backbones]
        task = Task(
            tuple(torch.nn.functional.embedding(rows, fit.features(self.space)) for fit in fits),
            torch.from_numpy(np.stack([episode.support_labels for episode in episodes])),
            classes.shape[1],
        )
        if not knowledge:
            return task
        # Knowledge for only some of an episode's classes would tilt it towards them. So if any class has
        # none, the support means stand in for all, and GPN is ProtoNet.
        known = [fit.knowledge(self.space)[classes] for fit in fits]
        pairs = zip(known, task.support_means(), strict=True)
        return replace(
            task, knowledge=tuple(torch.where(k.isnan().any((1, 2), keepdim=True), m, k) for k, m in pairs)
        )

    def run(self, method: str, episode: Episode, **options: Any) -> Result:
        """Run a method on one episode: `run("gpn", episode, lam=0.3)`."""
        classifier = find_method(method, **options)
        return Result.of(
            method, episode, classifier(self.task([episode], classifier.needs_knowledge)), **options
        )

    def labels(self, method: Method, episodes: Sequence[Episode]) -> np.ndarray:
        """(episodes, queries)"""
        return method(self.task(episodes, method.needs_knowledge)).labels.numpy()

    def save_episode(self, episode: Episode, path: PathLike) -> None:
        """As a small JSON file, edits included."""
        episode_files.save_episode(self.dataset, episode, path)

    def load_episode(self, path: PathLike) -> Episode:
        """Refuses if any of its images is no longer in the data as it was."""
        return episode_files.load_episode(self.dataset, path)

    def trace(self, method: str, episode: Episode, corrected: Sequence[int] = (), **options: Any) -> Trace:
        """Run a GML preset on one episode and record every step.

        The queries at the positions `corrected` get their true labels when their turn comes: a what-if.
        """
        engine = find_method(method, **options)
        if not isinstance(engine, GML):
            raise FslvizError(f"Only GML's presets label step by step, and {method} is not one of them.")
        corrections = torch.full((1, len(episode.query)), -1)
        for query in corrected:
            require_range("A corrected query's position", query, 0, len(episode.query) - 1)
            corrections[0, query] = int(episode.query_labels[query])
        return engine.trace(
            self.task([episode], engine.needs_knowledge), corrections if len(corrected) else None
        )

    def vectors(self, rows: np.ndarray) -> Tensor:
        """The backbones' features side by side, at unit length: the space in which ProtoNet measures."""
        return joined([self.fits[name].features(self.space)[torch.tensor(rows)] for name in self.backbones])

    def knowledge_direction(self, class_id: int) -> Tensor | None:
        """A class's knowledge prototype in the space of `vectors`, at unit length like every image."""
        parts = [self.fits[name].knowledge(self.space)[class_id].nan_to_num() for name in self.backbones]
        direction = joined(parts)
        return direction / direction.norm() if direction.any() else None


def open_workspace(
    data: PathLike = "demo",
    backbones: str | Iterable[str] | None = None,
    space: str | None = None,
    classes: PathLike | None = None,
    layout: str | None = None,
    synthetic: str | None = None,
    glove: PathLike | None = None,
) -> Workspace:
    """Open a data set; embedding and fitting wait until they are needed. See docs/data.md."""
    vectors = Sentences() if glove is None else Glove(existing(glove, "GloVe file"))
    dataset = load_dataset(data, classes, layout, synthetic)
    dataset = with_senses(dataset, checked=data == "demo" and classes is None)
    return workspace_of(sense_edits(data).apply(dataset), backbones, space, vectors)


def sense_edits(data: PathLike) -> SenseEdits:
    return SenseEdits(str(data if data in NAMED else existing(data, "file or folder").resolve()))


def workspace_of(
    dataset: Dataset,
    backbones: str | Iterable[str] | None = None,
    space: str | None = None,
    vectors: NodeVectors | None = None,
) -> Workspace:
    names = _names(default_sources(dataset) if backbones is None else backbones)
    return Workspace(dataset, names, space or spaces_of(dataset)[0], _Fits(dataset, vectors or Sentences()))


def _names(backbones: str | Iterable[str]) -> tuple[str, ...]:
    listed = backbones.split(",") if isinstance(backbones, str) else backbones
    return tuple(dict.fromkeys(name.strip() for name in listed if name.strip()))
