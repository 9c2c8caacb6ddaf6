"""`fslviz diagnose`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from fslviz.cli import options
from fslviz.progress import tell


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
    way: options.Way = 5,
    shot: options.Shot = 1,
    queries: options.Queries = 15,
    episodes: options.Episodes = None,
    seed: options.Seed = 0,
    split: options.Split = "test",
    support_domain: options.SupportDomain = None,
    query_domain: options.QueryDomain = None,
    imbalance: options.Imbalance = None,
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
) -> None:
    """Write a report of where a method fails, and why, as one page that opens offline."""
    from fslviz.analysis import diagnosis
    from fslviz.cli.runs import plan_of
    from fslviz.figures.report import report
    from fslviz.outputs import PAGE, require_writable, write_text

    require_writable(out, PAGE)
    plan = plan_of(context, "gml")
    # One method gets another to compare with.
    methods = plan.methods | (plan.workspace.methods("protonet") if len(plan.methods) == 1 else {})
    write_text(report(diagnosis.diagnose(plan.workspace, methods, plan.episodes)), out, PAGE)
    tell(f"Wrote {out}.")
