"""Lesson 10: class names through a text encoder, alone, beside examples, and wrong."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fslviz.analysis.evaluating import evaluate
from fslviz.lessons.parts import EPISODES, QUERIES, Frame, Lesson, link_to, panel, series
from fslviz.methods.gpn import AUTO, GPN, auto_lam
from fslviz.methods.task import Prediction, Task
from fslviz.workspace import Workspace

TRUSTING = 0.3  # λ
MIXES: dict[str, tuple[float | str, bool]] = {  # λ, and whether the names are wrong
    "Examples alone": (1.0, False),
    "Names alone": (0.0, False),
    "Both": (AUTO, False),
    "Wrong names, trusted": (TRUSTING, True),
    "Wrong names, checked": (AUTO, True),
}


@dataclass(frozen=True)
class _Mix:
    lam: float | str
    misnamed: bool
    needs_knowledge: ClassVar[bool] = True

    def given(self, task: Task) -> Task:
        """Each class gets its neighbour's name."""
        return (
            replace(task, knowledge=tuple(each.roll(1, 1) for each in task.knowledge or ()))
            if self.misnamed
            else task
        )

    def __call__(self, task: Task) -> Prediction:
        return GPN(self.lam)(self.given(task))


def build(demo: Workspace) -> Lesson:
    demo, settings = demo.using("clip", "raw"), dict[str, Any](queries=QUERIES)
    methods = {name: _Mix(*mix) for name, mix in MIXES.items()}
    scores = evaluate(demo, methods, EPISODES, **settings).accuracies
    means, frames = scores.mean(), []
    index = int((scores - means).abs().sum(axis=1).idxmin())
    episode = demo.episode(index, **settings)
    for name, mix in methods.items():
        result = demo.run(mix, episode)
        lam = (
            float(auto_lam(mix.given(demo.task([episode], knowledge=True))))
            if mix.lam == AUTO
            else float(mix.lam)
        )
        how = "estimated from how well the names pick out their own examples" if mix.lam == AUTO else "fixed"
        frames.append(
            Frame(
                name,
                "Each class has its neighbour's name. " * mix.misnamed
                + f"{result.correct.sum()} of {len(episode.query)} are right.",
                panel("board", episode, result.labels),
                "prototype = λ · example + (1 − λ) · the vector of “a picture of a NAME”",
                [f"λ = {lam:.2f}, {how}."],
                None if mix.misnamed else link_to("gpn", demo, index, settings, lam=mix.lam),
            )
        )
    examples, names, both, trusted, checked = means
    return Lesson(
        demo.dataset,
        "The network CLIP turns texts into vectors too, and was trained to put a caption near its "
        "picture. So a class's "
        "name can stand in for an example. That is called zero-shot.",
        "Which sorts pictures of mixed styles better: one example of each class, or only the names?",
        ["The one example", "About the same", "The names"],
        1 + int(np.sign(names - examples) * (abs(names - examples) > 3)),
        f"The names get {names:.0f}% and the example {examples:.0f}%, because a name has no style. Both together get "
        f"{both:.0f}%. But wrong names that are trusted leave {trusted:.0f}%. Checking the names against the examples "
        f"first brings it back to {checked:.0f}%.",
        "Go by",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy over {EPISODES} episodes",
            "series": [series("", scores.to_numpy().T)],
        },
        "CLIP has met these everyday words in its training. Names that it has not met, such as a lab's codes, are as "
        "good as wrong.",
    )
