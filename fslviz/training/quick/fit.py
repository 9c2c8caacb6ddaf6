"""The feature provider for any frozen source, with an adapter and a GCN that are fitted in seconds."""

import json
from copy import copy
from dataclasses import asdict
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.demo import DEMO_DIR
from fslviz.features.demo import demo_features
from fslviz.features.downloads import is_preset
from fslviz.features.memo import Memo, alone
from fslviz.features.normalising import centre_of
from fslviz.features.pooled import Pooled
from fslviz.features.pooled_part import PooledPart
from fslviz.features.poolings import GLOBAL
from fslviz.features.provider import Provider
from fslviz.features.sources import Source
from fslviz.features.sources.arrays import OwnFeatures
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import Backbone, split_size
from fslviz.features.spaces import space_named
from fslviz.knowledge.vectors import NodeVectors
from fslviz.storage import key_of
from fslviz.tensor_files import load_tensors
from fslviz.training.quick import account
from fslviz.training.quick.adapter import AdapterRecipe, fit_adapter
from fslviz.training.quick.knowledge import KnowledgeRecipe
from fslviz.training.quick.stages import (
    Stage,
    fitted_knowledge,
    kept,
    knowledge_at_hand,
    knowledge_inputs,
    placed_knowledge,
)

STAGES = ("features", "adapter", "knowledge")
_UNADAPTED = "unadapted knowledge"
BUNDLED_STAGES = {"resnet18": STAGES, "dinov2": STAGES, "clip": STAGES[:2]}
BUNDLE_INPUTS = "inputs.json"  # beside the bundled stages: for each file, the `inputs` that it serves


class QuickFit:
    """Provides a frozen backbone's features, adapter and class knowledge, as three stages.

    Each stage runs when it is first needed, unless the package or the cache already holds its result.
    """

    def __init__(
        self,
        dataset: Dataset,
        source: Source,
        vectors: NodeVectors,
        adapter: AdapterRecipe | None = None,
        knowledge: KnowledgeRecipe | None = None,
        bundle: Path = DEMO_DIR,
    ) -> None:
        self.dataset, self._source, self._vectors, self._bundle = dataset, source, vectors, bundle
        self._adapter_recipe = adapter or AdapterRecipe()
        self._knowledge_recipe = knowledge or KnowledgeRecipe()
        self._memo = Memo()
        self._parts = (
            Memo()
        )  # Poolings do not depend on the classes' meanings, so `with_classes` shares these.

    @property
    def source(self) -> Source:
        return self._source

    @property
    def title(self) -> str:
        return self.source.title

    @property
    def key(self) -> str:
        return self.inputs("knowledge")

    @property
    def embedded(self) -> bool:
        return "features" in self._memo

    @property
    def has_adapter(self) -> bool:
        return self.dataset.trainable

    @property
    def reads_text(self) -> bool:
        return isinstance(self.source, Clip)

    def learnt_from_imagenet(self, space: str) -> bool:
        return bool(self.stage(self._knowledge_stage(space))[1]["classifier_rows"])

    def knowledge_at_hand(self, space: str) -> bool:
        name = self._knowledge_stage(space)
        made = name in self._memo or self._bundled(name) is not None
        return made or knowledge_at_hand(
            self, self._vectors, self._knowledge_recipe, adapted=name != _UNADAPTED
        )

    def _knowledge_stage(self, space: str) -> str:
        """Return the name of the knowledge stage that serves `space`.

        Spaces other than `adapted` get a GCN that needs no adapter, unless the package already holds the adapter.
        """
        if space == "adapted" or self.reads_text or not self.has_adapter:
            return "knowledge"
        return (
            "knowledge" if self._memo.once("bundled", lambda: bool(self._bundled("adapter"))) else _UNADAPTED
        )

    def with_classes(self, dataset: Dataset) -> "QuickFit":
        other = copy(self)
        other.dataset, other._memo = dataset, self._memo.without("knowledge", _UNADAPTED)
        return other

    @property
    def pooled(self) -> Pooled | None:
        return self._parts.once("pooled", lambda: Pooled(self.source) if self.source.has_maps else None)

    def pooling(self, name: str) -> Provider:
        if name == GLOBAL or not (pooled := self.pooled):
            return self
        return self._parts.once(name, lambda: cast(Provider, PooledPart(self, pooled, name)))

    def given(self) -> Tensor:
        return self.stage("features")[0]["features"].float()

    def centre(self) -> Tensor:
        dataset = self.dataset
        if not dataset.labelled:
            # New pictures: a centre from the queries would tie each answer to the others, and one from a
            # few support images costs accuracy.
            return torch.zeros(())
        rows = dataset.rows_in("train") if dataset.trainable else slice(None)
        return self._memo.once("centre", lambda: centre_of(self.given()[rows]))

    def adapter(self) -> Tensor:
        return self.stage("adapter")[0]["adapter"].float()

    def features(self, space: str) -> Tensor:
        return self._memo.once(("features", space), lambda: space_named(space).transform(self))

    def knowledge(self, space: str) -> Tensor:
        return self._memo.once(
            ("knowledge", space),
            lambda: placed_knowledge(self, self.stage(self._knowledge_stage(space)), space),
        )

    def notes(self, space: str, knowledge: bool) -> list[str]:
        notes = account.of_missing_adapter(self.dataset) if space == "raw" else []
        if ("features", space) in self._memo:
            notes += space_named(space).notes(self)
        if knowledge:
            name = self._knowledge_stage(space)
            fitted = self.stage(name) if name in self._memo else None
            notes += account.of_knowledge(self, fitted, space)
        return notes

    def leakage_warnings(self, space: str, split: str, knowledge: bool) -> list[str]:
        return account.of_split(
            self.dataset, split, adapter=space == "adapted", knowledge=knowledge and not self.reads_text
        )

    def stage(self, name: str) -> Stage:
        return self._memo.once(name, lambda: self._bundled(name) or self._compute(name))

    def bundle_file(self, name: str) -> Path:
        return self._bundle / f"{split_size(self.source.name)[0]}.{name}.safetensors"

    def inputs(self, name: str) -> str:
        """Return a key for all that a stage depends on, except a preset's weights, which may not be downloaded."""
        parts = [
            (self.dataset.draws_key, self.source.identity),
            asdict(self._adapter_recipe),
            knowledge_inputs(self, self._vectors, self._knowledge_recipe),
        ]
        return key_of(name, parts[: STAGES.index(name) + 1])

    def _bundled(self, name: str) -> Stage | None:
        source = self.source
        if not (isinstance(source, Backbone | Clip) and is_preset(source)):
            return None
        path = self.bundle_file(name)
        if not path.is_file():
            return None
        if json.loads((self._bundle / BUNDLE_INPUTS).read_bytes()).get(path.name) == self.inputs(name):
            return load_tensors(path)
        features = demo_features(self.dataset, path, source.size) if name == "features" else None
        return None if features is None else ({"features": features}, {})

    def _compute(self, name: str) -> Stage:
        if isinstance(self.source, OwnFeatures) and name == "features":
            return {"features": self.source.features(self.dataset)}, {}
        if name == "features":  # These have a cache of their own, image by image.
            return {"features": alone(lambda: self.source.features(self.dataset))}, {}
        if name in ("knowledge", _UNADAPTED):
            return fitted_knowledge(self, self._vectors, self._knowledge_recipe, adapted=name != _UNADAPTED)
        return kept(key_of(self.inputs(name), self.source.key), self._fit_adapter)

    def _fit_adapter(self) -> Stage:
        adapter, summary = fit_adapter(self.dataset, self.features("raw"), self._adapter_recipe)
        return {"adapter": adapter.half()}, summary
