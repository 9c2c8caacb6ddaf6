"""Find better senses or wordings for classes whose knowledge prototypes point at another class's pictures."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.features.downloads import download_notice
from fslviz.features.poolings import GLOBAL
from fslviz.knowledge.lookup import senses_of
from fslviz.knowledge.senses import wordings_of
from fslviz.knowledge.vectors import Sentences
from fslviz.knowledge.wordnet import wordnet
from fslviz.workspace import Run, Workspace

_MOST_CLASSES, _MOST_SENSES, _MOST_IMAGES = 3, 3, 50
_CLEARLY_BETTER = 0.03  # the least gain in the cosine to the class's mean


def pictures_to_choose_on(dataset: Dataset) -> np.ndarray:
    """Return a mask of the images in a third of each class's groups. Senses are chosen on these, tested on the rest."""
    rng, chosen = np.random.default_rng(0), []
    for class_id in range(len(dataset.labels)):
        groups = rng.permutation(np.unique(dataset.group_of[dataset.pool(class_id)]))
        chosen.append(groups[: max(1, len(groups) // 3)])
    return np.isin(dataset.group_of, np.concatenate(chosen))


def renamed(run: Run, view: Workspace, classes: np.ndarray, chosen_on: np.ndarray) -> Iterator[Run]:
    """Yield one run with every change of sense or wording that helps. `view` has the run's features."""
    view = view.using(pooling=GLOBAL)  # Knowledge describes the global vectors.
    dataset = view.dataset
    vectors = view.providers.vectors
    if download_notice(each.source for each in view.in_use) or not (
        view.reads_text or not isinstance(vectors, Sentences) or vectors.at_hand
    ):
        return
    pools = (pool[chosen_on[pool]][:_MOST_IMAGES] for pool in map(dataset.pool, classes))
    means = torch.stack([view.unit_vectors(pool).mean(0) for pool in pools])
    centres = dict(zip(classes.tolist(), normalize(means - means.mean(0), dim=-1), strict=True))

    def fit(named: Workspace, class_id: int) -> float:
        direction = named.knowledge_direction(class_id)
        return -1.0 if direction is None else float(direction @ centres[class_id])

    def misleads(class_id: int) -> bool:
        direction = view.knowledge_direction(class_id)
        return (
            direction is None or max(centres, key=lambda other: float(direction @ centres[other])) != class_id
        )

    choices = {
        each: _choices(view, each)
        for each in sorted(filter(misleads, centres), key=lambda each: fit(view, each))
    }
    best = {
        each: (fit(view, each) + _CLEARLY_BETTER, "", "")
        for each in [c for c in choices if choices[c]][:_MOST_CLASSES]
    }
    for turn in range(max((len(choices[each]) for each in best), default=0)):
        tried = {each: choices[each][turn] for each in best if turn < len(choices[each])}
        trial = view.with_classes(*_by_kind(view, tried))
        best |= {each: max(best[each], (fit(trial, each), *choice)) for each, choice in tried.items()}
    senses, wordings = _by_kind(view, {each: (kind, text) for each, (_, kind, text) in best.items() if kind})
    if senses or wordings:
        yield run.with_classes(senses, wordings)


def _choices(view: Workspace, class_id: int) -> list[tuple[str, str]]:
    """List the changes to try for a class: its name's other senses and, for a text encoder, a synonym."""
    title, own = view.dataset.titles[class_id], view.dataset.classes["synset"].iat[class_id]
    # A wording overrides the sense, so try the plain name.
    if view.reads_text and wordings_of(view.dataset)[class_id]:
        return [("wording", title)]
    senses = [("sense", synset) for synset in senses_of(title) if synset != own][:_MOST_SENSES]
    lemmas = wordnet().lemmas(own) if own and view.reads_text else []
    return senses + [("wording", lemma) for lemma in lemmas if lemma.lower() != title.lower()][:1]


def _by_kind(view: Workspace, chosen: dict[int, tuple[str, str]]) -> tuple[dict[str, str], dict[str, str]]:
    senses, wordings = (
        {view.dataset.labels[each]: text for each, (own, text) in chosen.items() if own == kind}
        for kind in ("sense", "wording")
    )
    return senses, wordings
