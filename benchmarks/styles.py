"""Measure what finding and removing styles gains, and what each of its constants earns.

    python benchmarks/styles.py demo cells.zip steel.zip [--ablate]

Each data set gives several cases: itself, with and without its domains' names; one domain; a few of its classes;
classes that have a domain each; a colour cast on half of its pictures; and classes that are only colours. The score
is the accuracy of the nearest class mean on DINOv2-S, at one shot and at five.

An ablation undoes one constant on the same episodes. It prints what the constant earns in the case that needs it
most, which is measured again on episodes that had no part in choosing it.
"""

import colorsys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import normalize

from common import interval, parser_for, print_table
from fslviz.data.dataset import Dataset
from fslviz.data.opening import load_dataset
from fslviz.features.normalising import centre_of, to_raw
from fslviz.features.styles.constants import STYLE, StyleConstants
from fslviz.features.styles.found import content_of, looks_of
from fslviz.features.styles.grouping import group_by_style
from fslviz.features.styles.offsets import Grouping, without_groups

# The value that undoes each constant. One that cannot be undone is halved.
FINDING = {
    "cast_step": 2.0,
    "most_strays": 1.0,
    "first_cuts": (8,),
    "components": 8,
    "pictures_a_component": 1,
    "price_of_a_group": 0.0,
    "sizeable": 0.0,
    "deepest_valley": np.inf,
    "least_apart_in_grey": 0.0,
    "least_shared": 0.0,
    "doubt": 0.0,
    "clearly_apart": 0.0,
    "fewest_if_near": 0,
    "least_shared_if_near": -1.0,
}
REMOVING = {
    "least_shared_to_match": -1.0,
    "neighbours": 1.0,
    "cluster_sharpness": 0.0,
    "cluster_padding": 1e-6,
    "matching_rounds": 1,
    "halved_at": np.inf,
    "shrinking_rounds": 1,
    "share_of_class": np.inf,
    "fewest_neighbours": 0.0,
}
MOST_PICTURES, MADE_UP_PICTURES, COLOURS, EPISODES, QUERIES = 1_500, 160, 10, 200, 5
WARM_CAST = 1.1, 0.8, 0.55


@dataclass
class Case:
    title: str
    dataset: Dataset
    looks: Tensor
    content: Tensor
    named: bool = False  # Its domains are used, as in by-domain.
    _episodes: dict[tuple[int, int], Tensor] = field(default_factory=dict)

    @property
    def classes(self) -> int:
        return len(np.unique(self.dataset.class_of))

    def part(self, title: str, kept: np.ndarray) -> "Case":
        rows = np.flatnonzero(kept)
        return Case(f"{self.title}, {title}", self.dataset.only(rows), self.looks[rows], self.content[rows])

    def groups(self, constants: StyleConstants) -> np.ndarray:
        if self.named:
            return self.dataset.domain_of
        order = np.argsort(self.dataset.digests.astype(str))  # as `found_styles` takes them
        return group_by_style(self.looks[order], self.content[order], self.classes, constants)[0][
            order.argsort()
        ]

    def accuracies(self, groups: np.ndarray, constants: StyleConstants, seed: int = 0) -> np.ndarray:
        """In percent, (one shot and five, episodes)."""
        grouping = Grouping.of(groups, self.content, self.dataset.digests, self.classes, constants)
        vectors = (
            without_groups(self.content, grouping)
            if groups.any()
            else to_raw(self.content, centre_of(self.content))
        )
        scores = []
        for shot in (1, 5):
            drawn = vectors[self.episodes(shot, seed)]  # (episodes, ways, shot + queries, dimensions)
            means = normalize(drawn[:, :, :shot].mean(2), dim=-1)
            answers = (drawn[:, :, shot:] @ means[:, None].mT).argmax(-1)
            scores.append(
                100 * (answers == torch.arange(drawn.shape[1])[:, None]).double().mean((1, 2)).numpy()
            )
        return np.stack(scores)

    def episodes(self, shot: int, seed: int) -> Tensor:
        """An episode has at most one picture of each group of pictures within a class."""
        if (shot, seed) not in self._episodes:
            rng, class_of, group_of = (
                np.random.default_rng(seed),
                self.dataset.class_of,
                self.dataset.group_of,
            )
            pools = [np.flatnonzero(class_of == each) for each in np.unique(class_of)]
            pools = [pool for pool in pools if len(np.unique(group_of[pool])) >= 5 + QUERIES]

            def draw(pool: np.ndarray) -> np.ndarray:
                rows = rng.permutation(pool)
                return rows[np.sort(np.unique(group_of[rows], return_index=True)[1])][: shot + QUERIES]

            drawn = [[draw(pools[each]) for each in rng.permutation(len(pools))[:5]] for _ in range(EPISODES)]
            self._episodes[shot, seed] = torch.from_numpy(np.array(drawn))
        return self._episodes[shot, seed]


def case_of(title: str, dataset: Dataset) -> Case:
    return Case(title, dataset, looks_of(dataset), content_of(dataset))


def made_up(title: str, pictures: list[Image.Image], labels: np.ndarray) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        for number, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
            (Path(folder) / f"class{label}").mkdir(exist_ok=True)
            picture.save(Path(folder) / f"class{label}" / f"{number}.png")
        case = case_of(title, load_dataset(folder))
        case.dataset.group_of  # noqa: B018 (It may read the pictures, which are about to go.)
        return case


def tinted(picture: Image.Image, gains: tuple[float, ...]) -> Image.Image:
    return Image.fromarray((np.array(picture) * gains).clip(0, 255).astype(np.uint8))


def hue(number: int) -> tuple[float, ...]:
    return colorsys.hsv_to_rgb(number / COLOURS, 0.7, 0.9)


def coloured_discs() -> Case:
    rng, labels, pictures = np.random.default_rng(0), np.arange(20 * COLOURS) % COLOURS, []
    for label in labels.tolist():
        picture, corner, side = (
            Image.new("RGB", (64, 64), "white"),
            rng.integers(2, 25, 2),
            rng.integers(20, 38),
        )
        ImageDraw.Draw(picture).ellipse(
            (*corner, *(corner + side)), tuple(int(255 * each) for each in hue(label))
        )
        pictures.append(picture)
    return made_up("discs whose colour is their class", pictures, labels)


def cases_of(data: str) -> Iterator[Case]:
    rng, name, dataset = np.random.default_rng(0), Path(data).stem, load_dataset(data)
    rows = np.flatnonzero(dataset.drawable)
    if data != "demo":  # The demo's features are bundled.
        dataset = dataset.only(np.sort(rng.permutation(rows)[:MOST_PICTURES]))
    whole, class_of, domains = case_of(name, dataset), dataset.class_of, len(dataset.domains)
    yield whole
    if domains > 1:
        yield replace(whole, title=f"{name}, named domains", named=True)
        yield whole.part("largest domain", dataset.domain_of == np.bincount(dataset.domain_of).argmax())
    if data == "demo":
        yield whole.part(
            "a domain missing for each class", (class_of < 18) & (dataset.domain_of != class_of % domains)
        )
    largest = np.argsort(-np.bincount(class_of), kind="stable")[:20]
    for count in (count for count in (3, 4, 5, 8) if count < whole.classes):
        few = np.isin(class_of, rng.permutation(largest)[:count])
        yield whole.part(f"{count} classes", few)
        if data == "demo":  # The others have too few pictures of a class in each domain.
            yield whole.part(f"{count} classes in one domain", few & (dataset.domain_of == count % domains))
            yield whole.part(
                f"{count} classes with a domain each", few & (dataset.domain_of == class_of % domains)
            )
    if domains == 1 and dataset.picture:
        rows = rng.permutation(np.flatnonzero(np.isin(class_of, largest[:6])))[:MADE_UP_PICTURES]
        pictures = [dataset.picture(row, 224) for row in rows.tolist()]
        halves = [tinted(each, WARM_CAST) if place % 2 else each for place, each in enumerate(pictures)]
        yield made_up(f"{name}, a cast on half", halves, class_of[rows])
        labels = np.arange(len(rows)) % 4
        tints = [
            tinted(each.convert("L").convert("RGB"), hue(2 * label))
            for each, label in zip(pictures, labels.tolist(), strict=True)
        ]
        yield made_up(f"{name}, tints as classes", tints, labels)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--ablate", action="store_true")
    given = parser.parse_args()
    cases = [*(case for data in given.data for case in cases_of(data)), coloured_discs()]
    found = [case.groups(STYLE) for case in cases]
    scores = [case.accuracies(groups, STYLE) for case, groups in zip(cases, found, strict=True)]
    rows = []
    for case, groups, score in zip(cases, found, scores, strict=True):
        raw = case.accuracies(np.zeros_like(groups), STYLE)
        gains = [interval(each, "+") for each in score - raw]
        rows.append([case.title, str(groups.max() + 1), "{:.1f} / {:.1f}".format(*raw.mean(1)), *gains])
    print_table(["Case", "Groups", "Raw", "Gain at one shot", "Gain at five"], rows)
    if given.ablate:
        rows = [ablated(name, value, cases, found, scores) for name, value in (FINDING | REMOVING).items()]
        print_table(["Constant", "Earns at most", "Where"], rows)


def ablated(
    name: str, value: Any, cases: list[Case], found: list[np.ndarray], scores: list[np.ndarray]
) -> list[str]:
    undone, changes = replace(STYLE, **{name: value}), []
    for case, groups, score in zip(cases, found, scores, strict=True):
        other = case.groups(undone) if name in FINDING else groups
        if not np.array_equal(groups, other) or (name in REMOVING and groups.any()):
            changes.append(((score - case.accuracies(other, undone)).mean(), case, groups, other))
    if not changes:
        return [f"`{name}`", "0", ""]
    _, case, groups, other = max(changes, key=lambda change: change[0])
    again = case.accuracies(groups, STYLE, seed=1) - case.accuracies(other, undone, seed=1)
    return [f"`{name}`", interval(again.mean(0), "+"), case.title]


if __name__ == "__main__":
    main()
