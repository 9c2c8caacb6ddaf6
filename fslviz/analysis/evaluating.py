"""Run methods over many episodes, with the same episodes and features for all."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np
import torch

from fslviz.analysis.evaluation import Evaluation
from fslviz.analysis.tallies import Side, Tally
from fslviz.data.answers import Answers
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.settings import EpisodeOptions
from fslviz.devices import enough_memory
from fslviz.errors import FslvizError, require_range
from fslviz.methods import gpn
from fslviz.progress import progress
from fslviz.workspace import AnyEpisodes, AnyMethods, BoundMethod, Workspace, require_workspace

USUAL_EPISODES = 1000
MAX_KEPT_ANSWERS = 50_000_000  # episodes × queries × methods
_SAMPLED_QUERIES = 300_000  # So many answers are always kept, for `ci95_data` and the curves.
LAMS = torch.arange(101) / 100
# Larger chunks are no faster on a CPU, and the app can stop a run only between chunks.
_MOST_PER_CHUNK = {"cuda": 250, "cpu": 64}


def evaluate(
    workspace: Workspace,
    methods: AnyMethods | None = None,
    episodes: AnyEpisodes | None = None,
    keep_queries: bool = False,
    **settings: Unpack[EpisodeOptions],
) -> Evaluation:
    """Compare methods on the same episodes, with paired 95% intervals.

    Args:
        workspace: From `open`.
        methods: Names with commas between, a list, or a dict that names them. Each is anything that
            `Workspace.method` takes. The default is `protonet,gpn,gml`.
        episodes: How many to draw, or a list or table of them, as for `Workspace.episodes`. The default is 1,000, or
            those that the `Answers` among the methods cover.
        keep_queries: Keep every answer, for `per_query()`.
        **settings: `EpisodeSettings`.

    Returns:
        An `Evaluation`, with `summary()` and `accuracies` (episodes, methods).

    Example:
        >>> demo = fslviz.open("demo")
        >>> summary = fslviz.evaluate(demo, "protonet@:raw,protonet", episodes=50, shot=5).summary()
        >>> bool(summary.loc["protonet", "difference"] > summary.loc["protonet", "difference_ci95"])
        True
    """
    require_workspace(workspace)
    bound = workspace.methods(methods)
    chosen = episodes_for(workspace, bound.values(), episodes, settings)
    if keep_queries:
        answers = chosen.query_count * len(bound)
        require_range(
            "The number of answers to keep (episodes × queries × methods)", answers, 0, MAX_KEPT_ANSWERS
        )
    # Methods on the same features share one task.
    knowing = {method.workspace for method in bound.values() if method.needs_knowledge}
    places = {name: (method.workspace, method.device) for name, method in bound.items() if method.can_rerun}
    for method in bound.values():
        method.prepare()
    tallies, kept, capped = {name: Tally(chosen.classes) for name in bound}, list[list[np.ndarray]](), 0
    most = max(_MOST_PER_CHUNK[torch.device(method.device).type] for method in bound.values())
    with (
        progress("Evaluating", len(chosen), "episode") as advance,
        enough_memory("Use fewer ways or queries."),
    ):
        for chunk in chosen.chunks(most):
            mixed = [episode.mixed() for episode in chunk]
            keep = keep_queries or sum(queries.size for _, queries in kept) < _SAMPLED_QUERIES
            tasks = {at: at[0].task(mixed, at[0] in knowing).to(at[1]) for at in set(places.values())}
            for name, method in bound.items():
                start = time.perf_counter()
                prediction = method(tasks[places[name]]) if name in places else method.predict(chunk)
                prediction.labels.cpu()  # This waits for a GPU to finish, so that the timing is right.
                tallies[name].seconds += time.perf_counter() - start if name in places else np.nan
                tallies[name].add(mixed, prediction, keep)
            if keep:
                sides_of = ((each.support, each.query) for each in chunk)
                kept.append([np.stack(side).astype(np.int32) for side in zip(*sides_of, strict=True)])
            capped += sum(episode.capped for episode in chunk)
            advance(len(chunk))
    views = dict.fromkeys(view for view, _ in places.values())
    notes = [
        note
        for view in views
        for split in chosen.splits
        for note in view.leakage_warnings(split, view in knowing)
    ]
    sides = Side.of([each[0] for each in kept]), Side.of([each[1] for each in kept])
    notes += _shared_groups(chosen)
    return Evaluation(
        workspace, chosen, bound, capped, list(dict.fromkeys(notes)), tallies, sides, keep_queries
    )


def _shared_groups(episodes: Episodes) -> list[str]:
    """Return a warning if listed episodes have a group in both support and queries. Drawn episodes never do."""
    group_of = episodes.dataset.group_of
    listed = () if episodes.settings else episodes
    count = sum(np.isin(group_of[each.query], group_of[each.support]).any() for each in listed)
    return (
        [f"In {count:,} of the listed episodes, a group is in both the support and the queries."]
        if count
        else []
    )


def episodes_for(
    workspace: Workspace,
    methods: Iterable[BoundMethod],
    episodes: AnyEpisodes | None,
    settings: Mapping[str, Any],
) -> Episodes:
    if episodes is None:
        answers = [each.method for each in methods if isinstance(each.method, Answers)]
        listed = [each.episodes for each in answers if each.episodes and not settings]
        episodes = listed[0] if listed else min(map(len, answers), default=USUAL_EPISODES)
    chosen = workspace.episodes(episodes, **settings)
    if not chosen.dataset.labelled:
        raise FslvizError("Methods can be evaluated only where the queries' true classes are known.")
    # Check for seen classes, as a method may be bound to a workspace with other models.
    for method in methods:
        if method.workspace.providers is not workspace.providers:
            method.workspace.episodes(chosen)
    return chosen


def accuracy_by_lam(
    workspace: Workspace, episodes: AnyEpisodes = 200, **settings: Unpack[EpisodeOptions]
) -> np.ndarray:
    """Measure GPN at every λ from 0 to 1, in steps of 0.01.

    Args:
        workspace: From `open`.
        episodes: As for `Workspace.episodes`.
        **settings: `EpisodeSettings`.

    Returns:
        Accuracy in percent, (101, episodes). `lam_view` draws it.

    Example:
        >>> fslviz.accuracy_by_lam(fslviz.open("demo"), episodes=10).shape
        (101, 10)
    """
    require_workspace(workspace)
    scores = []
    for chunk in workspace.episodes(episodes, **settings).chunks():
        labels = gpn.sweep(workspace.task(chunk, knowledge=True), LAMS).numpy()
        scores.append(100 * (labels == np.stack([episode.query_labels for episode in chunk])).mean(-1))
    return np.concatenate(scores, axis=1)
