"""The app's view of a labelling job: the questions, what the last answer changed, and one group of pictures."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fslviz.analysis.classification import Classification
from fslviz.analysis.classification.session import LabellingSession
from fslviz.data.dataset import Dataset
from fslviz.data.tables.seals import NONE_OF_THESE
from fslviz.figures.closer import Closer
from fslviz.figures.gallery import by_doubt, cards_of
from fslviz.figures.heat import whole_picture
from fslviz.figures.sides import points_by_side
from fslviz.figures.style import count_of
from fslviz.figures.widget import Widget

CARDS = 36
DOUBTFUL, ASIDE = "doubtful", "none"  # The other groups are the classes, by their places.
KEYS = 9
GOALS, USUAL_GOAL = ("1", "2", "5", "10", "20", "30"), "10"  # errors, in percent
_CHANGES_SHOWN, _QUESTION_PIXELS = 10, 640


def large_picture(dataset: Dataset, row: int) -> str:
    return whole_picture(dataset, row, _QUESTION_PIXELS)


def members_of(done: Classification, group: str) -> np.ndarray:
    """Positions of the queries, the most doubtful first, and a person's answers last."""
    result, order = done.result, by_doubt(done.result)
    if group == DOUBTFUL:
        return order[~done.by_person[order]]
    inside = result.aside if group == ASIDE else (result.labels == int(group)) & ~result.aside
    order = order[inside[order]]
    return order[np.argsort(done.by_person[order], kind="stable")]


def labelling_view(
    session: LabellingSession,
    done: Classification,
    group: str,
    page: int,
    goal: str,
    large: Callable[[int], str],
) -> Widget:
    result, episode, labels = done.result, done.episode, done.workspace.dataset.labels
    members, files = members_of(done, group), done.verdicts.index
    pages = max(1, -(-len(members) // CARDS))
    page = min(page, pages - 1)
    shown, changes = members[page * CARDS : (page + 1) * CARDS].tolist(), session.changes[:_CHANGES_SHOWN]
    asked, changed = (files.get_indexer(each).tolist() for each in (session.asked, changes["file"]))
    choices = [
        np.sort(np.argsort(-result.probabilities[place], kind="stable")[:KEYS]).tolist() for place in asked
    ]
    samples = {
        way: row
        for way in sorted({w for each in choices for w in each})
        if (row := _sample(done, way)) is not None
    }
    places = [*shown, *asked, *changed]
    data: dict[str, Any] = cards_of(done.workspace, result, places, list(samples.values()))
    for card, place in zip(data["cards"], places, strict=True):
        card["byPerson"] = bool(done.by_person[place])
    ways = {label: way for way, label in enumerate(labels)}
    data |= {
        "lead": " ".join(done.progress(float(goal))),
        "goal": {"chosen": goal, "offered": GOALS},
        "warning": " ".join([*done.warnings(), *done.misread_names]),
        "sides": [each.tolist() for each in points_by_side(done)] if done.shifted else None,
        "labels": labels,
        "group": {
            "name": group,
            "page": page,
            "pages": pages,
            "shown": len(shown),
            "open": int((~done.by_person).sum()),
        },
        "questions": [
            {
                "card": len(shown) + turn,
                "random": session.inquiry.asked[files[place]],
                "picture": large(int(episode.query[place])),
                "choices": [
                    [
                        way,
                        round(float(np.asarray(result.belongs)[place] * result.probabilities[place, way]), 3),
                    ]
                    for way in own
                ],
            }
            for turn, (place, own) in enumerate(zip(asked, choices, strict=True))
        ],
        "samples": {str(way): len(places) + turn for turn, way in enumerate(samples)},
        "changes": [
            {
                "card": len(shown) + len(asked) + turn,
                "before": ways.get(before),
                "gone": before if before and before not in ways else None,
            }
            for turn, before in enumerate(changes["before"])
        ],
        "changed": _changed(session),
        "job": {
            "id": session.job.id,
            "stored": session.job.folder is not None,
            "known": [*(event["id"] for event in session.job.events()), *session.refused],
            "steps": [[step["id"], _in_words(step)] for step in session.progress.steps],
        },
    }
    return Widget("labelling", data, closer=Closer(done.workspace))


def _in_words(step: dict[str, Any]) -> str:
    if "skip" in step:
        return f"skipping {step['skip']}"
    first, *others = step["answers"] or [{"file": "no picture", "label": None}]
    return (
        count_of(1 + len(others), "answer")
        if others
        else f"“{first['label'] or NONE_OF_THESE}” for {first['file']}"
    )


def _sample(done: Classification, way: int) -> int | None:
    """The row of a picture that is known to be of the class."""
    episode = done.episode
    answered = episode.query[done.by_person & ~done.result.aside & (done.result.labels == way)]
    return next((int(row) for row in (*episode.support[episode.support_labels == way], *answered)), None)


def _changed(session: LabellingSession) -> str:
    count, steps = len(session.changes), session.progress.steps
    others = count_of(count, "other picture") if count else "no other picture"
    if not session.news:
        return "Your earlier answers are in place." if steps else ""
    if len(session.news) > 1:
        return f"Your last {len(session.news):,} steps changed {others}."
    last = session.news[0]
    if "skip" in last:
        return "Skipped."
    if "answers" not in last:
        return f"{'Undone' if 'undo' in last else 'A class has a new meaning'}. That changed {others}."
    given = {each["label"] or NONE_OF_THESE for each in last["answers"]}
    what = f"“{given.pop()}”" if len(given) == 1 else "The answers"
    answered = len(last["answers"])
    return what + (f" for {answered:,} pictures" if answered > 1 else "") + f" changed {others}."
