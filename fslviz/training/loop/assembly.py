"""Build a learner from a recipe and its starting weights, and pack a learner into a part of a model."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.names import some
from fslviz.devices import chosen_device, memory_format
from fslviz.errors import FslvizError
from fslviz.features.networks import ARCHITECTURES, Normalised
from fslviz.knowledge.inputs import graph_inputs
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.vectors import NodeVectors
from fslviz.methods.gcn import GCN, gcn_from
from fslviz.training.loop.learners import LEARNERS, Encoder, Knowledge, Learner
from fslviz.training.loop.starts import Start, start_of
from fslviz.training.quick.fit import QuickFit
from fslviz.training.recipes import Recipe
from fslviz.training.saved.card import SCALED_SPACES, Part
from fslviz.training.saved.model import Tensors, prefixed, under
from fslviz.training.saved.part import frozen_source

# Where each group of a model's tensors lives in a learner.
_PLACES = {"network": "encoder.network.model", "gcn": "knowledge.gcn", "relation": "relation"}


@dataclass(frozen=True)
class Assembly:
    learner: Learner
    features: Tensor | None  # of every image, if the backbone is frozen
    start: Start

    def packed_part(self) -> tuple[Part, Tensors]:
        """Return the learner's current weights as a model part and its tensors."""
        learner, part = self.learner.eval(), self.start.part
        tensors = part_tensors({name: tensor.cpu() for name, tensor in learner.state_dict().items()})
        if not learner.knowledge:
            return replace(part, knowledge_scales=None, classifier_rows=False), tensors
        with torch.no_grad():
            tensors["directions"] = learner.knowledge.directions().cpu()[learner.knowledge.named]
            scale = float(learner.knowledge.log_scale.exp())
        return replace(part, knowledge_scales=dict.fromkeys(SCALED_SPACES, scale)), tensors


def part_tensors(state: Tensors) -> Tensors:
    """Rename a learner's tensors as a saved model names them, and drop the heads that only training uses."""
    tensors = {
        name: tensor for name, tensor in under("encoder", state).items() if name in ("centre", "adapter")
    }
    for name, place in _PLACES.items():
        tensors |= prefixed(name, under(place, state))
    return tensors


def assemble(dataset: Dataset, recipe: Recipe, vectors: NodeVectors, start: Start | None = None) -> Assembly:
    """Build the learner for a recipe. A resumed run passes its own `start`.

    New weights come from torch's global generator, which the caller seeds.
    """
    if recipe.knowledge:
        _require_names(dataset, recipe)
    start = start or start_of(dataset, recipe, vectors)
    part, tensors, network, features = start.part, start.tensors, None, None
    if part.architecture:
        given = part.preprocessing
        assert given and given.mean and given.std
        network = Normalised(ARCHITECTURES[part.architecture].build(), given.mean, given.std)
        if weights := under("network", tensors):
            network.model.load_state_dict(weights)
        network.to(memory_format=memory_format(chosen_device()))
    else:
        source = frozen_source(part, dataset, "This run")
        features = QuickFit(dataset, source, vectors).given()
    encoder = Encoder(
        network, tensors["centre"], None if recipe.objective == "easy" else tensors.get("adapter")
    )
    knowledge = _knowledge(dataset, recipe, vectors, start) if recipe.knowledge else None
    learner = LEARNERS[recipe.objective](recipe, encoder, knowledge, len(dataset.classes_in("train")))
    if recipe.objective == "relationnet" and (weights := under("relation", tensors)):
        learner.get_submodule("relation").load_state_dict(weights)
    return Assembly(learner, features, start)


def _knowledge(dataset: Dataset, recipe: Recipe, vectors: NodeVectors, start: Start) -> Knowledge:
    nodes, weights, scales = nodes_of(dataset), under("gcn", start.tensors), start.part.knowledge_scales
    named, begun = list(filter(None, nodes)), gcn_from(weights) if weights else None
    # A test class with a meaningless name borrows a row, which is never stored.
    targets = [node or named[0] for node in nodes]
    inputs = graph_inputs(named, targets, vectors, str(recipe.knowledge), (begun or GCN).own_share)
    gcn = begun or GCN(inputs.averaged.shape[1], start.part.dimensions)
    train = torch.from_numpy(dataset.classes_in("train"))
    return Knowledge(gcn, inputs, train, [bool(node) for node in nodes], scales["adapted"] if scales else 1.0)


def _require_names(dataset: Dataset, recipe: Recipe) -> None:
    rows = zip(dataset.labels, nodes_of(dataset), dataset.classes["split"], strict=True)
    if nameless := [label for label, node, split in rows if node is None and split != "test"]:
        raise FslvizError(
            f"The recipe {recipe.name} learns from class names, and WordNet can make nothing of {some(nameless)}. "
            "Give their senses with --classes, or train protonet."
        )
