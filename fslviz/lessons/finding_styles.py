"""Lesson 9: grouping pictures by their looks and subtracting each group's mean, and when that does harm."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.data.demo import DEMO_DIR
from fslviz.data.episodes.sampler import EpisodeSampler
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.features.styles.grouping import group_by_style
from fslviz.lessons.parts import Frame, Lesson, series
from fslviz.methods.protonet import ProtoNet
from fslviz.methods.task import Task
from fslviz.tensor_files import load_tensors
from fslviz.workspace import Workspace

GROUPS, EPISODES_A_POOL, SHOWN = 3, 50, 14
MIXED, ONE_STYLE, CONFOUNDED = "Styles mixed", "Sketches only", "A style for each class"


def _pools(dataset: Dataset, situation: str) -> list[np.ndarray]:
    """The test classes, a few at a time, as rows."""
    classes, ways = dataset.classes_in("test"), GROUPS if situation == CONFOUNDED else 5
    styles: Sequence[str | None] = [None if situation == MIXED else "sketch"] * ways
    styles = dataset.domains if situation == CONFOUNDED else styles
    return [
        np.sort(np.concatenate(list(map(dataset.pool, classes[start : start + ways], styles))))
        for start in range(0, len(classes) - ways + 1, ways)
    ]


def _accuracies(pool: Dataset, vectors: Tensor) -> np.ndarray:
    sampler = EpisodeSampler(pool, EpisodeSettings(way=len(pool.labels), queries=10))
    episodes = [sampler[index] for index in range(EPISODES_A_POOL)]
    rows, labels, truth = (
        torch.from_numpy(np.stack([getattr(each, part) for each in episodes]))
        for part in ("rows", "support_labels", "query_labels")
    )
    return (
        100
        * (ProtoNet()(Task((vectors[rows],), labels, len(pool.labels))).labels == truth)
        .double()
        .mean(1)
        .numpy()
    )


def build(demo: Workspace) -> Lesson:
    from sklearn.cluster import KMeans

    dataset, content = demo.dataset, demo.providers["dinov2"].given()
    looks = load_tensors(DEMO_DIR / "looks.features.safetensors")[0]["features"].float()
    frames, plain, removed = [], [], []
    for situation in (MIXED, ONE_STYLE, CONFOUNDED):
        runs = []
        for rows in _pools(dataset, situation):
            look, vectors = looks[rows], normalize(content[rows], dim=-1)
            standardised = (look - look.mean(0)) / (look.std(0) + 1e-6)
            groups = KMeans(GROUPS, n_init=3, random_state=0).fit_predict(standardised.numpy())
            means = torch.stack([vectors[groups == group].mean(0) for group in range(GROUPS)])
            scores = [
                _accuracies(dataset.only(rows), normalize(vectors - centre, dim=-1))
                for centre in (vectors.mean(0), means[groups])
            ]
            runs.append((rows, groups, *scores))
        before, after = (np.concatenate([run[place] for run in runs]) for place in (2, 3))
        plain.append(before)
        removed.append(after)
        rows, groups, *scores = min(runs, key=lambda run: abs(run[3].mean() - after.mean()))
        found, _ = group_by_style(looks[rows], content[rows], len(set(dataset.class_of[rows])))
        checked = "would remove styles" if found.any() else "would leave the pictures as they are"
        frames.append(
            Frame(
                situation,
                f"For these few classes, subtracting the means takes accuracy from {scores[0].mean():.0f}% to "
                f"{scores[1].mean():.0f}%.",
                _panel(dataset, rows, groups),
                "new vector = normalise(vector − the mean of its group)",
                [
                    f"fslviz's aligned space first checks that the groups share their classes. Here it {checked}."
                ],
                None,
            )
        )
    gain, loss = (removed[place].mean() - plain[place].mean() for place in (0, 2))
    return Lesson(
        dataset,
        "Nobody need tell us the styles. A network's first layers see strokes and colours, not objects. Cluster the "
        "pictures by those into three groups, and subtract each group's mean from its vectors. With styles mixed, "
        "over many classes, "
        f"accuracy goes from {plain[0].mean():.0f}% to {plain[0].mean() + gain:.0f}%.",
        "Now every class comes in a style of its own: say, buses as icons and cats as sketches. The same recipe then…",
        ["Helps even more", "Changes little", "Does harm"],
        0 if loss > gain else 2 if loss < -5 else 1,
        f"Accuracy goes from {plain[2].mean():.0f}% to {removed[2].mean():.0f}%. The groups are now the classes, so "
        "subtracting their means removes just what told the classes apart. Without labels, style can "
        "be told from class "
        "only if several classes come in each style.",
        "The pictures",
        frames,
        {
            "kind": "bars",
            "title": "One-shot accuracy of ProtoNet",
            "series": [series("As they are", plain), series("Less their group's mean", removed)],
        },
        "The clustering is k-means, which puts each picture with the nearest of three centres. A "
        "frame is the picture's "
        "class, which the clustering never sees. To normalise is to scale to length 1.",
        answer_frame=2,
    )


def _panel(dataset: Dataset, rows: np.ndarray, groups: np.ndarray) -> dict[str, object]:
    shown, rng = [], np.random.default_rng(0)
    for group in range(GROUPS):
        members = rows[groups == group]
        styles, classes = np.bincount(dataset.domain_of[members]), np.bincount(dataset.class_of[members])
        name = (
            f"Group {group + 1}. By style, {styles.max() / len(members):.0%} {dataset.domains[styles.argmax()]}. "
            f"By class, {classes.max() / len(members):.0%} {dataset.titles[classes.argmax()]}"
        )
        shown.append((name, rng.permutation(members)[:SHOWN].tolist()))
    return {
        "kind": "groups",
        "classes": np.unique(dataset.class_of[rows]).tolist(),
        "queries": [row for _, images in shown for row in images],
        "groups": [{"name": name, "images": images} for name, images in shown],
    }
