"""Pack the results of a training run into a model that can be saved."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError
from fslviz.features.sources import Source, find_source
from fslviz.features.sources.arrays import OwnFeatures
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import Backbone, split_size
from fslviz.features.sources.weights import OwnNetwork
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.vectors import NodeVectors
from fslviz.training.quick.adapter import AdapterRecipe
from fslviz.training.quick.fit import QuickFit
from fslviz.training.quick.knowledge import KnowledgeRecipe
from fslviz.training.recipes import Recipe
from fslviz.training.saved.card import Card, Part, Preprocessing, UsedClass, used_classes
from fslviz.training.saved.model import Model, Tensors, prefixed


def quick_fits(dataset: Dataset, recipe: Recipe, vectors: NodeVectors) -> list[QuickFit]:
    assert recipe.queries and recipe.knowledge and recipe.ridge
    # With few classes an episode has them all anyway, and the default can then find its fit in the cache.
    way = (
        AdapterRecipe.way
        if recipe.way == min(AdapterRecipe.way, len(dataset.classes_in("train")))
        else recipe.way
    )
    adapter = AdapterRecipe(
        recipe.steps, way or 0, recipe.queries, recipe.lr, recipe.validate_every, recipe.seed
    )
    knowledge = KnowledgeRecipe(recipe.knowledge, recipe.ridge, seed=recipe.seed)
    names = dict.fromkeys(name.strip() for name in recipe.backbone.split(",") if name.strip())
    return [QuickFit(dataset, find_source(dataset, name), vectors, adapter, knowledge) for name in names]


def quick_part(fit: QuickFit) -> tuple[Part, Tensors]:
    tensors = {"centre": fit.centre(), "adapter": fit.stage("adapter")[0]["adapter"]}
    part = frozen_part(fit.source, len(tensors["centre"]))
    weights, summary = dict(fit.stage("knowledge")[0]), fit.stage("knowledge")[1]
    directions = weights.pop("directions")
    if not weights:  # Its knowledge is from text, or no class has a name that means anything.
        return part, tensors
    tensors |= {
        "directions": directions[[bool(node) for node in nodes_of(fit.dataset)]],
        **prefixed("gcn", weights),
    }
    return replace(
        part, knowledge_scales=summary["scales"], classifier_rows=summary["classifier_rows"]
    ), tensors


def quick_summary(fits: list[QuickFit]) -> dict[str, Any]:
    """Summarise quick fits over their backbones: the adapters' mean curves, and GPN's (or ProtoNet's) val accuracy."""
    adapters = [fit.stage("adapter")[1] for fit in fits]
    accuracies = [
        fit.stage("knowledge")[1].get("val_accuracy", {}).get("adapted", adapter["val_accuracy"])
        for fit, adapter in zip(fits, adapters, strict=True)
    ]
    history = {
        curve: [
            (points[0][0], sum(value for _, value in points) / len(fits))
            for points in zip(*(adapter["history"][curve] for adapter in adapters), strict=True)
        ]
        for curve in ("loss", "val")
    }
    step = max(adapter["step"] for adapter in adapters)
    return {"step": step, "val_accuracy": sum(accuracies) / len(fits), "history": history}


def frozen_part(source: Source, dimensions: int) -> Part:
    if isinstance(source, OwnFeatures):
        return Part(source.name, dimensions, frozen_key=source.key)
    if not isinstance(source, Backbone | Clip | OwnNetwork):
        raise unsavable(source)
    name = split_size(source.name)[0]
    local = isinstance(source, OwnNetwork) or isinstance(source.source, Path)
    return Part(
        str(Path(name).expanduser().resolve()) if local else name,
        dimensions,
        preprocessing=Preprocessing(source.size, source.steps),
        frozen_key=source.key if local else None,
    )


def unsavable(source: Source) -> FslvizError:
    return FslvizError(
        f"A saved model cannot hold {source.title}. Train on its features, or on a folder or file of its weights."
    )


def packed(
    folder: Path,
    dataset: Dataset,
    recipe: Recipe,
    vectors: NodeVectors,
    parts: list[tuple[Part, Tensors]],
    summary: dict[str, Any],
    inherited: list[UsedClass],
) -> Model:
    """Build a `Model`, with its card, from trained parts.

    `summary` is a `History`'s summary plus `seconds`. `inherited` holds the classes of the model that the run started
    from.
    """
    knows = any(part.knowledge_scales for part, _ in parts)
    own = used_classes(dataset)
    card = Card(
        recipe,
        recipe.seed,
        dataset.name,
        dataset.fingerprint,
        dataset.setting,
        dataset.target,
        [part for part, _ in parts],
        own + [each for each in inherited if each not in own],
        vectors.key if knows and recipe.knowledge != "rand" else None,
        list(filter(None, nodes_of(dataset))) if knows else [],
        **summary,
    )
    return Model(folder, card, [tensors for _, tensors in parts])
