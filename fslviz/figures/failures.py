"""Failures in pictures: ranked episodes, strips of images, causes, and before beside after."""

from collections.abc import Sequence
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fslviz.analysis.causes import MEANINGS, Explanation, Failure
from fslviz.analysis.diagnosis import Diagnosis
from fslviz.analysis.evaluating import LAMS
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.sets import Episodes
from fslviz.errors import FslvizError, require_kind
from fslviz.figures.closer import Closer
from fslviz.figures.decision import Decision
from fslviz.figures.style import GREY, count_of, image_payload
from fslviz.figures.widget import Widget
from fslviz.methods import gpn, title_of
from fslviz.workspace import Result

NEIGHBOURS = 4
MOST_FAILURES = 200


def ranked_episodes(diagnosis: Diagnosis, ranking: pd.DataFrame, count: int = 30) -> Widget:
    """The top of `Diagnosis.ranking`, each episode as one support image a class."""
    columns = [f"{title_of(name)}, %" if name in diagnosis.methods else name for name in ranking]
    lead = f"These are the first {min(count, len(ranking))} of {count_of(len(ranking), 'episode')}."
    lead += " Each row shows one support image of each class."
    return episode_rows(
        diagnosis.episodes,
        ranking[:count],
        columns,
        lead if len(ranking) else "No episode passes these filters.",
    )


def episode_rows(episodes: Episodes, scores: pd.DataFrame, columns: list[str], lead: str) -> Widget:
    rows = []
    for index, own in scores.iterrows():
        episode = episodes[index]
        firsts = episode.support[np.unique(episode.support_labels, return_index=True)[1]]
        rows.append(
            image_payload(episodes.dataset, episode.classes, firsts)
            | {"episode": index, "scores": [f"{score:.0f}" for score in own]}
        )
    return Widget("episodes", {"rows": rows, "columns": columns, "lead": lead}, 90 + 46 * len(rows))


def picture_strip(
    dataset: Dataset, rows: Sequence[int], captions: Sequence[str], lead: str, picks: Sequence[Any] = ()
) -> Widget:
    """In the app, a click on a picture reports its entry of `picks`."""
    data = image_payload(dataset, dict.fromkeys(dataset.class_of[list(rows)]), rows)
    data["classes"] = [kind | {"colour": GREY} for kind in data["classes"]]  # colours belong to an episode
    return Widget("strip", data | {"captions": list(captions), "picks": list(picks), "lead": lead}, 260)


def harmful_strip(diagnosis: Diagnosis, method: str | None = None, count: int = 12) -> Widget:
    """Show the support images that do most harm.

    Args:
        diagnosis: From `diagnose`.
        method: Its name in the run. The default is the first.
        count: The most images to show.

    Returns:
        A `Widget`.
    """
    require_kind(diagnosis, Diagnosis, "what fslviz.diagnose returns")
    require_kind(count, Integral, "a whole number as count")
    table = diagnosis.harmful_support(method).query("extra_errors > 0")[:count]
    captions = [f"+{row.extra_errors:.0f} in {count_of(row.uses, 'episode')}" for row in table.itertuples()]
    lead = "With these images in the support, their classes have more mistakes than usual. Each shows how many more."
    lead = lead if len(table) else "No support image goes with more mistakes than is usual for its class."
    return picture_strip(
        diagnosis.workspace.dataset, table["row"].tolist(), captions, lead, table["episode"].tolist()
    )


def cell_strip(
    diagnosis: Diagnosis, truth: str, label: str, method: str | None = None, count: int = 12
) -> Widget:
    dataset, table = diagnosis.workspace.dataset, diagnosis.behind(truth, label, method)
    true, given = (dataset.titles[dataset.labels.index(name)] for name in (truth, label))
    lead = f"“{true}” was never labelled “{given}”."
    if len(table):
        times, images = count_of(table["times"].sum(), "time"), count_of(len(table), "different image")
        lead = f"“{true}” was labelled “{given}” {times}, on {images}."
    captions = [count_of(times, "time") for times in table["times"][:count]]
    return picture_strip(
        dataset, table["row"][:count].tolist(), captions, lead, table["episode"][:count].tolist()
    )


def failure_cards(explanation: Explanation, most: int = MOST_FAILURES) -> Widget:
    """Show each wrong query beside the support and its neighbours, with its causes.

    Args:
        explanation: From `explain`.
        most: The most queries to show. One of each kind of mistake comes first.

    Returns:
        A `Widget`.
    """
    require_kind(explanation, Explanation, "what fslviz.explain returns")
    require_kind(most, Integral, "a whole number as most")
    workspace, episode, counts = explanation.workspace, explanation.episode, explanation.counts()
    supports = len(episode.support)
    vectors = workspace.unit_vectors(episode.rows, episode)
    right = None
    # The ranges of λ are not worth a long fit.
    if all(provider.knowledge_at_hand(workspace.space) for provider in workspace.in_use):
        right = (
            gpn.sweep(workspace.task([episode], knowledge=True), LAMS)[:, 0].numpy() == episode.query_labels
        )
    # One of each kind of mistake first, the commonest kinds leading, so that the top of the list shows them all.
    kinds: dict[tuple[str, int, int], list[Failure]] = {}
    for failure in sorted(explanation.failures, key=lambda failure: -np.nan_to_num(failure.margin)):
        kinds.setdefault((failure.causes[0].name, failure.truth, failure.label), []).append(failure)
    failures = [
        each for rank in zip_longest(*sorted(kinds.values(), key=len, reverse=True)) for each in rank if each
    ]
    labels, cards = episode.query_labels.copy(), []
    for failure in failures:
        labels[failure.query] = failure.label
    for failure in failures[:most]:
        image = supports + failure.query
        nearest = (vectors @ vectors[image]).argsort(descending=True).tolist()
        cards.append(
            {
                "image": image,
                "label": failure.label,
                "margin": None if np.isnan(failure.margin) else round(failure.margin, 2),
                "neighbours": [other for other in nearest if other != image][:NEIGHBOURS],
                "lams": None if right is None else _spans(right[:, failure.query]),
                "causes": [[cause.name, cause.sentence] for cause in failure.causes],
            }
        )
    lead = explanation.summary + (f" The first {most} are shown." if len(failures) > most else "")
    lead = f"{lead} {explanation.coverage}".strip()
    data = image_payload(workspace.dataset, episode.classes, episode.rows, episode.edited)
    data |= {
        "supports": supports,
        "labels": labels.tolist(),
        "cards": cards,
        "counts": counts.most_common(),
        "meanings": MEANINGS,
        "lead": lead,
    }
    return Widget(
        "causes",
        data,
        min(900, 130 + 92 * len(cards)),
        Closer(workspace, (Decision(explanation.by, episode),) if explanation.by else ()),
    )


def _spans(right: np.ndarray) -> list[list[float]]:
    """The ranges of λ in which `right` holds."""
    changes = np.flatnonzero(np.diff(right, prepend=False, append=False)).reshape(-1, 2)
    return ((changes - [0, 1]) / (len(right) - 1)).tolist()


def before_and_after(
    dataset: Dataset, before: Result, after: Result, notes: tuple[str, str] = ("", "")
) -> Widget:
    """Draw two results on the same queries side by side.

    Args:
        dataset: `workspace.dataset`.
        before: From `Workspace.run`.
        after: Likewise, with other support, options or features.
        notes: A caption for each side.

    Returns:
        A `Widget`.
    """
    require_kind(dataset, Dataset, "workspace.dataset")
    for result in (before, after):
        require_kind(result, Result, "two results of workspace.run")
    if not np.array_equal(before.episode.query, after.episode.query):
        raise FslvizError("The two results must be on the same queries.")
    if not isinstance(notes, tuple | list) or len(notes) != 2:
        raise FslvizError("The notes are a pair of captions, one for each side.")
    rows = list(dict.fromkeys([*before.episode.query, *before.episode.support, *after.episode.support]))
    sides = [
        {
            "title": title,
            "note": note or (result.title if before.method != after.method else ""),
            "support": [rows.index(row) for row in result.episode.support],
            "labels": result.labels.tolist(),
        }
        for title, note, result in zip(("Before", "After"), notes, (before, after), strict=True)
    ]
    fixed, broken = (after.correct & ~before.correct).sum(), (before.correct & ~after.correct).sum()
    lead = f"The changes fix {count_of(fixed, 'query', 'queries')} and break {broken}."
    if before.episode.edited or after.episode.edited or any(notes):
        lead += " They were chosen with the true labels in view, so this is a what-if and not a measurement."
    same_run = (
        notes[0] == notes[1] and before.method == after.method and np.array_equal(before.labels, after.labels)
    )
    unchanged = same_run and np.array_equal(before.episode.support, after.episode.support)
    data = image_payload(dataset, before.episode.classes, rows) | {
        "sides": sides,
        "lead": "Nothing is changed yet." if unchanged else lead,
    }
    return Widget("compare", data, 480, Closer.of_results((before, after), ("Before", "After")))
