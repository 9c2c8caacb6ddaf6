"""Stage one of the quick fit: a linear adapter on frozen features, trained episodically."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from fslviz.data.dataset import Dataset
from fslviz.features.normalising import leading_axes
from fslviz.methods.protonet import ProtoNet
from fslviz.progress import progress
from fslviz.training.draws import draw, validation_draws
from fslviz.training.saved.history import History

WIDEST_ADAPTER = (
    768  # Wider features are adapted along this many principal axes, so the cost is linear in them.
)
_ROWS_FOR_AXES = 3_000


@dataclass(frozen=True)
class AdapterRecipe:
    steps: int = 800
    way: int = 30
    queries: int = 5
    learning_rate: float = 3e-4
    validate_every: int = 50
    seed: int = 0


def blank_adapter(dataset: Dataset, raw: Tensor) -> Tensor:
    """Return an adapter that changes nothing: a zero matrix, or for wide features two factors (see `to_adapted`)."""
    if raw.shape[1] <= WIDEST_ADAPTER:
        return torch.zeros(raw.shape[1], raw.shape[1])
    generator, rows = torch.Generator().manual_seed(0), torch.from_numpy(dataset.rows_in("train"))
    sample = raw[rows[torch.randperm(len(rows), generator=generator)[:_ROWS_FOR_AXES]]]
    axes = leading_axes(sample, WIDEST_ADAPTER, steps=2)[1]
    # Adam steps alike along every coordinate, which on the axes themselves would blow up the weakest.
    axes = axes @ torch.linalg.qr(torch.randn(2 * axes.shape[1:], generator=generator)).Q
    return torch.stack([axes, torch.zeros_like(axes)])


def fit_adapter(dataset: Dataset, raw: Tensor, recipe: AdapterRecipe) -> tuple[Tensor, dict[str, Any]]:
    """Train the adapter. Return the W of `to_adapted` that does best on the val classes, and a summary of the run."""
    training = draw(dataset, "train", recipe.steps, recipe.way, recipe.queries, recipe.seed)
    validation = validation_draws(dataset, recipe.seed)
    val_rows = torch.from_numpy(dataset.rows_in("val"))
    targets = torch.arange(training.classes.shape[1]).repeat(recipe.queries)
    blank = blank_adapter(dataset, raw)
    axes = None if blank.ndim == 2 else blank[0]
    inside = raw if axes is None else raw @ axes
    adapter = torch.zeros(inside.shape[1], inside.shape[1], requires_grad=True)
    log_temperature = torch.tensor(2.3, requires_grad=True)
    optimiser = torch.optim.Adam([adapter], recipe.learning_rate)
    optimiser.add_param_group({"params": [log_temperature], "lr": 3e-3})
    outside = raw[:, :0] if axes is None else raw - inside @ axes.T
    validated = torch.zeros(len(raw), inside.shape[1] + outside.shape[1])

    def adapted(rows: Tensor) -> Tensor:
        """Adapt the rows as `to_adapted` does, in coordinates that keep the axes apart from the rest."""
        along = inside[rows]
        return normalize(torch.cat([along + along @ adapter, outside[rows]], -1), dim=-1)

    @torch.no_grad()
    def validate() -> float:
        validated[val_rows] = adapted(val_rows)
        return validation.accuracy(ProtoNet(), validated)

    best, history = adapter.detach().clone(), History()
    history.validated(validate())
    with progress("Fitting the adapter", recipe.steps) as advance:
        for step, rows in enumerate(training.rows, start=1):
            episode = adapted(rows)  # (1 + queries, ways, dimensions)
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
    return best if axes is None else torch.stack([axes, axes @ best.T]), history.summary()
