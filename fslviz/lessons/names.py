"""Lesson 10: class names through a text encoder, alone, beside the support, and wrong.

The lesson needs no download, so `bundle` stores the vectors of the plain texts that it compares ours with.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.analysis.evaluating import evaluate
from fslviz.data.dataset import Dataset
from fslviz.data.demo import DEMO_DIR
from fslviz.features.sources import find_source
from fslviz.features.sources.clip import Clip
from fslviz.knowledge.wording import phrases_of
from fslviz.lessons.parts import EPISODES, QUERIES, Frame, Lesson, link_to, panel, points_ahead, series
from fslviz.methods.gpn import AUTO, GPN, auto_lam
from fslviz.methods.task import Prediction, Task
from fslviz.tensor_files import load_tensors, save_tensors
from fslviz.workspace import Workspace

PLAIN_TEXTS = DEMO_DIR / "clip.plain-text.safetensors"
TRUSTING = 0.3  # λ
MIXES: dict[str, tuple[float | str, bool]] = {  # λ, and whether the names are wrong
    "Support alone": (1.0, False),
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
        """Return the task, in which each class has another one's name if the names are to be wrong."""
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
    phrases = phrases_of(demo.dataset)[episode.classes[0]]
    texts = (
        f"The texts for the name {demo.dataset.titles[episode.classes[0]]}, with their weights, are "
        + ", ".join(f"“{text}” ({weight:g})" for text, weight in phrases.items())
        + "."
    )
    for name, mix in methods.items():
        result = demo.run(mix, episode)
        lam = (
            float(auto_lam(mix.given(demo.task([episode], knowledge=True))))
            if mix.lam == AUTO
            else float(mix.lam)
        )
        how = "GPN checks the names against the pictures, and chooses" if mix.lam == AUTO else "We set"
        frames.append(
            Frame(
                name,
                ("Each class is given the name of another. " if mix.misnamed else "")
                + f"{how} λ = {lam:.2f}. Here {result.correct.sum()} of {len(episode.query)} queries are right.",
                panel("board", episode, result.labels),
                "prototype = λ · support picture + (1 − λ) · knowledge prototype",
                [texts if lam < 1 else "At λ = 1 the names count for nothing."],
                None if mix.misnamed else link_to("gpn", demo, index, settings, lam=mix.lam),
            )
        )
    examples, names, _, trusted, checked = means
    unmixed = {name: methods[name] for name in ("Support alone", "Names alone")}
    lead_in_one_domain = np.mean(
        [
            np.diff(
                evaluate(
                    demo, unmixed, EPISODES, support_domain=each, query_domain=each, **settings
                ).accuracies.mean()
            )
            for each in demo.dataset.domains
        ]
    )
    plain = zero_shot(demo, load_tensors(PLAIN_TEXTS)[0]["vectors"].float())
    return Lesson(
        demo.dataset,
        "The backbone CLIP also turns texts into vectors, and was trained to put a caption near its picture. So a "
        "class's name can give its knowledge prototype. We put the name into about ten texts, such as "
        f"“{next(iter(phrases))}”, and take a weighted mean of their vectors.",
        "The pictures come from all three domains. Which classifies them better: one support picture of each class, "
        "or only the classes' names?",
        ["The support picture", "They are about the same", "The names"],
        1 + int(np.sign(names - examples) * (abs(names - examples) > 3)),
        f"The names get {names:.0f}% right, and the support {examples:.0f}%. Most of that lead is due to shift: in "
        f"episodes of a single domain, it is only {lead_in_one_domain:.0f} points. Some of our texts name the three "
        f"domains, but that is worth little. The single text “a picture of a NAME” gets {plain.mean():.1f}%, and our "
        f"texts add {points_ahead(scores['Names alone'], plain)}. Names can also be wrong. Trusting wrong names gets "
        f"{trusted:.0f}%, and checking them first gets {checked:.0f}%.",
        "Classify by",
        frames,
        {
            "kind": "bars",
            "title": f"Accuracy over {EPISODES} episodes",
            "series": [series("", scores.to_numpy().T)],
        },
        "The features are CLIP's raw features. These names are everyday words, and rare ones may do worse.",
        answer_frame=1,
    )


def zero_shot(demo: Workspace, vectors: Tensor) -> np.ndarray:
    """Return the accuracy in each of the lesson's episodes, by one text vector for each class of the data set."""
    episodes = [demo.episode(index, queries=QUERIES) for index in range(EPISODES)]
    knowledge = normalize(vectors - vectors.mean(0), dim=-1)[np.stack([each.classes for each in episodes])]
    task = replace(demo.task(episodes, knowledge=True), knowledge=(knowledge,))
    return 100 * (GPN(0.0)(task).labels.numpy() == np.stack([each.query_labels for each in episodes])).mean(1)


def plain_vectors(demo: Dataset) -> Tensor:
    """Embed “a picture of a NAME” for each class, with CLIP's text encoder."""
    clip = find_source(demo, "clip")
    assert isinstance(clip, Clip)
    names = [title.lower() for title in demo.titles]
    return clip.read_texts([f"a picture of {'an' if name[0] in 'aeiou' else 'a'} {name}" for name in names])


def bundle(demo: Dataset) -> None:
    save_tensors(PLAIN_TEXTS, {"vectors": plain_vectors(demo).half()})
