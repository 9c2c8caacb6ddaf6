"""What the benchmarks share: the data sets named on the command line, and episodes as ready tasks."""

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fslviz.analysis.evaluation import mean_and_interval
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


def open_data(data: str) -> Workspace:
    table = Path(data).with_name(f"{Path(data).stem}-classes.csv")
    return open_workspace(data, DEMO_BACKBONES, classes=table if table.exists() else None)


def open_untrained(data: str, tables: Path, side: str, backbones: str = "dinov2,clip") -> Workspace:
    """With the class table NAME-tune.csv or NAME-report.csv, which has test classes alone."""
    return open_workspace(data, backbones, "aligned", tables / f"{Path(data).stem}-{side}.csv")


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
