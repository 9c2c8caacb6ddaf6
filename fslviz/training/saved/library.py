"""Where the user's models are: in fslviz's own folder, or wherever `train --out` put them."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import nn

from fslviz.data.opening import PathLike, existing
from fslviz.errors import FslvizError, require_kind
from fslviz.storage import data_dir, key_of, write_json
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.saved.card import CARD_FILE, CHECKPOINT_FILE, WEIGHTS_FILE
from fslviz.training.saved.model import Model, read_model


def models_dir() -> Path:
    return data_dir() / "models"


def find_model(name: PathLike) -> Path:
    """Return a model's folder, given the folder, a file in it, or the name of a model in fslviz's own folder."""
    require_kind(name, str | os.PathLike, "a saved model's folder or name")
    try:
        path = existing(name, "model").resolve()
    except FslvizError:
        if not (str(name).strip() and (models_dir() / name).is_dir()):
            raise
        return (models_dir() / name).resolve()
    if path.is_dir():
        return path
    if path.name in (CARD_FILE, CHECKPOINT_FILE) or (
        path.name == WEIGHTS_FILE and path.with_name(CARD_FILE).exists()
    ):
        return path.parent
    raise FslvizError(
        f"{path.name} is not a saved model's folder. A .safetensors file of weights is a --backbone."
    )


def load_model(name: PathLike) -> Model:
    """Read a saved model.

    Args:
        name: Its folder, or its name in fslviz's own data folder.

    Returns:
        The model, with its `card` and `folder`, for `open(model=)` and `training_curves`.
    """
    return read_model(find_model(name))


def load_models(given: PathLike | Model | Iterable[PathLike | Model]) -> list[Model]:
    """Load one model or several, given in a list or separated by commas."""
    models: dict[Path, Model] = {}
    if isinstance(given, nn.Module | Mapping):
        raise FslvizError("model takes what fslviz.train saved. Give your own nn.Module as backbones=.")
    for entry in [given] if isinstance(given, str | Model) or not isinstance(given, Iterable) else given:
        listed = isinstance(entry, str) and "," in entry and not Path(entry).expanduser().exists()
        for each in filter(str.strip, str(entry).split(",")) if listed else [entry]:
            model = each if isinstance(each, Model) else load_model(each)
            models.setdefault(model.folder, model)
    names = names_of(list(models))
    return [replace(model, alias=model.alias or names[folder]) for folder, model in models.items()]


def names_of(folders: Sequence[Path]) -> dict[Path, str]:
    """Give each model folder a unique name, without the commas and @ that lists of methods use."""
    uses, names = Counter(folder.name for folder in folders), dict[Path, str]()
    for folder in sorted(folders):
        own = uses[folder.name] == 1 or folder.parent == models_dir().resolve()
        name = stem = re.sub(
            "[,@]", "-", folder.name if own else f"{folder.parent.name}-{folder.name}"
        ).strip()
        for number in range(2, len(folders) + 2):
            name = f"{stem}-{number}" if name in names.values() else name
        names[folder] = name
    return names


def remember(folder: Path) -> None:
    """Record a model's folder so that the app lists it. A failure here is ignored, and does not affect the model."""
    if folder.parent != models_dir().resolve():
        with suppress(FslvizError):
            write_json(_pointer_to(folder), {"folder": str(folder)})


def forget(folder: Path) -> None:
    with suppress(OSError):
        _pointer_to(folder).unlink()


def _pointer_to(folder: Path) -> Path:
    return data_dir() / "models-elsewhere" / f"{key_of(str(folder))}.json"


def model_folders() -> list[Path]:
    """List the folders of saved models and unfinished runs, the latest first."""
    folders = {folder.resolve() for folder in models_dir().glob("*")}
    for pointer in data_dir().glob("models-elsewhere/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            folders.add(Path(json.loads(pointer.read_bytes())["folder"]))
    changed = {}
    for run in map(RunFolder, folders):
        with suppress(OSError):
            if run.has_model or run.unfinished:
                changed[run.path] = run.path.stat().st_mtime
    return sorted(changed, key=changed.__getitem__, reverse=True)
