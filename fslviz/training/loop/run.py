"""A training run from its start to a saved model: checkpoints, stopping, resuming and progress reports."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from fslviz.data.dataset import Dataset
from fslviz.knowledge.vectors import NodeVectors
from fslviz.progress import Pace, duration, listening, progress, time_left
from fslviz.training.loop.checkpoints import Checkpoint, Header, inputs_of
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.loop.trainer import Diverged, Trainer, prepared
from fslviz.training.recipes import Recipe
from fslviz.training.saved.model import Model, save_model
from fslviz.training.saved.packing import packed, quick_fits, quick_part, quick_summary

CHECKPOINT_SECONDS = 30.0
_MOST_TIME_SAVING = 0.05  # the largest share of the run's time that goes on writing checkpoints
_FEWEST_STEPS_TO_TIME = 20


class Stopped(KeyboardInterrupt):
    """The run ended early because it was asked to. The message says how to go on."""


@dataclass
class TrainingRun:
    dataset: Dataset
    recipe: Recipe
    vectors: NodeVectors
    folder: RunFolder
    tell: Callable[[str], object]
    checkpoint_seconds: float | None = None
    opened: dict[str, Any] | None = None  # the arguments of `open`, for the app to resume with
    _reported: float = 0.0

    def quick(self) -> Model:
        """Run the quick fit and save the model. It has no checkpoints, but resumes from its cached stages."""
        start = time.monotonic()
        with listening(self._preparing, also=True):
            fits = quick_fits(self.dataset, self.recipe, self.vectors)
            parts = [quick_part(fit) for fit in fits]
        summary = quick_summary(fits) | {"seconds": round(time.monotonic() - start, 1)}
        return save_model(
            packed(self.folder.path, self.dataset, self.recipe, self.vectors, parts, summary, [])
        )

    def loop(self, stored: Checkpoint | None) -> Model | None:
        """Run the training loop, from `stored` if given, and save the model. Only the main process returns it."""
        with ExitStack() as stack:
            with listening(self._preparing, also=True):
                trainer = stack.enter_context(prepared(self.dataset, self.recipe, self.vectors, stored))
            interrupted = stack.enter_context(_stop_requests())
            seconds, main = stored.header.seconds if stored else 0.0, trainer.accelerator.is_main_process
            if stored:
                self.tell(f"Resuming at step {trainer.history.step:,}.")
            left = self.recipe.steps - trainer.history.step
            expected = trainer.estimate() if left >= _FEWEST_STEPS_TO_TIME else None
            if expected:
                self.tell(f"This will take about {duration(expected)} on {trainer.devices}.")
            began = time.monotonic() - seconds
            try:
                self._steps(trainer, lambda: interrupted.is_set() or self.folder.stop_asked, began, expected)
            except Diverged as error:
                if main and not trainer.history.summary()["step"]:
                    raise
                self.tell(f"{error} The best step before that is saved.")
            if not main:
                return None
            trainer.assembly.learner.load_state_dict(trainer.best)
            summary = trainer.history.summary() | {"seconds": round(time.monotonic() - began, 1)}
            parts, inherited = [trainer.assembly.packed_part()], trainer.assembly.start.inherited
            return save_model(
                packed(self.folder.path, self.dataset, self.recipe, self.vectors, parts, summary, inherited)
            )

    def _steps(
        self, trainer: Trainer, asked: Callable[[], bool], began: float, expected: float | None
    ) -> None:
        recipe, history, main = self.recipe, trainer.history, trainer.accelerator.is_main_process
        first, pace, due = history.step, Pace(), 0.0

        def left() -> float | None:
            measured = pace.seconds_left("Training", history.step, recipe.steps)
            if expected and history.step - first < recipe.validate_every:  # No validation has been timed yet.
                return expected * (recipe.steps - history.step) / (recipe.steps - first)
            return measured

        def after_step(stopping: bool) -> None:
            nonlocal due
            step = history.step
            scheduled = step % recipe.validate_every == 0 or step == recipe.steps
            if scheduled and all(step != done for done, _ in history.val):
                self._tell_validation(trainer, trainer.validate(), left())
            if stopping or (time.monotonic() >= due and step < recipe.steps):
                due = self._checkpoint(trainer, time.monotonic() - began)
            self._report(
                stopping, lambda: {"done": step, "total": recipe.steps, "left": left()} | history.summary()
            )

        if main:
            self._report(
                True, lambda: {"done": first, "total": recipe.steps, "left": expected} | history.summary()
            )
            after_step(False)
        with ThreadPoolExecutor(1) as ahead, progress("Training", recipe.steps - first) as advance:
            upcoming = ahead.submit(trainer.batches.__getitem__, first)
            while history.step < recipe.steps:
                batch, upcoming = (
                    upcoming.result(),
                    ahead.submit(trainer.batches.__getitem__, history.step + 1),
                )
                stopping = trainer.step(batch, asked()) and history.step < recipe.steps
                if main:
                    after_step(stopping)
                    advance(1)
                if stopping:
                    trainer.accelerator.wait_for_everyone()  # A launcher ends them all when the first exits.
                    raise Stopped(
                        f"Stopped at step {history.step:,} of {recipe.steps:,}. --resume goes on from there."
                    )

    def _checkpoint(self, trainer: Trainer, seconds: float) -> float:
        """Save a checkpoint, and return the time at which the next one is due."""
        start, (tensors, about) = time.monotonic(), trainer.state()
        inputs, begun = inputs_of(self.dataset, self.recipe, self.vectors), trainer.assembly.start
        header = Header(self.recipe, self.dataset.name, inputs, begun.part, begun.inherited, seconds, about)
        Checkpoint(header, tensors).save(self.folder.checkpoint)
        now = time.monotonic()
        if self.checkpoint_seconds is not None:
            return now + self.checkpoint_seconds
        return now + max(CHECKPOINT_SECONDS, (now - start) / _MOST_TIME_SAVING)

    def _tell_validation(self, trainer: Trainer, best: bool, left: float | None) -> None:
        history, steps = trainer.history, self.recipe.steps
        recent = history.losses[-self.recipe.validate_every :]
        parts = [f"loss {sum(recent) / len(recent):.3f}"] if recent else []
        parts.append(
            f"val {history.val[-1][1]:.1f}%" + (" (the best so far)" if (best and bool(recent)) else "")
        )
        self.tell(
            f"Step {history.step:,} of {steps:,}: {', '.join(parts)}{time_left(left if recent else None)}."
        )

    def _report(self, now: bool, status: Callable[[], dict[str, Any]]) -> None:
        if now or time.monotonic() - self._reported > 1:
            dataset = self.dataset
            about = {
                "recipe": self.recipe.name,
                "data": dataset.name,
                "opened": self.opened,
                "target": dataset.target,
                "setting": dataset.setting,
            }
            self.folder.report(**about | {"title": "Training"} | status())
            self._reported = time.monotonic()

    def _preparing(self, title: str, done: int, total: int) -> None:
        if self.folder.stop_asked:
            raise Stopped("Stopped before the first step. The images that are done are kept.")
        self._report(done == 0, lambda: {"title": title, "done": done, "total": total})


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl-C or SIGTERM sets, so that the step can be saved. A second acts as usual."""
    asked = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def handle(number: int, frame: object) -> None:
        asked.set()
        signal.signal(number, usual[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, handle)
    try:
        yield asked
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
