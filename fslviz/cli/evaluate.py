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


@options.of_a_run()
def evaluate(
    context: Context,
    data: options.Data,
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
    from fslviz.cli.runs import opened, settings_of
    from fslviz.outputs import EPISODES, PER_EPISODE, PER_QUERY, require_writable, write_table

    outputs = (per_episode, PER_EPISODE), (per_query, PER_QUERY), (export_episodes, EPISODES)
    targets = [require_writable(path, kind) for path, kind in outputs if path]
    if len(set(targets)) < len(targets):
        raise FslvizError("--per-episode, --per-query and --export-episodes need a file each.")
    workspace, methods, drawn = opened(context)
    if export_episodes:
        drawn.save(export_episodes)
        tell(f"Wrote {len(drawn):,} episodes to {export_episodes}.")
    result = evaluation.evaluate(workspace, methods, drawn, keep_queries=bool(per_query))
    if per_episode:
        write_table(result.per_episode(), per_episode, PER_EPISODE)
    if per_query:
        result.save_per_query(per_query)
    runs = [(each, split) for each in methods.values() if each.can_rerun for split in drawn.splits]
    tell(
        *dict.fromkeys(
            note for each, split in runs for note in each.workspace.notes(each.needs_knowledge, split)
        )
    )
    if result.capped:
        tell(
            f"In {result.capped:,} of {len(drawn):,} episodes a class had too few images for its "
            "Dirichlet share, and other classes made up the number."
        )
    if as_json:
        settings = settings_of(context, workspace, methods, drawn)
        print(
            json.dumps(
                {"settings": settings, "results": _records(result)},
                indent=2,
            )
        )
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
