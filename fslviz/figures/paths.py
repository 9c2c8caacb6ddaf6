"""The WordNet paths that join an episode's classes to the nearest train classes."""

from itertools import pairwise
from typing import Any

from fslviz.data.episodes.episode import Episode
from fslviz.figures.style import class_styles, count_of, picture_of
from fslviz.figures.widget import Widget
from fslviz.knowledge.graph import knowledge_graph, paths_to_nearest
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.wordnet import wordnet
from fslviz.training.quick.knowledge import imagenet_teachers, learns_from_classes
from fslviz.workspace import Workspace, require_workspace

PATHS_PER_CLASS = 2


def wordnet_paths(workspace: Workspace, episode: Episode) -> Widget:
    """Draw the WordNet paths from an episode's classes to the nearest that the GCN learnt from.

    Args:
        workspace: From `open`. With no train classes, the paths lead to ImageNet's.
        episode: The episode.

    Returns:
        A `Widget`.
    """
    require_workspace(workspace)
    workspace.require_own([episode])
    dataset, nodes = workspace.dataset, nodes_of(workspace.dataset)
    graph = knowledge_graph(tuple(filter(None, nodes)))
    train = {nodes[c]: c for c in dataset.classes_in("train")} if learns_from_classes(dataset) else {}
    goals = set(filter(None, train)) or set(imagenet_teachers(dataset))
    trees, nearest = [], []
    for way, style in enumerate(class_styles(dataset, episode.classes)):
        root = nodes[episode.classes[way]] or ""
        paths = paths_to_nearest(graph, root, goals, PATHS_PER_CLASS) if root else []
        tree = _tree(root, paths)
        for node in tree.keys() & train.keys():
            tree[node]["name"] = dataset.titles[train[node]]
            for row in dataset.pool(train[node])[
                :1
            ]:  # Beside a drawing, only the episode's classes have images.
                tree[node] |= {"src": picture_of(dataset, row), "row": int(row)}
        example = episode.support[episode.support_labels == way][0]
        tree[root] |= style | {"src": picture_of(dataset, example, style["colour"]), "row": int(example)}
        trees.append(list(tree.values()))
        nearest += [(len(path) - 1, style["name"], tree[path[-1]]["name"]) for path in paths[:1]]
    with_rows = [
        provider.title for provider in workspace.in_use if provider.learnt_from_imagenet(workspace.space)
    ]
    legend = ["Paths end at train classes." if train else "Paths end at ImageNet classes."]
    if train and with_rows:
        legend.append(f"On {' and '.join(with_rows)}, the GCN also learnt from ImageNet's other classes.")
    lead = (
        _lead(nearest, "train" if train else "ImageNet") if train or with_rows else "No GCN was fitted here."
    )
    return Widget("paths", {"trees": trees, "lead": lead, "legend": legend}, height=130 + 84 * len(trees))


def _tree(root: str, paths: list[list[str]]) -> dict[str, dict[str, Any]]:
    """The paths merged. Each runs in a lane of its own from where it leaves the earlier ones."""
    nouns = wordnet()
    gloss = nouns.gloss(root) if root in nouns else "not in WordNet"
    tree: dict[str, dict[str, Any]] = {root: {"hops": 0, "lane": 0, "gloss": gloss}}
    for lane, path in enumerate(paths):
        for hops, (previous, node) in enumerate(pairwise(path), start=1):
            tree.setdefault(
                node,
                {
                    "name": nouns.lemmas(node)[0],
                    "gloss": nouns.gloss(node),
                    "parent": list(tree).index(previous),
                    "broader": node in nouns.hypernyms(previous),
                    "hops": hops,
                    "lane": lane,
                },
            )
    return tree


def _lead(nearest: list[tuple[int, str, str]], teachers: str) -> str:
    """`nearest` holds (hops, class, train class)."""
    if not nearest:
        return f"WordNet joins none of these classes to the {teachers} classes."
    (hops, name, goal), (most_hops, furthest, _) = min(nearest), max(nearest)
    lead = (
        f"The GCN learns from {teachers} classes, and “{name}” is {count_of(hops, 'hop')} from one, “{goal}”"
    )
    return f"{lead}; “{furthest}” is the furthest, at {most_hops}." if most_hops > hops else f"{lead}."
