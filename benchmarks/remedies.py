"""Whether remedies keep their promise, wrong labels are found, and mistakes are explained.

python benchmarks/remedies.py demo office31.zip
"""

import time
from dataclasses import asdict, replace

import numpy as np

from common import open_data, open_untrained, parser_for, print_table
from fslviz.analysis.causes import UNEXPLAINED
from fslviz.analysis.diagnosis import diagnose
from fslviz.analysis.evaluating import evaluate
from fslviz.analysis.remedies import remedies
from fslviz.analysis.suspects import suspect_labels
from fslviz.features.sources import DEMO_BACKBONES
from fslviz.workspace import Workspace, workspace_of

PLANTED = 0.05


def promises(workspace: Workspace) -> list[list[str]]:
    start = time.perf_counter()
    found, rows = remedies(workspace, "gml"), []
    print(f"{workspace.dataset.name}: {found.summary()} {time.perf_counter() - start:.0f} s")
    assert found.run.settings
    before = evaluate(workspace, "gml", 500, **asdict(replace(found.run.settings, seed=7))).accuracies["gml"]
    for each in found:
        assert each.run.settings
        again = evaluate(
            workspace, workspace.following(each.run), 500, **asdict(replace(each.run.settings, seed=7))
        )
        gain = again.accuracies.mean().item() - before.mean()
        rows.append(
            [workspace.dataset.name, each.name, f"{each.gain:+.1f} ± {each.ci95:.1f}", f"{gain:+.1f}"]
        )
    return rows


def wrong_labels(workspace: Workspace) -> list[str]:
    dataset, rng = workspace.dataset, np.random.default_rng(0)
    planted = rng.permutation(np.flatnonzero(dataset.drawable))[: round(PLANTED * len(dataset))]
    labels = dataset.class_of.copy()
    labels[planted] = (labels[planted] + rng.integers(1, len(dataset.labels), len(planted))) % len(
        dataset.labels
    )
    spoilt = replace(dataset, images=dataset.images.assign(label=np.array(dataset.labels)[labels]))
    hits = suspect_labels(workspace_of(spoilt, workspace.backbones, "raw"))["row"].isin(planted)
    return [
        dataset.name,
        str(len(planted)),
        *(f"{hits[:top].mean():.0%}" for top in (50, len(planted))),
        f"{hits.sum() / len(planted):.0%} in {len(hits)}",
    ]


def unexplained(workspace: Workspace) -> list[str]:
    domains, cells = workspace.dataset.domains, []
    for method in ("protonet", "gml"):
        run = diagnose(workspace, method, 50, support_domain=domains[0], query_domain=domains[-1], queries=10)
        counts = run.cause_counts(range(50)).sum()
        cells.append(f"{counts[UNEXPLAINED] / counts.sum():.1%} of {counts.sum()}")
    return [workspace.dataset.name, f"{domains[0]} → {domains[-1]}", *cells]


if __name__ == "__main__":
    given = parser_for(__doc__).parse_args()
    untrained = [open_untrained(data, space="raw").using(DEMO_BACKBONES) for data in given.data]
    print_table(
        ["Data", "Remedy", "Promised", "On another seed"],
        [row for each in untrained for row in promises(each)],
    )
    print_table(
        ["Data", "Planted", "Of the first 50", "Of as many as planted", "Found"],
        [wrong_labels(open_data(data)) for data in given.data],
    )
    print_table(["Data", "Domains", "Unexplained, `protonet`", "`gml`"], list(map(unexplained, untrained)))
