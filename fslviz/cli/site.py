"""`fslviz site`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from fslviz.cli import options
from fslviz.progress import printable


def site(
    context: Context,
    data: Annotated[str | None, Argument(metavar="[DATA]", help=options.DATA_HELP)] = None,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or an earlier site.")] = Path(
        "site"
    ),
    episodes: Annotated[int, Option(min=1, max=500, help="How many to show.")] = 24,
    method: options.Methods = None,
    way: options.Way = 5,
    shot: options.Shot = 1,
    queries: options.Queries = 15,
    seed: options.Seed = 0,
    split: options.Split = "test",
    support_domain: options.SupportDomain = None,
    query_domain: options.QueryDomain = None,
    imbalance: options.Imbalance = None,
    backbone: options.Backbones = None,
    space: options.Space = None,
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
    umap: Annotated[bool, Option(help="Include UMAP in lesson 7. It compiles for a minute.")] = True,
) -> None:
    """Write static pages that need no server: the lessons, some episodes and the manual. With DATA, its episodes."""
    from fslviz.cli.runs import typed_settings, workspace_for
    from fslviz.cli.telling import tell_understood
    from fslviz.data.episodes.settings import EpisodeSettings
    from fslviz.site import Explorer, write_site

    settings, context.params["data"] = EpisodeSettings.of(typed_settings(context)), data or "demo"
    workspace = workspace_for(context)
    workspace.methods(method)
    settings = workspace.sampler(settings).settings
    tell_understood(workspace.dataset)
    first = write_site(Explorer(workspace, settings, method), out, episodes, course=data is None, umap=umap)
    print(printable(f"Wrote {first}. Open it, or put its folder on any web host."))
