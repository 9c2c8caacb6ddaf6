"""Accuracy on specialist pictures, for the tables of docs/results.md. Each data set is a folder or a zip.

python benchmarks/specialists.py cells.zip solar.zip tiles.zip steel.zip
python benchmarks/specialists.py cells.zip --pooling global centre unusual texture peaks auto
python benchmarks/specialists.py cells.zip --shift tecom cellavision
python benchmarks/specialists.py tiles.zip --ignore-groups
python benchmarks/specialists.py cells.zip solar.zip tiles.zip steel.zip --queries 5 --refit

A refit chooses the constants of `auto` on all the data sets but one, in turn, and scores `gml` with them on that one.
"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import fslviz
from common import print_table
from fslviz.data.episodes.sets import Episodes
from fslviz.methods.gml import BEST
from fslviz.methods.weighing import WEIGHING, WeighingConstants
from fslviz.workspace import Workspace

METHODS = "gml,linear,protonet"
_MOST_WAYS = 5
_GRID = {"noise": (0.25, 0.5, 1.0), "temperature": (1.0, 2.0, 4.0), "halving_scatter": (0.3, 1.0, 3.0)}


def opened(data: Path, pooling: str = "auto", ignore_groups: bool = False) -> tuple[Workspace, int]:
    """The data, in `by-domain` if it has domains, and the number of ways."""
    view = fslviz.open(data, pooling=pooling, columns="group=" if ignore_groups else None)
    way = min(_MOST_WAYS, len(view.dataset.classes))
    return view.using(space="by-domain") if "by-domain" in view.spaces else view, way


def accuracy_with(constants: WeighingConstants, view: Workspace, episodes: Episodes) -> float:
    hits = []
    for chunk in episodes.chunks(50):
        rows = torch.from_numpy(np.stack([each.rows for each in chunk]))
        task = view.pooled.choice(chunk, constants).applied_to(
            view.using(pooling="global").task(chunk), view.pooled.parts(rows)
        )
        hits.append(BEST(task).labels.numpy() == np.stack([each.query_labels for each in chunk]))
    return 100 * float(np.concatenate(hits).mean())


def refit(views: dict[str, tuple[Workspace, int]], count: int, drawn: dict[str, Any]) -> None:
    grid = [WeighingConstants(*values) for values in product(*_GRID.values())]
    episodes = {name: view.episodes(count, way=way, shot=5, **drawn) for name, (view, way) in views.items()}
    scores = pd.DataFrame(
        {
            name: [accuracy_with(each, view, episodes[name]) for each in grid]
            for name, (view, _) in views.items()
        }
    )
    rows = []
    for name in views:
        best = scores.drop(columns=name).mean(axis=1).idxmax()
        chosen = ", ".join(f"{getattr(grid[best], field):g}" for field in _GRID)
        rows.append([name, chosen, *(f"{scores[name][place]:.1f}" for place in (best, grid.index(WEIGHING)))])
    print_table(["Held out", f"Chosen on the others: {', '.join(_GRID)}", "With those", "As shipped"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--pooling", nargs="+", default=["auto"])
    parser.add_argument("--shift", nargs=2, default=[None, None], metavar=("SUPPORT", "QUERIES"))
    parser.add_argument("--ignore-groups", action="store_true")
    parser.add_argument("--queries", type=int, default=7)
    parser.add_argument("--episodes", type=int, default=300)
    parser.add_argument("--refit", action="store_true")
    given = parser.parse_args()
    drawn = dict(zip(("support_domain", "query_domain"), given.shift, strict=True), queries=given.queries)
    if given.refit:
        refit({data.stem: opened(data) for data in given.data}, given.episodes, drawn)
        return
    for data in given.data:
        for pooling in given.pooling:
            view, way = opened(data, pooling, given.ignore_groups)
            for shot in (5, 1):
                summary = fslviz.evaluate(
                    view, METHODS, given.episodes, way=way, shot=shot, **drawn
                ).summary()
                print(f"\n{data.name}, {pooling}, {view.space}, {way}-way {shot}-shot")
                print(summary[["accuracy", "ci95", "ci95_data", "chance"]].round(1).to_string(), flush=True)


if __name__ == "__main__":
    main()
