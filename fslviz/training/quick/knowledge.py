"""Stage two of the quick fit: regress the GCN onto the train classes, and choose its scale on val.

Trained jointly with the adapter, the GCN memorises the train classes and GPN loses to ProtoNet.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.data.dataset import FEWEST_TO_TRAIN, Dataset
from fslviz.features.normalising import to_adapted
from fslviz.knowledge.inputs import graph_inputs
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.vectors import NodeVectors
from fslviz.knowledge.wordnet import wordnet
from fslviz.methods.gcn import GaussianGCN, bumps
from fslviz.methods.protonet import ProtoNet
from fslviz.training.draws import validation_draws

SCALES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0)
# With no val classes to choose on. A name outside WordNet may be nonsense, and a short vector does no harm.
UNTUNED_SCALE, DOUBTFUL_SCALE = 1.25, 0.1


@dataclass(frozen=True)
class KnowledgeRecipe:
    """The settings of the GCN's regression, chosen by cross-validation over the demo's train and val classes."""

    variant: str = "gcn"
    ridge: float = 0.035
    classifier_ridge: float = 0.35  # a classifier row is a rougher guide than a class's own images
    # How far classifier rows and class means count as one kind of target. Rows describe photographs, and the data may
    # be drawings.
    kinship: float = 0.8
    seed: int = 0  # of the val episodes


@dataclass(frozen=True)
class KnowledgeFit:
    weights: dict[str, Tensor]  # the GCN's, in half precision
    directions: Tensor  # (classes, dimensions), unit length; NaN where there is no knowledge
    summary: dict[str, Any]  # "classifier_rows", and by space "scales" and any "val_accuracy"


def learns_from_classes(dataset: Dataset) -> bool:
    """Return whether the GCN can learn from the data: there are enough train classes with meaningful names."""
    nodes = nodes_of(dataset)
    named = sum(nodes[class_id] is not None for class_id in dataset.classes_in("train"))
    return dataset.trainable and named >= FEWEST_TO_TRAIN["train"]


def fit_knowledge(
    dataset: Dataset,
    spaces: dict[str, Tensor],
    adapter: Tensor | None,
    classifier_rows: Tensor | None,
    vectors: NodeVectors,
    recipe: KnowledgeRecipe,
) -> KnowledgeFit:
    """Fit the GCN to the train classes' mean directions, with and without classifier rows, and keep the best on val.

    `spaces` holds the features in each space, the one to fit in first.
    """
    nodes, (main, features) = nodes_of(dataset), next(iter(spaces.items()))
    named = [class_id for class_id, node in enumerate(nodes) if node]
    directions = torch.full((len(nodes), features.shape[1]), torch.nan)
    own = [_class_targets(dataset, nodes, features)] if learns_from_classes(dataset) else []
    options = [own] if own else []
    if named and classifier_rows is not None and classifier_rows.shape[1] == features.shape[1]:
        options.append([*own, _imagenet_targets(dataset, classifier_rows, adapter)])
    fits = []
    for targets in options:
        weights, found = _regress(list(filter(None, nodes)), targets, vectors, recipe)
        placed = directions.index_copy(0, torch.tensor(named), found)
        summary = {"classifier_rows": len(targets) > len(own)} | _scales(dataset, spaces, placed, recipe.seed)
        fits.append(KnowledgeFit(weights, placed, summary))
    nothing = KnowledgeFit({}, directions, {"classifier_rows": False, "scales": dict.fromkeys(spaces, 1.0)})
    return max(fits, key=lambda fit: fit.summary.get("val_accuracy", {}).get(main, 0), default=nothing)


def _scales(dataset: Dataset, spaces: dict[str, Tensor], directions: Tensor, seed: int) -> dict[str, Any]:
    if not dataset.trainable or directions[dataset.classes_in("val")].isnan().any():
        doubtful = any(node and node not in wordnet() for node in nodes_of(dataset))
        return {"scales": dict.fromkeys(spaces, DOUBTFUL_SCALE if doubtful else UNTUNED_SCALE)}
    # One length serves every number of shots, and the best for one shot is too long for five.
    draws = [validation_draws(dataset, seed, shot) for shot in (1, 5)]
    summary: dict[str, Any] = {"scales": {}, "val_accuracy": {}, "val_protonet": {}}
    for space, features in spaces.items():
        scores = torch.stack([each.accuracy_by_scale(features, directions, SCALES) for each in draws])
        best = int(scores.sum(0).argmax())
        summary["val_accuracy"][space], summary["scales"][space] = float(scores[0, best]), SCALES[best]
        summary["val_protonet"][space] = draws[0].accuracy(ProtoNet(), features)
    return summary


@dataclass(frozen=True)
class _Targets:
    nodes: list[str]
    directions: Tensor
    are_rows: bool = False


def _class_targets(dataset: Dataset, nodes: list[str | None], features: Tensor) -> _Targets:
    train = {class_id: node for class_id in dataset.classes_in("train") if (node := nodes[class_id])}
    means = torch.stack([features[dataset.pool(class_id)].mean(0) for class_id in train])
    return _Targets(list(train.values()), normalize(means, dim=-1))


def imagenet_teachers(dataset: Dataset) -> dict[str, int]:
    """Map ImageNet's synsets to their classifier rows, leaving out those that would leak a val or test class."""
    nouns = wordnet()
    held_out = set(dataset.classes.loc[dataset.classes["split"] != "train", "synset"])
    rows = enumerate(nouns.imagenet_1k)
    return {synset: row for row, synset in rows if held_out.isdisjoint(nouns.with_ancestors([synset]))}


def _imagenet_targets(dataset: Dataset, classifier_rows: Tensor, adapter: Tensor | None) -> _Targets:
    kept = imagenet_teachers(dataset)
    rows = normalize(classifier_rows - classifier_rows.mean(0), dim=-1)[list(kept.values())]
    return _Targets(list(kept), rows if adapter is None else to_adapted(rows, adapter), True)


def _regress(
    classes: list[str], targets: list[_Targets], vectors: NodeVectors, recipe: KnowledgeRecipe
) -> tuple[dict[str, Tensor], Tensor]:
    """Solve for W₂ with a ridge. Returns the weights, and the directions of `classes`."""
    teachers = [node for group in targets for node in group.nodes]
    inputs = graph_inputs(classes, [*classes, *teachers], vectors, recipe.variant, GaussianGCN.own_share)
    centres = normalize(inputs.averaged[inputs.own[len(classes) :]], dim=-1).half()
    hidden = (inputs.second @ bumps(inputs.averaged, centres.float()))[len(classes) :]
    is_row = torch.tensor([group.are_rows for group in targets for _ in group.nodes])
    sharing = torch.where(is_row[:, None] == is_row, 1.0, recipe.kinship)
    ridge = torch.where(is_row, recipe.classifier_ridge, recipe.ridge).diag()
    solved = torch.linalg.solve(hidden * sharing + ridge, torch.cat([group.directions for group in targets]))
    # A new class is of the first kind of target: the data's own, if there are any.
    weight = (sharing[0, :, None] * solved).half()
    with torch.no_grad():  # The directions come from the weights as they are stored.
        directions = GaussianGCN(centres, weight)(inputs.averaged, inputs.second)[: len(classes)]
    return {"centres": centres, "weight": weight}, directions
