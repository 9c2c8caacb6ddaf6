"""The GML paper's experiments."""

from collections.abc import Mapping
from dataclasses import replace

from fslviz.analysis.experiments.lab import Lab, shapes
from fslviz.analysis.tables.table import Line, ResultTable
from fslviz.data.episodes.limits import query_limit
from fslviz.errors import FslvizError
from fslviz.methods import METHODS, find_method, title_of
from fslviz.methods.gml import BEST, GML, PAPER
from fslviz.methods.task import Method
from fslviz.workspace import AnyMethod, Workspace

AS_RUN = replace(PAPER, labels_per_step=PAPER.n)  # The paper's experiments label ten a step.
BOTH = {title_of("gml-paper"): AS_RUN, title_of("gml"): BEST}
QUERY_COUNTS = (15, 30, 50, 100, 200)
_TEN = "GML (paper) labels ten queries a step."
_BRACKETS = "± is a 95% interval over episodes, and brackets hold the paired difference from {}."


def peers(lab: Lab, workspace: Workspace | None = None, *notes: str) -> ResultTable:
    workspace = workspace or lab.workspace
    methods: dict[Line, Method] = {
        ("Transductive" if entry.transductive else "Inductive", entry.title): entry.method
        for entry in sorted(METHODS.values(), key=lambda entry: entry.transductive)
        if not (isinstance(entry.method, GML) or entry.method.needs_knowledge)
    }
    methods["Transductive", "PT-MAP, as published"] = find_method("pt-map", temperature=10.0, centre=True)
    rivals = list(methods)
    outcome = _compared(lab, workspace, methods | {("Gradual", title): each for title, each in BOTH.items()})
    best = {
        column: max(rivals, key=lambda line: outcome.samples[line][column].mean())
        for column in outcome.samples[rivals[0]]
    }
    outcome.protocol += [
        *notes,
        lab.features_of(workspace),
        _TEN,
        _BRACKETS.format("the best peer in its column"),
    ]
    return replace(outcome, headings=("Kind", "Method"), against=lambda line, column: best[column])


def across_data(lab: Lab) -> ResultTable:
    models = list(lab.opened.models)
    if lab.source and models:
        raise FslvizError("Give --source or --model, not both.")
    if lab.source:
        models = [lab.trained(lab.source.dataset, "quick", backbone=",".join(lab.source.backbones))]
        models = [replace(models[0], alias=lab.source.dataset.name.replace(",", " ").replace("@", " "))]
    if not models:
        raise FslvizError(
            "This experiment needs a model from other data. Name that data with --source, or give --model."
        )
    if models[0].card.fingerprint == lab.opened.dataset.fingerprint:
        raise FslvizError("The model must come from other data than the episodes.")
    workspace = lab.on(lab.workspace.dataset, models, space=lab.space)
    left = len(workspace.dataset.classes_in("test"))
    trained = (
        f"The model was trained on {models[0].card.data}; {left} test classes are new to it, and only those "
        "are used."
    )
    return peers(lab, workspace, trained)


def backbones(lab: Lab) -> ResultTable:
    workspace = lab.workspace
    if len(workspace.backbones) < 2:
        raise FslvizError(
            "This experiment compares backbones with their union. Name two with --backbone or --model."
        )
    views = {workspace.title_of(name): workspace.using([name]) for name in workspace.backbones} | {
        "Together": workspace
    }
    runs = {
        (title, name): view.method(method) for title, method in BOTH.items() for name, view in views.items()
    }
    outcome = _compared(lab, workspace, runs)
    outcome.protocol += [lab.features_of(workspace), _TEN, _BRACKETS.format("the backbones together")]
    return replace(
        outcome, headings=("Method", "Backbone"), against=lambda line, column: (line[0], "Together")
    )


def sensitivity(lab: Lab) -> ResultTable:
    """Measure GML with each of m, n and k a little above and below its default, by the paper's amounts."""
    methods: dict[Line, Method] = {}
    for title, preset in BOTH.items():
        methods[title, "default"] = preset
        for option, change in (("m", 10), ("n", 2), ("k", 1)):
            for value in (getattr(preset, option) - change, getattr(preset, option) + change):
                labels = {"labels_per_step": value} if option == "n" and preset is AS_RUN else {}
                methods[title, f"{option} = {value}"] = replace(preset, **{option: value} | labels)
    outcome = _compared(lab, lab.workspace, methods)
    outcome.protocol += [
        lab.features_of(lab.workspace),
        "GML (paper) labels n queries a step.",
        _BRACKETS.format("the defaults"),
    ]
    return replace(outcome, headings=("Method", "Options"), against=lambda line, column: (line[0], "default"))


def query_counts(lab: Lab) -> ResultTable:
    workspace, columns = lab.workspace, shapes(lab.workspace.dataset)
    most = query_limit(
        workspace.dataset, "test", None, None, max(each["shot"] for each in columns.values())
    ).most
    counts = [count for count in QUERY_COUNTS if count <= most]
    if len(counts) < 2:
        raise FslvizError(
            f"This experiment takes at least 30 queries a class, and the test classes can give {most}."
        )
    fewer = replace(
        lab, episodes=max(2, lab.episodes // 10)
    )  # The largest episodes cost a hundred times as much.
    methods = {title_of(name): find_method(name) for name in ("soft-kmeans", "pt-map")} | BOTH
    protocol = fewer.protocol(
        workspace, {str(count): {"queries": count} for count in counts}, lab.features_of(workspace), _TEN
    )
    outcome = ResultTable(
        ("Method", "Queries a class"), [*protocol, _BRACKETS.format("15 queries")], curves=True
    )
    for column, settings in columns.items():
        scores = {
            count: fewer.scores(workspace, methods, **settings | {"queries": count}) for count in counts
        }
        for title in methods:
            for count in counts:
                outcome.add(title, str(count), column, scores[count][title])
    return replace(outcome, against=lambda line, column: (line[0], str(counts[0])))


def _compared(lab: Lab, workspace: Workspace, methods: Mapping[Line, AnyMethod]) -> ResultTable:
    columns = shapes(workspace.dataset)
    outcome = ResultTable(("", ""), lab.protocol(workspace, columns))
    lab.fill(outcome, workspace, methods, columns)
    return outcome
