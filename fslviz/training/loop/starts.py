"""What a run begins from: new weights, pretrained ones, the quick fit, or a saved model."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch

from fslviz.data.dataset import Dataset
from fslviz.data.framing import ONE_SQUARE, SQUEEZED, TILED, WHOLE
from fslviz.data.names import some
from fslviz.errors import FslvizError
from fslviz.features.networks import ARCHITECTURES, IMAGENET_MEAN, IMAGENET_STD
from fslviz.features.sources import find_source
from fslviz.features.sources.timm_models import find_backbone
from fslviz.features.sources.weights import dimensions_of, is_weights_file, read_weights
from fslviz.knowledge.vectors import NodeVectors
from fslviz.training.quick.adapter import AdapterRecipe, blank_adapter
from fslviz.training.quick.fit import QuickFit
from fslviz.training.quick.knowledge import KnowledgeRecipe
from fslviz.training.recipes import FRESH_HEAD_RATE, RECIPES, STARTS, Recipe, checked, recipe_for
from fslviz.training.saved.card import Part, Preprocessing, UsedClass, read_card
from fslviz.training.saved.library import find_model, load_model
from fslviz.training.saved.model import Tensors, prefixed, under
from fslviz.training.saved.packing import frozen_part, quick_part


@dataclass(frozen=True)
class Start:
    """The model part that a run starts from. Weights that its tensors lack are initialised anew."""

    part: Part
    tensors: Tensors
    # The classes that it was trained or validated on.
    inherited: list[UsedClass] = field(default_factory=list)


def settled(name: str, dataset: Dataset, changes: dict[str, Any]) -> Recipe:
    """Return the recipe as `recipe_for` does, but take the backbone and its size from any model to start from."""
    given = checked(changes)
    if given.get("start", "none") not in STARTS and name.strip().lower() in RECIPES:
        card, kind = read_card(find_model(given["start"])), RECIPES[name.strip().lower()]
        part = card.parts[0]
        size = f"@{part.preprocessing.size}" if part.preprocessing and "size" not in given else ""
        given.setdefault("backbone", part.backbone + size)
        if kind.knowledge and card.recipe.knowledge != given.get("knowledge", kind.knowledge):
            given.setdefault("head_lr", FRESH_HEAD_RATE)
    return recipe_for(name, dataset, **given)


def start_of(dataset: Dataset, recipe: Recipe, vectors: NodeVectors) -> Start:
    steps = _preprocessing_of(recipe)
    source = find_source(dataset, recipe.backbone, steps) if recipe.frozen else None
    if source:
        unfitted = QuickFit(dataset, source, vectors)
        centre, adapter = unfitted.centre(), blank_adapter(dataset, unfitted.features("raw"))
        plain = Start(frozen_part(source, len(centre)), {"centre": centre, "adapter": adapter})
    else:
        plain = _network(dataset, recipe, steps)
    if recipe.start == "none":
        return plain
    if recipe.start != "quick":
        return _from_model(dataset, recipe, vectors, plain)
    if not (source or under("network", plain.tensors)):
        raise FslvizError(
            f"--start quick needs a pretrained backbone, and {recipe.backbone} starts from nothing."
        )
    source = source or find_source(dataset, f"{recipe.backbone}@{recipe.size}", steps)
    knowledge = KnowledgeRecipe(recipe.knowledge or "gcn", seed=recipe.seed)
    fit = QuickFit(dataset, source, vectors, AdapterRecipe(seed=recipe.seed), knowledge)
    if not recipe.knowledge:
        return Start(plain.part, plain.tensors | {"centre": fit.centre(), **fit.stage("adapter")[0]})
    part, tensors = quick_part(fit)
    part = replace(plain.part, knowledge_scales=part.knowledge_scales, classifier_rows=part.classifier_rows)
    return Start(part, plain.tensors | tensors)


def _preprocessing_of(recipe: Recipe) -> str:
    """Return the picture preprocessing for a run, which is inherited from the starting model if there is one."""
    card = None if recipe.start in STARTS else read_card(find_model(str(recipe.start)))
    inherited = [part.preprocessing.steps for part in (card.parts if card else ()) if part.preprocessing]
    steps = inherited[0] if inherited else WHOLE
    return steps if recipe.frozen else {WHOLE: ONE_SQUARE, TILED: SQUEEZED}.get(steps, steps)


def _network(dataset: Dataset, recipe: Recipe, steps: str) -> Start:
    assert recipe.size
    name, architecture, mean, std, weights = recipe.backbone, recipe.backbone, IMAGENET_MEAN, IMAGENET_STD, {}
    if is_weights_file(name) or ARCHITECTURES[name].pretrained:
        file = name if is_weights_file(name) else str(find_backbone(name, dataset.side).weights_file())
        own = read_weights(f"{file}@{recipe.size}", dataset.side)
        architecture, mean, std, weights = own.architecture, own.mean, own.std, own.weights
    dimensions = dimensions_of(architecture, recipe.size)
    part = Part(architecture, dimensions, architecture, Preprocessing(recipe.size, steps, mean, std))
    return Start(part, {"centre": torch.zeros(dimensions), **prefixed("network", weights)})


def _from_model(dataset: Dataset, recipe: Recipe, vectors: NodeVectors, plain: Start) -> Start:
    model = load_model(str(recipe.start))
    card, wanted = model.card, plain.part
    if seen := sorted(card.classes_among(dataset) & {*dataset.classes_in("val").tolist()}):
        labels = some([dataset.labels[class_id] for class_id in seen])
        raise FslvizError(
            f"{model.name} was trained on the val classes {labels}. Choose others with --classes."
        )
    for part, tensors in zip(card.parts, model.tensors, strict=True):
        if (part.backbone, part.dimensions) != (wanted.backbone, wanted.dimensions) or (
            recipe.frozen and part.architecture
        ):
            continue
        same_graph = card.recipe.knowledge == recipe.knowledge and card.node_vectors in (None, vectors.key)
        kept = {name: tensor for name, tensor in tensors.items() if same_graph or not name.startswith("gcn.")}
        given = wanted.preprocessing
        if part.architecture and part.preprocessing and given:
            given = replace(part.preprocessing, size=given.size)
        knows = (
            {"knowledge_scales": part.knowledge_scales, "classifier_rows": part.classifier_rows}
            if same_graph
            else {}
        )
        return Start(replace(wanted, preprocessing=given, **knows), plain.tensors | kept, card.classes)  # type: ignore[arg-type]
    theirs = " and ".join(map(_in_words, card.parts))
    raise FslvizError(
        f"Cannot start from {model.name}: it has {theirs}, and this run has {_in_words(wanted)}."
    )


def _in_words(part: Part) -> str:
    size = f" at {part.preprocessing.size} px" if part.preprocessing else ""
    return f"{'a trained' if part.architecture else 'frozen'} {part.backbone}{size}"
