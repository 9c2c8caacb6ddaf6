"""Stage one of the quick fit: a linear adapter on frozen features, trained episodically."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fslviz.data.dataset import Dataset
from fslviz.features.normalising import to_adapted
from fslviz.methods.protonet import ProtoNet
from fslviz.progress import progress
from fslviz.training.draws import draw, validation_draws
from fslviz.training.saved.history import History


@dataclass(frozen=True)
class AdapterRecipe:
    steps: int = 800
    way: int = 30
    queries: int = 5
    learning_rate: float = 3e-4
    validate_every: int = 50
    seed: int = 0


def fit_adapter(dataset: Dataset, raw: Tensor, recipe: AdapterRecipe) -> tuple[Tensor, dict[str, Any]]:
    """The W of `to_adapted` that does best on the val classes, and a summary of the run."""
    training = draw(dataset, "train", recipe.steps, recipe.way, recipe.queries, recipe.seed)
    validation = validation_draws(dataset, recipe.seed)
    val_rows = torch.from_numpy(dataset.rows_in("val"))
    targets = torch.arange(training.classes.shape[1]).repeat(recipe.queries)
    adapter = torch.zeros(raw.shape[1], raw.shape[1], requires_grad=True)
    log_temperature = torch.tensor(2.3, requires_grad=True)
    optimiser = torch.optim.Adam([adapter], recipe.learning_rate)
    optimiser.add_param_group({"params": [log_temperature], "lr": 3e-3})
    adapted = torch.zeros_like(raw)

    def validate() -> float:
        adapted[val_rows] = to_adapted(raw[val_rows], adapter.detach())
        return validation.accuracy(ProtoNet(), adapted)

    best, history = adapter.detach().clone(), History()
    history.validated(validate())
    with progress("Fitting the adapter", recipe.steps) as advance:
        for step, rows in enumerate(training.rows, start=1):
            episode = to_adapted(raw[rows], adapter)  # (1 + queries, ways, dimensions)
            logits = log_temperature.exp() * episode[1:].flatten(0, 1) @ episode[0].T
            loss = cross_entropy(logits, targets)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            history.losses.append(loss.item())
            due = step % recipe.validate_every == 0 or step == recipe.steps
            if due and history.validated(validate()):
                best = adapter.detach().clone()
            advance(1)
    return best, history.summary()
