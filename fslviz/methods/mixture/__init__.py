"""The `mixture` method, for labelling a folder: any number of pictures, uneven classes, and pictures of no class."""

from dataclasses import dataclass, field
from typing import ClassVar

import torch

from fslviz.methods.class_names import belief_in_names
from fslviz.methods.mixture.constants import MIXTURE, MixtureConstants
from fslviz.methods.mixture.inference import infer
from fslviz.methods.mixture.neighbours import Neighbours
from fslviz.methods.mixture.pool import Known, Names, Pool, Standard, text_scores
from fslviz.methods.task import Prediction, Task
from fslviz.methods.two_sample import difference


@dataclass(frozen=True)
class Mixture:
    """The mixture as a method, which runs `infer` on a task."""

    constants: MixtureConstants = field(default=MIXTURE, metadata={"fixed": True})
    needs_knowledge: ClassVar[bool] = True
    only_text: ClassVar[bool] = True  # No GCN is fitted for it.
    any_length: ClassVar[bool] = True

    def __call__(self, task: Task) -> Prediction:
        # Shift is tested on unweighted features. Weighting fits the support, which would itself look like shift.
        count, joined = task.n_support, task.for_names().joined()
        shifted = difference(joined[:, :count], task.support_labels, joined[:, count:]).shifted
        vectors = task.joined([Standard.of(each, count, shifted)(each) for each in task.features])
        pool = Pool(vectors, Neighbours.of(vectors), count, shifted, task.n_way, _names(task))
        rows = torch.arange(count, device=vectors.device)
        found = infer(pool, Known(rows, task.support_labels, rows[:0]), self.constants)
        probabilities = found.probabilities[:, count:]
        return Prediction(probabilities.argmax(-1), probabilities, found.belongs[:, count:])


def _names(task: Task) -> Names | None:
    text, named = task.text_backbones(), task.for_names()
    if not (task.knowledge and text.any()):
        return None
    shares = (text / text.sum(1, keepdim=True).clamp(min=1)).T[..., None, None]
    scores = torch.stack(list(map(text_scores, named.features, named.knowledge_prototypes())))
    return Names((shares * scores).sum(0), belief_in_names(task))
