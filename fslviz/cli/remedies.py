"""`fslviz remedies`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from fslviz.cli import options
from fslviz.progress import printable, tell

if TYPE_CHECKING:
    from fslviz.analysis.remedies import Remedy

_SUSPECTS_NAMED = 5


def remedies(
    context: Context,
    data: options.Data,
    method: Annotated[
        str | None, Option(metavar="NAME", help="The run to mend: of several, the first.  [default: gml]")
    ] = None,
    way: options.Way = 5,
    shot: options.Shot = 1,
    queries: options.Queries = 15,
    episodes: Annotated[
        int | None, Option(help="How many to measure on. Remedies are chosen on others.  [default: 500]")
    ] = None,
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
    episodes_from: options.EpisodesFrom = None,
    suspects: Annotated[
        Path | None,
        Option(metavar="CSV", help="Write the pictures that are probably mislabelled or off topic."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Try what could be done about a run's mistakes, and rank it by what it gains."""
    from fslviz.analysis.remedies.search import USUAL_EPISODES, Remedies
    from fslviz.analysis.suspects import suspect_labels
    from fslviz.cli.runs import plan_of, settings_of
    from fslviz.outputs import SUSPECTS, require_writable, write_table

    if suspects:
        require_writable(suspects, SUSPECTS)
    plan = plan_of(context, "gml", USUAL_EPISODES)
    found = Remedies(next(iter(plan.methods.values())), plan.episodes).search()
    tell(
        *(
            f"Not tried: {each.name}. It needs {each.needs}: {each.command or ' '.join(each.options)}"
            for each in found.offered
        )
    )
    table = suspect_labels(found.start.workspace).drop(columns="row") if suspects or not as_json else None
    if suspects and table is not None:
        write_table(table, suspects, SUSPECTS)
    if as_json:
        settings = settings_of(context, plan) | {
            "method": found.start.name,
            "accuracy": round(found.accuracy, 3),
        }
        print(json.dumps({"settings": settings, "remedies": list(map(_record, found))}, indent=2))
        return
    lines = [
        f"{data}: {plan.episodes.describe()}",
        found.start.workspace.describe_features() + ".",
        found.summary(),
    ]
    for each in found:
        lines += [
            "",
            f"{each.gain:+z.1f} ± {each.ci95:.1f}  {each.name}",
            f"  {each.describe()}",
            f"  {each.command or ' '.join(each.options)}",
        ]
    if table is not None and len(table):
        lines += ["", f"Labels that look wrong: {len(table):,}. --suspects CSV writes them all."]
        lines += [
            f"  {row.file}: {row.label}, but {row.suggested or 'off topic'}?"
            for row in table[:_SUSPECTS_NAMED].itertuples()
        ]
    print(*map(printable, lines), sep="\n")


def _record(remedy: "Remedy") -> dict[str, Any]:
    return {
        "name": remedy.name,
        "gain": round(remedy.gain, 3),
        "ci95": round(remedy.ci95, 3),
        "assumes": remedy.assumes,
        "options": remedy.options,
        "costs": remedy.costs,
        "harms": remedy.harms,
    }
