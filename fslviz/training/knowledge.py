"""Stage two of the quick fit: regress the GCN onto the train classes, and choose its scale on val.

Trained jointly with the adapter, the GCN memorises the train classes and GPN loses to ProtoNet.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.features.spaces import to_adapted
from fslviz.knowledge.graph import knowledge_graph, two_hop_field
from fslviz.knowledge.vectors import node_vectors
from fslviz.knowledge.wordnet import wordnet
from fslviz.methods.gcn import GCN
from fslviz.methods.gpn import GPN
from fslviz.progress import progress
from fslviz.training.draws import validation_draws

SCALES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0)


@dataclass(frozen=True)
class KnowledgeRecipe:
    steps: int = 150
    batch: int = 96
    learning_rate: float = 1e-3
    seed: int = 0


@dataclass(frozen=True)
class KnowledgeFit:
    weights: dict[str, Tensor]  # the GCN's, in half precision
    directions: Tensor  # (classes, dimensions), unit length
    summary: dict[str, Any]  # "scales" and "val_accuracy" by space, and "classifier_rows"


def fit_knowledge(
    dataset: Dataset,
    spaces: dict[str, Tensor],
    adapter: Tensor,
    classifier_rows: Tensor | None,
    recipe: KnowledgeRecipe,
) -> KnowledgeFit:
    """Fit on the train classes' mean directions, with and without classifier rows; val picks between them."""
    nodes = dataset.classes["synset"].tolist()
    train = dataset.classes_in("train")
    means = torch.stack([spaces["adapted"][dataset.pool(class_id)].mean(0) for class_id in train])
    own = _Targets([nodes[class_id] for class_id in train], normalize(means, dim=-1))
    options = [[own]]
    if classifier_rows is not None:
        options.append([own, _imagenet_targets(dataset, classifier_rows, adapter)])
    validation = validation_draws(dataset, recipe.seed)
    fits = []
    for targets in options:
        weights, directions = _regress(nodes, targets, recipe)
        summary: dict[str, Any] = {"classifier_rows": len(targets) > 1, "scales": {}, "val_accuracy": {}}
        for space, features in spaces.items():
            best = max((validation.accuracy(GPN(), features, scale * directions), scale) for scale in SCALES)
            summary["val_accuracy"][space], summary["scales"][space] = best
        fits.append(KnowledgeFit(weights, directions, summary))
    return max(fits, key=lambda fit: fit.summary["val_accuracy"]["adapted"])


@dataclass(frozen=True)
class _Targets:
    nodes: list[str]
    directions: Tensor


def _imagenet_targets(dataset: Dataset, classifier_rows: Tensor, adapter: Tensor) -> _Targets:
    """The classifier's rows, less those that would give away a val or test class."""
    nouns = wordnet()
    held_out = set(dataset.classes.loc[dataset.classes["split"] != "train", "synset"])
    synsets = nouns.imagenet_1k
    kept = [row for row, synset in enumerate(synsets) if held_out.isdisjoint(nouns.with_ancestors([synset]))]
    rows = normalize(classifier_rows - classifier_rows.mean(0), dim=-1)
    return _Targets([synsets[row] for row in kept], to_adapted(rows[kept], adapter))


def _regress(
    classes: list[str], targets: list[_Targets], recipe: KnowledgeRecipe
) -> tuple[dict[str, Tensor], Tensor]:
    """Minimise the cosine loss, each group of targets weighing the same. Returns weights and directions."""
    groups = [classes, *(group.nodes for group in targets)]
    field = two_hop_field(knowledge_graph(tuple(classes)), [node for nodes in groups for node in nodes])
    averaged = field.first @ node_vectors(field.nodes)
    of_classes, *of_targets = field.second.to_dense().split([len(nodes) for nodes in groups])
    generator = torch.Generator().manual_seed(recipe.seed)
    gcn = GCN(averaged.shape[1], targets[0].directions.shape[1], generator)
    optimiser = torch.optim.Adam(gcn.parameters(), recipe.learning_rate)

    def directions(second: Tensor) -> Tensor:
        reached = second.any(0)
        return gcn(averaged[reached], second[:, reached])

    with progress("Fitting the GCN", recipe.steps) as advance:
        for _ in range(recipe.steps):
            optimiser.zero_grad()
            for second, group in zip(of_targets, targets, strict=True):
                batch = torch.randperm(len(second), generator=generator)[: recipe.batch]
                (-(directions(second[batch]) * group.directions[batch]).sum(-1).mean()).backward()
            optimiser.step()
            advance(1)
    weights = {name: tensor.half() for name, tensor in gcn.state_dict().items()}
    gcn.eval().load_state_dict(weights)  # The directions come from the weights as they are stored.
    with torch.no_grad():
        return weights, directions(of_classes)
