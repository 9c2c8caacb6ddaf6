"""The GPN paper's experiments."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fslviz.analysis.evaluating import evaluate
from fslviz.analysis.experiments.lab import Lab, shapes
from fslviz.analysis.projections import neighbour_agreement
from fslviz.analysis.shift import MOST_IMAGES, sample_rows
from fslviz.analysis.tables.table import Line, ResultTable
from fslviz.data.dataset import Dataset
from fslviz.data.targets import OFFICE_HOME_TARGETS, SETTINGS, with_target
from fslviz.errors import FslvizError
from fslviz.methods import find_method, title_of
from fslviz.progress import tell
from fslviz.training.saved.library import load_models
from fslviz.workspace import Workspace

_PLAIN = ("matchingnet", "protonet", "relationnet")
_WITH_SHIFT = (*_PLAIN, "protonet+dan", "protonet+dann", "protonet+coral", "ktn")
_JOINT = {  # keyed by whether the run is end to end
    True: "GPN trains its GCN jointly, as the paper does.",
    False: "GPN trains its GCN jointly, as the paper does. On frozen features that is a handicap: the GCN "
    "memorises the train classes.",
}
_BRACKETS = "± is a 95% interval over {}, and brackets hold the paired difference from {}."


@dataclass(frozen=True)
class _Contender:
    dataset: Dataset
    recipe: str
    changes: dict[str, Any] = field(default_factory=dict)
    method: str | None = None  # the method to run, if it is not the model's own


def backbones(lab: Lab) -> ResultTable:
    workspace = lab.workspace
    if lab.end_to_end:
        contenders = {
            (backbone, title): _Contender(workspace.dataset, recipe, {"backbone": backbone})
            for backbone in ("convnet", "resnet12")
            for title, recipe in (("ProtoNet", "protonet"), ("GPN", "gpn-scratch"))
        }
        outcome = _trained(lab, workspace.dataset, contenders, (5,), "ProtoNet on the same backbone")
    else:
        columns = shapes(workspace.dataset)
        notes = (
            lab.features_of(workspace, " and "),
            *_notes_on_knowledge(workspace),
            _BRACKETS.format("episodes", "ProtoNet"),
        )
        outcome = ResultTable(("", ""), lab.protocol(workspace, columns, *notes))
        methods = {
            (workspace.title_of(backbone), title_of(name)): workspace.using([backbone]).method(name)
            for backbone in workspace.backbones
            for name in ("matchingnet", "protonet", "gpn")
        }
        lab.fill(outcome, workspace, methods, columns)
    return replace(
        outcome, headings=("Backbone", "Method"), against=lambda line, column: (line[0], "ProtoNet")
    )


def settings(lab: Lab, hard: bool) -> ResultTable:
    target, contenders = _target(lab, hard), {}
    datasets = {setting: with_target(lab.opened.dataset, target, setting) for setting in SETTINGS}
    for setting, dataset in datasets.items():
        for recipe in _WITH_SHIFT if setting == "src+tgt" else _PLAIN:
            contenders[setting, title_of(recipe)] = _Contender(dataset, recipe)
        if setting == "src+tgt":
            contenders[setting, "GPN"] = _Contender(dataset, "gpn-finetune", {"start": "none"})
            contenders[setting, "GPN, quick fit's GCN"] = _Contender(dataset, "protonet", method="gpn")
    outcome = _trained(lab, datasets["src+tgt"], contenders, (5, 10), "ProtoNet under src+tgt")
    outcome.protocol.append(
        _JOINT[lab.end_to_end] + " The quick fit's GCN is fitted afterwards, on ProtoNet's features."
    )
    return replace(
        outcome, headings=("Setting", "Method"), against=lambda line, column: ("src+tgt", "ProtoNet")
    )


def ablations(lab: Lab) -> ResultTable:
    dataset, contenders = with_target(lab.opened.dataset, _target(lab, hard=False)), {}
    variants = {"GPN (rand)": "rand", "GPN (fc)": "fc", "GPN": "gcn"}
    for title, variant in variants.items():
        recipe = "gpn-finetune" if variant == "gcn" else f"gpn-{variant}"
        contenders["Joint", title] = _Contender(dataset, recipe, {"start": "none"})
    for title, variant in () if lab.end_to_end else variants.items():
        contenders["Quick fit", title] = _Contender(dataset, "quick", {"knowledge": variant})
    outcome = _trained(lab, dataset, contenders, (5, 10), "GPN trained the same way")
    outcome.protocol.append(
        _JOINT[lab.end_to_end] + (" The quick fit keeps its own steps." if not lab.end_to_end else "")
    )
    return replace(outcome, headings=("Training", "Method"), against=lambda line, column: (line[0], "GPN"))


def lambdas(lab: Lab) -> ResultTable:
    workspace, columns = lab.workspace, shapes(lab.workspace.dataset)
    notes = (
        lab.features_of(workspace),
        *_notes_on_knowledge(workspace),
        _BRACKETS.format("episodes", "λ = 1, which is ProtoNet"),
    )
    outcome = ResultTable(("Method", "λ"), lab.protocol(workspace, columns, *notes), curves=True)
    methods = {("GPN", f"{tenths / 10:g}"): find_method("gpn", lam=tenths / 10) for tenths in range(11)}
    lab.fill(outcome, workspace, methods, columns)
    return replace(outcome, against=lambda line, column: ("GPN", "1"))


def prototype_places(lab: Lab) -> ResultTable:
    """Measure how near each test class's knowledge prototype lies to the class's centre (GPN's Figure 3b).

    The paper judges this by eye on a t-SNE map. Here it is measured in the feature space.
    """
    workspace, dataset = lab.opened, lab.opened.dataset
    notes = _notes_on_knowledge(workspace)
    measures: dict[str, dict[str, float]] = defaultdict(dict)
    for class_id in dataset.classes_in("test"):
        rows, direction = (
            sample_rows(dataset.pool(class_id), MOST_IMAGES),
            workspace.knowledge_direction(class_id),
        )
        if direction is None:
            continue
        vectors, label = workspace.unit_vectors(rows), dataset.labels[class_id]
        # Each image is measured against the centre of the others, as the prototype is no part of it either.
        others = vectors.sum(0) - vectors
        nearness = (vectors * others).sum(1) / others.norm(dim=1)
        own = (others @ direction) / others.norm(dim=1)
        measures["Images further from the centre than the prototype, %"][label] = 100 * float(
            (nearness < own).float().mean()
        )
        if len(dataset.domains) > 1:
            same, chance = neighbour_agreement(vectors.numpy(), dataset.domain_of[rows])
            measures["Neighbours in the same domain, %"][label] = 100 * same
            measures["The same by chance, %"][label] = 100 * chance
    central = next(iter(measures.values()))
    typical = sorted(central, key=central.__getitem__)[len(central) // 2]
    protocol = [
        f"{dataset.describe()}.",
        lab.features_of(workspace),
        *notes,
        "A prototype at the centre of its class would have 100% in the first column. Neighbours are the five nearest "
        f"within the class. ± is a 95% interval over classes. The figure shows the median class, {typical}.",
    ]
    outcome = ResultTable(("Split", "Class"), protocol, mapped=(workspace, typical))
    for column, values in measures.items():
        outcome.add("test", "all classes", column, np.array(list(values.values())))
        for label, value in values.items():
            outcome.add("test", label, column, np.array([value]))
    return outcome


def _notes_on_knowledge(workspace: Workspace) -> list[str]:
    """Return the workspace's notes, or raise an error if no test class has a knowledge prototype.

    Without knowledge GPN equals ProtoNet, and a table would seem to show that knowledge does nothing.
    """
    dataset = workspace.dataset
    if all(workspace.knowledge_direction(class_id) is None for class_id in dataset.classes_in("test")):
        raise FslvizError(
            f"No test class of {dataset.name} has a knowledge prototype. {' '.join(workspace.notes())}"
        )
    return workspace.notes()


def _trained(
    lab: Lab, dataset: Dataset, contenders: dict[Line, _Contender], ways: tuple[int, ...], baseline: str
) -> ResultTable:
    """Train and score each contender. End-to-end runs train a model for each column, and frozen ones one for all."""
    if lab.opened.models:
        raise FslvizError("This experiment trains its own models. Leave out --model.")
    columns, backbone = shapes(dataset, ways), lab.opened.backbones[0]
    scores: dict[tuple[Line, str], list[np.ndarray]] = defaultdict(list)
    for seed in range(lab.seeds):
        for group in [[column] for column in columns] if lab.end_to_end else [list(columns)]:
            shape = columns[group[0]]
            shared: dict[str, Any] = {"backbone": backbone, "seed": seed}
            shared |= {"way": shape["way"], "shot": shape["shot"]} if lab.end_to_end else {"frozen": True}
            models = {}
            for line, each in contenders.items():
                tell(f"Seed {seed + 1} of {lab.seeds}: {', '.join(line)}.")
                changes = (
                    shared | ({"way": None, "shot": None} if each.recipe == "ktn" else {}) | each.changes
                )
                models[line] = lab.trained(each.dataset, each.recipe, **changes)
            workspace = lab.on(dataset, load_models(models.values()))
            methods = {
                line: workspace.method(f"{contenders[line].method or model.card.recipe.method}@{model.name}")
                for line, model in models.items()
            }
            for column in group:
                for line, values in lab.scores(workspace, methods, seed=seed, **columns[column]).items():
                    scores[line, column].append(values)
    steps = f"{max(model.card.recipe.steps for model in models.values() if model.card.recipe.name != 'quick'):,} steps"
    how = (
        f"Each column has its own models, trained end to end for {steps}."
        if lab.end_to_end
        else f"Models train an adapter on frozen {lab.opened.title_of(backbone)} for {steps}, once for all columns."
    )
    unit = f"{lab.seeds} seeds, each with its own models and episodes" if lab.seeds > 1 else "episodes"
    outcome = ResultTable(("", ""), lab.protocol(workspace, columns, how, _BRACKETS.format(unit, baseline)))
    for line in contenders:
        for column in columns:
            runs = np.array(scores[line, column])
            outcome.add(*line, column, runs.mean(1) if lab.seeds > 1 else runs[0])
        outcome.add(*line, "mean", np.mean(list(outcome.samples[line].values()), axis=0))
    return outcome


def _target(lab: Lab, hard: bool) -> str:
    """Choose the target domain: the user's, the paper's for Office-Home, or else by ProtoNet's val accuracy."""
    dataset = lab.opened.dataset
    if not dataset.trainable:
        raise FslvizError(
            f"This experiment trains models, and {dataset.name} has too few train or val classes."
        )
    if lab.target:
        return lab.target
    if len(dataset.domains) < 2:
        raise FslvizError(
            f"This experiment needs two or more domains, and {dataset.name} has one. --synthetic adds some."
        )
    if {*OFFICE_HOME_TARGETS.values()} <= {*dataset.domains} and len(dataset.labels) == 65:
        return f"{'hard' if hard else 'easy'}-office-home"
    raw, val = lab.opened.using(lab.opened.backbones[:1], "raw"), dataset.classes_in("val")
    accuracies = {}
    for domain in dataset.domains:
        if len(val) > 1 and all(len(dataset.pool(class_id, domain)) > 1 for class_id in val):
            sides: dict[str, Any] = {"support_domain": domain, "query_domain": domain}
            run = evaluate(raw, "protonet", 500, split="val", way=min(5, len(val)), queries=1, **sides)
            accuracies[domain] = run.accuracies["protonet"].mean()
    if not accuracies:
        raise FslvizError("No domain has two images of every val class, so name one with --target.")
    return (min if hard else max)(accuracies, key=accuracies.__getitem__)
