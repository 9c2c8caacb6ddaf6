"""Lesson 9: grouping pictures by their looks and subtracting each group's mean, and when that does harm."""

from collections.abc import Sequence
from dataclasses import dataclass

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
MIXED, ONE_DOMAIN, CONFOUNDED = "Domains mixed", "Sketches only", "A domain for each class"
SITUATIONS = {
    MIXED: "Every class has pictures from all three domains, and the groups follow the domains.",
    ONE_DOMAIN: "Every picture is a sketch, so there are no domains to find. The clustering still makes three groups, "
    "and they partly follow the classes.",
    CONFOUNDED: "Each class comes from a domain of its own, so the groups follow the classes.",
}


@dataclass(frozen=True)
class Trial:
    """The pictures of three classes, their groups, and ProtoNet's accuracy in each episode."""

    rows: np.ndarray
    groups: np.ndarray
    before: np.ndarray
    after: np.ndarray  # with each group's mean subtracted
    control: np.ndarray  # the same, but with the pictures dealt into the groups at random
    accepted: bool  # whether the check of the aligned space finds domains here


def trials(demo: Workspace, situation: str) -> list[Trial]:
    """Run a situation on the test classes, three at a time. Every situation has the same sets of classes."""
    from sklearn.cluster import KMeans

    dataset, content = demo.dataset, demo.providers["dinov2"].given()
    looks = load_tensors(DEMO_DIR / "looks.features.safetensors")[0]["features"].float()
    one_for_all: Sequence[str | None] = [None if situation == MIXED else "sketch"] * GROUPS
    domains = dataset.domains if situation == CONFOUNDED else one_for_all
    classes, found = dataset.classes_in("test"), []
    for start in range(0, len(classes) - GROUPS + 1, GROUPS):
        rows = np.sort(np.concatenate(list(map(dataset.pool, classes[start : start + GROUPS], domains))))
        look, vectors = looks[rows], normalize(content[rows], dim=-1)
        standardised = (look - look.mean(0)) / (look.std(0) + 1e-6)
        groups = KMeans(GROUPS, n_init=3, random_state=0).fit_predict(standardised.numpy())
        groupings = np.zeros_like(groups), groups, np.random.default_rng(0).permutation(groups)
        before, after, control = _accuracies(
            dataset.only(rows), [_less_group_means(vectors, each) for each in groupings]
        )
        accepted = bool(group_by_style(look, content[rows], GROUPS)[0].any())
        found.append(Trial(rows, groups, before, after, control, accepted))
    return found


def _less_group_means(vectors: Tensor, groups: np.ndarray) -> Tensor:
    means = torch.stack([vectors[groups == group].mean(0) for group in range(groups.max() + 1)])
    return normalize(vectors - means[groups], dim=-1)


def _accuracies(pool: Dataset, versions: list[Tensor]) -> list[np.ndarray]:
    """Score ProtoNet on each version of the features, with the same episodes."""
    sampler = EpisodeSampler(pool, EpisodeSettings(way=GROUPS, queries=10))
    episodes = [sampler[index] for index in range(EPISODES_A_POOL)]
    rows, labels, truth = (
        torch.from_numpy(np.stack([getattr(each, part) for each in episodes]))
        for part in ("rows", "support_labels", "query_labels")
    )
    answers = [ProtoNet()(Task((vectors[rows],), labels, GROUPS)).labels for vectors in versions]
    return [100 * (each == truth).double().mean(1).numpy() for each in answers]


def build(demo: Workspace) -> Lesson:
    runs = [trials(demo, situation) for situation in SITUATIONS]
    before, after, control = (
        np.array([np.concatenate([getattr(trial, part) for trial in run]) for run in runs])
        for part in ("before", "after", "control")
    )
    # Rounded as the bars are, so that the text and the chart give the same figures.
    plain, removed = before.mean(1).round(1), after.mean(1).round(1)
    by_trial = np.array([[trial.after.mean() for trial in run] for run in runs])
    typical, frames = int(np.abs(by_trial - removed[:, None]).sum(0).argmin()), []
    for (situation, lead), run, old, new in zip(SITUATIONS.items(), runs, plain, removed, strict=True):
        frames.append(
            Frame(
                situation,
                f"{lead} Subtracting their means takes the accuracy from {old}% to {new}%.",
                _panel(demo.dataset, run[typical].rows, run[typical].groups),
                "new features = features − the mean of their group, scaled to length 1",
                [
                    "When fslviz looks for domains in your pictures, it first checks that the groups are not classes. "
                    f"Here it would subtract something in {sum(trial.accepted for trial in run)} of the {len(run)} "
                    "sets of classes."
                ],
                None,
            )
        )
    gain, _, change = removed - plain
    return Lesson(
        demo.dataset,
        "We can remove a shift without being told the domains. A backbone's first layers respond to strokes and "
        "colours. We cluster the pictures into three groups by those responses, and subtract each group's mean from "
        "its pictures' features. With three classes that each come in every domain, ProtoNet's accuracy goes from "
        f"{plain[0]}% to {removed[0]}%.",
        "Now each class comes from a domain of its own, such as buses as icons and cats as sketches. What does the "
        "same recipe do?",
        ["It helps even more", "It changes little", "It does harm"],
        0 if change > gain else 2 if change < -5 else 1,
        f"The accuracy falls from {plain[2]}% to {removed[2]}%, because the groups are now the classes, and "
        "subtracting their means removes what told the classes apart. With random groups it stays at "
        f"{control[2].mean():.1f}%. The recipe also does harm when there is only one domain: choose “{ONE_DOMAIN}”.",
        "The pictures",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy with three classes and one shot, over {before.shape[1]} episodes",
            "series": [series("Before", before), series("After", after)],
        },
        "The clustering is k-means, which puts each picture with the nearest of three centres. The colour of a "
        "picture's frame shows its class, which the clustering never sees. The features are DINOv2's. “Before” "
        "subtracts one mean from all the pictures.",
        answer_frame=2,
    )


def _panel(dataset: Dataset, rows: np.ndarray, groups: np.ndarray) -> dict[str, object]:
    shown, rng = [], np.random.default_rng(0)
    for group in range(GROUPS):
        members = rows[groups == group]
        styles, classes = np.bincount(dataset.domain_of[members]), np.bincount(dataset.class_of[members])
        name = (
            f"Group {group + 1}: {styles.max() / len(members):.0%} are from the {dataset.domains[styles.argmax()]} "
            f"domain, and {classes.max() / len(members):.0%} are of the class {dataset.titles[classes.argmax()]}."
        )
        shown.append((name, rng.permutation(members)[:SHOWN].tolist()))
    return {
        "kind": "groups",
        "classes": np.unique(dataset.class_of[rows]).tolist(),
        "queries": [row for _, images in shown for row in images],
        "groups": [{"name": name, "images": images} for name, images in shown],
    }
