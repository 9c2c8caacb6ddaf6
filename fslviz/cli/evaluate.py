"""`fslviz evaluate`"""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from fslviz.cli import options
from fslviz.errors import FslvizError
from fslviz.progress import tell

if TYPE_CHECKING:
    from fslviz.analysis.evaluation import Evaluation


def evaluate(
    context: Context,
    data: options.Data,
    method: options.Methods = None,
    way: options.Way = 5,
    shot: options.Shot = 1,
    queries: options.Queries = 15,
    episodes: options.Episodes = None,
    seed: options.Seed = 0,
    split: options.Split = "test",
    support_domain: options.SupportDomain = None,
    query_domain: options.QueryDomain = None,
    imbalance: options.Imbalance = None,
    outsiders: options.Outsiders = 0,
    backbone: options.Backbones = None,
    space: options.Space = None,
    lam: options.Lam = None,
    classes: options.Classes = None,
    sense: options.Sense = None,
    wording: options.Wording = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    synthetic: options.Synthetic = None,
    glove: options.Glove = None,
    target: options.Target = None,
    setting: options.Setting = None,
    model: options.Model = None,
    plugin: options.Plugin = None,
    device: options.Device = None,
    seen_classes: options.SeenClasses = "refuse",
    answers: options.Answers = None,
    episodes_from: options.EpisodesFrom = None,
    export_episodes: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each episode's files, for your own code: .csv or .parquet."),
    ] = None,
    per_episode: Annotated[
        Path | None, Option(metavar="FILE", help="Write each episode's accuracy: .csv or .parquet.")
    ] = None,
    per_query: Annotated[
        Path | None, Option(metavar="FILE", help="Write each query's answer: .csv or .parquet.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Compare methods on the same episodes, with 95% intervals."""
    from fslviz.analysis import evaluation
    from fslviz.cli.runs import plan_of, settings_of
    from fslviz.outputs import EPISODES, PER_EPISODE, PER_QUERY, require_writable, write_table

    outputs = (per_episode, PER_EPISODE), (per_query, PER_QUERY), (export_episodes, EPISODES)
    targets = [require_writable(path, kind) for path, kind in outputs if path]
    if len(set(targets)) < len(targets):
        raise FslvizError("--per-episode, --per-query and --export-episodes need a file each.")
    plan = plan_of(context)
    if export_episodes:
        plan.episodes.save(export_episodes)
        tell(f"Wrote {len(plan.episodes):,} episodes to {export_episodes}.")
    result = evaluation.evaluate(plan.workspace, plan.methods, plan.episodes, keep_queries=bool(per_query))
    if per_episode:
        write_table(result.per_episode(), per_episode, PER_EPISODE)
    if per_query:
        result.save_per_query(per_query)
    runs = [
        (each, split) for each in plan.methods.values() if each.can_rerun for split in plan.episodes.splits
    ]
    tell(
        *dict.fromkeys(
            note for each, split in runs for note in each.workspace.notes(each.needs_knowledge, split)
        )
    )
    if result.capped:
        tell(
            f"In {result.capped:,} of {len(plan.episodes):,} episodes a class had too few images for its "
            "Dirichlet share, and other classes made up the number."
        )
    if as_json:
        print(json.dumps({"settings": settings_of(context, plan), "results": _records(result)}, indent=2))
    else:
        _print_table(data, result)


def _records(result: "Evaluation") -> list[dict[str, Any]]:
    return [
        {
            "method": row.Index,
            "accuracy": round(row.accuracy, 3),
            "ci95": None if math.isnan(row.ci95) else round(row.ci95, 3),
            "seconds": None if math.isnan(row.seconds) else round(row.seconds, 4),
        }
        | ({"auroc": round(row.auroc, 4)} if hasattr(row, "auroc") else {})
        for row in result.summary().itertuples()
    ]


def _print_table(data: str, result: "Evaluation") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    def interval(half_width: float) -> str:
        return "" if math.isnan(half_width) else f" ± {half_width:.1f}"

    summary = result.summary()
    first = summary.index[0]
    headings = (
        "accuracy %",
        f"against {first}",
        "calibration error",
        *["AUROC"] * ("auroc" in summary),
        "seconds",
    )
    columns = (Column(heading, justify="right", overflow="fold") for heading in headings)
    table = Table(Column("method", overflow="fold"), *columns, box=box.SIMPLE_HEAD)
    for row in summary.itertuples():
        difference = "" if row.Index == first else f"{row.difference:+.1f}{interval(row.difference_ci95)}"
        table.add_row(
            row.Index,
            f"{row.accuracy:.1f}{interval(row.ci95)}",
            difference,
            f"{row.calibration_error:.1f}".replace("nan", "–"),
            *([f"{row.auroc:.3f}"] if "auroc" in summary else []),
            f"{row.seconds:.2f}".replace("nan", "–"),
        )
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"{data}: {result.episodes.describe()}", *result.describe_features(), sep="\n", soft_wrap=True
    )
    console.print(table)
    console.print("± is a 95% interval; differences are paired by episode.")
    if "auroc" in summary:
        console.print("Accuracy leaves the outsiders out. AUROC is how well they are told from the others.")
