"""`fslviz train`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from fslviz.cli import options
from fslviz.cli.telling import tell_understood
from fslviz.progress import command_line, duration, tell

if TYPE_CHECKING:
    from fslviz.training.saved.model import Model

_RECIPES = (
    "quick, gpn-finetune, gpn-scratch, easy; or a comparison: protonet, matchingnet, relationnet, ktn, "
    "protonet+dan, protonet+dann, protonet+coral, gpn-rand, gpn-fc.  [default: quick]"
)
_BACKBONE = "resnet18, convnet, resnet12, wrn28-10, or a .safetensors file of one. If frozen, any backbone."
_BARS = "▁▂▃▄▅▆▇█"


def train(
    context: typer.Context,
    data: options.Data,
    recipe: Annotated[str | None, Option(metavar="NAME", help=_RECIPES)] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: among fslviz's own models]")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint in DIR.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what DIR holds.")] = False,
    estimate: Annotated[bool, Option("--estimate", help="Only say how long it would take.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    device: options.Device = None,
    checkpoint_every: Annotated[float | None, Option(min=0, metavar="SECONDS", help="[default: 30]")] = None,
    classes: options.Classes = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    synthetic: options.Synthetic = None,
    glove: options.Glove = None,
    target: options.Target = None,
    setting: options.Setting = None,
    # From here on, the recipe's settings.
    backbone: Annotated[str | None, Option(metavar="NAME", help=_BACKBONE)] = None,
    frozen: Annotated[
        bool | None, Option(help="Train an adapter on fixed features, not the backbone.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="quick|none|DIR", help="Begin from the quick fit or a model.")
    ] = None,
    steps: Annotated[int | None, Option(help="The schedule shrinks or grows to fit.")] = None,
    epochs: Annotated[float | None, Option(help="In place of steps, for easy and ktn.")] = None,
    seed: Annotated[int | None, Option(help="Of new weights, batches and val episodes.")] = None,
    size: Annotated[int | None, Option(metavar="PIXELS", help="Of the network's input.")] = None,
    way: Annotated[int | None, Option(help="Classes in a training episode.")] = None,
    shot: Annotated[int | None, Option(help="Support images a class, in training and on val.")] = None,
    queries: Annotated[int | None, Option(help="Queries a class in a training episode.")] = None,
    batch: Annotated[int | None, Option(help="Images a step, for easy and ktn.")] = None,
    lam: options.Lam = None,
    knowledge: Annotated[
        str | None, Option(metavar="gcn|fc|rand", help="GPN's network, or an ablation.")
    ] = None,
    ridge: Annotated[float | None, Option(help="How smooth the quick fit's GCN is.")] = None,
    align_weight: Annotated[float | None, Option(help="Of the DAN, DANN or CORAL loss.")] = None,
    optimiser: Annotated[str | None, Option(metavar="adam|sgd")] = None,
    lr: Annotated[float | None, Option(help="Learning rate of the backbone or the adapter.")] = None,
    head_lr: Annotated[float | None, Option(help="That of the GCN, relation module or classifiers.")] = None,
    momentum: Annotated[float | None, Option(help="Of SGD.")] = None,
    weight_decay: Annotated[float | None, Option()] = None,
    schedule: Annotated[str | None, Option(metavar="step|cosine")] = None,
    decay: Annotated[float | None, Option(help="What the rates are multiplied by, each period.")] = None,
    decay_every: Annotated[int | None, Option(metavar="STEPS", help="The schedule's period.")] = None,
    warmup: Annotated[
        int | None, Option(metavar="STEPS", help="Over which the rates rise from zero.")
    ] = None,
    augment: Annotated[str | None, Option(metavar="none|crop|strong")] = None,
    mixup: Annotated[bool | None, Option(help="Manifold mixup, for easy.")] = None,
    head: Annotated[str | None, Option(metavar="linear|cosine", help="The classifier, for easy.")] = None,
    freeze_norms: Annotated[bool | None, Option(help="Keep the batch norms' statistics.")] = None,
    validate_every: Annotated[int | None, Option(metavar="STEPS")] = None,
    val_images: Annotated[int | None, Option(help="The most of each val class to embed.")] = None,
    precision: Annotated[str | None, Option(metavar="auto|no|fp16|bf16", help="Mixed precision.")] = None,
) -> None:
    """Train a model by one of the papers' recipes. Their settings are the defaults: see docs/training.md."""
    from fslviz import workspace
    from fslviz.training.loop.run import Stopped
    from fslviz.training.recipes import SETTINGS, checked
    from fslviz.training.saved.library import remember
    from fslviz.training.train import estimate_time, is_main_process

    settings = checked({name: context.params[name] for name in SETTINGS})
    opened = workspace.open_workspace(
        data, None, None, classes, layout, synthetic, glove, target, setting, columns=columns
    )
    if is_main_process():
        tell_understood(opened.dataset)
    if estimate:
        found = estimate_time(opened.dataset, opened.providers.vectors, recipe, out, settings, resume)
        words = (
            f"{found['recipe']}. This would take about {duration(found['seconds'])} on {found['devices']}."
        )
        if is_main_process():
            print(json.dumps(found) if as_json else words)
        return
    if out and is_main_process():
        remember(out.expanduser().resolve())  # now, so that the app can watch it
    try:
        model = workspace.train(opened, recipe, out, resume, overwrite, checkpoint_every, **settings)
    except Stopped as stopped:
        tell(*[str(stopped)] * is_main_process())
        raise typer.Abort from stopped
    if model is None:
        return
    if as_json:
        card = model.card
        print(json.dumps({"model": str(model.folder), "step": card.step, "val_accuracy": card.val_accuracy}))
    else:
        _print_outcome(model, context.params)


def _print_outcome(model: "Model", given: dict[str, Any]) -> None:
    card = model.card
    for name, points in card.history.items():
        if len(values := [value for _, value in points]) > 1:
            shown, low, high = values[:: -(-len(values) // 50)], min(values), max(values)
            bars = "".join(_BARS[int(7.99 * (value - low) / (high - low or 1))] for value in shown)
            remark = (
                "  (ProtoNet's, as the adapter trains)"
                if (name == "val" and card.recipe.name == "quick")
                else ""
            )
            print(f"{name:4} {values[0]:7.3g} {bars} {values[-1]:.3g}{remark}")
    recipe = card.recipe
    print(
        f"Saved {model.folder}: {recipe.method} gets {card.val_accuracy:.1f}% on val classes at "
        f"{recipe.shot or 1} shot{'s' * ((recipe.shot or 1) > 1)}, from step {card.step:,}."
    )
    if card.step == 0 < recipe.steps:
        print("No step did better on val than the start, so the model is the start. A lower --lr may help.")
    command = ["fslviz", "evaluate", given["data"], "--model", str(model.folder)]
    for name in ("classes", "layout", "columns", "synthetic", "glove", "target", "setting"):
        command += [f"--{name}", given[name]] if given[name] else []
    print("Test it with:", command_line(command))
