"""`fslviz diagnose`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from fslviz.cli import options
from fslviz.progress import tell


@options.of_a_run("outsiders")
def diagnose(
    context: Context,
    data: options.Data,
    method: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help="The first is diagnosed, and compared with the rest.  [default: gml, or --answers]",
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="HTML")] = Path("report.html"),
) -> None:
    """Write a report of where a method fails, and why, as one page that opens offline."""
    from fslviz.analysis import diagnosis
    from fslviz.cli.runs import opened
    from fslviz.figures.report import report
    from fslviz.outputs import PAGE, require_writable, write_text

    require_writable(out, PAGE)
    workspace, methods, drawn = opened(context, "gml")
    # One method gets another to compare with.
    methods = methods | (workspace.methods("protonet") if len(methods) == 1 else {})
    write_text(report(diagnosis.diagnose(workspace, methods, drawn)), out, PAGE)
    tell(f"Wrote {out}.")
