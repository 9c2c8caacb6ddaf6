"""GML against its peers on test classes, with both backbones in the adapted space.

python benchmarks/accuracy.py demo cifar_fs.zip office31.zip --table peers,floor,ablation,order
"""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from common import batches, interval, open_data, parser_for, print_table
from fslviz.analysis.evaluation import evaluate
from fslviz.analysis.mistakes import labelling_order
from fslviz.data.episodes.limits import query_limit
from fslviz.methods import METHODS, find_method
from fslviz.methods.gml import BEST
from fslviz.workspace import Workspace

OURS = ["gml", "gpn+gml", "gml-paper", "gpn"]
ABLATIONS: dict[str, dict[str, Any]] = {
    "No moving centroid (and so no rough clustering)": {"following": 0, "ccd": BEST.ccd + BEST.following},
    "No destyling": {"destyling": 0},
    "No blending with neighbours": {"smoothing": 0},
    "No test for even shares": {"even_within": 0},
    "No shares factor at all": {"shares": 0},
    "Equal weights for the backbones": {"trust": 0},
    "No KNN factors": {"knn": 0},
    "No funnel": {"m": 10_000, "n": 10_000},
}


def both_kinds(workspace: Workspace, methods: Any, episodes: int) -> list[pd.DataFrame]:
    return [evaluate(workspace, methods, episodes, imbalance=alpha).accuracies for alpha in (None, 2)]


def peers(workspaces: list[Workspace], episodes: int) -> None:
    """Balanced / Dirichlet(2) / their mean. The two runs share classes and support, so the mean is paired."""
    methods = {name: find_method(name) for name in METHODS if name != "gml-paper"}
    # Tuning for the mean costs PT-MAP its lead on balanced queries, so it also runs as published.
    methods["pt-map, published"] = find_method("pt-map", temperature=10.0, centre=True)
    rivals = [name for name in methods if name not in OURS]
    columns, errors = [], []
    for workspace in workspaces:
        runs = [evaluate(workspace, methods, episodes, imbalance=alpha) for alpha in (None, 2)]
        tables = [run.accuracies for run in runs]
        tables.append((tables[0] + tables[1]) / 2)
        cells = {f"`{name}`": " / ".join(f"{table[name].mean():.1f}" for table in tables) for name in methods}
        for kind, table in zip(("balanced", "Dirichlet", "mean"), tables, strict=True):
            best = table[rivals].mean().idxmax()
            cells[f"`gml` − best peer, {kind}"] = f"{interval(table['gml'] - table[best], '+')} ({best})"
        cells["`gpn+gml` − `gml`, mean"] = interval(tables[2]["gpn+gml"] - tables[2]["gml"], "+")
        columns.append(cells)
        errors.append(
            {f"`{n}`": " / ".join(f"{r.summary().calibration_error[n]:.1f}" for r in runs) for n in methods}
        )
    for table_columns, title in ((columns, "Accuracy"), (errors, "Calibration error")):
        _print(workspaces, title, table_columns)


def floor(workspaces: list[Workspace], episodes: int) -> None:
    """`gml` − `protonet` wherever it might fall below zero."""
    rows = []
    for workspace in workspaces:
        dataset = workspace.dataset
        cases: dict[str, dict[str, Any]] = {"mixed": {}, "Dirichlet(2)": {"imbalance": 2}}
        cases |= {
            f"{s} → {q}": {"support_domain": s, "query_domain": q}
            for s, q in permutations(dataset.domains, 2)
        }
        if query_limit(dataset, "test", None, None, 5).most >= 200:
            cases |= {f"{queries} queries": {"queries": queries} for queries in (50, 100, 200)}
        for title, settings in cases.items():
            cells = []
            for shot in (1, 5):
                limit = query_limit(
                    dataset, "test", settings.get("support_domain"), settings.get("query_domain"), shot
                )
                queries = settings.get("queries", min(15, limit.most))
                count = episodes if queries <= 15 else episodes // 5
                drawn: dict[str, Any] = settings | {"shot": shot, "queries": queries}
                table = evaluate(workspace, "protonet,gml", count, **drawn).accuracies
                cells.append(f"{table['gml'].mean():.1f} ({interval(table['gml'] - table['protonet'], '+')})")
            rows.append([dataset.name, title, f"{count:,}", *cells])
    print_table(["Data", "Queries", "Episodes", "1 shot", "5 shots"], rows)


def ablation(workspaces: list[Workspace], episodes: int) -> None:
    """The change in the mean of balanced and Dirichlet(2) when one thing is undone."""
    methods = {"gml": BEST, "`gml-paper`": find_method("gml-paper")}
    methods |= {title: find_method("gml", **options) for title, options in ABLATIONS.items()}
    columns = []
    for workspace in workspaces:
        table = (
            sum(both_kinds(workspace, methods, episodes), pd.DataFrame(0, range(episodes), list(methods))) / 2
        )
        for name in workspace.backbones:
            balanced, uneven = both_kinds(workspace.using(name), "gml", episodes)
            table[f"{workspace.title_of(name)} alone"] = (balanced["gml"] + uneven["gml"]) / 2
        changes = {title: interval(table[title] - table["gml"], "+") for title in table if title != "gml"}
        columns.append({"`gml`": f"{table['gml'].mean():.1f}"} | changes)
    _print(workspaces, "Change", columns)


def order(workspaces: list[Workspace], episodes: int) -> None:
    """Accuracy by when a label was given, and the control: the same rounds with no label committed."""
    columns = []
    for workspace in workspaces:
        hits, control = [], []
        for task, truth in batches(workspace, episodes):
            turns, labels = labelling_order(task, BEST)
            hits.append(np.take_along_axis(labels == truth.numpy(), turns, axis=1))
            control.append((BEST.without_committing(task).labels == truth).numpy())
        right, uncommitted = (100 * np.concatenate(each) for each in (hits, control))
        cells = {
            f"Steps {first + 1} to {first + 15}": interval(right[:, first : first + 15].mean(1))
            for first in range(0, 75, 15)
        }
        cells["All steps"] = interval(right.mean(1))
        columns.append(
            cells | {"Gain over committing no label": interval(right.mean(1) - uncommitted.mean(1), "+")}
        )
    _print(workspaces, "Accuracy of", columns)


def _print(workspaces: list[Workspace], title: str, columns: list[dict[str, str]]) -> None:
    rows = [[row, *(column[row] for column in columns)] for row in columns[0]]
    print_table([title, *(workspace.dataset.name for workspace in workspaces)], rows)


TABLES = {"peers": (peers, 2000), "floor": (floor, 500), "ablation": (ablation, 400), "order": (order, 2000)}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--table", default=",".join(TABLES))
    parser.add_argument("--episodes", type=int, help="in place of each table's own number")
    arguments = parser.parse_args()
    opened = [open_data(data) for data in arguments.data]
    for table_name in arguments.table.split(","):
        make, default = TABLES[table_name]
        make(opened, arguments.episodes or default)
