"""The steps of a run, on whatever devices and processes Accelerate supplies."""

import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.framing import ONE_SQUARE
from fslviz.devices import chosen_device, enough_memory, half_type
from fslviz.errors import FslvizError
from fslviz.features.normalising import centre_of
from fslviz.knowledge.vectors import NodeVectors
from fslviz.training.draws import validation_draws
from fslviz.training.loop.assembly import Assembly, assemble
from fslviz.training.loop.batches import Batch, Batches
from fslviz.training.loop.checkpoints import Checkpoint
from fslviz.training.recipes import Recipe
from fslviz.training.saved.history import History
from fslviz.training.saved.model import Tensors, prefixed, under

if TYPE_CHECKING:
    from accelerate import Accelerator

_VAL_BATCH = 64
_CENTRE_IMAGES = 256
_TEMPERATURE_RATE = {"adam": 3e-3, "sgd": 1e-2}


class Diverged(FslvizError):
    pass


@contextmanager
def prepared(
    dataset: Dataset, recipe: Recipe, vectors: NodeVectors, stored: Checkpoint | None
) -> Iterator["Trainer"]:
    accelerator = _accelerator(recipe)
    # The other processes then find the downloads and the features in the cache.
    with accelerator.main_process_first(), seeded(recipe.seed):
        assembly = assemble(dataset, recipe, vectors, stored.start if stored else None)
    way_out = _way_out(recipe)
    with ThreadPoolExecutor(1 if accelerator.device.type == "cpu" else 8) as decoders, enough_memory(way_out):
        trainer = Trainer(dataset, recipe, assembly, accelerator, decoders)
        trainer.require_memory()
        if stored:
            trainer.restore(stored.tensors, stored.header.trainer)
        yield trainer


def _way_out(recipe: Recipe) -> str:
    return f"Lower --size or {'--batch' if recipe.batch else '--queries'}."


def precision_of(recipe: Recipe, device: torch.device) -> str:
    """Return the mixed precision to use. `auto` is what `accelerate launch` set, or else half precision on CUDA."""
    if recipe.precision != "auto":
        return recipe.precision or "no"
    # The launcher sets this to "no" when it was asked for nothing.
    if (asked := os.environ.get("ACCELERATE_MIXED_PRECISION", "no")) != "no":
        return asked
    if device.type != "cuda" or recipe.frozen:
        return "no"
    return "bf16" if half_type(device) == torch.bfloat16 else "fp16"


def _accelerator(recipe: Recipe) -> "Accelerator":
    from accelerate import Accelerator, InitProcessGroupKwargs
    from accelerate.state import AcceleratorState

    device = chosen_device()
    precision, no_gpu = precision_of(recipe, device), device.type == "cpu"
    if precision == "fp16" and no_gpu:
        raise FslvizError("--precision fp16 needs a GPU. On a CPU, use no or bf16.")
    if device.type == "cuda":
        torch.cuda.set_device(device)  # Accelerate takes the current one.
    # Accelerate's state is global, and only a private call clears an earlier run's precision and device. In a
    # version without that call, Accelerate itself refuses a second run in this process with another precision.
    with suppress(AttributeError, TypeError):
        AcceleratorState._reset_state(reset_partial_state=not torch.distributed.is_initialized())
    # The other processes wait while the first one embeds the images.
    patience = InitProcessGroupKwargs(timeout=timedelta(hours=12))
    # Accelerate joins CPU processes into one run only if it is told that they are that.
    return Accelerator(mixed_precision=precision, cpu=no_gpu, kwargs_handlers=[patience])


@contextmanager
def seeded(*parts: int) -> Iterator[None]:
    """Seed torch's global generators, for dropout and new weights, and restore their state afterwards."""
    with torch.random.fork_rng([device] if (device := chosen_device()).type == "cuda" else []):
        torch.manual_seed(int(np.random.SeedSequence(parts).generate_state(1)[0]))
        yield


class Trainer:
    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        assembly: Assembly,
        accelerator: "Accelerator",
        decoders: Executor,
    ) -> None:
        self.recipe, self.assembly, self.accelerator = recipe, assembly, accelerator
        self.history, self.best = History(), Tensors()
        processes = accelerator.process_index, accelerator.num_processes
        if recipe.batch and recipe.batch < 2 * processes[1]:
            raise FslvizError(
                f"{processes[1]} processes share each batch, so it needs {2 * processes[1]} images."
            )
        given = assembly.start.part.preprocessing
        steps = given.steps if given else ONE_SQUARE
        self.batches = Batches(dataset, recipe, assembly.features, decoders, *processes, steps)
        self._learner = assembly.learner.to(accelerator.device)
        optimiser = self._optimiser()
        self._rates = [group["lr"] for group in optimiser.param_groups]
        self._wrapped, self._stepper = accelerator.prepare(self._learner, optimiser)
        rng = np.random.default_rng(recipe.seed)
        self._centre_rows = rng.permutation(dataset.rows_in("train"))[:_CENTRE_IMAGES]
        pools = [rng.permutation(dataset.pool(c))[: recipe.val_images] for c in dataset.classes_in("val")]
        self._val_rows, self._val_classes = np.sort(np.concatenate(pools)), dataset.classes_in("val")
        self._val_draws = validation_draws(dataset.only(self._val_rows), recipe.seed, recipe.shot or 1)

    def step(self, batch: Batch, stop: bool = False) -> bool:
        """Take one optimiser step, and return whether any process wants to stop."""
        accelerator, step = self.accelerator, self.history.step
        for group, rate in zip(self._stepper.param_groups, self._rates, strict=True):
            group["lr"] = rate * self.recipe.rate(step)
        self._wrapped.train()
        with seeded(self.recipe.seed, step, accelerator.process_index):
            loss = self._wrapped(batch.to(accelerator.device))
        self._stepper.zero_grad()
        accelerator.backward(loss)
        self._stepper.step()
        mean, stopping = accelerator.reduce(
            torch.stack([loss.detach(), loss.new_tensor(stop)]), "mean"
        ).tolist()
        if not math.isfinite(mean):
            raise Diverged(f"The loss is no longer a number at step {step + 1:,}: a lower --lr may help.")
        self.history.losses.append(mean)
        return stopping > 0

    @torch.no_grad()
    def validate(self) -> bool:
        """Measure val accuracy, keep the weights if they are the best so far, and return whether they are.

        Only one process does this.
        """
        learner = self._learner.eval()
        encoder, knowledge = learner.encoder, learner.knowledge
        if self.recipe.objective == "easy":
            encoder.centre.copy_(centre_of(self._run(encoder.network, self._centre_rows)))
        known = knowledge().cpu()[self._val_classes] if knowledge else None
        accuracy = self._val_draws.accuracy(learner.method(), self._run(encoder, self._val_rows), known)
        if improved := self.history.validated(accuracy):
            self.best = _copied(learner.state_dict())
        return improved

    def state(self) -> tuple[Tensors, dict[str, Any]]:
        """Return the state to checkpoint. Learning rates, batches and random numbers follow from the step."""
        tensors = prefixed("now", _copied(self._learner.state_dict())) | prefixed("best", self.best)
        for number, moments in self._stepper.state_dict()["state"].items():
            tensors |= prefixed(f"optimiser.{number}", _copied(moments))
        scaler = self.accelerator.scaler
        about = {"val": list(self.history.val), "scaler": scaler and scaler.state_dict()}
        return tensors | {"losses": torch.tensor(self.history.losses, dtype=torch.float64)}, about

    def restore(self, tensors: Tensors, about: dict[str, Any]) -> None:
        self._learner.load_state_dict(under("now", tensors))
        self.best, self.history = (
            under("best", tensors),
            History(tensors["losses"].tolist(), list(about["val"])),
        )
        state, parameters = {}, [p for group in self._stepper.param_groups for p in group["params"]]
        for number, parameter in enumerate(parameters):
            # In the parameter's own memory layout, or the sums would round differently.
            if moments := under(f"optimiser.{number}", tensors):
                state[number] = {
                    name: value.clone() if name == "step" else torch.empty_like(parameter).copy_(value)
                    for name, value in moments.items()
                }
        self._stepper.load_state_dict(self._stepper.state_dict() | {"state": state})
        if self.accelerator.scaler and about["scaler"]:
            self.accelerator.scaler.load_state_dict(about["scaler"])

    def estimate(self) -> float:
        """Estimate the seconds that the remaining steps will take, by timing a few and then undoing them."""
        before, left, times = self.state(), self.recipe.steps - self.history.step, list[float]()
        enough = False
        while not enough:
            start = time.perf_counter()
            enough = self.step(self.batches[self.history.step], len(times) > 0 and sum(times) > 1)
            times.append(time.perf_counter() - start)
        rows, start = self._val_rows[: _VAL_BATCH // 4], time.perf_counter()
        if self.recipe.frozen:
            self.validate()
            validation = time.perf_counter() - start
        else:  # The network takes nearly all of the time, and a few images are enough to measure it.
            self._run(self._learner.eval().encoder, rows)
            images = len(self._val_rows) + _CENTRE_IMAGES * (self.recipe.objective == "easy")
            validation = (time.perf_counter() - start) * images / len(rows)
        self.restore(*before)
        validations = math.ceil(left / self.recipe.validate_every) + (not self.history.val)
        return left * float(np.median(times[1:])) + validations * validation  # The first step warms up.

    def require_memory(self) -> None:
        """Raise an error if a step on the CPU would not fit in memory.

        A GPU raises its own error when it is full, but a CPU swaps or the process is silently killed.
        """
        network = self._learner.encoder.network
        if network is None or self.accelerator.device.type != "cpu":
            return
        weights, kept = {each.data_ptr() for each in network.parameters()}, {}

        def count(tensor: Tensor) -> None:
            kept[tensor.data_ptr()] = tensor

        recipe, one = self.recipe, self.batches.inputs(self._val_rows[:1])
        with torch.autograd.graph.saved_tensors_hooks(count, lambda nothing: nothing):
            network.eval()(one)
        images = recipe.batch or (recipe.way or 0) * ((recipe.shot or 0) + (recipe.queries or 0))
        images *= 2 if recipe.objective == "easy" or recipe.align_weight is not None else 1
        needed = images * sum(tensor.nbytes for address, tensor in kept.items() if address not in weights)
        if needed > (free := psutil.virtual_memory().available):
            raise FslvizError(
                f"A step would take over {needed / 1e9:.0f} GB of memory, and {free / 1e9:.0f} GB are free. "
                + _way_out(recipe)
            )

    @property
    def devices(self) -> str:
        device, processes, threads = (
            self.accelerator.device,
            self.accelerator.num_processes,
            torch.get_num_threads(),
        )
        one = torch.cuda.get_device_name(device) if device.type == "cuda" else "this machine's GPU"
        one = f"{threads} CPU thread{'s' * (threads > 1)}" if device.type == "cpu" else one
        return f"{processes} processes, each with {one}" if processes > 1 else one

    @torch.no_grad()
    def _run(self, module: Any, rows: np.ndarray) -> Tensor:
        chunks = np.array_split(rows, math.ceil(len(rows) / _VAL_BATCH))
        return torch.cat(
            [module(self.batches.inputs(chunk).to(self.accelerator.device)).cpu() for chunk in chunks]
        )

    def _optimiser(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        rates = {"encoder": recipe.lr, "log_temperature": _TEMPERATURE_RATE[str(recipe.optimiser)]}
        groups: dict[str, dict[str, Any]] = {}
        for name, parameter in self._learner.named_parameters():
            owner = name.partition(".")[0]
            if parameter.requires_grad:
                groups.setdefault(owner, {"params": [], "lr": rates.get(owner, recipe.head_lr)})[
                    "params"
                ].append(parameter)
        decay, momentum = recipe.weight_decay or 0, recipe.momentum or 0
        if recipe.optimiser == "adam":
            return torch.optim.Adam(list(groups.values()), weight_decay=decay, fused=recipe.frozen or None)
        nesterov = recipe.objective == "easy" and momentum > 0
        return torch.optim.SGD(
            list(groups.values()), momentum=momentum, weight_decay=decay, nesterov=nesterov
        )


def _copied(tensors: Tensors) -> Tensors:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in tensors.items()}
