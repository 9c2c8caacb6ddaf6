"""The knowledge graph, and the part of it that a two-layer GCN reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import networkx as nx
import torch
from torch import Tensor

from fslviz.knowledge.wordnet import wordnet


@lru_cache(maxsize=4)
def knowledge_graph(classes: tuple[str, ...]) -> nx.Graph:
    """Build the graph of ImageNet's synsets (21K and 1K), `classes` and their ancestors, with hypernym edges.

    A class that is not a synset becomes a node with no edges.
    """
    nouns = wordnet()
    own = [node for node in classes if node in nouns]
    synsets = sorted(nouns.with_ancestors([*nouns.imagenet_21k, *nouns.imagenet_1k, *own]))
    graph = nx.Graph((synset, parent) for synset in synsets for parent in nouns.hypernyms(synset))
    graph.add_nodes_from(classes)
    return nx.freeze(graph)


@dataclass(frozen=True)
class Field:
    """The receptive field of some target nodes: the rows of D⁻¹A that two layers need.

    Degrees are the whole graph's.
    """

    nodes: list[str]  # everything within two hops
    first: Tensor  # sparse (nodes within one hop, nodes)
    second: Tensor  # sparse (targets, nodes within one hop)
    own: Tensor  # each target's place among the nodes within one hop


def two_hop_field(graph: nx.Graph, targets: Sequence[str], own_share: float = 0) -> Field:
    """Build the targets' `Field`. In each layer a node keeps `own_share` of itself, and the rest is an average."""
    near, second = _propagation(graph, targets, own_share)
    nodes, first = _propagation(graph, near, own_share)
    places = {node: place for place, node in enumerate(near)}
    return Field(nodes, first, second, torch.tensor([places[target] for target in targets]))


def _propagation(graph: nx.Graph, targets: Sequence[str], own_share: float) -> tuple[list[str], Tensor]:
    """Return the nodes next to the targets, and the targets' rows of D⁻¹A (with self-loops) over those nodes."""
    columns: dict[str, int] = {}
    places, weights = [], []
    for row, target in enumerate(targets):
        neighbourhood = [target, *graph[target]]
        places += [(row, columns.setdefault(node, len(columns))) for node in neighbourhood]
        each = (1 - own_share) / len(neighbourhood)
        weights += [own_share + each, *[each] * (len(neighbourhood) - 1)]
    size = (len(targets), len(columns))
    matrix = torch.sparse_coo_tensor(torch.tensor(places).T, weights, size, check_invariants=True)
    return list(columns), matrix.coalesce()


def paths_to_nearest(graph: nx.Graph, source: str, goals: set[str], count: int) -> list[list[str]]:
    """Return the shortest paths from `source` to its `count` nearest goals, with the nearest first."""
    routes = {source: [source]}
    found = []
    for parent, node in nx.bfs_edges(graph, source):
        routes[node] = [*routes[parent], node]
        if node in goals:
            found.append(routes[node])
            if len(found) == count:
                break
    return found
