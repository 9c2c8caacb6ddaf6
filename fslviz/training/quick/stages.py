"""The stages of the quick fit, as they are kept in the cache."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor

from fslviz.errors import FslvizError
from fslviz.features.downloads import download_notice
from fslviz.features.memo import alone
from fslviz.features.normalising import to_adapted
from fslviz.features.provider import Provider
from fslviz.features.sources.clip import Clip
from fslviz.features.spaces import space_named
from fslviz.knowledge.senses import nodes_of, wordings_of
from fslviz.knowledge.vectors import NodeVectors
from fslviz.methods.gcn import SHARPNESS, GaussianGCN
from fslviz.storage import cache_dir, caching, key_of, result_key
from fslviz.tensor_files import load_tensors, save_tensors
from fslviz.training.quick.knowledge import KnowledgeRecipe, fit_knowledge, learns_from_classes
from fslviz.training.quick.text import text_at_hand, text_directions

Stage = tuple[dict[str, Tensor], dict[str, Any]]
"""The result of a stage: its tensors, and a summary."""


def _path_of(key: str) -> Path:
    return cache_dir() / "fits" / f"{result_key(key)}.safetensors"


def kept(key: str, fit: Callable[[], Stage]) -> Stage:
    """Load a stage from the cache, or else fit it and cache it."""

    def load_or_fit() -> Stage:
        path = _path_of(key)
        with suppress(OSError, FslvizError):  # A missing or damaged file is fitted again.
            return load_tensors(path)
        tensors, summary = fit()
        with caching():
            save_tensors(path, tensors, **summary)
        return tensors, summary

    return alone(load_or_fit)


def knowledge_inputs(provider: Provider, vectors: NodeVectors, recipe: KnowledgeRecipe) -> tuple[Any, ...]:
    """Return what the class knowledge depends on, apart from the features, for use in cache keys."""
    if provider.reads_text:
        return (
            provider.dataset.titles,
            provider.dataset.classes[["synset", "sense_from"]].to_numpy().tolist(),
            wordings_of(provider.dataset),
        )
    return nodes_of(provider.dataset), vectors.key, (asdict(recipe), SHARPNESS, GaussianGCN.own_share)


def fitted_knowledge(
    provider: Provider,
    vectors: NodeVectors,
    recipe: KnowledgeRecipe,
    model_key: str = "",
    adapted: bool = True,
) -> Stage:
    """Fit or load the quick fit's GCN on a provider's features: its weights, `directions`, and `scales` by space.

    A backbone with a text encoder needs none.
    """
    dataset, source = provider.dataset, provider.source
    if isinstance(source, Clip):
        return {"directions": text_directions(provider, source)}, {
            "classifier_rows": False,
            "scales": {"raw": 1.0},
        }

    def fit() -> Stage:
        adapter = provider.adapter() if provider.has_adapter and adapted else None
        names = ("raw",) if adapter is None else ("adapted", "raw")
        spaces = {name: provider.features(name) for name in names}
        fitted = fit_knowledge(dataset, spaces, adapter, source.classifier_rows(), vectors, recipe)
        return {"directions": fitted.directions, **fitted.weights}, fitted.summary

    return (
        fit()
        if _has_no_teacher(provider)
        else kept(_knowledge_key(provider, vectors, recipe, model_key, adapted), fit)
    )


def knowledge_at_hand(
    provider: Provider,
    vectors: NodeVectors,
    recipe: KnowledgeRecipe,
    model_key: str = "",
    adapted: bool = True,
) -> bool:
    if isinstance(provider.source, Clip):
        return text_at_hand(provider, provider.source)
    if download_notice([provider.source]) and getattr(provider.source, "may_have_classifier", True):
        return False
    if _has_no_teacher(provider) or not any(nodes_of(provider.dataset)):
        return True
    return (
        not download_notice([provider.source])
        and _path_of(_knowledge_key(provider, vectors, recipe, model_key, adapted)).is_file()
    )


def _has_no_teacher(provider: Provider) -> bool:
    """Return whether there is nothing to fit a GCN to: neither named train classes nor an ImageNet classifier."""
    return not learns_from_classes(provider.dataset) and provider.source.classifier_rows() is None


def _knowledge_key(
    provider: Provider, vectors: NodeVectors, recipe: KnowledgeRecipe, model_key: str, adapted: bool
) -> str:
    dataset, source = provider.dataset, provider.source
    # Without train classes the GCN depends on the names alone, and serves any pictures of them.
    images = provider.key if dataset.trainable else dataset.classes["split"].tolist()
    return key_of(
        "knowledge" if adapted else "unadapted knowledge",
        images,
        knowledge_inputs(provider, vectors, recipe),
        source.key,
        source.identity,
        model_key,
    )


def placed_knowledge(provider: Provider, stage: Stage, space: str) -> Tensor:
    """Return the knowledge prototypes, scaled and placed in `space`. A space with no scale of its own uses raw's."""
    tensors, summary = stage
    prototypes = summary["scales"].get(space, summary["scales"]["raw"]) * tensors["directions"]
    if provider.reads_text and provider.has_adapter and space == "adapted":
        prototypes = to_adapted(
            prototypes, provider.adapter()
        )  # A GCN is fitted in that space, and text is not.
    return space_named(space).place_knowledge(provider, prototypes)
