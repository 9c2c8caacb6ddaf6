"""The accuracy tables of the README and of docs/results.md, on test classes.

python benchmarks/accuracy.py demo
python benchmarks/accuracy.py demo cifar_fs.zip office31.zip --table spaces,peers,adapted-peers,order
"""

from pathlib import Path
from typing import Any

import numpy as np

from common import batches, interval, open_data, open_untrained, parser_for, print_table
from fslviz.analysis.evaluating import evaluate
from fslviz.analysis.mistakes import labelling_order
from fslviz.methods import METHODS, find_method
from fslviz.methods.gml import BEST
from fslviz.workspace import Workspace

OURS = ["protonet", "gpn", "gml", "gpn+gml", "gml-paper", "mixture"]
PEERS: dict[str, Any] = {name: find_method(name) for name in METHODS if name not in (*OURS, "zero-shot")}
# Tuning for uneven queries costs PT-MAP its lead on balanced ones, so it also runs as published.
PEERS["pt-map, published"] = find_method("pt-map", temperature=10.0, centre=True)


def readme(data: str, episodes: int) -> dict[str, dict[str, str]]:
    views = {
        "No training: DINOv2-S + CLIP, raw": open_untrained(data, space="raw"),
        "No training: styles found and removed": open_untrained(data),
        "Adapter from other classes: ResNet-18 + DINOv2-S": open_data(data),
    }
    rows = {"ProtoNet": "protonet", "Zero-shot CLIP": "zero-shot", "GPN": "gpn"}
    rows |= {f"`{name}`": name for name in ("gml-paper", "gml", "gpn+gml")}
    columns = {}
    for title, view in views.items():
        means = evaluate(view, rows | PEERS, episodes).accuracies.mean()
        means["The best of twelve peers"] = means[list(PEERS)].max()
        columns[title] = {row: f"{mean:.1f}%" for row, mean in means.drop(list(PEERS)).items()}
        if not view.reads_text:
            columns[title]["Zero-shot CLIP"] = ""
    return columns


def spaces(data: str, episodes: int) -> dict[str, dict[str, str]]:
    workspace, methods = open_untrained(data), ["protonet", "gml", "zero-shot", "gpn", "gpn+gml"]
    columns: dict[str, dict[str, str]] = {f"`{name}`": {} for name in methods}
    for backbones, able in (("resnet18,dinov2", methods[:2]), ("dinov2,clip", methods)):
        for space in (each for each in ("raw", "aligned", "by-domain") if each in workspace.spaces):
            table = evaluate(workspace.using(backbones, space), able, episodes).accuracies
            for name in methods:
                columns[f"`{name}`"][f"`{backbones}`, {space}"] = (
                    interval(table[name]) if name in able else ""
                )
    return columns


def _against_peers(workspace: Workspace, episodes: int) -> dict[str, dict[str, str]]:
    """Balanced / Dirichlet(2) queries. The two runs share classes and support, so their mean is paired."""
    methods = {name: name for name in (*OURS, "zero-shot")} | PEERS
    runs = [evaluate(workspace, methods, episodes, imbalance=alpha) for alpha in (None, 2)]
    summaries, mean = [run.summary() for run in runs], (runs[0].accuracies + runs[1].accuracies) / 2
    best = mean[list(PEERS)].mean().idxmax()
    columns = {
        heading: {name: " / ".join(f"{each[column][name]:.1f}" for each in summaries) for name in methods}
        for heading, column in (("Accuracy", "accuracy"), ("Calibration error", "calibration_error"))
    }
    return columns | {
        f"Mean, less {best}'s": {name: interval(mean[name] - mean[best], "+") for name in methods}
    }


def order(data: str, episodes: int) -> dict[str, dict[str, str]]:
    """Accuracy by when a label was given, and the control: the same rounds with no label committed."""
    hits, control = [], []
    for task, truth in batches(open_data(data), episodes):
        turns, labels = labelling_order(task, BEST)
        hits.append(np.take_along_axis(labels == truth.numpy(), turns, axis=1))
        control.append((BEST.without_committing(task).labels == truth).numpy())
    right, uncommitted = (100 * np.concatenate(each) for each in (hits, control))
    cells = {f"Fifth {n}": interval(part.mean(1)) for n, part in enumerate(np.split(right, 5, axis=1), 1)}
    return {"`gml`": cells | {"Gain over committing no label": interval((right - uncommitted).mean(1), "+")}}


TABLES = {
    "readme": readme,
    "spaces": spaces,
    "peers": lambda data, episodes: _against_peers(open_untrained(data), episodes),
    "adapted-peers": lambda data, episodes: _against_peers(open_data(data), episodes),
    "order": order,
}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--table", default="readme", help=f"Any of {', '.join(TABLES)}.")
    parser.add_argument("--episodes", type=int, default=2000)
    given = parser.parse_args()
    for make in [TABLES[name] for name in given.table.split(",")]:
        for source in given.data:
            found = make(source, given.episodes)
            lines = [[row, *(column[row] for column in found.values())] for row in next(iter(found.values()))]
            print_table([Path(source).stem, *found], lines)
