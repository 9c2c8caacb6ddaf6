"""`fslviz reproduce`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fslviz.cli import options
from fslviz.cli.telling import tell_understood
from fslviz.errors import FslvizError, require_choice
from fslviz.progress import tell

_NAMES = (
    "gpn-table1 to 4, gpn-figure3b, gpn-figure3c, gml-table1 to 5, gml-figure5; with commas between, or all."
)


def reproduce(
    experiment: Annotated[str, Argument(metavar="NAME", help=_NAMES)],
    data: options.Data,
    out: Annotated[Path, Option(metavar="DIR", help="For NAME.md, NAME.tex, NAME.csv and NAME.html.")],
    episodes: Annotated[int, Option(help="How many episodes to run.")] = 1000,
    seeds: Annotated[
        int | None, Option(help="How often to repeat an experiment that trains.  [default: 3]")
    ] = None,
    steps: Annotated[int | None, Option(help="Of each model.  [default: the recipe's]")] = None,
    device: options.Device = None,
    end_to_end: Annotated[
        bool, Option("--end-to-end", help="Train backbones, as the GPN paper does.")
    ] = False,
    target: options.Target = None,
    source: Annotated[
        str | None, Option(metavar="DATA", help="What gml-table3's model is trained on.")
    ] = None,
    source_classes: Annotated[str | None, Option(metavar="CSV", help="The class table of that data.")] = None,
    backbone: options.Backbones = None,
    space: options.Space = None,
    model: options.Model = None,
    classes: options.Classes = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    synthetic: options.Synthetic = None,
    glove: options.Glove = None,
) -> None:
    """Run a table or figure of the papers on your data. The same command goes on after a stop."""
    from fslviz import outputs
    from fslviz.analysis.experiments import EXPERIMENTS
    from fslviz.analysis.experiments.lab import Lab
    from fslviz.analysis.tables import formats
    from fslviz.figures.experiments import experiment_figure
    from fslviz.figures.grids import text_grid
    from fslviz.figures.pages import page
    from fslviz.workspace import open_workspace

    every = experiment.strip().lower() == "all"
    names = list(EXPERIMENTS) if every else [name.strip().lower() for name in experiment.split(",")]
    for name in names:
        require_choice("experiment", name, EXPERIMENTS)
        for suffix, kind in (
            ("csv", outputs.EXPERIMENT),
            ("md", outputs.MARKDOWN),
            ("tex", outputs.LATEX),
            ("html", outputs.PAGE),
        ):
            outputs.require_writable(out / f"{name}.{suffix}", kind)
    given = {
        "target": target,
        "space": space,
        "model": model,
        "source": source,
        "seeds": seeds,
        "steps": steps,
    }
    for option, value in (given | {"end_to_end": end_to_end or None}).items():
        if value is not None and not any(option in EXPERIMENTS[name].options for name in names):
            raise FslvizError(
                f"--{option.replace('_', '-')} has no part in {', '.join(names)}. Leave it out."
            )
    opened = open_workspace(
        data,
        backbone,
        space,
        classes,
        layout,
        synthetic,
        glove,
        model=model,
        seen_classes="skip",
        columns=columns,
    )
    other = None if source is None else open_workspace(source, backbone, classes=source_classes, glove=glove)
    lab = Lab(opened, out, episodes, 3 if seeds is None else seeds, steps, end_to_end, target, other, space)
    tell_understood(opened.dataset)
    skipped = []
    for name in names:
        title = EXPERIMENTS[name].title
        try:
            outcome = EXPERIMENTS[name].run(lab)
        except FslvizError as error:
            skipped.append(name)
            if len(names) == 1:
                raise
            tell(f"Skipped {name}. {error}")
            continue
        text = f"## {title}\n\n{formats.markdown(outcome)}"
        outputs.write_table(outcome.records(), out / f"{name}.csv", outputs.EXPERIMENT)
        outputs.write_text(f"{outputs.MARKDOWN_MARK}\n{text}", out / f"{name}.md", outputs.MARKDOWN)
        outputs.write_text(formats.latex(outcome), out / f"{name}.tex", outputs.LATEX)
        outputs.write_text(
            page(
                [
                    ("p", " ".join(outcome.protocol)),
                    experiment_figure(outcome),
                    text_grid(formats.cells(outcome)),
                ],
                title,
            ),
            out / f"{name}.html",
            outputs.PAGE,
        )
        print(text, flush=True)
        tell(f"Wrote {out / name}.md, .tex, .csv and .html.")
    if skipped == names or (skipped and not every):
        raise FslvizError(f"Could not run {', '.join(skipped)}.")
