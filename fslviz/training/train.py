"""Train a model into a folder. What is there is replaced only on request."""

import os
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError
from fslviz.knowledge.vectors import NodeVectors
from fslviz.progress import listening
from fslviz.training.loop.checkpoints import Checkpoint, read_checkpoint
from fslviz.training.loop.run import TrainingRun
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.loop.starts import settled
from fslviz.training.loop.trainer import prepared
from fslviz.training.recipes import Recipe, checked, network_named, option, steps_for
from fslviz.training.saved.library import models_dir
from fslviz.training.saved.model import Model, read_model
from fslviz.training.saved.part import has_other_array

DEFAULT_RECIPE = "quick"


def default_folder(dataset: Dataset, recipe: str) -> Path:
    return models_dir() / re.sub(r"[^\w+-]+", "-", f"{dataset.name}-{recipe}").strip("-")


def estimate_time(
    dataset: Dataset,
    vectors: NodeVectors,
    name: str | None,
    out: Path | None,
    changes: dict[str, Any],
    resume: bool,
) -> dict[str, Any]:
    """Estimate a run's time without writing anything. Return the `recipe` in words, `seconds` and `devices`."""
    recipe, stored = _plan(dataset, vectors, name, _folder(dataset, name, out), changes, resume)
    if recipe.name == "quick":
        raise FslvizError(
            "The recipe quick takes seconds once the images are embedded, and needs no estimate."
        )
    with prepared(dataset, recipe, vectors, stored) as trainer:
        return {"recipe": recipe.describe(), "seconds": trainer.estimate(), "devices": trainer.devices}


def is_main_process() -> bool:
    """Return whether this is a distributed run's main process. Accelerate knows too, but is slow to import."""
    return not any(int(os.environ.get(name, 0)) for name in ("RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK"))


def train_model(
    dataset: Dataset,
    vectors: NodeVectors,
    name: str | None,
    out: Path | None,
    changes: dict[str, Any],
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_seconds: float | None = None,
    tell: Callable[[str], object] = lambda line: None,
    opened: dict[str, Any] | None = None,
) -> Model | None:
    """Train a model and save it. Only the main process returns it; the others return None.

    With `resume` and no checkpoint, the run starts from the beginning.
    """
    if resume and overwrite:
        raise FslvizError("--resume goes on with a run and --overwrite begins anew. Give one of them.")
    main = is_main_process()
    folder = _folder(dataset, name, out)
    with folder.claimed() if main else listening(lambda *progress: None):
        if resume and folder.has_model and not folder.checkpoint.exists():
            model = read_model(folder.path)
            _require_same(model.card.recipe, dataset, name, changes, folder)
            other_array = any(has_other_array(part, dataset) for part in model.card.parts)
            if other_array or model.card.fingerprint != dataset.fingerprint:
                raise FslvizError(
                    f"{folder.path} holds a finished model of other data. Choose another --out."
                )
            tell("That run has finished already.")
            return model if main else None
        recipe, stored = _plan(dataset, vectors, name, folder, changes, resume)
        if main and not (stored or overwrite):
            _require_free(folder)
        run = TrainingRun(
            dataset, recipe, vectors, folder, tell if main else lambda line: None, checkpoint_seconds, opened
        )
        run.tell(f"{recipe.describe()}.")
        finished = (run.quick() if main else None) if recipe.name == "quick" else run.loop(stored)
    if finished:
        folder.clear()
    return finished


def _folder(dataset: Dataset, name: str | None, out: Path | None) -> RunFolder:
    return RunFolder((out or default_folder(dataset, name or DEFAULT_RECIPE)).expanduser().resolve())


def _plan(
    dataset: Dataset,
    vectors: NodeVectors,
    name: str | None,
    folder: RunFolder,
    changes: dict[str, Any],
    resume: bool,
) -> tuple[Recipe, Checkpoint | None]:
    if not (resume and folder.checkpoint.exists()):
        return settled(name or DEFAULT_RECIPE, dataset, changes), None
    stored = read_checkpoint(folder.checkpoint, dataset, vectors)
    _require_same(stored.header.recipe, dataset, name, changes, folder)
    return stored.header.recipe, stored


def _require_free(folder: RunFolder) -> None:
    if folder.checkpoint.exists():
        raise FslvizError(
            f"{folder.path} holds an unfinished run. Give --resume, --overwrite or another --out."
        )
    if folder.has_model:
        raise FslvizError(
            f"{folder.path} holds a model already. Give another --out, or --overwrite to replace it."
        )


def _require_same(
    recipe: Recipe, dataset: Dataset, name: str | None, changes: dict[str, Any], folder: RunFolder
) -> None:
    """Raise an error if the settings differ from those of the run being resumed. They may be repeated."""
    if name and name.strip().lower() != recipe.name:
        raise FslvizError(f"The run in {folder.path} has the recipe {recipe.name}, not {name}.")
    given, had = checked(changes), asdict(recipe)
    if "epochs" in given:
        given["steps"] = steps_for(given.pop("epochs"), dataset, recipe.batch or 1)
    if "way" in given:
        given["way"] = min(given["way"], len(dataset.classes_in("train")))
    if "backbone" in given and not recipe.frozen:
        given["backbone"], size = network_named(given["backbone"])
        given["size"] = given.get("size", size or recipe.size)
    for setting in (setting for setting in given if given[setting] != had[setting]):
        raise FslvizError(
            f"The run in {folder.path} has {option(setting)} {had[setting]}, not {given[setting]}, and --resume "
            "keeps a run's settings. To train a finished model further, name it with --start."
        )
