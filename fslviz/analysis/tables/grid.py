"""Accuracies that are kept under a key for all that they depend on, so that a stopped table goes on."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fslviz.analysis.evaluation import evaluate
from fslviz.analysis.tables.table import Line, Table
from fslviz.errors import FslvizError
from fslviz.methods.own import OwnMethod
from fslviz.storage import cache_key, caching, key_of
from fslviz.tensor_files import load_tensors, save_tensors
from fslviz.workspace import AnyMethod, BoundMethod, Workspace


def kept_scores(
    workspace: Workspace, methods: Mapping[Any, AnyMethod], episodes: int, folder: Path, **settings: Any
) -> dict[Any, np.ndarray]:
    """Each method's accuracy in each episode."""
    found, paths = {}, {}
    for label, bound in zip(methods, map(workspace.method, methods.values()), strict=True):
        if bound.can_rerun and not isinstance(
            bound.method, OwnMethod
        ):  # No key can cover the user's own code.
            paths[label] = folder / f"{cache_key(_key(workspace, bound), episodes, settings)}.safetensors"
    for label, path in paths.items():
        with suppress(OSError, FslvizError):  # Missing or damaged scores are measured again.
            found[label] = load_tensors(path)[0]["accuracies"].numpy()
    if missing := {str(label): label for label in methods if label not in found}:
        run = evaluate(
            workspace, {name: methods[label] for name, label in missing.items()}, episodes, **settings
        )
        for name, accuracies in run.accuracies.items():
            found[missing[name]] = accuracies.to_numpy()
            if missing[name] in paths:
                with caching():
                    save_tensors(paths[missing[name]], {"accuracies": torch.tensor(found[missing[name]])})
    return {label: found[label] for label in methods}


def fill(
    table: Table,
    workspace: Workspace,
    methods: Mapping[Line, AnyMethod],
    columns: Mapping[str, Mapping[str, Any]],
    episodes: int,
    folder: Path,
) -> None:
    """Score each line of a table in each column's episodes."""
    for column, settings in columns.items():
        for (group, row), scores in kept_scores(workspace, methods, episodes, folder, **settings).items():
            table.add(group, row, column, scores)


def _key(workspace: Workspace, bound: BoundMethod) -> str:
    found = workspace.dataset.domain_of.tolist() if workspace.dataset.find_styles else None
    return key_of(workspace.dataset.draws_key, found, bound.workspace.identity, repr(bound.method))
