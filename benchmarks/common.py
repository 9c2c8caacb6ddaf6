"""What the benchmarks share: the data sets named on the command line, and episodes as ready tasks."""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.data.demo import DEMO_DIR
from fslviz.features.sources import DEMO_BACKBONES
from fslviz.methods.task import Task
from fslviz.workspace import Workspace, open_workspace

Batches = list[tuple[Task, torch.Tensor]]  # with the queries' true labels


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "data", nargs="+", help="DATA. A table NAME-classes.csv beside it is used as --classes."
    )
    return parser


def class_table(data: str) -> Path | None:
    beside = Path(data).with_name(f"{Path(data).stem}-classes.csv")
    return DEMO_DIR / "classes.csv" if data == "demo" else beside if beside.exists() else None


def open_data(data: str) -> Workspace:
    return open_workspace(data, DEMO_BACKBONES, classes=None if data == "demo" else class_table(data))


def open_untrained(data: str, split: str = "test", space: str = "aligned") -> Workspace:
    """The classes of one split alone, as test classes: nothing is left to train on, as in most users' data.

    Data without a class table is taken whole.
    """
    if (table := class_table(data)) is None:
        return open_workspace(data, "dinov2,clip", space)
    classes = pd.read_csv(table, dtype=str)
    with tempfile.TemporaryDirectory() as folder:
        alone = Path(folder) / "classes.csv"
        classes[classes["split"] == split][["label", "synset"]].assign(split="test").to_csv(
            alone, index=False
        )
        return open_workspace(data, "dinov2,clip", space, alone)


def batches(workspace: Workspace, episodes: int, knowledge: bool = False, **settings: Any) -> Batches:
    return [
        (workspace.task(chunk, knowledge), torch.from_numpy(np.stack([e.query_labels for e in chunk])))
        for chunk in workspace.episodes(episodes, **settings).chunks(250)
    ]


def interval(values: Any, sign: str = "") -> str:
    mean, half_width = mean_and_interval(np.asarray(values))
    return f"{mean:{sign}.1f} ± {half_width:.1f}"


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for cells in [headings, ["---"] * len(headings), *rows]:
        print(re.sub(r"(?<=[ (])-(?=\d)", "−", f"| {' | '.join(cells)} |"))
    print(flush=True)
