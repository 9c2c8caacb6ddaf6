"""Small data sets and tasks that tests make for themselves."""

import os
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.methods.task import Task


def missing(reason):
    """In CI nothing may be missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def toy_dataset(counts, split="test"):
    """`counts` maps a class to its number of images in each domain."""
    rows = [
        {"name": f"{domain}/{label}/{n}", "label": label, "domain": domain}
        for label, domains in counts.items()
        for domain, count in domains.items()
        for n in range(count)
    ]
    images = pd.DataFrame(rows).assign(digest=lambda table: table["name"])
    classes = pd.DataFrame({"label": list(counts), "synset": "", "split": split})

    def picture(row, size):
        return Image.fromarray(np.random.default_rng(row).integers(0, 256, (8, 8, 3), dtype=np.uint8))

    return Dataset("toy", images, classes, picture, 8)


def toy_task(seed, episodes=2, way=3, shot=1, queries=12, backbones=2, noise=0.3):
    """Noisy clusters in double precision, and the queries' true labels."""
    generator = torch.Generator().manual_seed(seed)
    support = torch.arange(way).repeat_interleave(shot).expand(episodes, -1)
    truth = torch.randint(way, (episodes, queries), generator=generator)
    labels = torch.cat([support, truth], dim=1)
    features, knowledge = [], []
    for dimensions in (24, 16, 20)[:backbones]:

        def gaussian(rows, dimensions=dimensions):
            return torch.randn(episodes, rows, dimensions, generator=generator, dtype=torch.float64)

        centres = normalize(gaussian(way), dim=-1)
        members = centres.gather(1, labels[..., None].expand(-1, -1, dimensions))
        features.append(normalize(members + noise * gaussian(labels.shape[1]), dim=-1))
        knowledge.append(0.7 * normalize(centres + noise / 2 * gaussian(way), dim=-1))
    return Task(tuple(features), support, way, tuple(knowledge)), truth


def write_pictures(root, *paths):
    """A different tiny picture at each path."""
    for path in paths:
        seed = list(str(path).encode(errors="replace"))
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 8, 3), dtype=np.uint8)).save(
            root / path, "PNG"
        )
    return root


def write_tree(root, *levels, count=2):
    """Pictures in every combination of the levels' folder names."""
    return write_pictures(
        root, *("/".join([*parts, f"{n}.png"]) for parts in product(*levels) for n in range(count))
    )


def write_demo_classes(root, demo, labels, count, names=None):
    """Real pictures: `count` of each class's cliparts, in a folder for each class."""
    dataset = demo.dataset
    for label, name in zip(labels, names or labels, strict=True):
        (root / name).mkdir(parents=True)
        for row in dataset.pool(dataset.labels.index(label), "clipart")[:count]:
            dataset.picture(row, 128).save(root / name / f"{row}.png")
    return root


def write_features(path, demo, labels=None, names=None, **arrays):
    """The demo's DINOv2 features of some classes, as a user's own."""
    dataset = demo.dataset
    rows = np.flatnonzero(dataset.images["label"].isin(labels or dataset.labels))
    images = dataset.images.iloc[rows].replace({"label": dict(zip(labels or [], names or [], strict=False))})
    features = demo.providers["dinov2"].stage("features")[0]["features"].numpy()[rows]
    columns = {
        "features": features,
        "labels": images["label"].to_numpy(str),
        "domains": images["domain"].to_numpy(str),
    }
    np.savez(path, **columns | arrays)
    return path
