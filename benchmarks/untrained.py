"""Shift that nothing was trained for: data sets with test classes alone.

python benchmarks/untrained.py demo office31.zip cifar_fs.zip --tables TABLES --table spaces,peers,names,pairs
python benchmarks/untrained.py omniglot.zip --table harmless

TABLES holds a class table NAME-report.csv for each data set. `harmless` also takes data without one.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import torch

from accuracy import peers
from common import batches, interval, parser_for, print_table
from fslviz.analysis.evaluation import evaluate
from fslviz.data.episodes.limits import query_limit
from fslviz.features.styles.found import found_styles
from fslviz.methods import find_method
from fslviz.workspace import Workspace, open_workspace, workspace_of

OLDER_PAIR = "resnet18,dinov2"


def fitting(
    workspace: Workspace, support: str | None = None, query: str | None = None, shot: int = 1
) -> dict[str, Any]:
    """As many queries as five shots leave, up to 15, so that one shot and five can be compared."""
    queries = min(15, query_limit(workspace.dataset, "test", support, query, 5).most)
    return {"support_domain": support, "query_domain": query, "shot": shot, "queries": queries}


def spaces(workspaces: list[Workspace], episodes: int) -> None:
    rows, methods = [], ["protonet", "gml", "zero-shot", "gpn", "gpn+gml"]
    for workspace in workspaces:
        for backbones, count in ((OLDER_PAIR, 2), ("dinov2,clip", 5), ("resnet18,clip", 2)):
            for space in (each for each in ("raw", "aligned", "by-domain") if each in workspace.spaces):
                table = evaluate(workspace.using(backbones, space), methods[:count], episodes).accuracies
                cells = [interval(table[name]) if name in table else "" for name in methods]
                rows.append([workspace.dataset.name, f"`{backbones}`", space, *cells])
    print_table(["Data", "Backbones", "Space", *(f"`{name}`" for name in methods)], rows)


def names(workspaces: list[Workspace], episodes: int) -> None:
    """GPN less the better of zero-shot and ProtoNet. Shuffled names are dealt afresh for every episode."""
    rows, generator = [], torch.Generator().manual_seed(0)
    for workspace in workspaces:
        pairs = [(None, None), *permutations(workspace.dataset.domains, 2)]
        for space in ("raw", "aligned"):
            view, gaps = workspace.using(space=space), {"right": list[float](), "shuffled": list[float]()}
            every = view.providers["clip"].knowledge(space)
            for settings in (fitting(view, *pair, shot) for pair in pairs for shot in (1, 5)):
                hits: dict[str, list[np.ndarray]] = {"right": [], "shuffled": []}
                for task, truth in batches(view, episodes, True, **settings):
                    dealt = torch.rand(len(truth), len(every), generator=generator).argsort(1)[
                        :, : task.n_way
                    ]
                    shuffled = replace(task, knowledge=(task.knowledge_prototypes()[0], every[dealt]))
                    for kind, each in (("right", task), ("shuffled", shuffled)):
                        labels = [find_method(name)(each).labels for name in ("gpn", "zero-shot", "protonet")]
                        hits[kind].append((torch.stack(labels) == truth).numpy().mean(2))
                for kind, parts in hits.items():
                    gpn, *others = 100 * np.concatenate(parts, axis=1).mean(1)
                    gaps[kind].append(gpn - max(others))
            cells = [f"{min(each):+.1f} to {max(each):+.1f}" for each in gaps.values()]
            rows.append([workspace.dataset.name, space, str(2 * len(pairs)), *cells])
    print_table(["Data", "Space", "Settings", "Right names", "Shuffled names"], rows)


def pairs(workspaces: list[Workspace], episodes: int) -> None:
    """`gml` on raw features, less BD-CSPN, and how often one class takes four fifths of the queries."""
    rows = []
    for view in (workspace.using(OLDER_PAIR, "raw") for workspace in workspaces):
        for support, query in permutations(view.dataset.domains, 2):
            cells, collapsed = [], []
            for shot in (1, 5):
                ours, theirs = [], []
                for task, truth in batches(view, episodes, **fitting(view, support, query, shot)):
                    labels = find_method("gml")(task).labels
                    ours.append((labels == truth).numpy().mean(1))
                    theirs.append((find_method("bd-cspn")(task).labels == truth).numpy().mean(1))
                    collapsed += [row.bincount().max() >= 0.8 * len(row) for row in labels]
                own, other = 100 * np.concatenate(ours), 100 * np.concatenate(theirs)
                cells.append(f"{own.mean():.1f} ({interval(own - other, '+')})")
            rows.append([view.dataset.name, f"{support} → {query}", *cells, f"{np.mean(collapsed):.1%}"])
    print_table(["Data", "Domains", "1 shot", "5 shots", "Collapsed"], rows)


def harmless(workspaces: list[Workspace], episodes: int) -> None:
    """`aligned` less `raw`, on each domain alone."""
    rows, methods = [], ["protonet", "gml"]
    for title, workspace in (each for whole in workspaces for each in _by_domain(whole)):
        count, settings = found_styles(workspace.dataset).count, fitting(workspace)
        if count == 1:  # Then the features are the raw ones.
            rows.append([title, "none", "0", "0"])
            continue
        raw, aligned = (
            evaluate(workspace.using(space=s), methods, episodes, **settings).accuracies
            for s in ("raw", "aligned")
        )
        rows.append([title, str(count), *(interval(aligned[name] - raw[name], "+") for name in methods)])
    print_table(["Data", "Styles found", *(f"`{name}`" for name in methods)], rows)


def _by_domain(workspace: Workspace) -> Iterator[tuple[str, Workspace]]:
    dataset = workspace.providers.dataset
    for place, domain in enumerate(dataset.domains):
        part = dataset.only(np.flatnonzero(dataset.domain_of == place))
        yield f"{dataset.name}, {domain}", workspace_of(part, workspace.backbones)


TABLES = {"spaces": spaces, "peers": peers, "names": names, "pairs": pairs, "harmless": harmless}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--table", default=",".join(TABLES))
    parser.add_argument("--episodes", type=int, default=2000)
    given = parser.parse_args()
    opened = [
        open_workspace(
            data, "dinov2,clip", "aligned", given.tables and given.tables / f"{Path(data).stem}-report.csv"
        )
        for data in given.data
    ]
    for table_name in given.table.split(","):
        TABLES[table_name](opened, given.episodes)
