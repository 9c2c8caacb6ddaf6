"""The inputs of GPN's GCN: node vectors spread over the graph, or either of the paper's two ablations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.knowledge.graph import knowledge_graph, two_hop_field
from fslviz.knowledge.vectors import NodeVectors

VARIANTS = ("gcn", "fc", "rand")  # the graph and its vectors; the vectors alone; the graph alone
_RANDOM_DIMENSIONS = 300


@dataclass(frozen=True)
class GraphInputs:
    averaged: Tensor  # Â X, (nodes within one hop, inputs)
    second: Tensor  # sparse Â, (targets, nodes within one hop)
    own: Tensor  # each target's own row of `averaged`


def graph_inputs(
    classes: Sequence[str], targets: Sequence[str], vectors: NodeVectors, variant: str, own_share: float
) -> GraphInputs:
    """Build the GCN's inputs for the nodes `targets`, on the knowledge graph that includes `classes`."""
    if variant == "fc":
        own = torch.arange(len(targets))
        identity = torch.sparse_coo_tensor(own.expand(2, -1), torch.ones(len(own)), check_invariants=True)
        return GraphInputs(vectors(targets), identity.coalesce(), own)
    field = two_hop_field(knowledge_graph(tuple(classes)), targets, own_share)
    values = _random_vectors(field.nodes) if variant == "rand" else vectors(field.nodes)
    return GraphInputs(field.first @ values, field.second, field.own)


def _random_vectors(nodes: Sequence[str]) -> Tensor:
    """Return a random unit vector for each node, seeded by the node so that it is the same in every data set."""
    draws = [np.random.default_rng(list(node.encode())).normal(size=_RANDOM_DIMENSIONS) for node in nodes]
    return normalize(torch.from_numpy(np.stack(draws)).float(), dim=-1)
