"""`fslviz evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from fslviz.cli import options
from fslviz.errors import FslvizError, require_choice
from fslviz.progress import tell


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
    positive: Annotated[
        str | None,
        Option(
            metavar="LABEL", help="Of two classes, the one to find.  [default: the one with fewer queries]"
        ),
    ] = None,
    recall: Annotated[
        float,
        Option(
            min=1, max=100, metavar="PERCENT", help="With two classes, give the threshold that finds so many."
        ),
    ] = 90,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Compare methods on the same episodes, with 95% intervals."""
    from fslviz.analysis import evaluating
    from fslviz.cli.results import print_results, records_of
    from fslviz.cli.runs import opened, settings_of
    from fslviz.outputs import EPISODES, PER_EPISODE, PER_QUERY, require_writable, write_table

    outputs = (per_episode, PER_EPISODE), (per_query, PER_QUERY), (export_episodes, EPISODES)
    targets = [require_writable(path, kind) for path, kind in outputs if path]
    if len(set(targets)) < len(targets):
        raise FslvizError("--per-episode, --per-query and --export-episodes need a file each.")
    workspace, methods, drawn = opened(context)
    if positive is not None:
        labels = [workspace.dataset.labels[each] for each in drawn.classes]
        if len(labels) != 2:
            raise FslvizError(
                f"--positive is for data of two classes, and these episodes draw on {len(labels):,}."
            )
        require_choice("class", positive, labels)
    if export_episodes:
        drawn.save(export_episodes)
        tell(f"Wrote {len(drawn):,} episodes to {export_episodes}.")
    result = evaluating.evaluate(workspace, methods, drawn, keep_queries=bool(per_query))
    if per_episode:
        write_table(result.per_episode(), per_episode, PER_EPISODE)
    if per_query:
        result.save_per_query(per_query)
    runs = [(each, split) for each in methods.values() if each.can_rerun for split in drawn.splits]
    notes = [note for each, split in runs for note in each.workspace.notes(each.needs_knowledge, split)]
    tell(*dict.fromkeys([*notes, *result.notes]))
    if result.capped:
        tell(
            f"In {result.capped:,} of {len(drawn):,} episodes a class had too few images for its "
            "share of the queries, and other classes made up the number."
        )
    if as_json:
        settings = settings_of(context, workspace, methods, drawn)
        print(
            json.dumps(
                {"settings": settings, "results": records_of(result, positive, recall)},
                indent=2,
            )
        )
    else:
        print_results(data, result, positive, recall)
