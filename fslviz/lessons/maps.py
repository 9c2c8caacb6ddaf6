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
    measured = true[index].round(3)  # The ratios are of the printed numbers.
    real = measured[wide] / measured[narrow]
    for name, points in maps.items():
        gaps, place = drawn[name][index].round(3), points[index] * [1, -1]  # with y upwards, as on /shift
        method, options = MAPS[name]
        alone = {"left_space": demo.space, "right_space": demo.space, "colour": "class"}
        shown = {"kind": "map", "classes": episode.classes.tolist(), "queries": episode.rows.tolist()}
        frames.append(
            Frame(
                name,
                f"This is how {name.partition(',')[0]} draws the features of the episode's {len(place)} pictures.",
                shown
                | {"points": place.astype(float).round(3).tolist(), "gaps": [pairs[wide], pairs[narrow]]},
                f"the gap {first} (solid line) ÷ the gap {second} (dashed line)",
                [
                    f"On this map:  {gaps[wide]:.3f} ÷ {gaps[narrow]:.3f} = {gaps[wide] / gaps[narrow]:.2f}",
                    f"In the features:  {measured[wide]:.3f} ÷ {measured[narrow]:.3f} = {real:.2f}",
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
        f"Here a picture's features are {vectors[0].shape[1]} numbers. t-SNE and UMAP are two methods that draw them "
        "as points on a flat map, and try to keep each picture near its neighbours. Such maps are often used to argue "
        "that classes or domains are far apart. We call the distance between two classes' centres a gap.",
        f"On this t-SNE map, the gap {first} is "
        f"{drawn[ASKED][index, wide] / drawn[ASKED][index, narrow]:.1f} times as wide as the gap {second}. How does "
        "the first gap compare with the second in the features themselves?",
        ["It is wider there too", "It is about the same", "It is narrower"],
        0 if real > 1.05 else 2 if real < 0.95 else 1,
        f"It is {real:.2f} times as wide. We chose this as the worst case in {EPISODES} episodes. On average, this "
        f"kind of map shows which of two gaps is wider {ordered['values'][start]:.0f}% of the time, where guessing "
        f"gets 50%. It keeps {near['values'][start]:.0f}% of each picture's {NEIGHBOURS} nearest neighbours. So "
        "measure distances in the features, and not on a map.",
        "The map",
        frames,
        {"kind": "bars", "title": f"What a map keeps, over {EPISODES} episodes", "series": [near, ordered]},
        "Perplexity is a setting of t-SNE: roughly, how many neighbours it tries to keep near each picture. PCA is a "
        "simpler map, which projects the features onto the two directions in which they vary most.",
        start=start,
    )


def _neighbours_kept(vectors: np.ndarray, points: np.ndarray) -> float:
    true, drawn = (squareform(pdist(each)).argsort(1)[:, 1 : NEIGHBOURS + 1] for each in (vectors, points))
    return 100 * float((true[:, :, None] == drawn[:, None]).any(2).mean())


def _order_kept(true: np.ndarray, drawn: np.ndarray) -> float:
    return 100 * float(
        np.mean([(true[a] < true[b]) == (drawn[a] < drawn[b]) for a, b in combinations(range(len(true)), 2)])
    )
