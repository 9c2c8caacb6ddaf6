"""The episode in pictures, and how each method sorted its queries."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.errors import FslvizError
from fslviz.figures.closer import Closer
from fslviz.figures.style import image_payload
from fslviz.figures.widget import Widget
from fslviz.methods import entry_of
from fslviz.methods.gpn import AUTO
from fslviz.workspace import Result, Workspace, require_workspace


def episode_board(workspace: Workspace, episode: Episode, *results: Result) -> Widget:
    """Draw an episode's support, and how each method sorted its queries.

    Args:
        workspace: From `open`.
        episode: The episode.
        *results: From `Workspace.run` on it. With none, the queries stand under their true classes.

    Returns:
        A `Widget`.

    Example:
        >>> demo = fslviz.open("demo")
        >>> episode = demo.episode()
        >>> fslviz.episode_board(demo, episode, demo.run("protonet", episode), demo.run("gml", episode))
        <fslviz figure: board>
    """
    require_workspace(workspace)
    workspace.require_own([episode])
    if not all(
        isinstance(each, Result) and np.array_equal(each.episode.query, episode.query) for each in results
    ):
        raise FslvizError(
            "A board takes results of this very episode, as from workspace.run(method, episode)."
        )
    dataset, shown = workspace.dataset, episode.mixed()
    rows = [
        {
            "title": result.title,
            "about": entry.about if (entry := entry_of(result.method)) else None,
            "note": _lam_note(
                result.options.get("lam", AUTO if result.method.partition("@")[0] == "gpn" else None)
            ),
            "auroc": result.mixed and round(result.auroc, 2),
            "belongs": None if whole.belongs is None else whole.belongs.astype(float).round(2).tolist(),
            "labels": whole.labels.tolist(),
            "sure": [
                None if np.isnan(p[label]) else round(float(p[label]), 2)
                for p, label in zip(whole.probabilities, whole.labels, strict=True)
            ],
        }
        for result, whole in ((each, each.mixed or each) for each in results)
    ]
    data = image_payload(dataset, episode.classes, shown.rows, episode.edited) | {
        "supports": len(episode.support),
        "rows": rows or [{"title": "Queries", "labels": shown.query_labels.tolist()}],
        "lead": f"{_lead(dataset, episode, results)} {workspace.describe_choice(episode) if results else ''}".strip(),
    }
    return Widget(
        "board",
        data,
        height=max(570, 220 + 150 * len(results)),
        closer=Closer.of_results(results) or Closer(workspace),
    )


def _lead(dataset: Dataset, episode: Episode, results: Sequence[Result]) -> str:
    total = len(episode.query)
    if not results:
        return (
            f"{total} queries are to be sorted into {len(episode.classes)} classes, from the support alone."
        )
    if not episode.labelled:
        agreed = (np.array([result.labels for result in results]) == results[0].labels).all(0).sum()
        return f"The true classes are unknown. The methods agree on {agreed} of {total} queries."
    most = max(result.correct.sum() for result in results)
    best = [result.title for result in results if result.correct.sum() == most]
    if len(results) == 1:
        lead = f"{best[0]} gets {most} of {total} right"
    else:
        lead = f"{' and '.join(best)} {'leads with' if len(best) == 1 else 'tie at'} {most} of {total}"
    first = results[0]
    if first.correct.all():
        return lead + "."
    shown = set(zip(episode.support_labels, dataset.domain_of[episode.support], strict=True))
    queries = list(zip(episode.query_labels, dataset.domain_of[episode.query], strict=True))
    familiar = first.correct[[query in shown for query in queries]]
    foreign = first.correct[[query not in shown for query in queries]]
    if not len(familiar) or not len(foreign):
        mistakes = Counter(
            zip(episode.query_labels[~first.correct], first.labels[~first.correct], strict=True)
        )
        pair, count = mistakes.most_common(1)[0]
        truth, chosen = (dataset.titles[episode.classes[way]] for way in pair)
        if count == 1:
            return f"{lead}. {first.title} makes no mistake twice."
        return (
            f"{lead}. {first.title}'s commonest mistake is to take “{truth}” for “{chosen}”: {count} times."
        )
    return (
        f"{lead}. {first.title} gets {familiar.sum()} of the {len(familiar)} queries that share their "
        f"support's domain, and {foreign.sum()} of the other {len(foreign)}."
    )


def _lam_note(lam: float | str | None) -> str:
    return "" if lam is None else f"λ: {lam}" if isinstance(lam, str) else f"λ = {lam:g}"
