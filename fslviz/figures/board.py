"""The episode in pictures, and how each method sorted its queries."""

from collections.abc import Sequence

from fslviz.data.dataset import Dataset
from fslviz.data.episodes import Episode
from fslviz.figures.style import cast
from fslviz.figures.widget import Widget
from fslviz.methods import METHODS
from fslviz.workspace import Result, Workspace


def episode_board(workspace: Workspace, episode: Episode, *results: Result) -> Widget:
    """With no results, the queries stand under their true classes."""
    dataset = workspace.dataset
    rows = [
        {
            "title": result.title,
            "about": METHODS[result.method].about,
            "note": f"λ = {result.options['lam']:g}" if "lam" in result.options else "",
            "labels": result.labels.tolist(),
            "sure": [
                round(float(p[label]), 2)
                for p, label in zip(result.probabilities, result.labels, strict=True)
            ],
        }
        for result in results
    ]
    data = cast(dataset, episode.classes, episode.rows) | {
        "supports": len(episode.support),
        "rows": rows or [{"title": "Queries", "labels": episode.query_labels.tolist()}],
        "lead": _lead(dataset, episode, results),
    }
    return Widget("board", data, height=220 + 150 * max(1, len(results)))


def _lead(dataset: Dataset, episode: Episode, results: Sequence[Result]) -> str:
    total = len(episode.query)
    if not results:
        return (
            f"{total} queries are to be sorted into {len(episode.classes)} classes, from the support alone."
        )
    most = max(result.correct.sum() for result in results)
    best = [result.title for result in results if result.correct.sum() == most]
    if len(results) == 1:
        lead = f"{best[0]} gets {most} of {total} right"
    else:
        lead = f"{best[0]} leads" if len(best) == 1 else f"{' and '.join(best)} tie at {most} of {total}"
    first = results[0]
    wrong = ~first.correct
    if len(dataset.domains) == 1 or not wrong.any():
        return lead + "."
    shown = set(zip(episode.support_labels, dataset.domain_of[episode.support], strict=True))
    queries = list(zip(episode.query_labels, dataset.domain_of[episode.query], strict=True))
    familiar = first.correct[[query in shown for query in queries]]
    foreign = first.correct[[query not in shown for query in queries]]
    if not len(familiar) or not len(foreign):
        return lead + "."
    return (
        f"{lead}. {first.title} is right on {familiar.sum()} of the {len(familiar)} queries that share their "
        f"support's domain, and on {foreign.sum()} of the other {len(foreign)}."
    )
