"""The provider for one part of a saved model."""

from copy import copy
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError
from fslviz.features.memo import Memo
from fslviz.features.networks import IMAGENET_MEAN, IMAGENET_STD
from fslviz.features.sources import Source, find_source
from fslviz.features.sources.clip import PRESET as CLIP
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import PRESETS
from fslviz.features.sources.weights import OwnNetwork
from fslviz.features.spaces import space_named
from fslviz.knowledge.inputs import graph_inputs
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.vectors import NodeVectors, Sentences
from fslviz.methods import TRAINED
from fslviz.methods.gcn import gcn_from
from fslviz.storage import key_of
from fslviz.training.quick import account
from fslviz.training.quick.fit import QuickFit
from fslviz.training.quick.knowledge import KnowledgeRecipe
from fslviz.training.quick.stages import (
    Stage,
    fitted_knowledge,
    knowledge_at_hand,
    knowledge_inputs,
    placed_knowledge,
)
from fslviz.training.saved.card import Part
from fslviz.training.saved.model import Model, under


class SavedPart:
    """Provides a saved part's features and knowledge without refitting. A part with no GCN gets the quick fit's."""

    def __init__(self, dataset: Dataset, model: Model, place: int, vectors: NodeVectors) -> None:
        self.dataset, self.model, self.part = dataset, model, model.card.parts[place]
        self._tensors, self._vectors, self._memo = model.tensors[place], vectors, Memo()
        self._source = self._find_source(dataset)

    @property
    def title(self) -> str:
        name = self.part.backbone
        backbone = PRESETS[name].title if name in PRESETS else "CLIP" if name == CLIP else Path(name).name
        return self.model.name if len(self.model.tensors) == 1 else f"{self.model.name} {backbone}"

    @cached_property
    def key(self) -> str:
        graph = knowledge_inputs(self, self._vectors, KnowledgeRecipe())
        return key_of(self.dataset.draws_key, self._source.identity, graph, self._model_key)

    @property
    def embedded(self) -> bool:
        return "given" in self._memo

    @property
    def has_adapter(self) -> bool:
        return "adapter" in self._tensors

    @property
    def source(self) -> Source:
        return self._source

    @property
    def reads_text(self) -> bool:
        return isinstance(self._source, Clip) and not self.part.knowledge_scales

    def learnt_from_imagenet(self, space: str) -> bool:
        return bool(self._gcn()[1]["classifier_rows"])

    def knowledge_at_hand(self, space: str) -> bool:
        if "gcn" in self._memo:
            return True
        if self.part.knowledge_scales:
            return set(filter(None, nodes_of(self.dataset))) <= set(self.model.card.nodes)
        return knowledge_at_hand(self, self._vectors, KnowledgeRecipe(), self._model_key)

    def with_classes(self, dataset: Dataset) -> "SavedPart":
        other = copy(self)
        other.dataset, other._memo = dataset, self._memo.without("knowledge", "gcn")
        vars(other).pop("key", None)
        return other

    @property
    def pooled(self) -> None:
        """Always None, because a model keeps the features that it was trained on and has no other poolings."""
        return None

    def pooling(self, name: str) -> "SavedPart":
        return self

    def given(self) -> Tensor:
        features = self._memo.once("given", QuickFit(self.dataset, self._source, self._vectors).given)
        if features.shape[1] != self.part.dimensions:
            raise FslvizError(
                f"The model {self.model.name} takes features of {self.part.dimensions:,} dimensions, "
                f"and {self.part.backbone} gives {features.shape[1]:,} here."
            )
        return features

    def centre(self) -> Tensor:
        return self._tensors["centre"]

    def adapter(self) -> Tensor:
        return self._tensors["adapter"].float()

    def features(self, space: str) -> Tensor:
        return self._memo.once(("features", space), lambda: space_named(space).transform(self))

    def knowledge(self, space: str) -> Tensor:
        return self._memo.once(("knowledge", space), lambda: placed_knowledge(self, self._gcn(), space))

    def notes(self, space: str, knowledge: bool) -> list[str]:
        card, name, notes = self.model.card, self.model.name, []
        if card.target and card.target != self.dataset.target and card.data == self.dataset.name:
            notes.append(f"{name} was trained for the target {card.target}. The paper tests on that alone.")
        if ("features", space) in self._memo:
            notes += space_named(space).notes(self)
        if not knowledge:
            return notes
        if not (card.nodes or self.reads_text):
            notes.append(f"{name} has no GCN, so GPN gets the quick fit's.")
        elif card.nodes and card.recipe.method != "gpn":
            notes.append(f"On {name}, GPN's knowledge is that of {TRAINED[card.recipe.method].title}.")
        quick = self._gcn() if "gcn" in self._memo and not self.part.knowledge_scales else None
        return notes + account.of_knowledge(self, quick, space)

    def leakage_warnings(self, space: str, split: str, knowledge: bool) -> list[str]:
        """Return leakage warnings for the quick fit's GCN. `SeenClasses` warns about the model's own training."""
        quick = knowledge and not (self.part.knowledge_scales or self.reads_text)
        return account.of_split(self.dataset, split, adapter=False, knowledge=quick)

    @cached_property
    def _model_key(self) -> str:
        """A key of the model's card, which holds the weights' checksum and the GCN's scales and nodes."""
        return key_of(asdict(self.model.card), asdict(self.part))

    def _gcn(self) -> Stage:
        return self._memo.once("gcn", self._own_gcn if self.part.knowledge_scales else self._quick_gcn)

    def _quick_gcn(self) -> Stage:
        return fitted_knowledge(self, self._vectors, KnowledgeRecipe(), self._model_key)

    def _own_gcn(self) -> Stage:
        nodes = nodes_of(self.dataset)
        known = dict(zip(self.model.card.nodes, self._tensors["directions"], strict=True))
        named = list(filter(None, nodes))
        if new := [node for node in named if node not in known]:
            known |= zip(new, self._directions(named, new), strict=True)
        nothing = torch.full((self.part.dimensions,), torch.nan)
        directions = torch.stack([known[node] if node else nothing for node in nodes])
        summary = {"scales": self.part.knowledge_scales, "classifier_rows": self.part.classifier_rows}
        return {"directions": directions}, summary

    def _directions(self, classes: list[str], targets: list[str]) -> Tensor:
        card = self.model.card
        vectors = Sentences() if card.node_vectors in (None, Sentences.key) else self._vectors
        if card.node_vectors not in (None, vectors.key):
            raise FslvizError(
                f"The model {self.model.name} was trained on GloVe vectors, and needs them for classes that are "
                "new to it. Name the same file with --glove."
            )
        gcn = gcn_from(under("gcn", self._tensors))
        inputs = graph_inputs(classes, targets, vectors, card.recipe.knowledge or "gcn", gcn.own_share)
        with torch.no_grad():
            return gcn(inputs.averaged, inputs.second)

    def _find_source(self, dataset: Dataset) -> Source:
        part, name, given = self.part, self.model.name, self.part.preprocessing
        if not (part.architecture and given) or dataset.features:
            return frozen_source(part, dataset, f"The model {name}")
        colours = given.mean or IMAGENET_MEAN, given.std or IMAGENET_STD
        return OwnNetwork(
            name,
            name,
            part.architecture,
            given.size,
            under("network", self._tensors),
            *colours,
            steps=given.steps,
        )


def frozen_source(part: Part, dataset: Dataset, owner: str) -> Source:
    """Return the frozen backbone that a part names. Raise an error if it has changed or does not suit the data."""
    if part.preprocessing is None:
        if part.backbone not in dataset.features:
            raise FslvizError(
                f"{owner} was trained on the array {part.backbone!r} of a features file, "
                f"and {dataset.name} has no such array."
            )
        return find_source(dataset, part.backbone)
    if dataset.features:
        raise FslvizError(f"{owner} takes pictures, and {dataset.name} holds features.")
    try:
        source = find_source(dataset, f"{part.backbone}@{part.preprocessing.size}", part.preprocessing.steps)
    except FslvizError as error:
        raise FslvizError(f"{owner} needs the backbone that it was trained on. {error}") from error
    if part.frozen_key and part.frozen_key != source.key:
        raise FslvizError(f"{owner} was trained on {part.backbone}, which has changed since.")
    return source


def has_other_array(part: Part, dataset: Dataset) -> bool:
    """Return whether the part was trained on an array of features that is missing or has other values here."""
    if part.preprocessing or not part.frozen_key:
        return False
    return part.backbone not in dataset.features or find_source(dataset, part.backbone).key != part.frozen_key
