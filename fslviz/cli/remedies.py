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


@options.of_a_run("answers")
def remedies(
    context: Context,
    data: options.Data,
    method: Annotated[
        str | None, Option(metavar="NAME", help="The run to mend: of several, the first.  [default: gml]")
    ] = None,
    episodes: Annotated[
        int | None, Option(help="How many to measure on. Remedies are chosen on others.  [default: 500]")
    ] = None,
    suspects: Annotated[
        Path | None,
        Option(metavar="CSV", help="Write the pictures that are probably mislabelled or off topic."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Try what could be done about a run's mistakes, and rank it by what it gains."""
    from fslviz.analysis.evaluation import caption_of
    from fslviz.analysis.remedies.search import USUAL_EPISODES, Remedies
    from fslviz.analysis.suspects import suspect_labels
    from fslviz.analysis.uncertainty import plus_minus
    from fslviz.cli.runs import opened, settings_of
    from fslviz.outputs import SUSPECTS, require_writable, write_table

    if suspects:
        require_writable(suspects, SUSPECTS)
    workspace, methods, drawn = opened(context, "gml", USUAL_EPISODES)
    found = Remedies(next(iter(methods.values())), drawn).search()
    tell(
        *(
            f"Not tried: {each.name}. It needs {each.needs}. {each.costs} "
            f"To run it: {each.command or ' '.join(each.options)}"
            for each in found.offered
        )
    )
    table = suspect_labels(found.start.workspace).drop(columns="row") if suspects or not as_json else None
    if suspects and table is not None:
        write_table(table, suspects, SUSPECTS)
    if as_json:
        settings = settings_of(context, workspace, methods, drawn) | {
            "method": found.start.name,
            "accuracy": round(found.accuracy, 3),
        }
        print(json.dumps({"settings": settings, "remedies": list(map(_record, found))}, indent=2))
        return
    lines = [
        f"{data}: {drawn.describe()}",
        *caption_of({found.start.title: found.start}),
        found.summary(),
    ]
    for each in found:
        lines += [
            "",
            f"{each.gain:+z.1f}{plus_minus(each.ci95, each.ci95_data)}  {each.name}",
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
        "ci95_data": round(remedy.ci95_data, 3),
        "assumes": remedy.assumes,
        "options": remedy.options,
        "costs": remedy.costs,
        "harms": remedy.harms,
    }
