"""`fslviz sweep`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from fslviz.cli import options
from fslviz.cli.telling import tell_understood
from fslviz.errors import FslvizError
from fslviz.progress import tell


@options.of_a_run("answers", "episodes_from")
def sweep(
    context: Context,
    data: options.Data,
    shot: Annotated[str, Option(metavar="N,...", help="Labelled images a class.")] = "1",
    way: Annotated[str, Option(metavar="N,...", help="Classes in an episode.")] = "5",
    domains: Annotated[
        str | None,
        Option(
            metavar="pairs|leave-one-out", help="A column for each pair of domains, or for each as queries."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help=".tex, .md or .csv. The table is printed in any case.")
    ] = None,
    queries: Annotated[
        int | None, Option(help="A class.  [default: the most that all cells can give, up to 15]")
    ] = None,
    episodes: Annotated[int, Option(help="For each cell.")] = 1000,
) -> None:
    """Make one table of methods against shots, ways and domains. The same command goes on after a stop."""
    from fslviz.analysis.tables import sweep as sweeping
    from fslviz.cli.runs import run_of, typed_settings, workspace_for

    shots, ways = _numbers("shot", shot), _numbers("way", way)
    settings = {name: value for name, value in typed_settings(context).items() if name not in ("shot", "way")}
    workspace = workspace_for(run := run_of(context, settings))
    methods = workspace.methods(run.method or None, **dict(run.options))
    tell_understood(workspace.dataset)
    print(
        sweeping.sweep(
            workspace, methods, episodes, shots, ways, domains and domains.strip().lower(), out, **settings
        ).markdown()
    )
    if out:
        tell(f"Wrote {out}.")


def _numbers(name: str, text: str) -> list[int]:
    try:
        return [int(each) for each in text.split(",") if each.strip()]
    except ValueError:
        raise FslvizError(
            f"--{name} takes whole numbers with commas between, such as 1,5, and not {text!r}."
        ) from None
