"""A data set with its features and model: what the app, the command line and notebooks open."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.demo import load_demo
from fslviz.data.episodes import Episode, EpisodeSampler, EpisodeSettings
from fslviz.errors import FslvizError, require_choice
from fslviz.features.backbones import PRESETS, find_backbone
from fslviz.features.spaces import SPACES
from fslviz.methods import METHODS, find_method
from fslviz.methods.gml import GML, Trace
from fslviz.methods.task import Task
from fslviz.storage import key_of
from fslviz.training.quickfit import QuickFit


@dataclass(frozen=True, eq=False)
class Result:
    """What one method made of one episode."""

    method: str
    episode: Episode
    labels: np.ndarray  # (queries,), positions in the episode's classes
    probabilities: np.ndarray  # (queries, ways)
    options: dict[str, Any]  # those that were changed from the method's defaults

    @property
    def title(self) -> str:
        return METHODS[self.method].title

    @property
    def correct(self) -> np.ndarray:
        return self.labels == self.episode.query_labels

    @property
    def accuracy(self) -> float:
        """In percent."""
        return 100 * float(self.correct.mean())

    def __repr__(self) -> str:
        return f"Result({self.title}: {self.correct.sum()} of {len(self.labels)} queries right)"


class _Fits:
    """The quick fits of one data set, shared by every workspace derived from the same `open`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._fits: dict[str, QuickFit] = {}
        self._lock = threading.Lock()

    def __getitem__(self, backbone: str) -> QuickFit:
        with self._lock:
            if backbone not in self._fits:
                self._fits[backbone] = QuickFit(self._dataset, find_backbone(backbone, self._dataset.side))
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

    def prepare(self) -> None:
        """Do now all the embedding and fitting that would otherwise wait for its first use."""
        for backbone in self.backbones:
            self.fits[backbone].stage("knowledge")

    def episode(self, index: int = 0, **settings: Any) -> Episode:
        """Episode `index` of the run with these `EpisodeSettings`."""
        return EpisodeSampler(self.dataset, EpisodeSettings(**settings))[index]

    def task(self, episodes: Sequence[Episode], knowledge: bool = False) -> Task:
        """Equally sized episodes as a method may see them."""
        rows = torch.from_numpy(np.stack([episode.rows for episode in episodes]))
        classes = torch.from_numpy(np.stack([episode.classes for episode in episodes]))
        fits = [self.fits[backbone] for backbone in self.backbones]
        return Task(
            tuple(torch.nn.functional.embedding(rows, fit.features(self.space)) for fit in fits),
            torch.from_numpy(np.stack([episode.support_labels for episode in episodes])),
            classes.shape[1],
            tuple(fit.knowledge(self.space)[classes] for fit in fits) if knowledge else None,
        )

    def run(self, method: str, episode: Episode, **options: Any) -> Result:
        """Run a method on one episode: `run("gpn", episode, lam=0.3)`."""
        classifier = find_method(method, **options)
        prediction = classifier(self.task([episode], classifier.needs_knowledge))
        labels, probabilities = prediction.labels[0].numpy(), prediction.probabilities[0].numpy()
        return Result(method, episode, labels, probabilities, options)

    def trace(self, method: str, episode: Episode, **options: Any) -> Trace:
        """Run a GML preset on one episode and record every step."""
        engine = find_method(method, **options)
        if not isinstance(engine, GML):
            raise FslvizError(f"Only GML's presets label step by step, and {method} is not one of them.")
        return engine.trace(self.task([episode], engine.needs_knowledge))

    def vectors(self, rows: np.ndarray) -> Tensor:
        """The backbones' features side by side, at unit length: the space in which ProtoNet measures."""
        return _joined([self.fits[name].features(self.space)[torch.tensor(rows)] for name in self.backbones])

    def knowledge_vectors(self, classes: np.ndarray) -> Tensor:
        """Knowledge prototypes in the space of `vectors`."""
        return _joined(
            [self.fits[name].knowledge(self.space)[torch.tensor(classes)] for name in self.backbones]
        )


def open_workspace(
    data: str = "demo", backbones: str | Iterable[str] | None = None, space: str = "adapted"
) -> Workspace:
    """Open a data set. `backbones` is a list of names, or names with commas between them."""
    require_choice("data set", data, ["demo"])
    dataset = load_demo()
    return Workspace(dataset, _names(PRESETS if backbones is None else backbones), space, _Fits(dataset))


def _names(backbones: str | Iterable[str]) -> tuple[str, ...]:
    listed = backbones.split(",") if isinstance(backbones, str) else backbones
    return tuple(dict.fromkeys(name.strip() for name in listed if name.strip()))


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, dim=-1) / len(parts) ** 0.5
