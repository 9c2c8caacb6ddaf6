"""Whether heat maps are faithful, and what they cost.

python benchmarks/heat_maps.py DATA [--masks ZIP] [--method NAME] [--shot K] [--pictures N]

Deletion hides a tenth of the picture, embeds it anew, and runs the method again. It does so in two ways, because a
patch of flat colour can itself look like a defect: with the picture's median colour, and with a fill that has the
texture of its surroundings. The fall is that of the mapped score: the log odds of the class given against the mean
of the others.
"""

import argparse
import copy
import io
import time
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr
from torch import nn

import fslviz
from fslviz.analysis.heat import seeing
from fslviz.analysis.heat.geometry import picture_of
from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.workspace.joining import joined, network_of

PATCHES = 16  # along the picture's shorter side, as DINOv2 has them at 224 px
QUERIES_AN_EPISODE = 4


def score_when_hidden(
    workspace: fslviz.Workspace,
    episode: fslviz.Episode,
    query: int,
    method: str,
    label: int,
    mask: np.ndarray,
    fill: str = "flat",
) -> float:
    """The new picture joins the episode in place of the query, so that nothing of the map's own code is used."""
    pixels = np.array(picture_of(workspace.dataset, episode.query[query]))
    hidden = np.array(Image.fromarray(mask).resize(pixels.shape[1::-1], Image.Resampling.NEAREST))
    pixels[hidden] = FILLS[fill](pixels, hidden)
    private, with_it = joined(workspace, episode, Image.fromarray(pixels), episode.query_labels[query], False)
    logs = np.log(private.run(method, with_it).probabilities[-1].astype(float) + 1e-30)
    return logs[label] - np.delete(logs, label).mean()


def smoothly(pixels: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Each hidden pixel's mean over the visible ones, weighted by a kernel that falls off quickly with distance."""
    visible = np.dstack([pixels, np.ones(hidden.shape)]) * ~hidden[..., None]
    widths = min(hidden.shape) / 2 ** np.arange(2, 7)
    sums = sum(gaussian_filter(visible, (width, width, 0)) / width**3 for width in widths)
    return np.asarray(sums)[hidden, :3] / np.asarray(sums)[hidden, 3:]


def with_texture(pixels: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The smooth fill, with the fine grain of another part of the picture."""
    grain = pixels - gaussian_filter(pixels.astype(float), (*[min(hidden.shape) / 64] * 2, 0))
    moved = np.roll(grain, len(pixels) // 3, axis=0)[hidden].clip(*np.percentile(grain, [2, 98]))
    return (smoothly(pixels, hidden) + moved).clip(0, 255)


FILLS = {"flat": lambda pixels, hidden: np.median(pixels.reshape(-1, 3), axis=0), "textured": with_texture}


def tenths(values: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Masks of the hottest tenth, of a tenth in random patches, and of the middle tenth."""
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in values.shape), indexing="ij")
    step = max(1, min(values.shape) // PATCHES)
    random = (
        rng.random(values.shape)[::step, ::step]
        .repeat(step, 0)
        .repeat(step, 1)[: len(values), : values.shape[1]]
    )
    for name, order in (("hottest", values), ("random", random), ("middle", -(down**2 + across**2))):
        ranks = (-order).argsort(axis=None, kind="stable").argsort().reshape(values.shape)
        yield name, ranks < values.size / 10


def within_a_patch(place: np.integer, shape: tuple[int, ...], mask: np.ndarray) -> bool:
    """Whether the middle of the map's cell at `place` is no further from the mask than one patch's side."""
    point = (np.array(np.unravel_index(place, shape)) + 0.5) / shape * mask.shape
    return np.linalg.norm(np.argwhere(mask) + 0.5 - point, axis=1).min() <= min(mask.shape) / PATCHES


def with_random_weights(embedder: Any) -> nn.Module:
    network = copy.deepcopy(network_of(embedder))
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.reset_parameters()
    return network


def masks_in(path: str) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        return {
            str(PurePosixPath(name).with_suffix("")): np.array(
                Image.open(io.BytesIO(archive.read(name))).convert("L")
            )
            > 127
            for name in archive.namelist()
            if name.endswith(".png")
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--masks")
    parser.add_argument("--method", default="protonet")
    parser.add_argument("--shot", type=int, default=5)
    parser.add_argument("--pictures", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    workspace, rng = fslviz.open(arguments.data), np.random.default_rng(0)
    dataset, masks = workspace.dataset, masks_in(arguments.masks) if arguments.masks else {}
    way = min(5, len(dataset.drawn_classes("test")))
    torch.manual_seed(0)
    randoms = {each.key: with_random_weights(each) for each in map(seeing.embedder_of, workspace.in_use)}
    rows = []
    for count in range(arguments.pictures):
        index, query = divmod(count, QUERIES_AN_EPISODE)
        episode = workspace.episode(index, way=way, shot=arguments.shot, queries=3, seed=arguments.seed)
        began = time.perf_counter()
        figure = fslviz.heat_map(workspace, episode, query, arguments.method)
        row, label, values = (
            {"seconds a map": time.perf_counter() - began},
            figure.data["label"],
            figure.values,
        )
        arguments_of_run = workspace, episode, query, arguments.method, label
        whole = score_when_hidden(*arguments_of_run, np.zeros(values.shape, bool))
        row["score"] = whole
        for name, mask in tenths(values, rng):
            for fill in FILLS:
                row[f"fall without the {name} tenth, {fill}"] = whole - score_when_hidden(
                    *arguments_of_run, mask, fill
                )
        name = str(PurePosixPath(dataset.images["name"].iat[episode.query[query]]).with_suffix(""))
        if name in masks and masks[name].any():
            truth = fslviz.heat_map(
                workspace, episode, query, arguments.method, int(episode.query_labels[query])
            )
            for title, place in (
                ("peak for the class given", values.argmax()),
                ("peak for the true class", truth.values.argmax()),
                ("random point", rng.integers(values.size)),
            ):
                row[f"{title} at the mask, %"] = 100.0 * within_a_patch(place, values.shape, masks[name])
        with (
            patch.object(seeing, "network_of", lambda each: randoms[each.key]),
            patch.object(seeing, "_kept", {}),
        ):
            other = fslviz.heat_map(workspace, episode, query, arguments.method, label).values
        row["rank correlation with random weights"] = spearmanr(values.ravel(), other.ravel()).statistic
        rows.append(row)
    print(f"{dataset.name}, {arguments.method}, {arguments.shot} shots: {workspace.describe_features()}")
    for name, column in pd.DataFrame(rows).items():
        mean, interval = mean_and_interval(column.dropna().to_numpy())
        print(
            f"{name:48} {mean:7.2f} ± {interval:.2f}   median {column.median():.2f}, {column.count()} pictures"
        )


if __name__ == "__main__":
    main()
