"""The WordNet paths that join an episode's classes to the nearest train classes."""

from itertools import pairwise
from typing import Any

from fslviz.data.episodes import Episode
from fslviz.figures.style import class_styles, count_of, readable
from fslviz.figures.widget import Widget
from fslviz.knowledge.graph import knowledge_graph, paths_to_nearest
from fslviz.knowledge.wordnet import wordnet
from fslviz.workspace import Workspace

PATHS_PER_CLASS = 2


def wordnet_paths(workspace: Workspace, episode: Episode) -> Widget:
    dataset = workspace.dataset
    synsets: list[str] = dataset.classes["synset"].tolist()
    graph = knowledge_graph(tuple(synsets))
    train = {synsets[class_id]: class_id for class_id in dataset.classes_in("train")}
    trees, nearest = [], []
    for way, style in enumerate(class_styles(dataset, episode.classes)):
        synset = synsets[episode.classes[way]]
        paths = paths_to_nearest(graph, synset, set(train), PATHS_PER_CLASS)
        tree = _tree(synset, paths)
        for node in tree.keys() & train.keys():
            example = dataset.thumbnail(dataset.pool(train[node])[0])
            tree[node] |= {"name": readable(dataset.labels[train[node]]), "src": example}
        tree[synset] |= style | {"src": dataset.thumbnail(episode.support[episode.support_labels == way][0])}
        trees.append(list(tree.values()))
        nearest += [(len(path) - 1, style["name"], tree[path[-1]]["name"]) for path in paths[:1]]
    return Widget("paths", {"trees": trees, "lead": _lead(nearest)}, height=130 + 84 * len(trees))


def _tree(root: str, paths: list[list[str]]) -> dict[str, dict[str, Any]]:
    """The paths merged. Each runs in a lane of its own from where it leaves the earlier ones."""
    nouns = wordnet()
    tree: dict[str, dict[str, Any]] = {root: {"hops": 0, "lane": 0, "gloss": nouns.gloss(root)}}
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


def _lead(nearest: list[tuple[int, str, str]]) -> str:
    """`nearest` holds (hops, class, train class)."""
    if not nearest:
        return "WordNet joins none of these classes to a train class."
    (hops, name, goal), (most_hops, furthest, _) = min(nearest), max(nearest)
    lead = f"The GCN learns from train classes, and “{name}” is {count_of(hops, 'hop')} from one, “{goal}”"
    return f"{lead}; “{furthest}” is the furthest, at {most_hops}." if most_hops > hops else f"{lead}."
