"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Context, Option

DATA_HELP = "demo, cifar100, a folder, a zip, a table or a features file."


def _load_plugins(paths: list[str] | None) -> list[str] | None:
    for path in dict.fromkeys(paths or ()):
        from fslviz.workspace.plugins import load_plugin

        load_plugin(path)
    return paths


def _use_device(name: str | None) -> str | None:
    if name is not None:
        from fslviz.devices import use_device

        use_device(name)
    return name


def _number_or_auto(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return str(text).strip().lower()  # GPN refuses all but auto.


Plugin = Annotated[
    list[str] | None,
    Option(
        metavar="FILE.py",
        callback=_load_plugins,
        help="Run this file first, for the methods and backbones that it registers.",
    ),
]
Device = Annotated[
    str | None,
    Option(
        metavar="auto|cpu|cuda[:N]|mps",
        callback=_use_device,
        help="Where to embed, train and evaluate.  [default: a GPU if one works]",
    ),
]
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Backbones = Annotated[
    str | None,
    Option(
        "--backbone",
        metavar="NAMES",
        help="resnet18, dinov2, clip, timm or open_clip names, or your own weights, with commas between.  "
        "[default: dinov2,clip; for the demo, resnet18,dinov2]",
    ),
]
_POOLINGS = (
    "Which parts of a picture to look at: global, centre, unusual, texture or peaks, with commas between."
)
Pooling = Annotated[
    str | None,
    Option(
        metavar="auto|NAMES",
        help=f"{_POOLINGS} auto lets each episode's support choose.  "
        "[default: auto for your own pictures, else global]",
    ),
]
ClassifyPooling = Annotated[
    str | None,
    Option(
        metavar="auto|NAMES",
        help=f"{_POOLINGS} auto lets the examples choose.  "
        "[default: auto if the method uses the pictures together; global for others, such as protonet, "
        "and with --model or --space given]",
    ),
]
_SPACES = "adapted, raw, aligned (without found styles), by-domain or given."
Space = Annotated[
    str | None,
    Option(metavar="NAME", help=f"{_SPACES}  [default: adapted if there are train classes, else raw]"),
]
ClassifySpace = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"{_SPACES}  [default: aligned if the method uses the pictures together and dinov2 is a backbone, "
        "else raw. With --model, adapted if the model has an adapter, else raw]",
    ),
]
Classes = Annotated[
    str | None, Option(metavar="CSV", help="A table of label, and any of split, synset and wording.")
]
Sense = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=SYNSET", help="Another WordNet sense for a class, in this run. Repeat it for several."
    ),
]
Wording = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=TEXT",
        help="What a text encoder reads for a class, in this run. Repeat it for several.",
    ),
]
Methods = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="With commas between, or all. METHOD@A+B:SPACE names other features."
        "  [default: protonet,gpn,gml, or a model's own]",
    ),
]
Layout = Annotated[
    str | None, Option(metavar="LEVELS", help="What the folders mean, such as class/domain or class/class.")
]
Columns = Annotated[
    str | None,
    Option(
        metavar="ROLE=HEADING,...",
        help="What a table's columns mean, such as path=ID,label=SPECIES,domain=SITE,group=PATIENT.",
    ),
]
Synthetic = Annotated[
    str | None,
    Option(metavar="KINDS", help="Add domains: blur, noise, greyscale, edges, each as KIND or KIND:0.3."),
]
GroupTwins = Annotated[
    bool,
    Option("--group-twins", help="Keep near twins, such as augmented copies, on one side of every episode."),
]
Glove = Annotated[str | None, Option(metavar="FILE", help="GloVe text, as GPN's node vectors.")]
Target = Annotated[
    str | None,
    Option(
        metavar="DOMAIN",
        help="Keep val and test classes to this domain; or easy-office-home, hard-office-home.",
    ),
]
Setting = Annotated[
    str | None,
    Option(
        metavar="tgt|src+tgt|fulltgt",
        help="How much of the target the train classes have.  [default: src+tgt]",
    ),
]
Model = Annotated[
    list[str] | None, Option(metavar="DIR", help="A model from `fslviz train`. Repeat it for several.")
]
SeenClasses = Annotated[
    str, Option(metavar="refuse|skip|allow", help="What to do about classes that the model was trained on.")
]
Way = Annotated[int, Option(help="Classes in an episode.")]
Shot = Annotated[int, Option(help="Labelled images a class.")]
Queries = Annotated[int, Option(help="Images to classify, a class.")]
Episodes = Annotated[int | None, Option(help="How many episodes to run.  [default: 1000]")]
Seed = Annotated[int, Option(help="The same seed draws the same episodes.")]
Split = Annotated[str, Option(metavar="train|val|test", help="Whose classes to draw.")]
SupportDomain = Annotated[
    list[str] | None, Option(metavar="D,...", help="Draw the support from these domains alone.")
]
QueryDomain = Annotated[
    list[str] | None, Option(metavar="D,...", help="Draw the queries from these domains alone.")
]
EpisodesFrom = Annotated[
    str | None,
    Option(metavar="TABLE", help="Run the episodes that a table lists, or its first --episodes."),
]
Answers = Annotated[
    list[str] | None,
    Option(metavar="TABLE", help="Your own code's predictions, as one more run. Repeat it for several."),
]
Imbalance = Annotated[
    str | None,
    Option(
        metavar="ALPHA|natural|LABEL=SHARE",
        help="Share the queries among the classes by Dirichlet(ALPHA), as the data does, or as in defective=0.05.",
    ),
]
Outsiders = Annotated[
    float,
    Option(metavar="N", help="Further queries of none of the classes: how many, or if under 1, their share."),
]
Lam = Annotated[
    str | None,
    Option(
        metavar="X|auto",
        callback=_number_or_auto,
        help="GPN's weight on the support mean. auto estimates it for text knowledge, and otherwise is 0.5 at one "
        "shot and 0.7 at five.  [default: auto]",
    ),
]

_OF_A_RUN: dict[str, tuple[Any, Any]] = {  # name: (type, default)
    "method": (Methods, None),
    "way": (Way, 5),
    "shot": (Shot, 1),
    "queries": (Queries, 15),
    "episodes": (Episodes, None),
    "seed": (Seed, 0),
    "split": (Split, "test"),
    "support_domain": (SupportDomain, None),
    "query_domain": (QueryDomain, None),
    "imbalance": (Imbalance, None),
    "outsiders": (Outsiders, 0),
    "backbone": (Backbones, None),
    "space": (Space, None),
    "pooling": (Pooling, None),
    "lam": (Lam, None),
    "classes": (Classes, None),
    "sense": (Sense, None),
    "wording": (Wording, None),
    "layout": (Layout, None),
    "columns": (Columns, None),
    "group_twins": (GroupTwins, False),
    "synthetic": (Synthetic, None),
    "glove": (Glove, None),
    "target": (Target, None),
    "setting": (Setting, None),
    "model": (Model, None),
    "plugin": (Plugin, None),
    "device": (Device, None),
    "seen_classes": (SeenClasses, "refuse"),
    "answers": (Answers, None),
    "episodes_from": (EpisodesFrom, None),
}
_OPENING = (
    "pooling",
    "classes",
    "layout",
    "columns",
    "group_twins",
    "synthetic",
    "glove",
    "target",
    "setting",
)


def of_the_data(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command only those options of a run that open the data. `opening_of` reads them."""
    return of_a_run(*without, *_OF_A_RUN.keys() - {*_OPENING, "backbone", "model", "plugin", "device"})


def opening_of(context: Context) -> dict[str, Any]:
    """The arguments of `fslviz.open` that a command was given, apart from the data and any model."""
    given = context.params
    return {"backbones": given["backbone"]} | {name: given[name] for name in _OPENING if name in given}


def of_a_run(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options that describe a run, which it reads from its context. Its own take precedence."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own, keyword = inspect.signature(command).parameters, inspect.Parameter.KEYWORD_ONLY
        shared = {
            name: inspect.Parameter(name, keyword, default=default, annotation=kind)
            for name, (kind, default) in _OF_A_RUN.items()
            if name not in without
        }
        parameters = shared | {name: each.replace(kind=keyword) for name, each in own.items()}

        @wraps(command)
        def with_options(**given: Any) -> None:
            command(**{name: given[name] for name in own})

        with_options.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
        with_options.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        return with_options

    return decorate
