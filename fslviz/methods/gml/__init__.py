"""Gradual machine learning: "Few-shot Image Classification based on Gradual Machine Learning"."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fslviz.methods.gml.inference import Labelling
from fslviz.methods.gml.options import Options
from fslviz.methods.gml.trace import Trace, record
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class GML(Options):
    """`GML()` is the paper's algorithm."""

    @property
    def needs_knowledge(self) -> bool:
        return self.knowledge > 0

    def __call__(self, task: Task) -> Prediction:
        return self.what_if(task, None)

    @torch.inference_mode()
    def what_if(self, task: Task, corrections: Tensor | None) -> Prediction:
        """The run in which some queries, when their turn comes, get the label in `corrections` (else −1)."""
        run = Labelling(task, self, corrections)
        for _ in run.choices():
            pass
        return run.prediction()

    @torch.inference_mode()
    def trace(self, task: Task, corrections: Tensor | None = None) -> Trace:
        """The same run, with the first episode's steps recorded."""
        return record(Labelling(task, self, corrections))


PAPER = GML()
BEST = GML(
    k=8,
    ccd=0.6,
    by_shots=True,
    cohesion=0.3,
    knn=0.3,
    following=2.5,
    shares=0.6,
    soft=True,
    sharpening=1.2,
    mutual=True,
    smoothing=0.5,
    support_weight=1.8,
    seeds=False,
    prior_width=1.0,
    rounds=15,
    refit_every=4,
    even_within=0.2,
    trust=6.0,
)
WITH_KNOWLEDGE = replace(BEST, knowledge=1.2)
