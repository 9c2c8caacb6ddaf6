"""Lesson 3: trained on one domain, tested on another."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from fslviz.analysis.evaluating import evaluate
from fslviz.features.normalising import to_adapted
from fslviz.lessons import shipped_demo
from fslviz.lessons.parts import EPISODES, QUERIES, Frame, Lesson, link_to, names_of, panel, series
from fslviz.methods.protonet import ProtoNet
from fslviz.methods.task import Prediction, Task
from fslviz.training.quick.adapter import AdapterRecipe, fit_adapter
from fslviz.workspace import Workspace

TESTED = "sketch"
IMAGES = 8  # of each train class: what the scarcest has, so that every domain teaches with as many
UNTRAINED = "nothing"
TRAINED_ON = "trained on "  # begins the names of these methods in a link


@dataclass(frozen=True, eq=False)
class _Adapted:
    adapter: Tensor
    needs_knowledge: ClassVar[bool] = False

    def __call__(self, task: Task) -> Prediction:
        return ProtoNet()(replace(task, features=(to_adapted(task.features[0], self.adapter),)))


def build(demo: Workspace) -> Lesson:
    demo, dataset, methods = demo.using("resnet18", "raw"), demo.dataset, trained_methods()
    settings: dict[str, Any] = {"queries": QUERIES, "support_domain": TESTED, "query_domain": TESTED}
    scores = evaluate(demo, methods, EPISODES, **settings).accuracies
    index = int((scores - scores.mean()).abs().sum(axis=1).idxmin())
    episode = demo.episode(index, **settings)
    labels = {name: demo.run(method, episode).labels for name, method in methods.items()}
    right = {name: found == episode.query_labels for name, found in labels.items()}
    sureness = demo.run(methods[TESTED], episode).probabilities.max(1)
    focus = int((right[TESTED] * (sureness + sum(~each for each in right.values()))).argmax())
    names, truth, frames = names_of(dataset, episode), episode.query_labels[focus], []
    for name, method in methods.items():
        vectors = to_adapted(demo.vectors(np.append(episode.support, episode.query[focus])), method.adapter)
        gaps = (vectors[:-1] - vectors[-1]).square().sum(1).numpy()
        rival = np.where(np.arange(len(gaps)) == truth, np.inf, gaps).argmin()
        frames.append(
            Frame(
                name,
                ("With no training" if name == UNTRAINED else f"With W trained on the {name} domain")
                + f", ProtoNet gets {right[name].sum()} of these {len(episode.query)} sketches right.",
                panel("board", episode, labels[name], focus=focus),
                "adapted features = z + zW, scaled to length 1"
                + (";   here W = 0" if name == UNTRAINED else ""),
                [
                    f"For the marked query, d² is {gaps[truth]:.2f} to its own class, {names[truth]}, and "
                    f"{gaps[rival]:.2f} to the nearest other class, {names[rival]}."
                ],
                link_to("", demo, index, settings, methods=f"{TRAINED_ON}{name}"),
            )
        )
    gains = scores.mean() - scores[UNTRAINED].mean()
    others = [name for name in dataset.domains if name != TESTED]
    share = gains[others].mean() / gains[TESTED]
    return Lesson(
        dataset,
        "Now every picture of an episode is a sketch, so there is no shift inside the episode. But we adapt the "
        "features beforehand, on other classes, and those may come from another domain. To adapt them, we train a "
        f"matrix W on {IMAGES} pictures of each of {len(dataset.classes_in('train'))} classes, all from one domain.",
        "Training W on sketches helps ProtoNet with new classes of sketches. How much does it help to train W on "
        "another domain?",
        ["Just as much", "Clearly less", "It does harm"],
        0 if share > 0.8 else 1 if share > 0 else 2,
        f"With no training, ProtoNet gets {scores[UNTRAINED].mean():.0f}% right. Training on sketches raises that "
        f"to {scores[TESTED].mean():.0f}%. It gets "
        + " and ".join(f"{scores[name].mean():.0f}% after training on the {name} domain" for name in others)
        + ". The classes and the number of training pictures were the same each time, and only the domain changed. "
        "So what is learned in one domain carries over to another only in part.",
        "W is trained on",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy over {EPISODES} episodes of sketches",
            "series": [series("", scores.to_numpy().T)],
        },
        "z is a picture's raw features from ResNet-18. Each query is shown under the class that ProtoNet gave it.",
    )


@cache
def trained_methods() -> dict[str, _Adapted]:
    """ProtoNet behind each layer, by what that was trained on."""
    demo = shipped_demo().using("resnet18", "raw")
    width = demo.vectors(np.arange(1)).shape[1]
    return {UNTRAINED: _Adapted(torch.zeros(width, width))} | {
        name: _trained_on(demo, name) for name in demo.dataset.domains
    }


def _trained_on(demo: Workspace, domain: str) -> _Adapted:
    dataset, rng = demo.dataset, np.random.default_rng(0)
    pools = [rng.permutation(dataset.pool(c, domain))[:IMAGES] for c in dataset.classes_in("train")]
    rows = np.sort(np.concatenate([*pools, *(dataset.pool(c, domain) for c in dataset.classes_in("val"))]))
    recipe = AdapterRecipe(steps=120, queries=3, validate_every=40)
    return _Adapted(fit_adapter(dataset.only(rows), demo.vectors(rows), recipe)[0])
