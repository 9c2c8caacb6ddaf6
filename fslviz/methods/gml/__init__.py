"""Gradual machine learning: "Few-shot Image Classification based on Gradual Machine Learning"."""

from dataclasses import dataclass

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
        run = Labelling(task, self)
        for _ in run.choices():
            pass
        return run.prediction()

    def trace(self, task: Task) -> Trace:
        """The same run, with the first episode's steps recorded."""
        return record(Labelling(task, self))


BEST = GML(
    ccd=1,
    knn=0.6,
    following=3,
    prior_width=0.5,
    shares=0.8,
    soft=True,
    mutual=True,
    smoothing=0.4,
    seeds=False,
    warm_up=8,
    rounds=15,
)
