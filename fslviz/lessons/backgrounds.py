"""Lesson 11: a background that gives the class away in the support, and misleads in the queries.

Its pictures are not among the demo's, so `bundle` stores their features and the example's heat maps in the package.
"""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.ndimage import binary_closing, binary_fill_holes

from fslviz.analysis.heat.evidence import contrasted
from fslviz.data.dataset import THUMBNAIL_PIXELS, Dataset, Report
from fslviz.data.demo import DEMO_DIR
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.files import episode_of
from fslviz.figures.decision import Decision, whole_picture
from fslviz.lessons.parts import EPISODES, Frame, Lesson, names_of, nearest, panel, series
from fslviz.storage import key_of, write_json
from fslviz.tensor_files import load_tensors, save_tensors
from fslviz.workspace import Workspace, workspace_of

FEATURES, MAPS = DEMO_DIR / "backgrounds.features.safetensors", DEMO_DIR / "backgrounds.maps.json"
BACKGROUNDS = PLAIN, STRIPES, DOTS = "plain", "stripes", "dots"
# For each frame, the backgrounds of the first class's two support pictures and of its queries. The other class has
# the opposite.
FRAMES = {
    "No backgrounds": ((PLAIN, PLAIN), PLAIN),
    "As in the support": ((STRIPES, STRIPES), STRIPES),
    "Swapped": ((STRIPES, STRIPES), DOTS),
    "Swapped, varied support": ((STRIPES, DOTS), DOTS),
}
_OPPOSITE = {PLAIN: PLAIN, STRIPES: DOTS, DOTS: STRIPES}
_SIDE, _OBJECT = 224, 128  # pixels
_OF_A_CLASS, _SHOTS, _SHOWN = 8, 2, 2  # pictures, of which so many are support, and so many queries are shown
_BACKBONE = f"resnet18@{_SIDE}"


def build(demo: Workspace) -> Lesson:
    features = load_tensors(FEATURES)[0]["features"].float().numpy()
    dataset = composites(demo.dataset)
    workspace, stored = (
        workspace_of(replace(dataset, features={"ResNet-18": features}), space="raw"),
        json.loads(MAPS.read_bytes()),
    )
    accuracy, sureness = measured(workspace)
    frames, heat = [], dict[str, list[Any]]()
    for name, maps in zip(FRAMES, stored["frames"], strict=True):
        episode = _example(dataset, stored["episode"], name)
        result = workspace.run("protonet", episode)
        for row, each in zip(episode.query, maps, strict=True):
            heat.setdefault(str(row), []).append(_with_pictures(dataset, int(row), each))
        names = names_of(dataset, episode)
        on_object, around = (f"{each:+.1f}".replace("-", "−") for each in maps[0]["split"])
        frames.append(
            Frame(
                name,
                f"ProtoNet gets {result.correct.sum()} of these {len(episode.query)} queries right, and gives its "
                f"answers a probability of {result.probabilities.max(1).mean():.0%} on average.",
                panel(
                    "heat",
                    episode,
                    result.labels,
                    focus=0,
                    sure=result.probabilities.max(1).astype(float).round(2).tolist(),
                    decisions=[len(heat[str(row)]) - 1 for row in episode.query],
                ),
                f"score of {names[0]} − score of {names[1]} = the sum of the heat map over the picture, "
                "plus a constant",
                [
                    f"In the marked query, the square with the {names[0]} adds {on_object}, and the background "
                    f"around it adds {around}. A positive number speaks for {names[0]}."
                ],
                None,
            )
        )
    right, sure = (dict(zip(FRAMES, each.mean(1), strict=True)) for each in (accuracy, sureness))
    _, same, swapped, varied = FRAMES
    outcomes = {
        "Most answers stay right": 100,
        "It guesses, and its probabilities fall to 50%": 50,
        "Most answers are wrong": 0,
    }
    return Lesson(
        dataset,
        "A method can use anything that tells the support pictures apart. Here every support picture of one class has "
        "a striped background, and every one of the other class has dots. On queries with those same backgrounds, "
        f"ProtoNet gets {right[same]:.0f}% right.",
        "Now the queries swap their backgrounds, and the objects stay as they are. What happens?",
        *nearest(right[swapped], outcomes),
        f"The accuracy falls to {right[swapped]:.0f}%, yet ProtoNet still gives its answers a probability of "
        f"{sure[swapped]:.0f}% on average. It goes wrong because it relies on the background, as the heat maps show. "
        "When each class's support has both backgrounds, the background no longer tells the classes apart, and "
        f"{right[varied]:.0f}% of the same queries are right.",
        "Backgrounds",
        frames,
        {
            "kind": "bars",
            "title": f"Over {EPISODES} episodes of two classes",
            "series": [series("Accuracy", accuracy), series("Probability given", sureness)],
        },
        "A class's score is the number that goes into the softmax for it. The features are ResNet-18's raw features. "
        "After you answer, click a heat map to enlarge it.",
        terms=("heat map",),
        start=list(FRAMES).index(swapped),
        heat=heat,
    )


def measured(workspace: Workspace) -> tuple[np.ndarray, np.ndarray]:
    """The accuracy, and the mean probability of the answers given, in percent. Each is (frames, episodes)."""
    accuracies, sureness = [], []
    for name in FRAMES:
        episodes = [episode_at(workspace.dataset, index, name) for index in range(EPISODES)]
        prediction = workspace.method("protonet").predict(episodes)
        accuracies.append((prediction.labels.numpy() == episodes[0].query_labels).mean(1))
        sureness.append(prediction.probabilities.numpy().max(2).mean(1))
    return 100 * np.array(accuracies), 100 * np.array(sureness)


def episode_at(dataset: Dataset, index: int, frame: str) -> Episode:
    """Every frame has the same objects."""
    rng, (of_support, of_queries) = np.random.default_rng(index), FRAMES[frame]
    backgrounds, sides = [*of_support, *[of_queries] * (_OF_A_CLASS - _SHOTS)], []
    for class_id in rng.choice(len(dataset.labels), 2, replace=False):
        objects = rng.permutation(_OF_A_CLASS)
        sides.append(
            [dataset.pool(class_id, each)[place] for each, place in zip(backgrounds, objects, strict=True)]
        )
        backgrounds = [_OPPOSITE[each] for each in backgrounds]
    rows = np.array(sides)
    return episode_of(dataset, rows[:, :_SHOTS].ravel(), rows[:, _SHOTS:].ravel(), edited=False)


def _example(dataset: Dataset, index: int, frame: str) -> Episode:
    episode = episode_at(dataset, index, frame)
    return episode_of(
        dataset, episode.support, episode.query.reshape(2, -1)[:, :_SHOWN].ravel(), edited=False
    )


def composites(demo: Dataset) -> Dataset:
    """Some clipart of each test class, once on each background."""
    rows = np.concatenate([demo.pool(each, "clipart")[:_OF_A_CLASS] for each in demo.classes_in("test")])
    objects = demo.only(rows)
    own = objects.images[["name", "label", "digest"]]
    images = pd.concat(
        [
            own.assign(domain=each, digest=[key_of(digest, each) for digest in own["digest"]])
            for each in BACKGROUNDS
        ],
        ignore_index=True,
    )

    @lru_cache(64)
    def composite(row: int) -> Image.Image:
        assert objects.picture
        thing, picture = objects.picture(row % len(rows), _OBJECT), _background(BACKGROUNDS[row // len(rows)])
        inked = binary_fill_holes(binary_closing(np.asarray(thing).min(2) < 240))
        picture.paste(thing, ((_SIDE - _OBJECT) // 2,) * 2, Image.fromarray(inked))
        return picture

    return Dataset(
        "backgrounds", images, objects.classes, lambda row, size: composite(int(row)), _SIDE, Report()
    )


def _background(name: str) -> Image.Image:
    """They are grey, so that a heat map's colours stand out on them."""
    picture = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen, grey = ImageDraw.Draw(picture), "#777"
    for step in range(0, 2 * _SIDE, 16) if name == STRIPES else ():
        pen.line((step, -8, -8, step), grey, 5)
    for x, y in np.ndindex(12, 12) if name == DOTS else ():
        pen.circle((20 * x + 10 * (y % 2), 20 * y + 2), 5.5, grey)
    return picture


def _with_pictures(dataset: Dataset, row: int, stored: dict[str, Any]) -> dict[str, Any]:
    examples = [
        each | {"src": whole_picture(dataset, each["row"], THUMBNAIL_PIXELS)}
        for each in stored["matches"]["examples"]
    ]
    heat = stored | {
        "src": whole_picture(dataset, row, _SIDE),
        "matches": stored["matches"] | {"examples": examples},
    }
    return {name: value for name, value in heat.items() if name != "split"}


def example_maps(workspace: Workspace, index: int) -> list[list[dict[str, Any]]]:
    """For each frame and query, its heat map without the pictures, and with its sum on and around the object."""
    frames = []
    for name in FRAMES:
        decision, maps = (
            Decision(workspace.method("protonet"), _example(workspace.dataset, index, name), name),
            [],
        )
        for query in range(2 * _SHOWN):
            heat = decision.heat(query)
            values, stored = contrasted(heat.maps, np.ones(1), 2, 0, 1), decision.carried(query, heat, (0, 1))
            margin = round(len(values) * (1 - _OBJECT / _SIDE) / 2)
            inside = float(values[margin:-margin, margin:-margin].sum())
            for pictured in (stored, *stored["matches"]["examples"]):
                del pictured["src"]
            maps.append(stored | {"split": [round(inside, 2), round(float(values.sum()) - inside, 2)]})
        frames.append(maps)
    return frames


def through_the_network(demo: Dataset) -> Workspace:
    return workspace_of(composites(demo), _BACKBONE, "raw").using(pooling="global")


def bundle(demo: Dataset) -> None:
    """Store the features, and the maps of the episode whose shown queries are nearest to the average in every frame."""
    workspace = through_the_network(demo)
    save_tensors(FEATURES, {"features": workspace.in_use[0].given().half()}, backbone=_BACKBONE)
    usual = [each.mean(1) for each in measured(workspace)]

    def distance(index: int) -> float:
        results = [workspace.run("protonet", _example(workspace.dataset, index, name)) for name in FRAMES]
        own = [
            [each.accuracy for each in results],
            [100 * each.probabilities.max(1).mean() for each in results],
        ]
        return float(np.abs(np.subtract(own, usual)).sum())

    index = min(range(EPISODES), key=distance)
    write_json(MAPS, {"episode": index, "frames": example_maps(workspace, index)})
