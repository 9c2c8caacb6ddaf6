"""GML's factor graph, laid out once with networkx and handed to pyvis."""

from typing import Any

import networkx as nx
import numpy as np
from pyvis.network import Network
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fslviz.figures.layout import fit_to, picture_size

CANVAS = (700, 560)
HUB = (116, 34)


def factor_graph(labels: np.ndarray, edges: np.ndarray, classes: list[dict[str, str]]) -> dict[str, Any]:
    """pyvis's nodes and edges for images that end with `labels`, and for a hub for each class's centroid.

    `edges` are the trace's KNN factors. Hubs are numbered after the images.
    """
    count, ways = len(labels), len(classes)
    graph = nx.Graph()
    graph.add_nodes_from(range(count + ways))
    graph.add_edges_from(edges[:, 1:].tolist())
    size = picture_size(count, CANVAS, largest=48) * 0.78
    points = _layout(graph, labels, ways, size)
    # Directed only because pyvis otherwise compares each new edge with every earlier one.
    network = Network(directed=True)
    for node, (x, y) in enumerate(points.round(1).tolist()):
        if node < count:
            network.add_node(node, label=" ", shape="custom", size=size / 2, x=x, y=y)
        else:
            kind = classes[node - count]
            network.add_node(node, label=" ", shape="dot", size=1, color=kind["colour"], x=x, y=y)
    for source, target in graph.edges:
        network.add_edge(source, target, arrows="")
    return {"nodes": network.nodes, "edges": network.edges, "canvas": CANVAS, "size": size}


def _layout(graph: nx.Graph, labels: np.ndarray, ways: int, size: float) -> np.ndarray:
    """Classes around a ring. Within its class, each image lies near its neighbours."""
    count, middle = len(labels), np.array(CANVAS) / 2
    angles = 2 * np.pi * _ring_order(graph, labels, ways) / ways - (np.pi / 2 if ways > 2 else 0)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring /= np.linalg.norm(ring, ord=4, axis=1, keepdims=True)  # squarish, to use the canvas's corners
    hubs = fit_to(ring, CANVAS, margin=np.array(HUB) / 2)
    spacing = 1.72 * size  # wide enough for a factor's square between two neighbours
    radii = 0.5 * spacing * np.sqrt(np.bincount(labels, minlength=ways))[:, None]
    centres = hubs + (middle - hubs) * (
        0.7 * radii / np.linalg.norm(middle - hubs, axis=1, keepdims=True)
    ).clip(max=1)
    points, adjacency = centres[labels], nx.to_numpy_array(graph, nodelist=range(count))
    for way in range(ways):
        members = np.flatnonzero(labels == way)
        own = nx.from_numpy_array(adjacency[np.ix_(members, members)], edge_attr=None)
        local = nx.spring_layout(own, iterations=15, seed=0, method="force")
        points[members] += 0.7 * radii[way] * np.array(list(local.values()))
    # An image with neighbours in another class leans towards them.
    points = (8 * points + adjacency @ points) / (8 + adjacency.sum(1)[:, None])
    return np.concatenate([_seated(points, hubs, spacing), hubs])


def _seated(points: np.ndarray, hubs: np.ndarray, spacing: float) -> np.ndarray:
    """Move the points, as little as possible in all, onto a loose honeycomb that leaves the hubs clear."""
    rows = np.arange(spacing / 2, CANVAS[1] - spacing / 3, 0.9 * spacing)
    columns = np.arange(spacing / 2, CANVAS[0] - 0.8 * spacing, spacing)
    seats = np.array([(x + row % 2 * spacing / 2, y) for row, y in enumerate(rows) for x in columns])
    seats += np.random.default_rng(0).uniform(-0.08, 0.08, seats.shape) * spacing  # or edges would coincide
    covered = (np.abs(seats[:, None] - hubs) < (np.array(HUB) + 0.6 * spacing) / 2).all(-1).any(-1)
    return seats[linear_sum_assignment(cdist(points, seats, "sqeuclidean") + 1e7 * covered)[1]]


def _ring_order(graph: nx.Graph, labels: np.ndarray, ways: int) -> np.ndarray:
    """Each class's place on the ring, next to the class with which it shares most edges."""
    shared = np.zeros((ways, ways))
    for source, target in graph.edges:
        shared[labels[source], labels[target]] += 1
    shared += shared.T
    order = [0]
    while len(order) < ways:
        order.append(
            max((way for way in range(ways) if way not in order), key=lambda way: shared[order[-1], way])
        )
    return np.argsort(order)
