"""`fslviz site`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from fslviz.cli import options
from fslviz.progress import printable


@options.of_a_run("outsiders", "lam", "answers", "episodes_from")
def site(
    context: Context,
    data: Annotated[str | None, Argument(metavar="[DATA]", help=options.DATA_HELP)] = None,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or an earlier site.")] = Path(
        "site"
    ),
    episodes: Annotated[int, Option(min=1, max=500, help="How many to show.")] = 24,
    method: options.Methods = None,
    umap: Annotated[bool, Option(help="Include UMAP in lesson 7. It compiles for a minute.")] = True,
) -> None:
    """Write static pages that need no server: the lessons, some episodes and the manual. With DATA, its episodes."""
    from fslviz.cli.runs import run_of, typed_settings, workspace_for
    from fslviz.cli.telling import tell_understood
    from fslviz.data.episodes.settings import EpisodeSettings
    from fslviz.site import Explorer, write_site

    context.params["data"] = data or "demo"
    workspace = workspace_for(run := run_of(context, typed_settings(context)))
    workspace.methods(method)
    settings = workspace.sampler(run.settings or EpisodeSettings()).settings
    tell_understood(workspace.dataset)
    first = write_site(Explorer(workspace, settings, method), out, episodes, course=data is None, umap=umap)
    print(printable(f"Wrote {first}. Open it, or put its folder on any web host."))
