"""The base class of the GML variants: their options, and plain, corrected or recorded runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from fslviz.errors import FslvizError, require_count, require_range
from fslviz.methods.gml.graph import FactorGraph, LabellingStep
from fslviz.methods.gml.kinds import FACTORS
from fslviz.methods.gml.trace import Trace, record
from fslviz.methods.task import Prediction, Task

_MOST = 10_000


@dataclass(frozen=True)
class GML(ABC):
    """The base class of gradual machine learning (GML). Its options default to the paper's values."""

    k: int = 6  # neighbours of an image, for each backbone
    m: int = 50  # candidates kept by evidential support
    n: int = 10  # of those m, the candidates kept by approximate entropy
    labels_per_step: int = 1

    # The strength of each kind of factor, summed over the backbones. Zero leaves the kind out.
    ccd: float = 2.0  # distance to the support centroid
    knn: float = 2.0  # agreement with a neighbour
    following: float = 0.0  # distance to the moving centroid, of all the evidence so far
    knowledge: float = 0.0  # distance to GPN's knowledge prototype
    shares: float = 0.0  # how the queries are shared among the classes
    text: float = 4.5  # Knowledge from a text encoder counts this many times `knowledge`, at most.

    def __post_init__(self) -> None:
        for name in ("k", "m", "n"):
            require_count(name, getattr(self, name), 1, _MOST)
        require_count("labels_per_step", self.labels_per_step, 1, min(self.m, self.n))
        for name in (*FACTORS, "text"):
            require_range(name, getattr(self, name), 0, 100)
        if not (self.ccd or self.knn or self.following or self.knowledge):
            raise FslvizError("GML needs at least one of the factors ccd, knn, following and knowledge.")

    @property
    def needs_knowledge(self) -> bool:
        return self.knowledge > 0

    @abstractmethod
    def graph(self, task: Task) -> FactorGraph:
        """Build the factor graph, with the support as the only evidence."""

    @abstractmethod
    def choices(self, graph: FactorGraph) -> Iterator[LabellingStep]:
        """Label the queries step by step. Each step is yielded before it is committed, so that it can be recorded."""

    def __call__(self, task: Task) -> Prediction:
        return self.what_if(task, None)

    def what_if(self, task: Task, corrections: Tensor | None) -> Prediction:
        """Predict, but give each query its label in `corrections` when its turn comes, unless that is −1."""
        return self.in_order(task, corrections)[1]

    @torch.inference_mode()
    def in_order(self, task: Task, corrections: Tensor | None = None) -> tuple[Tensor, Prediction]:
        """Run GML, and return the order in which it labels the queries (episodes, queries) and the prediction."""
        graph = self.graph(task).correcting(corrections)
        order = torch.cat([choice.variables for choice in self.choices(graph)], dim=1) - task.n_support
        return order, graph.prediction()

    @torch.inference_mode()
    def trace(self, task: Task, corrections: Tensor | None = None) -> Trace:
        """Run GML, and return a record of the first episode's steps."""
        graph = self.graph(task).correcting(corrections)
        return record(graph, self.choices(graph))
