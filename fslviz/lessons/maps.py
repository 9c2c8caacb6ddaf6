"""Lesson 7: reading t-SNE and UMAP without being fooled."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from fslviz.analysis.projections import project
from fslviz.lessons.parts import QUERIES, Frame, Lesson, link_to, names_of, series
from fslviz.workspace import Workspace

EPISODES, NEIGHBOURS = 10, 5
MAPS: dict[str, tuple[str, dict[str, Any]]] = {
    "t-SNE, perplexity 3": ("tsne", {"perplexity": 3}),
    "t-SNE, perplexity 10": ("tsne", {"perplexity": 10}),
    "PCA": ("pca", {}),
    "UMAP": ("umap", {}),
}
ASKED = "t-SNE, perplexity 10"


def build(demo: Workspace, umap: bool = False) -> Lesson:
    settings: dict[str, Any] = {"queries": QUERIES}
    episodes = [demo.episode(index, **settings) for index in range(EPISODES)]
    vectors = [demo.unit_vectors(episode.rows).numpy() for episode in episodes]
    maps = {
        name: [project(each, method, **options) for each in vectors]
        for name, (method, options) in MAPS.items()
        if umap or method != "umap"
    }

    def gaps_in(spaces: list[np.ndarray]) -> np.ndarray:
        """Between the classes' centres, (episodes, pairs of classes)."""
        pairs = zip(spaces, episodes, strict=True)
        return np.array(
            [pdist([each[e.labels == way].mean(0) for way in range(len(e.classes))]) for each, e in pairs]
        )

    true, drawn = gaps_in(vectors), {name: gaps_in(points) for name, points in maps.items()}
    # The two gaps, in any episode, that the map gets the wrong way round by the most.
    on_map, in_space = (np.log(gaps[:, :, None] / gaps[:, None]) for gaps in (drawn[ASKED], true))
    index, wide, narrow = map(int, np.unravel_index(np.minimum(on_map / 5, -in_space).argmax(), on_map.shape))
    episode, frames = episodes[index], []
    names, pairs = names_of(demo.dataset, episode), list(combinations(range(len(episode.classes)), 2))
    first, second = ("–".join(names[way] for way in pairs[place]) for place in (wide, narrow))
    real = true[index, wide] / true[index, narrow]
    for name, points in maps.items():
        gaps, place = drawn[name][index], points[index] * [1, -1]  # with y upwards, as on /shift
        method, options = MAPS[name]
        alone = {"left_space": demo.space, "right_space": demo.space, "colour": "class"}
        shown = {"kind": "map", "classes": episode.classes.tolist(), "queries": episode.rows.tolist()}
        frames.append(
            Frame(
                name,
                f"The same {len(place)} vectors, as {name.partition(',')[0]} draws them.",
                shown
                | {"points": place.astype(float).round(3).tolist(), "gaps": [pairs[wide], pairs[narrow]]},
                f"between class centres:   gap({first}, solid) ÷ gap({second}, dashed)",
                [
                    f"On this map:  {gaps[wide]:.2f} ÷ {gaps[narrow]:.2f} = {gaps[wide] / gaps[narrow]:.2f}",
                    f"In all {vectors[0].shape[1]} dimensions:  {true[index, wide]:.2f} ÷ "
                    f"{true[index, narrow]:.2f} = {real:.2f}",
                ],
                link_to("shift", demo, index, settings, projection=method, **options, **alone),
            )
        )
    near = series(
        "Neighbours kept", [list(map(_neighbours_kept, vectors, points)) for points in maps.values()]
    )
    ordered = series("Gaps in order", [list(map(_order_kept, true, gaps)) for gaps in drawn.values()])
    start = list(maps).index(ASKED)
    return Lesson(
        demo.dataset,
        f"Each picture is a vector of {vectors[0].shape[1]} numbers. t-SNE and UMAP flatten those to two, "
        "trying to keep near neighbours together. Papers use such maps to argue that classes, or domains, "
        "are far apart.",
        f"On the map “{ASKED}”, the gap {first} is "
        f"{drawn[ASKED][index, wide] / drawn[ASKED][index, narrow]:.1f} times the gap {second}. Among the "
        "vectors themselves, it is…",
        ["Wider too", "About the same", "Narrower"],
        0 if real > 1.05 else 2 if real < 0.95 else 1,
        f"{real:.2f} times as wide. This is the worst case in {EPISODES} episodes. On average that map puts "
        f"two gaps in the right order {ordered['values'][start]:.0f}% of the time, where a coin gets 50%, and "
        f"keeps {near['values'][start]:.0f}% of each picture's {NEIGHBOURS} nearest neighbours. Measure "
        "distances in the vectors.",
        "The map",
        frames,
        {"kind": "bars", "title": f"What a map keeps, over {EPISODES} episodes", "series": [near, ordered]},
        "Perplexity is roughly how many neighbours of each picture t-SNE tries to keep near it. PCA is a plain shadow "
        "of the vectors, on their two widest directions.",
        start=start,
    )


def _neighbours_kept(vectors: np.ndarray, points: np.ndarray) -> float:
    true, drawn = (squareform(pdist(each)).argsort(1)[:, 1 : NEIGHBOURS + 1] for each in (vectors, points))
    return 100 * float((true[:, :, None] == drawn[:, None]).any(2).mean())


def _order_kept(true: np.ndarray, drawn: np.ndarray) -> float:
    return 100 * float(
        np.mean([(true[a] < true[b]) == (drawn[a] < drawn[b]) for a, b in combinations(range(len(true)), 2)])
    )
